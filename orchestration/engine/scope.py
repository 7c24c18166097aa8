"""Recorded steps: running a function again replays what it recorded, and goes on from the first missing step."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from .errors import Waiting, WrapUp
from .events import Event, InputRequested, Notice
from .people import Answer, answer_key
from .ports import Journal, Resources
from .result import Shortfall, ShortfallKind, shortfall_key


@dataclass
class Stretch:
    """One spell of work on a run, until it ends, waits or is interrupted."""

    journal: Journal
    resources: Resources
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    today: date = field(default_factory=date.today)
    stopping: bool = False
    summaries: Mapping[str, str] = field(default_factory=dict)
    """Those that earlier runs wrote, by the digest of what each stands for."""
    summarising: asyncio.Lock = field(default_factory=asyncio.Lock)


@dataclass(frozen=True)
class Scope:
    """The steps of a whole run, or of one workflow node in it."""

    stretch: Stretch
    node: str | None = None

    @property
    def steps(self) -> Mapping[str, Any]:
        return self.stretch.journal.steps

    def key(self, path: str) -> str:
        return scoped(self.node, path)

    def record(self, key: str, result: Any = None, *events: Event) -> None:
        """Does nothing when the step is already recorded."""
        if key not in self.steps:
            self.stretch.journal.record(key, result, [self._placed(event) for event in events])

    def note(self, *events: Event) -> None:
        self.stretch.journal.note(*map(self._placed, events))

    def tell(self, key: str, text: str, *, warning: bool = True) -> None:
        self.record(key, None, Notice(key=key, text=text, level="warning" if warning else "info"))

    def fall_short(self, key: str, kind: ShortfallKind, text: str) -> None:
        """Say, beside the run's result, what the step at `key` left undone."""
        self.record(shortfall_key(key), Shortfall(kind=kind, text=text).model_dump())

    @property
    def fell_short(self) -> bool:
        own = self.key("")
        return any(key.startswith(own) and key.endswith(shortfall_key("")) for key in self.steps)

    def ask(self, request: InputRequested, result: Any = None) -> Answer:
        """The person's answer. Until there is one, this unwinds the run."""
        self.record(request.key, result, request)
        if answer_key(request.key) not in self.steps:
            raise Waiting
        return Answer.model_validate(self.steps[answer_key(request.key)])

    def _placed(self, event: Event) -> Event:
        return event.model_copy(update={"node": self.node}) if self.node else event


def scoped(node: str | None, path: str) -> str:
    return f"node/{node}/{path}" if node else path


async def together[T](*branches: Awaitable[T]) -> list[T]:
    """Run branches at once. When one waits or fails, the others finish first, so that their work is recorded."""
    if len(branches) == 1:
        return [await branches[0]]
    results = await asyncio.gather(*branches, return_exceptions=True)
    if raised := [result for result in results if isinstance(result, BaseException)]:
        raise min(raised, key=lambda error: (isinstance(error, Waiting), isinstance(error, WrapUp)))
    return [result for result in results if not isinstance(result, BaseException)]
