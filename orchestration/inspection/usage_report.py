"""What was spent over a span of days, summed in the database. The days are those of the reader's time zone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models import Case, Expression, QuerySet, Value, When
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
    today = timezone.localdate(timezone=user.zone)
    span = [today - timedelta(number) for number in reversed(range(days))]
    midnights = [datetime.combine(day, time(), user.zone) for day in span]
    calls = (access.all_calls(user) if everyone else access.calls(user)).filter(started_at__gte=midnights[0])
    dated = calls.values(day=_day_among(midnights)).annotate(**summed())
    used = {row["day"]: total_usage(row) for row in dated}
    return Report(
        total=sum(used.values(), Usage()),
        days={day: used.get(day, Usage()) for day in span},
        models=_lines(calls, "model_name", "configuration"),
        teams=[] if everyone else _lines(calls, "subject"),
        people=_lines(calls, "owner__username") if everyone else [],
    )


def _day_among(midnights: list[datetime]) -> Expression:
    """A binary search in SQL. TruncDate would call back into Python for each row on SQLite."""
    if not (half := len(midnights) // 2):
        return Value(midnights[0].date())
    earlier = When(started_at__lt=midnights[half], then=_day_among(midnights[:half]))
    return Case(earlier, default=_day_among(midnights[half:]))


def _lines(calls: QuerySet[ModelCall], name: str, *detail: str) -> list[Line]:
    rows = calls.values(name, *detail).annotate(**summed()).order_by("-total_cost", "-total_model_calls", name)
    return [Line(row[name], total_usage(row), *(row[each] for each in detail)) for row in rows]
