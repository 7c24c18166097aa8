"""Slow work on files, shared between people so that one person's backlog holds up nobody else."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

type _Job = tuple[Future[Any], Callable[[], Any]]


class FairPool:
    """Anyone may fill the `shared` places. The `reserved` ones go only to people who have no job under way."""

    def __init__(self, shared: int, reserved: int) -> None:
        self._shared = shared
        self._threads = ThreadPoolExecutor(shared + reserved, thread_name_prefix="documents")
        self._lock = threading.Lock()
        self._waiting: dict[int, deque[_Job]] = {}
        self._running: Counter[int] = Counter()

    def submit[T](self, owner: int, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            self._waiting.setdefault(owner, deque()).append((future, partial(function, *arguments)))
        self._threads.submit(self._work)
        return future

    def _work(self) -> None:
        while taken := self._take():
            owner, (future, job) = taken
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except Exception as error:
                    future.set_exception(error)
            with self._lock:
                self._running -= Counter([owner])
                if owner in self._waiting:
                    # To the back of the line.
                    self._waiting[owner] = self._waiting.pop(owner)

    def _take(self) -> tuple[int, _Job] | None:
        with self._lock:
            owner = min(self._waiting, key=self._running.__getitem__, default=None)
            if owner is None or (self._running[owner] and self._running.total() >= self._shared):
                return None
            self._running[owner] += 1
            job = self._waiting[owner].popleft()
            if not self._waiting[owner]:
                del self._waiting[owner]
            return owner, job


POOL = FairPool(shared=max(2, min(4, os.cpu_count() or 1)), reserved=2)
"""Each job waits on at most one subprocess, so the places bound the memory that they can take."""
