"""Calls to MCP servers, over connections that are kept open between calls."""

import asyncio
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from orchestration.engine.errors import ToolError

from .mcp_secrets import secrets_in
lazy from .mcp_connection import Connection

_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Endpoint:
    transport: str
    target: str = field(repr=False)
    """A command line, or an address."""
    secrets: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The command's environment, or the headers for the address."""
    connect_seconds: float = 60
    call_seconds: float = 120
    idle_seconds: float = 600

    def redacted(self, text: str, *, only_keys: bool = False) -> str:
        """`only_keys` spares settings such as a folder or a time zone, which a result may well mention."""
        hidden = {secret for name, value in self.secrets for secret in secrets_in(name, value)}
        hidden |= set() if only_keys else {value for _, value in self.secrets}
        for secret in sorted(hidden, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[hidden]")
        return text


class Unreachable(ToolError):
    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"The MCP server {cause}. An admin can check it on the Tools page.")
        self.for_admins = f"The server {cause}. {detail}".strip()


_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Endpoint, list[Connection]]] = WeakKeyDictionary()


async def _connection_class() -> type[Connection]:
    # The SDK takes about a second to import, which must not hold up the event loop.
    return await asyncio.to_thread(lambda: Connection)


async def _shared_connection(endpoint: Endpoint) -> Connection:
    """The newest one. Older ones stay listed while they finish their calls, so that shutdown finds them."""
    known = _pools.setdefault(asyncio.get_running_loop(), {}).setdefault(endpoint, [])
    if not (known and known[-1].usable):
        connect = await _connection_class()
        if not (known and known[-1].usable):
            known[:] = [*(connection for connection in known if not connection.closed), connect(endpoint)]
    return known[-1]


class SessionLost(ToolError):
    """The server restarted, and did not run the call."""


async def call_tool(endpoint: Endpoint, name: str, arguments: dict[str, Any]) -> str:
    try:
        return await (await _shared_connection(endpoint)).call(name, arguments)
    except SessionLost:
        return await (await _shared_connection(endpoint)).call(name, arguments)


async def list_tools(endpoint: Endpoint) -> list[dict[str, Any]]:
    """Each tool's name, title, description and parameters, over a connection of its own."""
    connection = (await _connection_class())(endpoint)
    try:
        return await connection.list_tools()
    finally:
        await connection.close()


async def close_connections() -> None:
    pool = _pools.pop(asyncio.get_running_loop(), {})
    await asyncio.gather(*(connection.close() for known in pool.values() for connection in known))
