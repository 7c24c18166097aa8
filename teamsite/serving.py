"""Daphne, with the worker inside it unless Redis is in use."""

import asyncio
import socket
import threading
from collections.abc import Callable
from typing import Any

from daphne.server import twisted_loop
from django.conf import settings
from django.core.exceptions import RequestAborted
from django.db import connection
from django.urls import reverse
from twisted.internet import reactor as untyped_reactor
from twisted.internet.defer import Deferred

from orchestration import refusals
from orchestration.runtime import loop
from orchestration.runtime.worker import leases
from orchestration.runtime.worker.supervisor import supervisor

from .admission import accept
from .asgi import application
from .celery import set_deadline, start_embedded_worker
from .patches.daphne_server import BodyLimit, Server

reactor: Any = untyped_reactor

# Room for the longest message however JSON escapes it.
FRAME_BYTES = 4 * refusals.MB


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    loop.adopt(twisted_loop)
    # Imports every view now, so that the first visitor does not wait for it.
    reverse("api_docs")
    if not settings.REDIS_URL:
        leases.expire_all()
        start_embedded_worker()
        reactor.addSystemEventTrigger("before", "shutdown", _hand_runs_back)
    reactor.addSystemEventTrigger("before", "shutdown", set_deadline)
    twisted_loop.set_exception_handler(_report_unless_hung_up)
    connection.close()

    def ready() -> None:
        accepting = twisted_loop.create_task(accept(listener, server.adopt, lambda: len(reactor.getReaders())))
        reactor.addSystemEventTrigger("during", "shutdown", accepting.cancel)
        on_ready()

    server = Server(
        application,
        BodyLimit(refusals.most_bytes, refusals.body_refused),
        websocket_max_message_size=FRAME_BYTES,
        websocket_max_frame_size=FRAME_BYTES,
        ready_callable=ready,
    )
    server.run()
    # Python joins its thread pools at exit, and a thread that had just turned to the loop would wait for ever.
    threading.Thread(target=twisted_loop.run_forever, name="event-loop", daemon=True).start()
    loop.run(_end_leftover_tasks())


def _report_unless_hung_up(event_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    if not isinstance(context.get("exception"), RequestAborted):
        event_loop.default_exception_handler(context)


async def _end_leftover_tasks() -> None:
    """A request that Daphne cancels leaves its view running, and one that outlives Python's thread pools fails."""
    while leftovers := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in leftovers:
            task.cancel()
        await asyncio.wait(leftovers)


def _hand_runs_back() -> Deferred[None]:
    return Deferred.fromFuture(asyncio.ensure_future(supervisor.shut_down()))
