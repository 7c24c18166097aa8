"""What the two subprocesses share."""

import json
import math
import sys
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from typing import Any

import duckdb

from ..documents.cells import written

type Database = duckdb.DuckDBPyConnection

_THREADS = 2


def serve(work: Callable[..., Any]) -> None:
    """Calls `work` with a database and the task on standard input, and prints what it returns."""
    task = json.load(sys.stdin)
    seconds, megabytes = task.pop("seconds"), task.pop("megabytes")
    # The parent watches both everywhere. These hold even if it has died, or memory grows between two looks.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(2 * _THREADS * seconds),) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (2 * megabytes * 2**20,) * 2)
    json.dump(work(connect(megabytes), **task), sys.stdout)


def connect(megabytes: int) -> Database:
    database = duckdb.connect(
        config={
            "threads": _THREADS,
            "memory_limit": f"{megabytes * 3 // 4}MiB",
            "temp_directory": "",
            "autoload_known_extensions": False,
            "autoinstall_known_extensions": False,
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def one_row(database: Database, sql: str) -> tuple:
    return database.execute(sql).fetchall()[0]


def shown(value: object) -> str:
    match value:
        case None:
            return ""
        case Decimal():
            whole, point, fraction = f"{value:f}".partition(".")
            return whole + point + fraction[:2] + fraction[2:].rstrip("0")
        case list() | tuple():
            return f"[{', '.join(map(shown, value))}]"
        case dict():
            return f"{{{', '.join(f'{key}: {shown(each)}' for key, each in value.items())}}}"
    return written(value)
