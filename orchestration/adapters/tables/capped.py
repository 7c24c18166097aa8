"""Runs a module of this package in a subprocess that is capped in time and memory on any system."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

lazy import psutil

from ..documents.reader import PROJECT_ROOT, bare_environment
from ..fair_pool import FairPool

_WATCH_SECONDS = 0.02


@dataclass(frozen=True)
class Caps:
    seconds: float
    megabytes: int = 1024


class OverLimit(Exception):
    """The message goes on from a subject, such as “The query”."""


class BrokeOff(Exception):
    pass


def run(module: str, task: dict[str, Any], caps: Caps, stopped: threading.Event) -> Any:
    """Gives what the module printed as JSON."""
    deadline = time.monotonic() + caps.seconds
    given: bytes | None = json.dumps(task | {"seconds": caps.seconds, "megabytes": caps.megabytes}).encode()
    with subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.{module}"],
        cwd=PROJECT_ROOT,
        env=bare_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as child:
        try:
            while not stopped.is_set():
                with suppress(subprocess.TimeoutExpired):
                    printed, _ = child.communicate(given, _WATCH_SECONDS)
                    if child.returncode:
                        break
                    return json.loads(printed)
                given = None
                if time.monotonic() > deadline:
                    raise OverLimit(f"takes over the limit of {caps.seconds:g} seconds")
                if _memory(child.pid) > caps.megabytes * 2**20:
                    raise OverLimit(f"needs over the limit of {caps.megabytes:,} MB of memory")
        finally:
            child.kill()
    raise BrokeOff


def _memory(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        # On Windows, a virtual environment's python.exe only starts the real one.
        return sum(each.memory_info().rss for each in [process, *(process.children() if psutil.WINDOWS else ())])
    except psutil.Error:
        return 0


async def in_turn[T](pool: FairPool, owner: int, job: Callable[[threading.Event], T]) -> T:
    """The job is given an event that is set when nobody waits for it any more."""
    stopped = threading.Event()
    try:
        return await asyncio.wrap_future(pool.submit(owner, job, stopped))
    finally:
        stopped.set()
