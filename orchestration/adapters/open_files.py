"""Sharing out the process's limit on open files, so that sockets never leave the database without any."""

import sys
from contextlib import suppress
lazy import resource

_WANTED = 65_536
# For each thread's database connection, and for the process's own needs.
_KEPT_BACK = 128


def raise_limit() -> None:
    if sys.platform != "win32":
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        # macOS refuses more than a maximum of its own, whatever the hard limit says.
        for wanted in (10_240, _WANTED):
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(wanted, hard)), hard))


def most_sockets() -> int:
    """Each way: from clients, and to models."""
    # Windows has no such limit, but its `select` takes 512 sockets.
    limit = 512 + _KEPT_BACK if sys.platform == "win32" else resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return max(8, (limit - _KEPT_BACK) // 2)
