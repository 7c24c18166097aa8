import threading
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class FairPool:
    """Threads that take their next job from each owner in turn, so that one owner's many hold up no other's few."""

    def __init__(self, threads: int, name: str) -> None:
        self.size = threads
        self._threads = ThreadPoolExecutor(threads, name)
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, deque[tuple[Future[Any], Callable[[], Any]]]] = {}
        self._unfinished: set[Future[Any]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._unfinished)

    def waiting(self, owner: Hashable) -> int:
        return len(self._waiting.get(owner, ()))

    def submit[T](self, owner: Hashable, work: Callable[[], T]) -> Future[T]:
        job: Future[T] = Future()
        self._unfinished.add(job)
        job.add_done_callback(self._unfinished.discard)
        with self._lock:
            self._waiting.setdefault(owner, deque()).append((job, work))
        self._threads.submit(self._do_next)
        return job

    def _do_next(self) -> None:
        with self._lock:
            jobs = self._waiting.pop(owner := next(iter(self._waiting)))
            job, work = jobs.popleft()
            if jobs:
                self._waiting[owner] = jobs
        if job.set_running_or_notify_cancel():
            try:
                job.set_result(work())
            except BaseException as error:
                job.set_exception(error)
