"""All the runs at work in this process: their heartbeat, the pushes meant for them, and shutting down."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from . import leases
from .database import UNREACHABLE, in_database
from .endpoints import close_clients, warm_up
from .publishing import WORKERS, Message, listening
from .runner import Runner
from .telemetry import current_run
from .toolbox import close_tools

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
_SHUTDOWN_SECONDS = 8


class Supervisor:
    """Lives on the shared event loop."""

    def __init__(self) -> None:
        self.name = f"{socket.gethostname()[:60]}:{os.getpid()}:{secrets.token_hex(3)}"
        self._runners: dict[int, Runner] = {}
        self._executing: set[asyncio.Task[None]] = set()
        self._watch: asyncio.Task[None] | None = None

    async def start(self, *, recover: bool = True) -> None:
        """With `recover`, it also picks up runs that other processes have lost."""
        self._watch = asyncio.create_task(self._keep_watch(recover))
        self._track(asyncio.to_thread(warm_up))

    async def execute(self, run_id: int) -> None:
        if self._watch:
            await self._track(self._execute(run_id))

    async def shut_down(self) -> None:
        """Hand every run back to the queue."""
        watch, self._watch = self._watch, None
        if watch is None:
            return
        watch.cancel()
        for runner in self._runners.values():
            runner.interrupt()
        with suppress(TimeoutError, *UNREACHABLE):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await asyncio.wait([watch, *self._executing])
                await in_database(leases.retire, self.name)
                await asyncio.gather(close_tools(), close_clients())
        for task in self._executing:
            task.cancel()

    def _track(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._executing.add(task)
        task.add_done_callback(self._executing.discard)
        return task

    async def _execute(self, run_id: int) -> None:
        current_run.set(run_id)
        try:
            claim = await in_database(leases.claim, run_id, self.name)
        except UNREACHABLE:
            logger.warning("The database is unreachable. The run will be sent again.")
            return
        if claim is None:
            return
        if superseded := self._runners.get(run_id):
            superseded.interrupt()
        runner = self._runners[run_id] = Runner(claim)
        if self._watch is None:
            runner.interrupt()
        try:
            with suppress(leases.Superseded):
                await runner.finish()
        finally:
            if self._runners.get(run_id) is runner:
                del self._runners[run_id]

    async def _keep_watch(self, recover: bool) -> None:
        async with listening(WORKERS, self._hear):
            while True:
                try:
                    await self._beat()
                    if recover:
                        await in_database(leases.sweep, list(self._runners))
                except UNREACHABLE:
                    logger.warning("The database is unreachable. Runs go on when it is back.")
                except Exception:
                    logger.exception("The heartbeat failed.")
                await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _beat(self) -> None:
        runners = dict(self._runners)
        held = await in_database(leases.renew, self.name, list(runners))
        for run_id, runner in runners.items():
            epoch, stop_requested = held.get(run_id, (None, False))
            if epoch != runner.run.epoch:
                runner.interrupt()
            elif stop_requested:
                runner.stop()

    def _hear(self, message: Message) -> None:
        for runner in self._runners.values():
            if runner.run.conversation_id != message["conversation"]:
                continue
            if message["type"] == "send.drafts":
                runner.journal.drafts.send_again()
            elif (message["run"], message["epoch"]) == (runner.run.pk, runner.run.epoch):
                runner.stop()


supervisor = Supervisor()
