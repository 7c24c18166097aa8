import socket
from contextlib import suppress

from django.conf import settings
lazy import psutil

from teamsite.environment import host_pattern, write_private

_EVERY_ADDRESS = ("0.0.0.0", "::")
_LAST_ADDRESS = "address"


def answer_at(host: str, port: int) -> str:
    """Accept requests addressed to where the server listens, and return the address for people to open."""
    everywhere = host in _EVERY_ADDRESS
    settings.ALLOWED_HOSTS += [host_pattern(name) for name in (_own_names() if everywhere else [host])]
    if not settings.PUBLIC_URL_IS_SET:
        settings.PUBLIC_URL = f"http://{'127.0.0.1' if everywhere else host_pattern(host)}:{port}"
    write_private(settings.DATA_DIR / _LAST_ADDRESS, settings.PUBLIC_URL, replace=True)
    return settings.PUBLIC_URL


def link_to_last_server() -> None:
    """For a command that gives links but serves no pages."""
    if not settings.PUBLIC_URL_IS_SET:
        with suppress(OSError):
            settings.PUBLIC_URL = (settings.DATA_DIR / _LAST_ADDRESS).read_text().strip() or settings.PUBLIC_URL


def _own_names() -> list[str]:
    addresses = [address for interface in psutil.net_if_addrs().values() for address in interface]
    numbers = [each.address.partition("%")[0] for each in addresses if each.family in (socket.AF_INET, socket.AF_INET6)]
    name = socket.gethostname()
    return [name, f"{name}.local", "0.0.0.0", *numbers]
