"""All the runs at work in this process: their heartbeat, the pushes meant for them, and shutting down."""

import asyncio
import gc
import logging
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from django.conf import settings

from orchestration.adapters.disk import disk_problem
from orchestration.models import Run

from ..database import UNREACHABLE, in_database, in_database_at_once, on_behalf_of
from ..live.push import WORKERS, Message, listening
from ..resources.endpoints import close_clients, warm_up
from ..resources.toolbox import close_tools
from ..telemetry import current_run
from . import leases
from .runner import Runner
from .scheduler import Scheduler

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 2
SHUTDOWN_SECONDS = 8
_LEASE_SECONDS = leases.LEASE.total_seconds()


class Supervisor:
    """Lives on the shared event loop."""

    def __init__(self) -> None:
        self.name = f"{socket.gethostname()[:60]}:{os.getpid()}:{secrets.token_hex(3)}"
        self.other_duties: list[Callable[[], Awaitable[None]]] = []
        """Repeated at each heartbeat."""
        self._runners: dict[int, Runner] = {}
        self._executing: set[asyncio.Task[None]] = set()
        self._watch: asyncio.Task[None] | None = None
        self._scheduler = Scheduler(self.name)
        self._serves_queue = True
        self._shutting_down = asyncio.Lock()
        self._last_beat = self._no_sweep_until = 0.0

    async def start(self, *, serves_queue: bool = True) -> None:
        """With `serves_queue`, it takes up queued runs, and those that other processes have lost."""
        self._last_beat, self._no_sweep_until = time.monotonic(), 0.0
        self._serves_queue = serves_queue
        self._watch = asyncio.create_task(self._keep_watch())
        self._track(asyncio.to_thread(_warm_up))
        if serves_queue:
            self._scheduler = Scheduler(self.name)
            self._track(self._scheduler.serve(self._at_work, self._begin))
        if settings.REDIS_URL:
            self._let_go_after_a_freeze(time.monotonic())

    @property
    def serves_queue(self) -> bool:
        """Until it begins to shut down."""
        return self._serves_queue and self._watch is not None

    def wake(self) -> None:
        self._scheduler.wake()

    async def take(self, run_id: int) -> None:
        """Begin this run, if it is queued and its limits allow."""
        with suppress(*UNREACHABLE):
            if claim := await in_database(leases.claim, run_id, self.name):
                self._begin(claim)

    async def shut_down(self) -> None:
        """Hand every run back to the queue. A second call waits for the first."""
        async with self._shutting_down:
            watch, self._watch = self._watch, None
            if watch:
                await self._hand_back(watch)

    async def _hand_back(self, watch: asyncio.Task[None]) -> None:
        watch.cancel()
        self._scheduler.stop()
        with suppress(TimeoutError, *UNREACHABLE):
            async with asyncio.timeout(SHUTDOWN_SECONDS):
                await asyncio.gather(*(runner.wind_down() for runner in self._runners.values()))
                await asyncio.wait([watch])
                while self._executing:
                    await asyncio.wait(self._executing)
                await in_database_at_once(leases.retire, self.name)
                await asyncio.gather(close_tools(), close_clients())
        for task in self._executing:
            task.cancel()

    def _track(self, work: Coroutine[Any, Any, None], *, eager: bool = False) -> None:
        task = asyncio.Task(work, loop=asyncio.get_running_loop(), eager_start=eager)
        self._executing.add(task)
        task.add_done_callback(self._executing.discard)

    def _at_work(self) -> list[Run]:
        return [runner.run for runner in self._runners.values()]

    def _begin(self, claim: leases.Claim) -> None:
        # Eagerly, so that the scheduler's next choice counts this run.
        self._track(self._execute(claim), eager=True)

    async def _execute(self, claim: leases.Claim) -> None:
        run_id = claim.run.pk
        current_run.set(run_id)
        on_behalf_of.set(claim.run.owner_id)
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
            self._scheduler.ended(claim.run)

    async def _keep_watch(self) -> None:
        duties = (self._beat, self._sweep, *self.other_duties) if self._serves_queue else (self._beat,)
        async with listening(WORKERS, self._on_push):
            await asyncio.gather(*map(_repeat, duties))

    def _let_go_after_a_freeze(self, last_tick: float) -> None:
        """A bare timer, so that on waking it acts before a run can start a call that another worker has made."""
        now = time.monotonic()
        if now - last_tick > _LEASE_SECONDS - HEARTBEAT_SECONDS:
            logger.warning("This worker stood still for %.0f seconds, and lets go of its runs.", now - last_tick)
            for runner in self._runners.values():
                runner.interrupt()
        if self._watch:
            asyncio.get_running_loop().call_later(1, self._let_go_after_a_freeze, now)

    async def _sweep(self) -> None:
        await in_database(leases.sweep, list(self._runners), self._can_judge_leases)

    def _can_judge_leases(self) -> bool:
        return not self._out_of_touch() and time.monotonic() >= self._no_sweep_until

    def _out_of_touch(self) -> bool:
        return time.monotonic() - self._last_beat > _LEASE_SECONDS - 2 * HEARTBEAT_SECONDS

    async def _beat(self) -> None:
        runners = dict(self._runners)
        held = await in_database_at_once(leases.renew, self.name, list(runners), self._serves_queue)
        if self._out_of_touch():
            # Whatever kept this worker from the database may have kept the others too, so they get time to renew.
            self._no_sweep_until = time.monotonic() + _LEASE_SECONDS
        self._last_beat = time.monotonic()
        for run_id, runner in runners.items():
            epoch, stop_requested = held.get(run_id, (None, False))
            if epoch != runner.run.epoch:
                runner.interrupt()
            elif stop_requested:
                runner.stop()

    def _on_push(self, message: Message) -> None:
        for runner in self._runners.values():
            if runner.run.conversation_id != message["conversation"]:
                continue
            if message["type"] == "send.drafts":
                runner.journal.drafts.send_again()
            elif (message["run"], message["epoch"]) == (runner.run.pk, runner.run.epoch):
                runner.stop()


def _warm_up() -> None:
    warm_up()
    # What is loaded by now lives as long as the process, and searching it for garbage would stall every stream.
    gc.freeze()


async def _repeat(duty: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await duty()
        except UNREACHABLE as error:
            logger.warning("%s Runs go on when it is back.", disk_problem(error) or "The database is unreachable.")
        except Exception:
            logger.exception("The heartbeat failed.")
        await asyncio.sleep(HEARTBEAT_SECONDS)


supervisor = Supervisor()
