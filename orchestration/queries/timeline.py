"""A run's calls in time, and who did how much of its work."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, QuerySet
from django.db.models.fields.json import KT
from django.utils import timezone

from orchestration.engine.usage import Usage
from orchestration.models import Event, ModelCall, Run

from .usage import summed, total_usage

COORDINATOR = "Coordinator"


@dataclass
class Share:
    name: str
    position: int | None
    """Among the members. None for a coordinator, which is no member."""
    turns: int
    usage: Usage

    @property
    def used(self) -> bool:
        return bool(self.turns or self.usage.model_calls)


def calls_in_order(run: Run) -> QuerySet[ModelCall]:
    return ModelCall.objects.filter(run=run).order_by("started_at", "pk")


def member_positions(run: Run) -> dict[str, int]:
    """By name, as the transcript colours them. In a workflow one agent can take part more than once."""
    members = {member.id: member.name for member in run.spec.members}
    positions: dict[str, int] = {}
    for position, name in enumerate(members.values()):
        positions.setdefault(name, position)
    return positions


def shares(run: Run) -> list[Share]:
    """Every member in order, used or not, then the coordinator if there was one. A lead's calls count as its own."""
    replies = run.events.filter(type="turn_completed").values_list(KT("data__member")).annotate(Count("pk"))
    turns = Counter(dict(replies))
    members = {name: Share(name, at, turns[name], Usage()) for name, at in member_positions(run).items()}
    coordinator = Share(COORDINATOR, None, 0, Usage())
    for row in run.calls.values("caller", "purpose").annotate(**summed()):
        share = coordinator if row["purpose"] == "select" else members.get(row["caller"], coordinator)
        share.usage += total_usage(row)
    return [*members.values(), coordinator] if coordinator.used else list(members.values())


def most_at_once(spans: Iterable[tuple[float, float]]) -> int:
    """Of spans given as start and end."""
    most = now = 0
    for _, change in sorted(edge for start, end in spans for edge in ((start, 1), (end, -1))):
        now += change
        most = max(most, now)
    return most


def working_seconds(runs: Collection[Run]) -> dict[int, float]:
    """By run id: the time at work, without time spent in the queue or waiting for a person."""
    seconds = {
        run.pk: (run.ended_at - run.started_at).total_seconds()
        for run in runs
        if run.status == "completed" and run.epoch <= 1 and run.started_at and run.ended_at
    }
    interrupted = [run.pk for run in runs if run.pk not in seconds]
    seconds |= dict.fromkeys(interrupted, 0.0)
    changes = Event.objects.filter(run__in=interrupted, type="status_changed").order_by("pk")
    since: dict[int, datetime] = {}
    for run_id, status, at in changes.values_list("run_id", KT("data__status"), "created_at"):
        seconds[run_id] += (at - since.pop(run_id, at)).total_seconds()
        if status == "running":
            since[run_id] = at
    for run_id, at in since.items():
        seconds[run_id] += (timezone.now() - at).total_seconds()
    return seconds
