"""Reads a file once, in a subprocess with caps on time and memory, and keeps what it found beside the file."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from .reading import READ_SECONDS, READING_FILE, TEXT_FILE, Reading, Source
from .text import CODE_PAGE_VARIABLE

THREADS = ThreadPoolExecutor(max(2, min(4, os.cpu_count() or 1)), thread_name_prefix="documents")
"""Each waits on one subprocess, so their number bounds the memory that parsing can take."""

_PROJECT_ROOT = Path(__file__).parents[3]
_INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", CODE_PAGE_VARIABLE)


def _kept(path: Path) -> Reading | None:
    try:
        return Reading(**json.loads(path.with_name(READING_FILE).read_bytes()))
    except FileNotFoundError:
        return None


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
    return _kept(path) or Reading(problem="Reading it broke off. Attach it again, in parts if it is large.")


def read(path: Path, source: Source, seconds: float = READ_SECONDS) -> Reading:
    return _kept(path) or _parse(path, source, seconds)


async def read_in_background(path: Path, source: Source) -> Reading:
    """A file that was read before does not queue behind those being parsed."""
    if kept := await asyncio.to_thread(_kept, path):
        return kept
    return await asyncio.get_running_loop().run_in_executor(THREADS, read, path, source)


def text_of(path: Path, limit: int = -1) -> str:
    """For a file whose reading counted some characters."""
    with path.with_name(TEXT_FILE).open(encoding="utf-8") as text:
        return text.read(limit)
