"""The one way to time things, and to meter processes."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import psutil

MB = 2**20
PATIENCE_SECONDS = 180
_SAMPLE_SECONDS = 0.2

# The same in every process, so the model server's log can be set against it.
now = time.monotonic


class Unsound(Exception):
    """What was timed did not do its job, so its time means nothing."""


def insist(condition: object, fault: str) -> None:
    if not condition:
        raise Unsound(fault)


@dataclass
class Chat:
    """One message, as its sender saw it."""

    seconds: float
    first_text: float
    received: str


def percentile(values: Iterable[float], percent: int) -> float:
    """By nearest rank, so it is always a value that was seen."""
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def median(values: Iterable[float]) -> float:
    return percentile(values, 50)


def timed(action: Callable[[], object]) -> float:
    start = now()
    action()
    return now() - start


def typical(action: Callable[[], object], repeats: int) -> float:
    """The median time, after once to warm up."""
    action()
    return median(timed(action) for _ in range(repeats))


class Meter:
    """CPU, resident memory and threads of some processes and their descendants. `with` it for a stretch of work."""

    def __init__(self, pids: Iterable[int]) -> None:
        self._roots = [psutil.Process(pid) for pid in pids]

    def _sum(self, read: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for root in self._roots:
            for process in (root, *root.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    total += read(process)
        return total

    def memory(self) -> float:
        return self._sum(lambda process: process.memory_info().rss)

    def _cpu_so_far(self) -> float:
        return self._sum(lambda process: sum(process.cpu_times()[:4]))

    def _watch_memory(self) -> None:
        while not self._over.wait(_SAMPLE_SECONDS):
            self.peak_memory = max(self.peak_memory, self.memory())
            self.peak_threads = max(self.peak_threads, self._sum(psutil.Process.num_threads))

    def __enter__(self) -> Self:
        self.peak_memory, self._cpu_before, self._over = self.memory(), self._cpu_so_far(), threading.Event()
        self.peak_threads = 0.0
        self._watcher = threading.Thread(target=self._watch_memory)
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._over.set()
        self._watcher.join()
        self.cpu = self._cpu_so_far() - self._cpu_before
