"""Reads a file once, in a subprocess with caps on time and memory, and keeps what it found beside the file."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path

from .reading import READ_SECONDS, READERS_VERSION, READING_FILE, TEXT_FILE, Reading, Source
from .text import CODE_PAGE_VARIABLE

THREADS = ThreadPoolExecutor(max(2, min(4, os.cpu_count() or 1)), thread_name_prefix="documents")
"""Each waits on one subprocess, so their number bounds the memory that parsing can take."""

_PROJECT_ROOT = Path(__file__).parents[3]
_INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", CODE_PAGE_VARIABLE)


def kept(path: Path) -> Reading | None:
    """What was last found, by these readers or by those of an earlier release."""
    try:
        stored = json.loads(path.with_name(READING_FILE).read_bytes())
    except FileNotFoundError:
        return None
    return Reading(**{"version": 1, "left_out": stored.pop("caveat", "")} | stored)


def _current(path: Path) -> Reading | None:
    reading = kept(path)
    return reading if reading and reading.version >= READERS_VERSION else None


def _parse(path: Path, source: Source, seconds: float) -> Reading:
    if not path.exists():
        return Reading(problem="It is no longer stored. Attach it again.")
    try:
        subprocess.run(
            [sys.executable, "-m", f"{__package__}.child", str(path.resolve())],
            input=json.dumps(asdict(source)).encode(),
            cwd=_PROJECT_ROOT,
            env={name: os.environ[name] for name in _INHERITED if name in os.environ},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        Reading(problem=f"Reading it takes over the limit of {seconds:g} seconds. Split it up.").keep_beside(path)
    # This verdict is not kept, because a restart may be what ended the subprocess.
    return _current(path) or Reading(problem="Reading it broke off. Attach it again, in parts if it is large.")


def read(path: Path, source: Source, seconds: float = READ_SECONDS) -> Reading:
    earlier = kept(path)
    if earlier and earlier.version >= READERS_VERSION:
        return earlier
    reading = _parse(path, source, seconds)
    if reading.problem and earlier and not earlier.problem:
        # What an earlier release could open still opens. If reading it only broke off, it is tried again.
        version = READERS_VERSION if _current(path) else earlier.version
        reading = replace(earlier, left_out=f"This text may be incomplete. {reading.problem}", version=version)
        reading.keep_beside(path)
    return reading


async def read_in_background(path: Path, source: Source) -> Reading:
    """A file that was read before does not queue behind those being parsed."""
    if reading := await asyncio.to_thread(_current, path):
        return reading
    return await asyncio.get_running_loop().run_in_executor(THREADS, read, path, source)


def text_of(path: Path, limit: int = -1) -> str:
    """For a file whose reading counted some characters."""
    with path.with_name(TEXT_FILE).open(encoding="utf-8") as text:
        return text.read(limit)
