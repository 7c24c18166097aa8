"""One stretch of a run. Fresh, resumed, retried and forked runs all take this path."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from .budget import Budget
from .context.summaries import recorded_summaries
from .errors import RunError, Waiting
from .events import StopReason
from .intake import messages_read, read_message
from .magentic.manager import Manager
from .magentic.standard import StandardManager
from .people import UserMessage
from .ports import Journal, Resources
from .result import Shortfall, is_ok, recorded_shortfalls, with_stop_reason
from .run import Ending, Run
from .scope import Scope, Stretch
from .spec import Team
from .teamwork import remembered, result_so_far, work
from .transcript import Entry
from .workflow import WorkflowRun
from .workflow_spec import Workflow

_NOTHING = "The run ended before there was any reply."


@dataclass(frozen=True)
class Outcome:
    status: Literal["completed", "waiting", "stopped", "failed"]
    stop_reason: StopReason | None
    output: str
    error: str
    memory: Sequence[Entry]
    """What to add to the history of the conversation's next run."""
    messages_read: int = 0
    """How many of the journal's messages reached the team."""
    shortfalls: Sequence[Shortfall] = ()

    @property
    def ok(self) -> bool | None:
        return is_ok(self.status, self.shortfalls)


class Execution:
    def __init__(
        self,
        spec: Team | Workflow,
        message: UserMessage,
        journal: Journal,
        resources: Resources,
        *,
        history: Sequence[Entry] = (),
        manager: Manager | None = None,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
        today: date | None = None,
    ) -> None:
        self._spec = spec
        self._message = message
        self._history = [entry for entry in history if entry.kind != "summary"]
        self._manager = manager or StandardManager()
        summaries = {entry.source: entry.text for entry in history if entry.kind == "summary"}
        self._scope = Scope(Stretch(journal, resources, sleep, today or date.today(), summaries=summaries))
        self._working: asyncio.Task[Ending] | None = None
        self._progress: Run | WorkflowRun | None = None

    def stop(self) -> None:
        """End it now, keeping partial replies. Cancelling `outcome` instead leaves no trace, as a crash would."""
        if not self._scope.stretch.stopping:
            self._scope.stretch.stopping = True
            if self._working:
                self._working.cancel()

    async def outcome(self) -> Outcome:
        self._working = asyncio.create_task(self._work())
        if self._scope.stretch.stopping:
            self._working.cancel()
        try:
            ending = await self._working
        except Waiting:
            return await self._ended("waiting", None, self._result_so_far())
        except RunError as error:
            return await self._ended("failed", "error", "", str(error))
        except asyncio.CancelledError:
            this_task = asyncio.current_task()
            if this_task and this_task.cancelling():
                raise
            return await self._ended("stopped", "user", self._result_so_far())
        outcome = await self._ended("completed", ending.stop_reason, ending.output or _NOTHING)
        return replace(
            outcome, shortfalls=with_stop_reason([*ending.shortfalls, *outcome.shortfalls], ending.stop_reason)
        )

    async def _work(self) -> Ending:
        task = await read_message(self._scope, self._message)
        budget = Budget(self._scope, self._spec)
        if isinstance(self._spec, Team):
            self._progress = Run(self._scope, self._spec, (budget,), self._history, [task])
            return await work(self._progress, self._manager)
        self._progress = WorkflowRun(self._scope, self._spec, budget, self._history, task, self._manager)
        return await self._progress.work()

    def _result_so_far(self) -> str:
        if isinstance(self._progress, Run):
            return result_so_far(self._progress)
        return self._progress.result_so_far() if self._progress else ""

    async def _ended(
        self,
        status: Literal["completed", "waiting", "stopped", "failed"],
        stop_reason: StopReason | None,
        output: str,
        error: str = "",
    ) -> Outcome:
        read = messages_read(self._scope.steps)
        if isinstance(self._progress, Run):
            memory = remembered(self._progress)
        else:
            later = (await self._scope.stretch.journal.messages())[:read] if read else ()
            memory = [
                self._progress.task if self._progress else Entry(kind="user", text=self._message.text or "(Files)")
            ]
            memory += [Entry(kind="user", text=message.text) for message in later if message.text.strip()]
            memory += self._progress.findings() if self._progress else []
            memory += [Entry(kind="turn", text=output, speaker=self._spec.name)] if output else []
        memory = [*memory, *recorded_summaries(self._scope.steps)]
        return Outcome(status, stop_reason, output, error, memory, read, recorded_shortfalls(self._scope.steps))
