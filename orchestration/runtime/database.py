"""How threads and coroutines share the database."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any
from weakref import WeakValueDictionary

from channels.db import database_sync_to_async
from django.db import InterfaceError, OperationalError, connection, transaction

from orchestration.adapters.disk import disk_problem

UNREACHABLE = (InterfaceError, OperationalError)
_PATIENCE_SECONDS = 120
_ACTIONS_OF_ONE_USER = 4

_sqlite_writer = threading.RLock()


@contextmanager
def writing() -> Iterator[None]:
    """A write transaction. On SQLite writers queue on a lock, since its own busy handler polls with long sleeps."""
    with _sqlite_writer if connection.vendor == "sqlite" else nullcontext(), transaction.atomic():
        yield


def _thread_count() -> int:
    return 1 if connection.vendor == "sqlite" else 4


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_thread_count(), thread_name_prefix="database")


_jobs: set[Future[Any]] = set()
_turns: WeakValueDictionary[int, asyncio.Semaphore] = WeakValueDictionary()
_action_threads = ThreadPoolExecutor(8, thread_name_prefix="action")
_heartbeat_thread = ThreadPoolExecutor(1, thread_name_prefix="heartbeat")


def _call[T](work: Callable[[], T]) -> T:
    try:
        return work()
    except UNREACHABLE:
        connection.close()
        raise


async def in_database[**P, T](function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run short ORM work off the event loop, on threads that keep their connections."""
    job = _threads().submit(_call, partial(function, *args, **kwargs))
    _jobs.add(job)
    job.add_done_callback(_jobs.discard)
    return await asyncio.wrap_future(job)


def is_busy() -> bool:
    return bool(_jobs)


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
    everyone = threading.Barrier(_thread_count())

    def close() -> None:
        connection.close()
        everyone.wait()

    wait([_threads().submit(close) for _ in range(everyone.parties)])
    _heartbeat_thread.submit(lambda: connection.close()).result()
