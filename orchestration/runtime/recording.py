"""Writing steps and events. Every writer first locks the conversation, which numbers its events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from orchestration.engine import events
from orchestration.models import Conversation, Event, InputRequest, Run, Step

from .publishing import conversation_group, push_on_commit, tell_user


@dataclass(frozen=True)
class Written:
    """A step with its events or, with no key, events alone."""

    events: Sequence[events.Event]
    key: str | None = None
    result: Any = None


class Recorder:
    """Use it inside `writing()`."""

    def __init__(self, conversation_id: int) -> None:
        self._conversation = Conversation.objects.filter(pk=conversation_id)
        self.seq: int = self._conversation.select_for_update(no_key=True).values_list("last_seq", flat=True).get()

    def add(self, run: Run, *new_events: events.Event) -> None:
        self.write(run, [Written(new_events)])

    def write(self, run: Run, entries: Sequence[Written]) -> None:
        before, now = self.seq, timezone.now()
        rows, steps = [], []
        for entry in entries:
            for event in entry.events:
                self.seq += 1
                common = {"conversation_id": run.conversation_id, "run_id": run.pk, "created_at": now}
                rows.append(Event(seq=self.seq, type=event.type, data=_stored(run, event), **common))
            if entry.key is not None:
                steps.append(Step(run_id=run.pk, key=entry.key, result=entry.result, seq=self.seq + (not entry.events)))
        Step.objects.bulk_create(steps)
        if rows:
            Event.objects.bulk_create(rows)
            self._conversation.update(last_seq=self.seq, updated_at=now)
            pushed = {"run": run.pk, "seq": before, "at": now.timestamp(), "events": [row.data for row in rows]}
            push_on_commit(conversation_group(run.conversation_id), {"type": "events", **pushed})


def inbox_changed(user_id: int) -> None:
    tell_user(user_id, {"type": "inbox.changed"})


def _stored(run: Run, event: events.Event) -> dict[str, Any]:
    data = event.model_dump(mode="json")
    if isinstance(event, events.InputRequested):
        data["request_id"] = InputRequest.objects.create(run_id=run.pk, key=event.key, kind=event.kind, data=data).pk
        inbox_changed(run.owner_id)
    return data
