"""The Magentic loop. A manager supplies the judgement; the counting and the limits are here."""

import asyncio
import json
from dataclasses import replace
from typing import Any, Literal

from ...entries import Entry, note, said_by
from ...errors import CallFailed, RunError, WrapUp
from ...events import ProgressLedgerUpdated, RequestSent, StopReason
from ...keys import Key
from ...ledger import Assignment, ProgressLedger, Verdict
from ...messages import Reply
from ...reply_parsing import match_name
from ...result import Ending, Shortfall
from ...spec import Member
from ...steps.scope import together
from ...turns.run_context import RunContext
from ...turns.state import Failed
from ...turns.turn import Turn
from . import prompts
from .manager import Manager, Situation
from .planning import Planning

Limit = Literal["round_limit", "reset_limit"]


class Loop:
    def __init__(self, run: RunContext, manager: Manager) -> None:
        self.run = run
        self.manager = manager
        self.lead, *self.workers = run.team.members
        self.planning = Planning(run, manager)
        self.round = self.stall_count = 0
        self.still_to_ask: list[Member] | None = None
        self.shortfalls: tuple[Shortfall, ...] = ()
        self.ending: Ending | None = None
        # Recorded, since a replay passes through steps that the budget first stopped at.
        self._wrapped_up = run.key("answer", "wrapped-up")

    async def run_to_the_end(self) -> Ending:
        try:
            return await self.finish(await self.work())
        except WrapUp:
            self.run.wrap_up()
            self.run.scope.mark(self._wrapped_up)
            return await self.finish("budget")

    async def work(self) -> StopReason:
        await self.planning.begin(self._next_round)
        while self._rounds_left():
            key = self._next_round
            self.round += 1
            self.planning.take_edit(key)
            chosen = self.run.redirected(key)
            await self.run.get_ready(key)
            if chosen:
                instruction = "The user wants you to take the next step of the plan."
                await self._delegate(key, [(chosen, instruction)])
                continue

            ledger = await self._assess(key)
            if ledger and ledger.satisfied:
                return "finished"
            if ledger and ledger.gives_up and not self._last_resorts():
                return self._give_up(ledger)
            # The limit must be exceeded: with 2 allowed, the third stalled round resets.
            if ledger and self.stall_count <= self.run.team.max_stall_count:
                await self._delegate(key, self._assignments(key, ledger))
            elif limit := await self._reset(key, ledger):
                return limit
        return "round_limit"

    async def finish(self, stop_reason: StopReason) -> Ending:
        async def speak(turn: Turn) -> Reply:
            situation = replace(self.planning.situation(turn.key), stop_reason=stop_reason, draft=turn.draft)
            return Reply(text=await self.manager.answer(situation), reasoning=str(turn.draft.thought))

        if self._wrapped_up in self.run.scope.steps:
            stop_reason = "budget"
        if self.ending is None:
            key = self.run.key("answer")
            await self.run.get_ready(key, self.lead)
            await self.run.play([Turn(self.run, self.lead, key, self.run.transcript[:1], final=True, speak=speak)])
            self.ending = Ending(self.run.last_reply, stop_reason, self.shortfalls)
        return self.ending

    def _last_resorts(self) -> list[Member]:
        """Who is still to be asked before the user is told that nobody knows.

        A role says only roughly what a worker knows, and one who spoke early has not seen what was found since.
        """
        if self.still_to_ask is None:
            spoken = [turn.member for turn in self.run.turns]
            again = [worker for worker in self.workers if worker in spoken and worker is not spoken[-1]]
            self.still_to_ask = [*again, *(worker for worker in self.workers if worker not in spoken)]
        return self.still_to_ask

    def _give_up(self, ledger: ProgressLedger) -> StopReason:
        text = f"{self.lead.name} found no way to answer this in full. {ledger.is_request_satisfied.reason}"
        self.shortfalls = (Shortfall(kind="unanswered", text=text.strip()),)
        return "finished"

    @property
    def _next_round(self) -> Key:
        return self.run.key("round", self.round + 1)

    def _rounds_left(self) -> bool:
        return self.run.team.max_round_count is None or self.round < self.run.team.max_round_count

    async def _assess(self, round_key: Key) -> ProgressLedger | None:
        key = round_key / "assess"
        if key not in self.run.scope.steps:
            return await self._assess_afresh(round_key, key)
        ledger = (recorded := self.run.scope.recall(key, "ledger")) and ProgressLedger.model_validate(recorded)
        self._count_stalls(ledger)
        return ledger

    async def _assess_afresh(self, round_key: Key, key: Key) -> ProgressLedger | None:
        """Once the ledger says that the request is satisfied, the final answer starts beside it."""
        scope = self.run.scope
        situation = replace(self.planning.situation(key), round=self.round)
        ready_made = self.planning.opening_ledger()
        decided = asyncio.Event()

        def satisfied(verdict: Verdict) -> None:
            scope.record(round_key / "satisfied", "verdict", verdict.model_dump())
            decided.set()

        def early_verdict() -> Verdict | None:
            recorded = scope.recall(round_key / "satisfied", "verdict")
            return Verdict(**recorded) if recorded else None

        async def judge() -> ProgressLedger | None:
            try:
                ledger = ready_made or await self.manager.assess(replace(situation, satisfied=satisfied))
                if verdict := early_verdict():
                    ledger = ledger or ProgressLedger(is_request_satisfied=verdict)
                    ledger = ledger.model_copy(update={"is_request_satisfied": verdict})
                self._count_stalls(ledger)
                self._record(key, ledger)
                return ledger
            finally:
                decided.set()

        async def answer_early() -> None:
            if not early_verdict():
                await decided.wait()
            if early_verdict():
                await self.finish("finished")

        results: list[Any] = await together(judge(), answer_early())
        return results[0]

    def _count_stalls(self, ledger: ProgressLedger | None) -> None:
        if ledger and not ledger.satisfied:
            self.stall_count = self.stall_count + 1 if ledger.stalled else max(0, self.stall_count - 1)

    def _record(self, key: Key, ledger: ProgressLedger | None) -> None:
        if ledger is None:
            self.run.scope.record(key, "ledger", None)
            return
        updated = ProgressLedgerUpdated(
            key=key,
            member=self.lead.name,
            member_id=self.lead.id,
            round=self.round,
            ledger=ledger,
            stall_count=self.stall_count,
            reset_count=self.planning.reset_count,
        )
        self.run.scope.record(key, "ledger", ledger.model_dump(mode="json"), updated)

    async def _reset(self, key: Key, ledger: ProgressLedger | None) -> Limit | None:
        if ledger is None:
            trouble = "No progress ledger could be read."
            self.run.scope.notify(key / "unreadable", f"{self.lead.name} gave no progress ledger that could be read.")
        else:
            symptom = ledger.is_in_loop if ledger.is_in_loop.answer else ledger.is_progress_being_made
            trouble = f"The team has stalled. {symptom.reason}".strip()
        if not self._rounds_left():
            return "round_limit"
        if self.planning.reset_count >= self.run.team.max_reset_count:
            return "reset_limit"
        await self.planning.reset(trouble, self._next_round)
        self.stall_count = 0
        return None

    def _assignments(self, key: Key, ledger: ProgressLedger) -> list[tuple[Member, str]]:
        most = self.run.team.max_parallel_workers
        if ledger.gives_up:
            asked, self.still_to_ask = self._last_resorts()[:most], self._last_resorts()[most:]
            return [(worker, prompts.LAST_RESORT) for worker in asked]
        speaker, instruction = ledger.next_speaker.answer or "", ledger.instruction_or_question.answer or ""
        names = [worker.name for worker in self.workers]
        chosen: dict[int, list[str]] = {}
        for position, each in enumerate(
            [Assignment(speaker=speaker, instruction=instruction), *ledger.parallel_assignments]
        ):
            index = match_name(each.speaker, names)
            if index is None:
                outcome = "That assignment is left out." if position else f"{names[0]} takes the step instead."
                text = f"{self.lead.name} named “{each.speaker[:80]}”, who is not a worker. {outcome}"
                self.run.scope.notify(key / "unknown" / position, text)
                if position:
                    continue
            if (index or 0) in chosen or len(chosen) < most:
                chosen.setdefault(index or 0, []).append(each.instruction)
        # A worker speaks once in a round, so it gets all its assignments together.
        return [
            (self.workers[index], "\n".join(filter(None, dict.fromkeys(instructions))) or prompts.DO_YOUR_PART)
            for index, instructions in chosen.items()
        ]

    async def _delegate(self, round_key: Key, assignments: list[tuple[Member, str]]) -> None:
        run, group = self.run, round_key / "work"
        run.transcript.append(said_by(self.lead, _as_carried_out(assignments), only_for=self.lead.id))
        await run.take_in_messages(group)
        keys = [group / number for number in range(1, len(assignments) + 1)]
        for key, (worker, instruction) in zip(keys, assignments, strict=True):
            if key not in run.scope.steps:
                about: dict[str, Any] = {
                    "turn": key,
                    "member": worker.name,
                    "member_id": worker.id,
                    "round": self.round,
                }
                run.scope.mark(key / "request", RequestSent(key=key / "request", instruction=instruction, **about))
            words = prompts.instruct(worker, instruction, run.user_entries)
            run.transcript.append(note(words, only_for=worker.id))

        replayed = all(key in run.scope.steps for key in keys)
        context = [] if replayed else _worker_view(self.planning.situation(group))
        side_by_side = group if len(assignments) > 1 else None
        turns = [
            Turn(run, worker, key, context, side_by_side, instructed=True, topic=instruction)
            for key, (worker, instruction) in zip(keys, assignments, strict=True)
        ]
        for outcome in await run.play(turns, tolerate=_lead_can_work_around):
            if isinstance(outcome, Failed):
                run.transcript.append(note(f"{outcome.member.name} failed: {outcome.error}", only_for=self.lead.id))


def _as_carried_out(assignments: list[tuple[Member, str]]) -> str:
    """The ledger for the lead to read back: what was really sent, without the verdicts, which it would only repeat."""
    (first, instruction), *others = assignments
    fields: dict[str, Any] = {"next_speaker": first.name, "instruction_or_question": instruction}
    if others:
        fields["parallel_assignments"] = [{"speaker": each.name, "instruction": words} for each, words in others]
    return json.dumps(fields, ensure_ascii=False)


def _worker_view(situation: Situation) -> list[Entry]:
    return [*situation.background, prompts.task_ledger_note(situation.task_ledger), *situation.work]


def _lead_can_work_around(error: RunError) -> bool:
    return isinstance(error, CallFailed) and error.kind != "setup"
