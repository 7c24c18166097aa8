"""What every command does before it uses the database."""

from pathlib import Path

from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from . import locks
from .secret_key import check_secret_key


def prepare_database(*, check_key: bool = True) -> None:
    """Bring the schema up to date, once however many processes start together."""
    with locks.starting():
        if connection.vendor == "sqlite":
            Path(connection.settings_dict["NAME"]).touch(mode=0o600)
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
