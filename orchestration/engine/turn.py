"""One member's reply, with any tool calls that it needs."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any

from .briefing import brief
from .calling import Call, require_text
from .drafts import Draft
from .errors import ModelError, RunError
from .events import Notice, TurnCompleted, TurnFailed, TurnStarted
from .limits import MAX_TOOL_ROUNDS
from .messages import Message, Reply
from .prompt import Prompt
from .spec import Member
from .tool_use import ToolUse
from .transcript import Entry, note, said_by
from .values import Value

if TYPE_CHECKING:
    from .run import Run


@dataclass(frozen=True)
class Replied:
    member: Member
    text: str


@dataclass(frozen=True)
class HandedOff(Replied):
    to: Member
    note: str


@dataclass(frozen=True)
class Failed:
    member: Member
    error: str


TurnOutcome = Replied | Failed


class Said(Value):
    """A finished turn, as recorded."""

    text: str
    hand_off_to: str | None = None
    hand_off_note: str = ""
    heard: tuple[str, ...] = ()
    """What the user told the member when it asked, which the whole team should know."""


@dataclass
class Turn:
    run: "Run"
    member: Member
    key: str
    context: Sequence[Entry]
    group: str | None = None
    final: bool = False
    speak: Callable[["Turn"], Awaitable[Reply]] | None = None
    """Takes the place of the usual exchange with the member's model."""
    outcome: TurnOutcome | None = field(default=None, init=False)
    entries: list[Entry] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.draft = Draft(self.run.scope.stretch.journal, self.key)
        self._about: dict[str, Any] = {"key": self.key, "member": self.member.name, "member_id": self.member.id}

    async def take(self, tolerate: Callable[[RunError], bool]) -> TurnOutcome:
        steps = self.run.scope.steps
        if self.key not in steps and failure_key(self.key) not in steps:
            await self._take_afresh(tolerate)
        if self.key in steps:
            return self._conclude(Said.model_validate(steps[self.key]))
        self.outcome = Failed(self.member, steps[failure_key(self.key)]["error"])
        return self.outcome

    async def _take_afresh(self, tolerate: Callable[[RunError], bool]) -> None:
        scope = self.run.scope
        started = TurnStarted(**self._about, to=self._addressee(), group=self.group, final=self.final)
        scope.record(start_key(self.key), None, started)
        try:
            if self.speak:
                self._complete(await self.speak(self))
            else:
                await self._converse()
        except RunError as error:
            failed = TurnFailed(**self._about, error=str(error))
            if not tolerate(error):
                scope.note(failed)
                raise
            # A Magentic lead acts on a failure, so it stays part of the story; elsewhere the turn can be taken again.
            failure = {
                "error": str(error),
                "member_id": self.member.id,
                "retryable": self.run.team.team_type != "magentic",
            }
            scope.record(failure_key(self.key), failure, failed)
        except asyncio.CancelledError:
            if scope.stretch.stopping:
                text = str(self.draft.written)
                scope.note(TurnCompleted(**self._about, text=text, reasoning=str(self.draft.thought), partial=True))
                self._conclude(Said(text=text))
            raise

    async def _converse(self) -> None:
        scope = self.run.scope
        tools = await ToolUse.prepare(self.run, self.member, self.key)
        rounds: list[Sequence[Message]] = []
        thoughts: list[str] = []
        for number in count(1):
            key = f"{self.key}/reply/{number}"
            if key in scope.steps:
                reply = Reply.model_validate(scope.steps[key])
            else:
                reply = await self._call(key, tools, rounds)
            thoughts.append(reply.reasoning)
            whole = reply.model_copy(update={"reasoning": "\n\n".join(filter(None, thoughts))})
            if not reply.tool_calls:
                return self._complete(whole, heard=tools.heard)
            scope.record(key, reply.model_dump(mode="json"))
            if not (hand_off := tools.hand_off_in(reply)):
                self.draft.restart()
            rounds.append(await tools.answer(key, reply, last=number == MAX_TOOL_ROUNDS))
            if hand_off:
                return self._complete(whole, heard=tools.heard, hand_off_to=hand_off[0].id, hand_off_note=hand_off[1])
        return None

    async def _call(self, key: str, tools: ToolUse, rounds: Sequence[Sequence[Message]]) -> Reply:
        def check(reply: Reply) -> None:
            if not reply.tool_calls:
                require_text(reply)
            elif len(rounds) >= MAX_TOOL_ROUNDS:
                cause = f"It was still calling tools after {MAX_TOOL_ROUNDS} rounds, the limit for one turn."
                raise ModelError("invalid", cause, "Give it a smaller task, or a model that is better with tools.")

        run, entries = self.run, self._cued_context()
        prompt = Prompt(
            "turn",
            self.member.name,
            brief(run.team, self.member),
            entries,
            reader_id=self.member.id,
            keep=[*run.user_entries, *(entry for entry in entries[-1:] if entry.only_for)],
            tool_rounds=rounds,
            tools=tools.specs,
            spoken=run.spoken,
        )
        return await Call(run.scope, run.budgets, key, self.member, prompt, listener=self.draft, check=check).reply()

    def _cued_context(self) -> list[Entry]:
        entries = [entry for entry in self.context if entry.visible_to(self.member.id)]
        return [*entries, *self._cue()]

    def _cue(self) -> list[Entry]:
        """A request must end on the user's side, even when a member speaks twice running."""
        last = next(entry for entry in reversed(self.context) if entry.visible_to(self.member.id))
        if last.speaker_id != self.member.id:
            return []
        return [note("It is your turn again. Go on from there.", only_for=self.member.id)]

    def _complete(self, reply: Reply, **said: Any) -> None:
        events: list[TurnCompleted | Notice] = [
            TurnCompleted(**self._about, text=reply.text, reasoning=reply.reasoning)
        ]
        if reply.cut_short:
            text = f"{self.member.name}'s reply was cut off at the model's token limit."
            self.run.scope.fall_short(self.key, "cut_off", text)
            events.insert(0, Notice(key=self.key, text=text, level="warning"))
        self.run.scope.record(self.key, Said(text=reply.text, **said).model_dump(mode="json"), *events)

    def _conclude(self, said: Said) -> Replied:
        self.entries = [note(heard) for heard in said.heard]
        if said.text.strip():
            self.entries = [*self._cue(), *self.entries, said_by(self.member, said.text)]
        receiver = self.run.team.member(said.hand_off_to)
        self.outcome = (
            HandedOff(self.member, said.text, receiver, said.hand_off_note)
            if receiver
            else Replied(self.member, said.text)
        )
        return self.outcome

    def _addressee(self) -> str | None:
        if self.run.team.team_type != "sequential":
            return None
        addressee = self.run.team.addressee(self.member)
        return addressee.name if addressee else "you"


def start_key(turn_key: str) -> str:
    return f"{turn_key}/started"


def failure_key(turn_key: str) -> str:
    return f"{turn_key}/failure"
