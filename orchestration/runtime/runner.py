"""One claimed run, from its recorded steps to its next change of status."""

import asyncio
import logging
from functools import partial

from orchestration.engine.execution import Execution
from orchestration.engine.people import UserMessage

from . import leases, lifecycle
from .database import UNREACHABLE, in_database, writing
from .journal import DatabaseJournal
from .resources import RunResources

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, claim: leases.Claim) -> None:
        self.run = claim.run
        self.journal = DatabaseJournal(claim, on_stop=self.stop, on_fault=self.interrupt)
        message = UserMessage.model_validate(self.run.message)
        self._execution = Execution(self.run.spec, message, self.journal, RunResources(self.run), history=claim.history)
        self._outcome = asyncio.create_task(self._execution.outcome())

    def stop(self) -> None:
        self._execution.stop()

    def interrupt(self) -> None:
        """Let go of the run. If this worker still holds it, it is queued for another."""
        self._outcome.cancel()

    async def finish(self) -> None:
        await asyncio.wait([self._outcome])
        fault = None
        if self._outcome.cancelled():
            await self.journal.close(lifecycle.requeue)
        elif (fault := self._outcome.exception()) is None:
            outcome = self._outcome.result()
            await self.journal.close(partial(lifecycle.settle, outcome=outcome, answers_seen=set(self.journal.steps)))
            logger.debug("The run is %s.", outcome.status)
        else:
            await self.journal.close(lambda recorder, run: None)

        fault = fault or self.journal.fault
        # When the database is away, the lease runs out and the run is resumed.
        if fault and not isinstance(fault, (leases.Superseded, *UNREACHABLE)):
            logger.error("The run met a fault in Teamsite.", exc_info=fault)
            await in_database(self._fail, fault)

    def _fail(self, fault: BaseException) -> None:
        error = f"Teamsite met an unexpected fault ({type(fault).__name__}). The server's log has the details."
        with writing():
            lifecycle.fail_unattended(*leases.hold(self.run), error)
