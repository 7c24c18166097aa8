"""Locks between Teamsite's processes. Each goes with a connection, so a process that dies leaves none behind."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import OperationalError, connection
lazy from psycopg.errors import LockNotAvailable

from orchestration.runtime.worker.status import live_processes
lazy from teamsite.patches.postgresql.base import connect_outside_pool

# PostgreSQL names its locks by number.
_NUMBERS = {"starting": int.from_bytes(b"teamsite"), "running": int.from_bytes(b"teamsitr")}
# Long enough for the locks of a process that was just killed to go.
_PATIENCE_SECONDS = 2


@contextmanager
def starting() -> Iterator[None]:
    with _lock("starting", 3600, "Another Teamsite process has been upgrading the database for an hour."):
        yield


@contextmanager
def running(*, alone: bool, remedy: str) -> Iterator[None]:
    """Held by servers and workers, which share it if they use Redis, and by commands that need them stopped."""
    refusal = _running(remedy)
    # A restart of PostgreSQL drops its locks, so the folder is locked as well.
    in_folder = _file_lock(settings.DATA_DIR / "running", _PATIENCE_SECONDS, refusal, shared=not alone)
    with (
        nullcontext() if connection.vendor == "sqlite" else in_folder,
        _lock("running", _PATIENCE_SECONDS, refusal, shared=not alone),
    ):
        yield


@contextmanager
def teamsite_stopped(remedy: str) -> Iterator[None]:
    """No server can start meanwhile. `teamsite run` holds no lock, and is known by its use of the database."""
    with running(alone=True, remedy=remedy):
        if _sqlite_in_use() if connection.vendor == "sqlite" else live_processes().exists():
            raise CommandError(_running(remedy))
        yield


def _running(remedy: str) -> str:
    return f"Teamsite is running on this data folder ({settings.DATA_DIR}) or its database. {remedy}"


def _sqlite_in_use() -> bool:
    path = Path(connection.settings_dict["NAME"])
    if not path.exists():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            # In WAL mode this fails while any other connection is open, even an idle one.
            database.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.DatabaseError as problem:
        return problem.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


@contextmanager
def _lock(name: str, seconds: float, refusal: str, *, shared: bool = False) -> Iterator[None]:
    if connection.vendor == "sqlite":
        with _file_lock(Path(f"{connection.settings_dict['NAME']}-{name}"), seconds, refusal, shared=shared):
            yield
        return
    try:
        # The pool would wait out its timeout and then hide the cause.
        lock = connect_outside_pool(connection)
    except OperationalError as problem:
        raise CommandError(f"Cannot reach the database. Check TEAMSITE_DATABASE_URL.\n{problem}") from None
    with closing(lock):
        lock.execute(f"SET lock_timeout = '{seconds}s'")
        # So that the lock of a machine that has lost power goes within a minute.
        lock.execute("SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4")
        try:
            lock.execute(f"SELECT pg_advisory_lock{'_shared' * shared}({_NUMBERS[name]})")
        except LockNotAvailable:
            raise CommandError(refusal) from None
        yield


@contextmanager
def _file_lock(path: Path, seconds: float, refusal: str, *, shared: bool) -> Iterator[None]:
    """An empty SQLite database, whose locks work alike on every system."""
    with closing(sqlite3.connect(path, timeout=seconds, isolation_level=None)) as lock:
        try:
            lock.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
            lock.execute("SELECT 1 FROM sqlite_master").fetchall()
        except sqlite3.OperationalError as problem:
            if problem.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise CommandError(refusal) from None
        yield
