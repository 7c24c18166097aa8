"""How threads and coroutines share the database."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from weakref import WeakValueDictionary

from channels.db import database_sync_to_async
from django.db import InterfaceError, OperationalError, connection, transaction

from orchestration.adapters.disk import disk_problem
from orchestration.adapters.fair_pool import FairPool

UNREACHABLE = (InterfaceError, OperationalError)
_PATIENCE_SECONDS = 120
_ACTIONS_OF_ONE_USER = 4

on_behalf_of: ContextVar[int | None] = ContextVar("on_behalf_of", default=None)
"""The user whose turn a task's calls of `in_database` take."""

_sqlite_writer = threading.RLock()
# Requests line up here first. Otherwise the one thread that writes for every run would wait behind each of them.
_requests_line = threading.RLock()
_serves_runs = ContextVar("serves_runs", default=False)


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. On SQLite writers queue on a lock, since its own busy handler polls with long sleeps."""
    with ExitStack() as held:
        if connection.vendor == "sqlite":
            if not _serves_runs.get():
                held.enter_context(_requests_line)
            held.enter_context(_sqlite_writer)
        with transaction.atomic():
            yield


@cache
def threads() -> FairPool:
    return FairPool("database", 1 if connection.vendor == "sqlite" else 4)


_turns: WeakValueDictionary[int, asyncio.Semaphore] = WeakValueDictionary()
_action_threads = ThreadPoolExecutor(8, thread_name_prefix="action")
_heartbeat_thread = ThreadPoolExecutor(1, thread_name_prefix="heartbeat")


def _call[T](work: Callable[[], T]) -> T:
    _serves_runs.set(True)
    try:
        return work()
    except UNREACHABLE:
        connection.close()
        raise


async def in_database[**P, T](function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run short ORM work off the event loop, on threads that keep their connections."""
    work = partial(_call, partial(function, *args, **kwargs))
    return await asyncio.wrap_future(threads().submit(on_behalf_of.get(), work))


async def in_turn[**P, T](user_id: int, action: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run an action for an async interface. One user's burst holds up neither other users nor the runs at work."""
    async with _turns.setdefault(user_id, asyncio.Semaphore(_ACTIONS_OF_ONE_USER)):
        return await database_sync_to_async(action, thread_sensitive=False, executor=_action_threads)(*args, **kwargs)


async def in_database_at_once[**P, T](function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For the heartbeat, which must not queue behind a backlog or behind threads that wait for a lock."""
    work = partial(function, *args, **kwargs)
    return await asyncio.get_running_loop().run_in_executor(_heartbeat_thread, _call, work)


async def in_database_patiently[**P, T](function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """As `in_database`, but outlasting a restart of the database. The work must be safe to repeat."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return await in_database(function, *args, **kwargs)
        except UNREACHABLE as error:
            # Nobody else can write to a full disk either, so nothing is gained by letting go of what was paid for.
            if time.monotonic() > deadline and not disk_problem(error):
                raise
            await asyncio.sleep(0.25)


def close_connections() -> None:
    """Of every database thread."""
    everyone = threading.Barrier(threads().shared)

    def close() -> None:
        connection.close()
        everyone.wait()

    wait([threads().submit(None, close) for _ in range(everyone.parties)])
    _heartbeat_thread.submit(lambda: connection.close()).result()
