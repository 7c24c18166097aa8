"""Writing a file whole, and telling a full or read-only disk from other errors, wherever it was met."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
_SQLITE = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
# disk_full and read_only_sql_transaction
_POSTGRESQL = ("53100", "25006")


def write_at_once(path: Path, content: bytes) -> None:
    """Another worker, which may be reading it meanwhile, never sees a part."""
    draft = path.with_name(f"draft-{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, and those that led to it."""
    while error:
        yield error
        error = error.__cause__ if error.__suppress_context__ else error.__context__


def disk_problem(error: BaseException | None) -> str:
    """A sentence for anyone who meets it, or nothing if the disk is not the cause."""
    said = next(filter(None, map(_said_of_the_disk, causes(error))), "")
    return said and f"Teamsite cannot write to its disk, which may be full or read-only ({said})."


def _said_of_the_disk(error: BaseException) -> str:
    if isinstance(error, OSError):
        # This is what `tempfile` makes of a full disk.
        if str(error.strerror).startswith("No usable temporary directory"):
            return "no usable temporary folder"
        return str(error.strerror) if error.errno in CANNOT_WRITE else ""
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _SQLITE:
        return str(error)
    return "the database takes no writes" if getattr(error, "sqlstate", None) in _POSTGRESQL else ""
