"""How threads and coroutines share the database."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

P = ParamSpec("P")
T = TypeVar("T")

UNREACHABLE = (InterfaceError, OperationalError)

_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. On SQLite writers queue on a lock, since its own busy handler polls with long sleeps."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1 if connection.vendor == "sqlite" else 4, thread_name_prefix="database")


def _call(work: Callable[[], T]) -> T:
    try:
        return work()
    except UNREACHABLE:
        connection.close()
        raise


async def in_database(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run short ORM work off the event loop, on threads that keep their connections."""
    return await asyncio.get_running_loop().run_in_executor(_threads(), _call, partial(function, *args, **kwargs))
