from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from orchestration.engine.usage import Usage
from orchestration.inspection.usage_report import Report, usage_report
from orchestration.runtime.spending import spent_this_month
from orchestration.web.formats import dollars
from orchestration.web.requests import SignedInRequest

SPANS = ("7", "30", "90", "365")
MOST_LINES = 50


@dataclass(frozen=True)
class Measure:
    of: Callable[[Usage], float]
    known: Callable[[Usage], bool]
    written: Callable[[float], str] = "{:,.0f}".format


MEASURES = {
    "cost": Measure(lambda usage: usage.cost, lambda usage: usage.cost_known, dollars),
    "tokens": Measure(lambda usage: usage.input_tokens + usage.output_tokens, lambda usage: usage.tokens_known),
    "calls": Measure(lambda usage: usage.model_calls, lambda usage: True),
}


@dataclass(frozen=True)
class Bar:
    day: date
    usage: Usage
    known: bool
    x: str
    y: str
    width: str
    height: str


@require_safe
def usage(request: SignedInRequest) -> HttpResponse:
    user, wanted = request.user, request.GET
    span = wanted["days"] if wanted.get("days") in SPANS else "30"
    everyone = wanted.get("who") == "everyone"
    report = usage_report(user, int(span), everyone=everyone)
    shown = wanted["show"] if wanted.get("show") in MEASURES else "cost" if report.total.cost else "calls"
    measure = MEASURES[shown]
    peak = max(map(measure.of, report.days.values()))
    groups = {"Person": report.people, "Team or workflow": report.teams, "Model": report.models}
    context = {
        "report": report,
        "span": span,
        "spans": SPANS,
        "everyone": everyone,
        "shown": shown,
        "measures": MEASURES,
        "bars": _bars(report, measure, peak),
        "peak": measure.written(peak) if peak else "",
        "partly_unknown": not measure.known(report.total),
        "first_day": min(report.days),
        "groups": [(name, lines[:MOST_LINES], len(lines)) for name, lines in groups.items() if lines],
        "this_month": None if user.monthly_cost_cap is None else spent_this_month([user])[user.pk],
    }
    return render(request, "inspection/usage.html", context)


def _bars(report: Report, measure: Measure, peak: float) -> list[Bar]:
    """In percent of the chart. A day with any call keeps a sliver, so that unknown does not look like nothing."""
    step = 100 / len(report.days)
    bars = []
    for number, (day, used) in enumerate(report.days.items()):
        if used.model_calls:
            height = max(100 * measure.of(used) / (peak or 1), 2)
            box = (step * (number + 0.15), 100 - height, step * 0.7, height)
            bars.append(Bar(day, used, measure.known(used), *(f"{each:.2f}%" for each in box)))
    return bars
