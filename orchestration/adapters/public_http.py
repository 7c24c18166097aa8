"""HTTP to an address that a model or a user chose, which must not lead into the private network.

The check is made on the address that each socket is about to connect to. That covers redirects, every way of
spelling an address, and a name that resolves differently the second time.
"""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

lazy import aiohttp

USER_AGENT = "Mozilla/5.0 (compatible; Teamsite)"

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Protocol assignments that older Pythons count as global, and the address at which Azure machines reach their host.
_ALSO_PRIVATE = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


class Refused(Exception):
    """The message says why, and may be shown to whoever chose the address."""


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def may_connect(host: str, allowed_networks: Sequence[str] = ()) -> bool:
    """Whether a numeric address is public, or in a network that the operator has allowed."""
    address = _unwrapped(ip_address(host))
    if any(address in ip_network(network, strict=False) for network in allowed_networks):
        return True
    if address.is_multicast or any(address in network for network in _ALSO_PRIVATE):
        return False
    return address.is_global and (address.version == 4 or address in _GLOBAL_UNICAST)


def address_fault(url: str) -> str:
    """Empty for a web address. It looks nothing up."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    return "" if usable else "That is not a web address. Give a full one that starts with http:// or https://."


@asynccontextmanager
async def public_session(allowed_networks: Sequence[str], timeout: float) -> AsyncIterator[aiohttp.ClientSession]:
    """A session whose requests raise `Refused` rather than connect to a private address. It uses no proxy."""
    verdicts: list[bool] = []

    def guarded_socket(address_info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = address_info
        verdicts.append(may_connect(address[0], allowed_networks))
        if not verdicts[-1]:
            # An OSError lets the connector go on to the name's other addresses.
            raise PermissionError("not a public address")
        return socket.socket(family, kind, protocol)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=guarded_socket),
        timeout=aiohttp.ClientTimeout(total=timeout),
        headers={"User-Agent": USER_AGENT},
    ) as session:
        try:
            yield session
        except aiohttp.ClientConnectorError as error:
            if verdicts and not verdicts[-1]:
                raise Refused(
                    f"{error.host} is a private, loopback or link-local address, and only public ones may be reached. "
                    "An admin can allow a network with TEAMSITE_ALLOWED_NETWORKS."
                ) from None
            raise


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, counted after decompression."""
    too_large = Refused(f"The reply is over the limit of {limit // 2**20} MB.")
    if (response.content_length or 0) > limit:
        raise too_large
    body = bytearray()
    async for piece in response.content.iter_chunked(2**16):
        body += piece
        if len(body) > limit:
            raise too_large
    return bytes(body)
