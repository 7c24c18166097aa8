from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...calls.streaming import Silent
from ...entries import Entry
from ...events import StopReason
from ...keys import Key
from ...ledger import ProgressLedger, TaskLedger, Verdict
from ...ports import Listener
from ...spec import Member
from ...turns.run_context import RunContext


class Opening(TaskLedger):
    """A task ledger that brings round one's progress ledger with it."""

    progress: ProgressLedger | None = None
    edited: bool = False
    """The user rewrote it."""


@dataclass(frozen=True)
class Situation:
    """All that a manager has to go on. Its results are recorded and not asked for again, so it keeps no state."""

    run: RunContext
    key: Key
    background: Sequence[Entry]
    """The conversation so far, the task, and what the user added before the last reset."""
    work: Sequence[Entry]
    """Ledgers, instructions, replies and the user's messages since the last reset."""
    task_ledger: TaskLedger
    ledger_matters: bool = False
    """The task ledger holds what nothing else does: the user's own edit, or the findings from before a reset."""
    round: int = 0
    stop_reason: StopReason = "finished"
    draft: Listener = field(default_factory=Silent)
    """In `answer`: shows text as it is written."""
    satisfied: Callable[[Verdict], None] = lambda verdict: None
    """In `assess`: starts the final answer before the rest of the ledger is known."""

    @property
    def task(self) -> str:
        return self.run.transcript[0].with_files

    @property
    def lead(self) -> Member:
        return self.run.team.members[0]

    @property
    def workers(self) -> Sequence[Member]:
        return self.run.team.members[1:]

    @property
    def replies(self) -> list[Entry]:
        """The workers' replies since the last reset."""
        return [entry for entry in self.work if entry.kind == "turn" and entry.speaker_id != self.lead.id]


class Manager(Protocol):
    async def plan(self, situation: Situation) -> TaskLedger: ...

    async def assess(self, situation: Situation) -> ProgressLedger | None:
        """None, when no ledger can be had, leads to a reset."""

    async def replan(self, situation: Situation, trouble: str) -> TaskLedger:
        """After a stall, or when the user asks for changes."""

    async def answer(self, situation: Situation) -> str: ...
