"""What was spent over a span of days, summed in the database. The days are those of the reader's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone

from orchestration import access
from orchestration.engine.usage import Usage
from orchestration.models import ModelCall, User

from .usage import summed, total_usage

MAX_DAYS = 366


@dataclass(frozen=True)
class Line:
    name: str
    usage: Usage
    detail: str = ""


@dataclass(frozen=True)
class Report:
    total: Usage
    days: dict[date, Usage]
    """Every day of the span, oldest first."""
    models: list[Line]
    teams: list[Line]
    """Empty in a report on everyone: what people call their teams is their own text."""
    people: list[Line]


def usage_report(user: User, days: int, *, everyone: bool = False) -> Report:
    first = datetime.combine(timezone.localdate(timezone=user.zone) - timedelta(days - 1), time(), user.zone)
    calls = (access.all_calls(user) if everyone else access.calls(user)).filter(started_at__gte=first)
    dated = calls.values(day=TruncDate("started_at", tzinfo=user.zone)).annotate(**summed())
    used = {row["day"]: total_usage(row) for row in dated}
    span = (first.date() + timedelta(number) for number in range(days))
    return Report(
        total=sum(used.values(), Usage()),
        days={day: used.get(day, Usage()) for day in span},
        models=_lines(calls, "model_name", "configuration"),
        teams=[] if everyone else _lines(calls, "subject"),
        people=_lines(calls, "owner__username") if everyone else [],
    )


def _lines(calls: QuerySet[ModelCall], name: str, *detail: str) -> list[Line]:
    rows = calls.values(name, *detail).annotate(**summed()).order_by("-total_cost", "-total_model_calls", name)
    return [Line(row[name], total_usage(row), *(row[each] for each in detail)) for row in rows]
