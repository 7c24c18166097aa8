"""What a pattern works with. Streaming, saving, pauses, steering and budgets all sit behind it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .budget import Budget
from .errors import RunError
from .events import InputAnswered, InputRequested, StopReason
from .intake import read_message, unread_messages
from .people import Answer, answer_key
from .result import Shortfall
from .scope import Scope, together
from .spec import Member, Team
from .transcript import Entry
from .turn import Failed, Replied, Turn, TurnOutcome


@dataclass(frozen=True)
class Ending:
    output: str
    stop_reason: StopReason = "finished"
    shortfalls: tuple[Shortfall, ...] = ()
    """Beside those that steps have recorded."""


@dataclass
class Run:
    scope: Scope
    team: Team
    budgets: Sequence[Budget]
    history: Sequence[Entry]
    """What the conversation's earlier runs left."""
    transcript: list[Entry]
    """This run so far, beginning with its task."""
    replies: list[Replied] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    """Those that have been played, however they ended."""
    answer: str = ""
    """Set by a pattern whose result is not the last reply."""
    _messages_read: int = 0
    _intakes: set[str] = field(default_factory=set)
    _pause_due: bool = False

    def key(self, path: str) -> str:
        return self.scope.key(path)

    @property
    def user_entries(self) -> list[Entry]:
        return [entry for entry in self.transcript if entry.kind == "user"]

    @property
    def spoken(self) -> tuple[str, ...]:
        return tuple(reply.member.name for reply in self.replies)

    @property
    def last_reply(self) -> str:
        return next((reply.text for reply in reversed(self.replies) if reply.text.strip()), "")

    def context(self) -> list[Entry]:
        return [*self.history, *self.transcript]

    async def take_turn(self, member: Member, key: str, *, last: bool = False) -> TurnOutcome:
        member = self.redirected(key) or member
        await self.get_ready(key, member)
        [outcome] = await self.play([Turn(self, member, key, self.context(), last=last)])
        return outcome

    async def play(
        self, turns: Sequence[Turn], *, tolerate: Callable[[RunError], bool] = lambda error: False
    ) -> list[TurnOutcome]:
        """Take turns at the same time. They enter the transcript in the order given, however they end."""
        try:
            return await together(*(turn.take(tolerate) for turn in turns))
        finally:
            self._pause_due = self.team.pauses
            self.turns += turns
            for turn in turns:
                self.transcript.extend(turn.entries)
                if turn.outcome and not isinstance(turn.outcome, Failed):
                    self.replies.append(turn.outcome)

    async def get_ready(self, key: str, next_up: Member | None = None) -> None:
        """Pause if the user wants to between turns, then take in what they have sent meanwhile."""
        if self._pause_due:
            self._pause_due = False
            prompt = f"Paused. {next_up.name} is next." if next_up else "Paused before the next turn."
            request = InputRequested(key=f"{key}/pause", kind="pause", prompt=prompt, member=next_up and next_up.name)
            if guidance := self.scope.ask(request).text.strip():
                self.transcript.append(Entry(kind="user", text=guidance))
        await self.take_in_messages(key)

    async def take_in_messages(self, key: str) -> None:
        if key in self._intakes:
            return
        if f"{key}/messages" not in self.scope.steps:
            # A budget pauses the run here, so that what the user says meanwhile reaches the very next call.
            for budget in self.budgets:
                budget.check()
        for message in await unread_messages(self.scope, f"{key}/messages", self._messages_read):
            self._messages_read += 1
            self.transcript.append(await read_message(self.scope, message))
        self._intakes.add(key)

    def wrap_up(self) -> None:
        """The user asked for an answer from what there is, so no budget or pause holds up one last turn."""
        self.budgets, self._pause_due = (), False

    def automatic_answer(self, key: str) -> Answer | None:
        """The Automatic Response, while Auto Respond is in effect and some are left."""
        steps = self.scope.steps
        if self.team.auto_responds and key not in steps and answer_key(key) not in steps:
            slots = (self.key(f"automatic/{number + 1}") for number in range(self.team.max_autonomous_responses))
            if slot := next((slot for slot in slots if slot not in steps), None):
                answer = Answer(action="reply", text=self.team.auto_response, automatic=True)
                self.scope.record(slot, key)
                self.scope.record(
                    answer_key(key), answer.model_dump(), InputAnswered(key=key, kind="question", answer=answer)
                )
        recorded = steps.get(answer_key(key))
        return Answer.model_validate(recorded) if recorded and recorded["automatic"] else None

    def has_reached(self, key: str) -> bool:
        return f"{key}/messages" in self.scope.steps or f"{key}/choice/messages" in self.scope.steps

    def redirected(self, key: str) -> Member | None:
        """The member that a fork chose for this turn."""
        return self.team.member(self.forked_change("speaker", key))

    def forked_change(self, name: str, key: str) -> Any:
        """A change that a fork asked for. It takes effect once, at the first place not yet reached."""
        steps, wanted = self.scope.steps, self.key(f"fork/{name}")
        if wanted in steps and f"{wanted}/used" not in steps and not self.has_reached(key):
            self.scope.record(f"{wanted}/used")
            self.scope.record(f"{key}/forked-{name}", steps[wanted])
        return steps.get(f"{key}/forked-{name}")
