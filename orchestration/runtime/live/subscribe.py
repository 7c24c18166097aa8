"""Following a conversation live. Pages, event streams and the command all read it through here."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestration.engine.ports import DraftField
from orchestration.models import Event, Run

from ..database import UNREACHABLE, in_database, in_database_patiently
from .deltas import BOUNDARIES
from .push import WORKERS, Message, conversation_group, listening, push

CHECK_SECONDS = 3
_BACKLOG = 500
_PAGE = 500


@dataclass(frozen=True, slots=True)
class Delta:
    """`text` replaces the draft from `offset` on. The offset is the draft's length, or 0 when it starts over."""

    run_id: int
    key: str
    field: DraftField
    offset: int
    text: str


Batch = list[Event | Delta]


async def follow(conversation_id: int, after_seq: int, *, deltas: bool = True) -> AsyncGenerator[Batch]:
    """Every event after `after_seq`, once and in order, with the drafts between them.

    A batch is empty when nothing has happened for `CHECK_SECONDS`. Close it with `contextlib.aclosing`.
    """
    follower = _Follower(conversation_id, after_seq, deltas)
    async with listening(conversation_group(conversation_id), follower.on_push):
        while True:
            yield await follower.next_batch()


async def follow_run(run: Run, after_seq: int = 0, *, deltas: bool = True) -> AsyncGenerator[Batch]:
    """One run's share of `follow`, until the run has ended or waits."""
    start, settled_at = await in_database_patiently(_span, run.pk)
    after_seq = max(after_seq, start)
    if settled_at is not None and after_seq >= settled_at:
        return
    async with aclosing(follow(run.conversation_id, after_seq, deltas=deltas)) as batches:
        async for batch in batches:
            own = [item for item in batch if item.run_id == run.pk]
            yield own
            stored = [item for item in own if isinstance(item, Event)]
            after_seq = stored[-1].seq if stored else after_seq
            # An old "waiting" is no reason to stop if the run has gone on since.
            if not batch or any(event.type == "status_changed" and _settles(event) for event in stored):
                _, settled_at = await in_database_patiently(_span, run.pk)
                if settled_at is not None and after_seq >= settled_at:
                    return


def _settles(event: Event) -> bool:
    return event.data["status"] not in ("queued", "running")


def _span(run_id: int) -> tuple[int, int | None]:
    """The number before the run's first event and, if it is not at work, that of its last change of status."""
    events = Event.objects.filter(run_id=run_id).order_by("pk")
    first = events.values_list("seq", flat=True).first()
    if first is None:
        return 0, 0
    last = events.filter(type="status_changed").last()
    return first - 1, last.seq if last and _settles(last) else None


class _Follower:
    def __init__(self, conversation_id: int, seq: int, wants_deltas: bool) -> None:
        self._conversation_id = conversation_id
        self._seq = seq
        self._wants_deltas = wants_deltas
        self._behind = True
        self._drafts_in_doubt = wants_deltas
        # A reader that falls behind loses the oldest pushes, and mends the gap like any other.
        self._pushes: deque[Message] = deque(maxlen=_BACKLOG)
        self._arrived = asyncio.Event()
        self._lengths: dict[tuple[int, str], dict[str, int]] = {}
        self._boundaries: dict[tuple[int, str], int] = {}

    def on_push(self, message: Message) -> None:
        if self._wants_deltas or message["type"] == "events":
            self._pushes.append(message)
            self._arrived.set()

    async def next_batch(self) -> Batch:
        while True:
            if self._behind and (batch := await self._catch_up()):
                return batch
            if self._drafts_in_doubt:
                self._drafts_in_doubt = False
                push(WORKERS, {"type": "send.drafts", "conversation": self._conversation_id})
            if not self._pushes and not await self._wait():
                self._drafts_in_doubt = bool(self._lengths)
                return await self._catch_up()
            if batch := self._take_pushes():
                return batch

    async def _wait(self) -> bool:
        self._arrived.clear()
        timer = asyncio.get_running_loop().call_later(CHECK_SECONDS, self._arrived.set)
        try:
            await self._arrived.wait()
        finally:
            timer.cancel()
        return bool(self._pushes)

    async def _catch_up(self) -> Batch:
        stored = Event.objects.filter(conversation_id=self._conversation_id, seq__gt=self._seq).order_by("seq")
        events: list[Event] = []
        with suppress(*UNREACHABLE):
            events = await in_database(list, stored[:_PAGE])
        self._behind = len(events) == _PAGE
        if not events:
            # What is still ahead cannot be filled in now; the next check will bring it.
            self._pushes = deque((each for each in self._pushes if each["seq"] <= self._seq), _BACKLOG)
        return [self._passed(event) for event in events]

    def _take_pushes(self) -> Batch:
        batch: Batch = []
        while self._pushes:
            if self._pushes[0]["seq"] > self._seq:
                self._behind = True
                break
            message = self._pushes.popleft()
            batch += self._events(message) if message["type"] == "events" else self._deltas(message)
        return batch

    def _events(self, message: Message) -> Batch:
        at = datetime.fromtimestamp(message["at"], UTC)
        common = {"conversation_id": self._conversation_id, "run_id": message["run"], "created_at": at}
        return [
            self._passed(Event(seq=seq, type=data["type"], data=data, **common))
            for seq, data in enumerate(message["events"], message["seq"] + 1)
            if seq > self._seq
        ]

    def _passed(self, event: Event) -> Event:
        self._seq = event.seq
        if self._wants_deltas and isinstance(event.value, BOUNDARIES):
            self._lengths.pop((event.run_id, event.value.key), None)
            self._boundaries[event.run_id, event.value.key] = event.seq
            if event.type in ("turn_started", "planning_started"):
                # So that its text is asked for even if every push of it is lost.
                self._lengths[event.run_id, event.value.key] = {}
        elif event.type == "status_changed" and _settles(event):
            self._lengths.clear()
        return event

    def _deltas(self, message: Message) -> Batch:
        batch: Batch = []
        for key, field, offset, text in message["deltas"]:
            name = (message["run"], key)
            if message["seq"] < self._boundaries.get(name, 0):
                continue
            lengths = self._lengths.setdefault(name, {})
            if message["again"] and lengths.get(field) == len(text):
                continue
            if offset not in (0, lengths.get(field)):
                self._drafts_in_doubt = True
                continue
            lengths[field] = offset + len(text)
            batch.append(Delta(message["run"], key, field, offset, text))
        return batch
