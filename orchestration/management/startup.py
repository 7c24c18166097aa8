"""What every command does before it uses the database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from .secret_key import check_secret_key

_ADVISORY_LOCK = int.from_bytes(b"teamsite")
_LOCK_WAIT_SECONDS = 3600


def prepare_database(*, check_key: bool = True) -> None:
    """Bring the schema up to date, once however many processes start together."""
    with _one_process_at_a_time():
        _migrate()
    if check_key:
        check_secret_key()
    if not connection.in_atomic_block:
        connection.close()


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    known, applied = executor.loader.disk_migrations, executor.loader.applied_migrations
    if any(migration[0] == "orchestration" and migration not in known for migration in applied):
        raise CommandError("This database was upgraded by a newer Teamsite. Install that version, or restore a backup.")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("createcachetable", verbosity=0)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _one_process_at_a_time() -> Iterator[None]:
    """Each lock goes with its connection, so a process that dies leaves none behind."""
    if connection.vendor == "sqlite":
        path = Path(connection.settings_dict["NAME"])
        path.touch(mode=0o600)
        with closing(sqlite3.connect(f"{path}-starting", timeout=_LOCK_WAIT_SECONDS)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
        return
    try:
        with connection.wrap_database_errors:
            # Outside the pool, which would wait out its timeout and then hide the cause.
            lock = connection.Database.connect(**connection.get_connection_params(), autocommit=True)  # type: ignore[attr-defined]
    except OperationalError as problem:
        raise CommandError(f"Cannot reach the database. Check TEAMSITE_DATABASE_URL.\n{problem}") from None
    with closing(lock):
        lock.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        yield
