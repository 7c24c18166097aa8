"""Threads that are shared between people, so that one person's backlog holds up nobody else."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

type _Job = tuple[Future[Any], Callable[[], Any]]


class FairPool:
    """Anyone may fill the `shared` places. The `reserved` ones go only to people who have no job under way."""

    def __init__(self, name: str, shared: int, reserved: int = 0) -> None:
        self.shared = shared
        self._threads = ThreadPoolExecutor(shared + reserved, name)
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[_Job]] = {}
        self._running: Counter[Hashable] = Counter()

    @property
    def is_busy(self) -> bool:
        return bool(self._waiting or self._running)

    def waiting(self, owner: Hashable) -> int:
        return len(self._waiting.get(owner, ()))

    def submit[T](self, owner: Hashable, function: Callable[..., T], *arguments: Any) -> Future[T]:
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
                except BaseException as error:
                    future.set_exception(error)
            with self._lock:
                self._running -= Counter([owner])
                if owner in self._waiting:
                    # To the back of the line.
                    self._waiting[owner] = self._waiting.pop(owner)

    def _take(self) -> tuple[Hashable, _Job] | None:
        with self._lock:
            if not self._waiting:
                return None
            owner = min(self._waiting, key=self._running.__getitem__)
            if self._running[owner] and self._running.total() >= self.shared:
                return None
            self._running[owner] += 1
            job = self._waiting[owner].popleft()
            if not self._waiting[owner]:
                del self._waiting[owner]
            return owner, job


FILE_WORK = FairPool("documents", shared=max(2, min(4, os.cpu_count() or 1)), reserved=2)
"""Each job waits on at most one subprocess, so the places bound the memory that they can take."""
