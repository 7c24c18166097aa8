"""The parsing subprocess. It takes its tasks on standard input. If it cannot write, it exits with the errno."""

import json
import math
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from .formats import extract
from .pdf.document import pages_in
from .reading import MAX_CHARACTERS, MAX_MEMORY_BYTES, READ_SECONDS, TEXT_FILE, Reading, Source, Unreadable

_SECONDS_TO_START = 2


def cap_resources(seconds: float = READ_SECONDS) -> None:
    # Windows has no such limits, and macOS refuses the one on memory. The parent's deadline holds everywhere.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (2 * math.ceil(seconds),) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES,) * 2)


def _read(path: Path, source: Source, folder: Path) -> Reading:
    data = path.read_bytes()
    try:
        found = extract(data, source)
    except Unreadable as problem:
        return Reading(problem=str(problem), pdf_pages=pages_in(data))
    except MemoryError:
        return Reading(problem=f"It needs over the limit of {MAX_MEMORY_BYTES // 2**20} MB of memory. Make it smaller.")
    told = Reading(left_out=found.omissions.left_out, remark=found.omissions.remark, pdf_pages=pages_in(data))
    if found.image:
        name = f"image.{found.image_format}"
        (folder / name).write_bytes(found.image)
        return replace(told, image=name)
    text = found.text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip("\n").rstrip()
    if not text:
        return Reading(problem="It holds no text.")
    if len(text) > MAX_CHARACTERS:
        return Reading(problem=f"Its text is over the limit of {MAX_CHARACTERS:,} characters. Split it into parts.")
    (folder / TEXT_FILE).write_bytes(text.encode(errors="replace"))
    return replace(told, characters=len(text))


def _read_in_turn(tasks: list[dict[str, Any]]) -> None:
    """None is begun late, so each has nearly all of the time limit."""
    last_start = time.monotonic() + _SECONDS_TO_START
    for task in tasks:
        draft = Path(task["folder"])
        # It may have been deleted meanwhile.
        with suppress(FileNotFoundError):
            _read(Path(task["path"]), Source(**task["source"]), draft).keep_beside(draft / TEXT_FILE)
        if time.monotonic() > last_start:
            break


if __name__ == "__main__":
    given = json.load(sys.stdin)
    cap_resources(given["seconds"])
    try:
        _read_in_turn(given["tasks"])
    except OSError as error:
        sys.exit(error.errno or 1)
