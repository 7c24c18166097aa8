"""Converts a file once, and keeps its tables beside it."""

import asyncio
import json
import threading
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ..disk import disk_problem
from ..documents.reading import READ_SECONDS
from ..fair_pool import FILE_WORK
from . import capped
from .table import TABLES_VERSION, Conversion

CAPS = capped.Caps(READ_SECONDS)


def _index(path: Path, may_be_prose: bool) -> Path:
    return path.with_name("tables-in-text.json" if may_be_prose else "tables.json")


def _kept(path: Path, may_be_prose: bool) -> Conversion | None:
    try:
        stored = json.loads(_index(path, may_be_prose).read_bytes())
    except FileNotFoundError, ValueError:
        return None
    return Conversion.from_json(stored) if stored["version"] == TABLES_VERSION else None


def _convert(path: Path, may_be_prose: bool, stopped: threading.Event) -> Conversion:
    if kept := _kept(path, may_be_prose):
        return kept
    path.stat()
    with TemporaryDirectory(dir=path.parent.resolve(), prefix="draft-", ignore_cleanup_errors=True) as folder:
        task = {"path": str(path.resolve()), "folder": folder, "may_be_prose": may_be_prose}
        try:
            found = Conversion.from_json(capped.run("convert", task, CAPS, stopped))
        except capped.OverLimit as limit:
            found = Conversion(problem=f"Making a table of it {limit}. Split it up.")
        index = _index(path, may_be_prose).name
        Path(folder, index).write_text(json.dumps(asdict(found)))
        # The index moves in last, since another worker may be looking for it.
        for name in [*(table.parquet for table in found.tables), index]:
            Path(folder, name).replace(path.with_name(name))
    return found


async def conversion(owner: int, path: Path, *, may_be_prose: bool) -> Conversion:
    """A failure that may pass is not kept."""
    if kept := await asyncio.to_thread(_kept, path, may_be_prose):
        return kept
    try:
        return await capped.in_turn(FILE_WORK, owner, partial(_convert, path, may_be_prose))
    except capped.BrokeOff:
        return Conversion(problem="Making a table of it broke off. The disk may be full, or the file too large.")
    except FileNotFoundError:
        return Conversion(problem="It is no longer stored. Attach it again.")
    except OSError as error:
        if not (problem := disk_problem(error)):
            raise
        return Conversion(problem=problem)
