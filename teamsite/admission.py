"""How much a web process takes on at once. Past that, a client is told to try again."""

import asyncio
import socket
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from inspect import iscoroutinefunction
from typing import Any
from weakref import WeakValueDictionary

from asgiref.sync import ThreadSensitiveContext
from django.http import HttpResponse
from django.urls import Resolver404, resolve

from orchestration.adapters.open_files import most_sockets
from orchestration.refusals import refusal

from .patches.django_asgi import send_response

THREADS = 32
THREADS_FOR_ONE_CALLER = 8
MOST_REQUESTS = 2000
MOST_REQUESTS_OF_ONE_CALLER = 500
RETRY_SECONDS = 2
_REFUSED_AT_ONCE = 16
_REFUSAL_SECONDS = 2

_REASONS = {
    429: "You have too many requests under way, so this one was not taken. Send it again in a moment.",
    503: "Teamsite has too many connections open, so this request was not taken. Send it again in a moment.",
}


def _try_again(status: int, *, for_program: bool) -> HttpResponse:
    answer = refusal(status, _REASONS[status], for_program=for_program)
    answer["Retry-After"], answer["Content-Length"] = RETRY_SECONDS, len(answer.content)
    return answer


class BoundedThreads:
    """Django starts a thread for each request, however many there are. This lends it one, in turn by caller."""

    def __init__(self, application: Any) -> None:
        self._application = application
        self._for_async_views = ThreadPoolExecutor(1, "async-views")
        self._free: asyncio.LifoQueue[ThreadPoolExecutor] = asyncio.LifoQueue()
        for _ in range(THREADS):
            self._free.put_nowait(ThreadPoolExecutor(1, "request"))
        self._requests: Counter[bytes] = Counter()
        self._turns: WeakValueDictionary[bytes, asyncio.Semaphore] = WeakValueDictionary()

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if _is_async(scope["path"]):
            # These wait for runs, and need a thread only for the moments that they spend in middleware.
            async with ThreadSensitiveContext(executor=self._for_async_views):
                return await self._application(scope, receive, send)
        headers = dict(scope["headers"])
        caller = headers.get(b"authorization") or headers.get(b"cookie", b"")
        has_too_many = self._requests[caller] >= MOST_REQUESTS_OF_ONE_CALLER
        if has_too_many or self._requests.total() >= MOST_REQUESTS:
            answer = _try_again(429 if has_too_many else 503, for_program=b"authorization" in headers)
            return await send_response(answer, send)
        self._requests[caller] += 1
        try:
            async with self._turns.setdefault(caller, asyncio.Semaphore(THREADS_FOR_ONE_CALLER)):
                return await self._on_a_thread(scope, receive, send)
        finally:
            self._requests[caller] -= 1
            if not self._requests[caller]:
                del self._requests[caller]

    async def _on_a_thread(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        thread = await self._free.get()
        try:
            async with ThreadSensitiveContext(executor=thread):
                await self._application(scope, receive, send)
        finally:
            self._free.put_nowait(thread)


def _is_async(path: str) -> bool:
    try:
        return iscoroutinefunction(resolve(path).func)
    except Resolver404:
        return False


async def accept(listener: socket.socket, serve: Callable[[socket.socket], None], count: Callable[[], int]) -> None:
    """Pass each connection to `serve`, unless `count` says that too many are open."""
    listener.setblocking(False)
    most, refusing = most_sockets(), asyncio.Semaphore(_REFUSED_AT_ONCE)
    async with asyncio.TaskGroup() as refusals:
        while True:
            try:
                connection = await _next_connection(listener)
                if count() < most:
                    with connection:
                        serve(connection)
                else:
                    await refusing.acquire()
                    refusals.create_task(_refuse(connection)).add_done_callback(lambda _: refusing.release())
            except OSError:
                # The client has gone already, or no file is free.
                await asyncio.sleep(0.01)


async def _next_connection(listener: socket.socket) -> socket.socket:
    # Awaiting each one would let in only one for each round of a busy event loop.
    with suppress(BlockingIOError):
        return listener.accept()[0]
    return (await asyncio.get_running_loop().sock_accept(listener))[0]


async def _refuse(connection: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with connection, suppress(OSError):
        connection.setblocking(False)
        async with asyncio.timeout(_REFUSAL_SECONDS):
            request = await loop.sock_recv(connection, 65_536)
            answer = _try_again(503, for_program=b"\r\nauthorization:" in request.lower())
            answer["Connection"] = "close"
            await loop.sock_sendall(connection, b"HTTP/1.1 503 Service Unavailable\r\n" + answer.serialize())
            # Closing with some of the request unread would reset the connection, and lose the answer.
            while await loop.sock_recv(connection, 65_536):
                pass
