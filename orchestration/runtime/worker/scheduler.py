"""Which queued run a worker starts next, and when."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from orchestration.models import Run

from .. import database
from . import leases
from .queues import Head, queue_heads

logger = logging.getLogger(__name__)

CAPACITY = 512
# These last places go only to people who have nothing at work.
RESERVED = 32
# Without a wake-up, since one can be lost.
CHECK_SECONDS = 1
_MOST_AT_ONCE = 8
# An owner with more than this waiting for the database's threads would gain nothing from another run.
_MOST_JOBS_WAITING = 16
# Even a crowded process has short lulls, so a longer one is waited for while other people are chatting.
_LULL_SECONDS, _LONG_LULL_SECONDS = 0.005, 0.1
_CHATTING_SECONDS = 60
_LONGEST_BACKLOG_WAIT_SECONDS = 1


class Scheduler:
    """Shares a worker's places and its CPU between owners.

    A queue is a backlog if runs are still waiting in it when one of its runs ends. Runs that end at once would fill
    the CPU as fast as they were started, so a backlog's next run starts only when the process is idle.
    """

    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._woken = asyncio.Event()
        self._stopped = False
        self._backlogs: set[tuple[int, str]] = set()
        self._last_start: dict[int, float] = {}
        self._backlog_due: dict[int, float] = {}
        self._look_again_soon = False

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """`serve` is never cancelled, which could leave a run claimed with nobody working on it."""
        self._stopped = True
        self.wake()

    def ended(self, run: Run) -> None:
        self._backlogs.add((run.owner_id, run.lane))
        self.wake()

    async def serve(self, at_work: Callable[[], list[Run]], start: Callable[[leases.Claim], object]) -> None:
        idle = False
        while not self._stopped:
            self._woken.clear()
            claims, more = await self._claim_some(at_work(), idle=idle)
            for claim in claims:
                start(claim)
            idle = False if claims else await self._wait(for_idle=more)

    async def _claim_some(self, at_work: list[Run], *, idle: bool) -> tuple[list[leases.Claim], bool]:
        """Several in one trip to the database's thread, since on a busy event loop each trip is slow."""
        claims: list[leases.Claim] = []
        self._look_again_soon = False

        def claim_some() -> bool:
            for _ in range(_MOST_AT_ONCE):
                claim, more = self.claim_next(at_work, idle=idle and not claims)
                if claim is None:
                    break
                claims.append(claim)
                at_work.append(claim.run)
            return more

        try:
            return claims, await database.in_database(claim_some)
        except database.UNREACHABLE:
            logger.warning("The database is unreachable. Queued runs start when it is back.")
        except Exception:
            logger.exception("A run could not be started.")
        return claims, False

    def claim_next(self, at_work: Collection[Run], *, idle: bool) -> tuple[leases.Claim | None, bool]:
        """A claim if one can be had now, and whether there are runs that only have to wait for a moment."""
        heads = queue_heads(leases.most_recoveries_beside(at_work))
        self._backlogs.intersection_update([head.queue for head in heads])
        free = CAPACITY - len(at_work)
        ready = [head for head in heads if head.has_room and free > (RESERVED if head.owner_running else 0)]
        keeping_up = [head for head in ready if database.threads().waiting(head.owner_id) <= _MOST_JOBS_WAITING]
        self._look_again_soon = len(keeping_up) < len(ready)
        for head in sorted(keeping_up, key=self._rank):
            is_backlog = head.queue in self._backlogs
            is_due = idle or not is_backlog or time.monotonic() > self._backlog_due.get(head.owner_id, 0)
            if is_due and (claim := leases.claim(head.run_id, self._worker)):
                self._last_start[head.owner_id] = time.monotonic()
                if is_backlog:
                    self._backlog_due[head.owner_id] = time.monotonic() + _LONGEST_BACKLOG_WAIT_SECONDS
                return claim, True
        return None, bool(ready)

    def _rank(self, head: Head) -> tuple[float, ...]:
        """Chats before bulk work, then whoever has least at work, then in turn."""
        is_bulk = bool(head.lane) or head.queue in self._backlogs
        last_start = self._last_start.get(head.owner_id, 0)
        return is_bulk, head.owner_running, last_start, bool(head.lane), head.lane_running, head.run_id

    async def _wait(self, *, for_idle: bool) -> bool:
        """Until a wake-up or the next check. True if the process was found idle first."""
        if self._look_again_soon:
            await self._is_woken_within(_LULL_SECONDS)
            return False
        lull = _LONG_LULL_SECONDS if self._backlogs and self._others_are_chatting() else _LULL_SECONDS
        deadline = time.monotonic() + CHECK_SECONDS
        while (began := time.monotonic()) < deadline:
            cpu_before = time.process_time()
            if await self._is_woken_within(lull if for_idle else CHECK_SECONDS):
                return False
            # A process that is kept from the CPU uses little of it, but wakes late or has work left for the database.
            on_time = time.monotonic() - began < lull + _LULL_SECONDS
            if for_idle and on_time and time.process_time() - cpu_before < lull / 3 and not database.threads().is_busy:
                return True
        return False

    def _others_are_chatting(self) -> bool:
        since, with_backlog = time.monotonic() - _CHATTING_SECONDS, {owner for owner, _ in self._backlogs}
        return any(at > since for owner, at in self._last_start.items() if owner not in with_backlog)

    async def _is_woken_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        return self._woken.is_set()
