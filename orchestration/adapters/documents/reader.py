"""Reads a file once, in a subprocess with caps on time and memory, and keeps what it found beside the file."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..disk import CANNOT_WRITE, disk_problem
from ..fair_pool import FILE_WORK
from .ocr import FOLDER_VARIABLE, LANGUAGES_VARIABLE
from .reading import READ_SECONDS, READERS_VERSION, READING_FILE, TEXT_FILE, Reading, Source
from .text import CODE_PAGE_VARIABLE

PROJECT_ROOT = Path(__file__).parents[3]
_INHERITED = (
    "PATH",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "SYSTEMROOT",
    CODE_PAGE_VARIABLE,
    FOLDER_VARIABLE,
    LANGUAGES_VARIABLE,
)
_GONE = Reading(problem="It is no longer stored. Attach it again.")
_BROKE_OFF = Reading(problem="Reading it broke off. Attach it again, in parts if it is large.")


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


def bare_environment() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


def run_module(name: str, given: dict[str, Any], seconds: float, stdout: int) -> subprocess.CompletedProcess[bytes]:
    """With `given` on its standard input, and none of this process's secrets."""
    return subprocess.run(
        [sys.executable, "-m", name],
        input=json.dumps(given).encode(),
        cwd=PROJECT_ROOT,
        env=bare_environment(),
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        timeout=seconds,
    )


def _parse(sources: dict[Path, Source], seconds: float) -> dict[Path, Reading]:
    """In one subprocess, which may leave all but the first for another."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as cleanup:
        # What the subprocess writes moves in only once it is whole, so that a failure leaves nothing behind.
        for path in filter(Path.exists, sources):
            with suppress(FileNotFoundError):
                folder = TemporaryDirectory(dir=path.parent.resolve(), prefix="draft-", ignore_cleanup_errors=True)
                drafts[path] = Path(cleanup.enter_context(folder))
        code = _run_child([(path, sources[path], draft) for path, draft in drafts.items()], seconds) if drafts else 0
        whole = [path for path, draft in drafts.items() if (draft / READING_FILE).exists()]
        for path in whole:
            with suppress(FileNotFoundError):
                for found in sorted(drafts[path].iterdir(), key=lambda each: each.name == READING_FILE):
                    found.replace(path.with_name(found.name))
    readings = {path: _current(path) or _GONE for path in sources if path in whole or not path.exists()}
    if code != 0 and (stuck := next((path for path in drafts if path not in readings), None)):
        if code is None:
            Reading(problem=f"Reading it takes over the limit of {seconds:g} seconds. Split it up.").keep_beside(stuck)
        # This verdict is not kept, because a restart may be what ended the subprocess.
        readings[stuck] = _current(stuck) or _BROKE_OFF
    return readings


def _run_child(files: list[tuple[Path, Source, Path]], seconds: float) -> int | None:
    """Its exit code, or None if it ran out of time."""
    until = time.time() + seconds * 0.75
    tasks = [
        {"path": str(path.resolve()), "folder": str(draft), "source": asdict(replace(source, until=until))}
        for path, source, draft in files
    ]
    try:
        done = run_module(f"{__package__}.child", {"tasks": tasks, "seconds": seconds}, seconds, subprocess.DEVNULL)
    except subprocess.TimeoutExpired:
        return None
    if done.returncode in CANNOT_WRITE:
        raise OSError(done.returncode, os.strerror(done.returncode))
    return done.returncode


def read_many(sources: dict[Path, Source]) -> dict[Path, Reading]:
    """Those that were read before, or else as many as a few seconds allow, and at least one."""
    return {path: reading for path in sources if (reading := _current(path))} or _read_anew(sources, READ_SECONDS)


def read(path: Path, source: Source, seconds: float = READ_SECONDS) -> Reading:
    return _current(path) or _read_anew({path: source}, seconds).get(path, _BROKE_OFF)


def _read_anew(sources: dict[Path, Source], seconds: float) -> dict[Path, Reading]:
    """What an earlier release could open still opens. If reading it only broke off, it is tried again."""
    before = {path: kept(path) for path in sources}
    readings = _parse(sources, seconds)
    for path, reading in readings.items():
        if reading.problem and (earlier := before[path]) and not earlier.problem:
            version = READERS_VERSION if _current(path) else earlier.version
            left_out = f"This text may be incomplete. {reading.problem}"
            readings[path] = replace(earlier, left_out=left_out, version=version)
            readings[path].keep_beside(path)
    return readings


async def read_in_background(owner: int, path: Path, source: Source) -> Reading:
    """A file that was read before does not queue behind those being parsed."""
    if reading := await asyncio.to_thread(_current, path):
        return reading
    try:
        return await asyncio.wrap_future(FILE_WORK.submit(owner, read, path, source))
    except OSError as error:
        if not (problem := disk_problem(error)):
            raise
        return kept(path) or Reading(problem=f"{problem} It is read again when it is next used.")


def text_of(path: Path, limit: int = -1) -> str:
    """For a file whose reading counted some characters."""
    with path.with_name(TEXT_FILE).open(encoding="utf-8") as text:
        return text.read(limit)
