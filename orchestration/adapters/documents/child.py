"""The parsing subprocess. It takes a path as its argument and a `Source` on standard input."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .formats import extract
from .reading import (
    MAX_CHARACTERS,
    MAX_MEMORY_BYTES,
    READ_SECONDS,
    READING_FILE,
    TEXT_FILE,
    Reading,
    Source,
    Unreadable,
)


def _cap_resources() -> None:
    # Windows has no such limits, and macOS refuses the one on memory. The parent's deadline holds everywhere.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (2 * READ_SECONDS,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES,) * 2)


def _keep(path: Path, content: bytes) -> None:
    """All at once, since another worker may be reading the same file."""
    draft = path.with_name(f"draft-{os.urandom(8).hex()}")
    draft.write_bytes(content)
    draft.replace(path)


def _read(path: Path, source: Source) -> Reading:
    try:
        found = extract(path.read_bytes(), source)
    except Unreadable as problem:
        return Reading(problem=str(problem))
    if found.image:
        name = f"image.{found.image_format}"
        _keep(path.with_name(name), found.image)
        return Reading(image=name)
    text = found.text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").strip("\n").rstrip()
    if not text:
        return Reading(problem="It holds no text.")
    if len(text) > MAX_CHARACTERS:
        return Reading(problem=f"Its text is over the limit of {MAX_CHARACTERS:,} characters. Split it into parts.")
    _keep(path.with_name(TEXT_FILE), text.encode(errors="replace"))
    return Reading(characters=len(text), caveat=found.caveat)


if __name__ == "__main__":
    _cap_resources()
    original = Path(sys.argv[1])
    reading = _read(original, Source(**json.load(sys.stdin)))
    _keep(original.with_name(READING_FILE), json.dumps(asdict(reading)).encode())
