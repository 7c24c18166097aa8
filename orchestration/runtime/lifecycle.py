"""A run's changes of status. Each function runs inside `writing()`, with the conversation's `Recorder`."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from django.dispatch import Signal
from django.utils import timezone

from orchestration.engine import events
from orchestration.engine.execution import Outcome
from orchestration.engine.people import UserMessage, answer_key
from orchestration.engine.transcript import Entry
from orchestration.models import Run

from .database import UNREACHABLE
from .queue import dispatch
from .recording import Recorder, inbox_changed

logger = logging.getLogger(__name__)

# Like leases, it goes by the database's clock, since those of the hosts may disagree.
RESEND_AT = Now() + timedelta(seconds=5)

run_settled = Signal()
"""Sent with `run` when it waits or ends, inside the transaction, so that what a receiver stores is never lost."""


def start(recorder: Recorder, run: Run, *, carried_over: bool = False) -> Run:
    """Queue an unsaved run."""
    run.check_after = RESEND_AT
    run.save()
    sent = events.UserMessageSent(**run.message, carried_over=carried_over)
    recorder.add(run, sent, events.StatusChanged(status="queued"))
    dispatch(run.pk)
    return run


def requeue(recorder: Recorder, run: Run, *before: events.Event, **fields: Any) -> None:
    cleared = {"stop_reason": "", "output": "", "error": "", "ended_at": None, "worker": ""}
    change(recorder, run, *before, status="queued", check_after=RESEND_AT, **cleared, **fields)
    dispatch(run.pk)


def change(recorder: Recorder, run: Run, *before: events.Event, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(run, name, value)
    run.save(update_fields=fields)
    status = {"status": run.status, "stop_reason": run.stop_reason or None, "error": run.error}
    recorder.add(run, *before, events.StatusChanged.model_validate(status))


def settle(recorder: Recorder, run: Run, outcome: Outcome, answers_seen: set[str]) -> None:
    """A worker's stretch is over."""
    unread = run.later_messages[outcome.messages_read :]
    if outcome.status == "waiting":
        _park(recorder, run, answers_seen)
    elif outcome.status == "completed" and unread and not run.stop_requested:
        _end(recorder, run, outcome.status, outcome.stop_reason, outcome.output, "", outcome.memory)
        follow_up = Run(conversation_id=run.conversation_id, owner_id=run.owner_id, stored_spec=run.stored_spec)
        follow_up.message, *follow_up.later_messages = unread
        start(recorder, follow_up, carried_over=True)
    else:
        memory = [*outcome.memory, *(Entry(kind="user", text=UserMessage(**each).text) for each in unread)]
        _end(recorder, run, outcome.status, outcome.stop_reason, outcome.output, outcome.error, memory)


def stop_unattended(recorder: Recorder, run: Run) -> None:
    memory = _memory_from_events(run)
    last_reply = next((entry.text for entry in reversed(memory) if entry.kind == "turn"), "")
    _end(recorder, run, "stopped", "user", last_reply, "", memory)


def fail_unattended(recorder: Recorder, run: Run, error: str) -> None:
    _end(recorder, run, "failed", "error", "", error, _memory_from_events(run))


def _park(recorder: Recorder, run: Run, answers_seen: set[str]) -> None:
    answered = run.requests.filter(state="answered").values_list("key", flat=True)
    if run.stop_requested:
        stop_unattended(recorder, run)
    elif any(answer_key(key) not in answers_seen for key in answered):
        requeue(recorder, run)
    else:
        change(recorder, run, status="waiting", check_after=None, worker="")
        _settled(run)


def _end(
    recorder: Recorder,
    run: Run,
    status: events.Status,
    stop_reason: events.StopReason | None,
    output: str,
    error: str,
    memory: Sequence[Entry],
) -> None:
    if run.requests.filter(state="open").update(state="withdrawn"):
        inbox_changed(run.owner_id)
    result = [events.Output(text=output, stop_reason=stop_reason or "finished")] if status == "completed" else []
    change(
        recorder,
        run,
        *result,
        status=status,
        stop_reason=stop_reason,
        output=output,
        error=error,
        memory=[entry.model_dump(mode="json", exclude_defaults=True) for entry in memory],
        ended_at=timezone.now(),
        check_after=None,
        worker="",
    )
    _settled(run)


def _announce(run: Run) -> None:
    try:
        with transaction.atomic():
            run_settled.send(Run, run=run)
    except UNREACHABLE:
        raise
    except Exception:
        # Otherwise the run could never end, not even as failed.
        logger.exception("Run %s is %s, but that could not be announced.", run.pk, run.status)


def _settled(run: Run) -> None:
    _announce(run)
    # A place has come free: under its owner's cap, and in its lane.
    held_back = Run.objects.filter(owner_id=run.owner_id, status="queued").order_by("pk").values_list("pk", flat=True)
    for next_up in {held_back.filter(lane=lane).first() for lane in {"", run.lane}}:
        if next_up:
            dispatch(next_up)


def _memory_from_events(run: Run) -> list[Entry]:
    """What was said, for a run that ends with no worker there to tell."""
    team_type = run.stored_spec.get("team_type")
    memory = []
    for row in run.events.filter(type__in=("user_message", "turn_completed")).order_by("seq"):
        match row.value:
            case events.UserMessageSent(text=text):
                memory.append(Entry(kind="user", text=text))
            case events.TurnCompleted(text=text) as turn if text and team_type not in ("magentic", None):
                floor = turn.member_id if team_type == "handoff" else None
                memory.append(
                    Entry(kind="turn", text=text, speaker=turn.member, speaker_id=turn.member_id, floor=floor)
                )
    return memory
