"""The task ledger's life: written, reviewed, revised, edited and reset."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal

from ...entries import Entry
from ...events import InputRequested, PlanApproved, PlanCreated, PlanningStarted, Replanned
from ...keys import Key
from ...ledger import ProgressLedger, TaskLedger
from ...turns.run_context import RunContext
from .manager import Manager, Opening, Situation

Cause = Literal["reset", "revision", "edit"]

_LONGEST_CHANGES_RESTATED = 500


class Planning:
    def __init__(self, run: RunContext, manager: Manager) -> None:
        self._run = run
        self._manager = manager
        self._lead = run.team.members[0]
        self._current = Opening(facts="", plan="")
        self._version = self._entries_planned_on = 0
        self._work_starts_at = len(run.transcript)
        self.reset_count = 0

    def situation(self, key: Key) -> Situation:
        before, work = self._run.transcript[: self._work_starts_at], self._run.transcript[self._work_starts_at :]
        background = [*self._run.history, *(entry for entry in before if entry.kind == "user")]
        ledger_matters = self.reset_count > 0 or self._current.edited
        return Situation(self._run, key, background, work, self._current, ledger_matters)

    async def begin(self, next_round: Key) -> None:
        await self._write(self._manager.plan, None)
        await self._review(next_round)

    async def reset(self, trouble: str, next_round: Key) -> None:
        self.reset_count += 1
        await self._write(lambda situation: self._manager.replan(situation, trouble), "reset")
        self._work_starts_at = len(self._run.transcript)
        await self._review(next_round)

    def opening_ledger(self) -> ProgressLedger | None:
        """The ledger that came with the plan in force, unless anything has been said since it was asked for."""
        return self._current.progress if len(self._run.transcript) == self._entries_planned_on else None

    def take_edit(self, key: Key) -> None:
        if changes := self._run.forked_change("plan", key):
            self._edit(changes)

    async def _review(self, next_round: Key) -> None:
        team, scope = self._run.team, self._run.scope
        # A retry or a fork may have turned the review on, which cannot reach back to a plan already acted on.
        passed = self._run.has_reached(next_round) and self._key() / "review" not in scope.steps
        if passed or not team.enable_plan_review:
            return
        while not team.auto_approve_plans:
            request = InputRequested(
                key=self._key() / "review",
                kind="plan_review",
                prompt=f"{self._lead.name} has a plan for you to review.",
                member=self._lead.name,
                text=self._current.plan,
            )
            answer = scope.ask(request)
            if answer.action == "approve":
                if answer.plan is not None and answer.plan.split() != self._current.plan.split():
                    self._edit({"plan": answer.plan})
                break
            self._run.add_message(Entry(kind="user", text=answer.text))
            await self._revise(answer.text)
        approved = PlanApproved(key=self._key() / "approved", version=self._version, automatic=team.auto_approve_plans)
        scope.mark(Key(approved.key), approved)

    async def _revise(self, changes: str) -> None:
        wanted = f"these changes: {changes}" if len(changes) <= _LONGEST_CHANGES_RESTATED else "the changes above."
        trouble = f"The user has read the plan and asks for {wanted}"
        await self._write(lambda situation: self._manager.replan(situation, trouble), "revision")

    async def _write(self, write: Callable[[Situation], Awaitable[TaskLedger]], cause: Cause | None) -> None:
        self._version += 1
        key, scope = self._key(), self._run.scope
        await self._run.take_in_messages(key)
        self._entries_planned_on = len(self._run.transcript)
        scope.record(key.started, "start", None, PlanningStarted(**self._about()))
        self._adopt(scope.recall(key, "plan") or (await write(self.situation(key))).model_dump(mode="json"), cause)

    def _edit(self, changes: dict[str, str]) -> None:
        self._version += 1
        edited = {"facts": self._current.facts, "plan": self._current.plan, **changes, "edited": True}
        self._adopt(self._run.scope.recall(self._key(), "plan") or edited, "edit")

    def _adopt(self, written: dict[str, Any], cause: Cause | None) -> None:
        self._current = Opening.model_validate(written)
        about = {**self._about(), "facts": self._current.facts, "plan": self._current.plan}
        event = Replanned(**about, cause=cause, reset_count=self.reset_count) if cause else PlanCreated(**about)
        self._run.scope.record(self._key(), "plan", written, event)

    def _key(self) -> Key:
        return self._run.key("plan", self._version)

    def _about(self) -> dict[str, Any]:
        return {"key": self._key(), "member": self._lead.name, "member_id": self._lead.id, "version": self._version}
