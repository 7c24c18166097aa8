"""The one event loop on which a process runs all its teams."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any

_loop: asyncio.AbstractEventLoop | None = None
_lock = threading.Lock()


def adopt(loop: asyncio.AbstractEventLoop) -> None:
    """Share the web server's loop, so that a reply reaches its viewers without changing threads."""
    global _loop
    _loop = loop


def shared() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="event-loop", daemon=True).start()
        return _loop


def submit[T](coroutine: Coroutine[Any, Any, T]) -> Future[T]:
    # In an empty context, since the coroutine may outlive the request that started it.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, coroutine, shared())


def run[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """From any other thread: wait for a coroutine's result."""
    return submit(coroutine).result()
