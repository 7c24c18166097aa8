"""Comparisons as a spreadsheet."""

import csv
import io

from django.db.models import QuerySet
from django.utils.text import Truncator

from orchestration.adapters.spreadsheets import without_formulas
from orchestration.models import Comparison

from .comparisons import Result, results_of
from .scoreboard import counted_trials, known_tokens

COLUMNS = (
    *("comparison", "started", "task", "repeat", "entry", "simulated", "status", "stop_reason", "vote", "won"),
    *("seconds", "model_calls", "tokens", "cost", "ok", "shortfalls"),
)
TASK_CHARACTERS = 1000
_READ_AS_UTF_8 = "\ufeff"


def results_csv(comparisons: QuerySet[Comparison]) -> str:
    """A row for each ended run that is not sealed. What is unknown is left empty."""
    about = {
        each.pk: (each.pk, each.created_at.isoformat(timespec="seconds"), Truncator(each.text).chars(TASK_CHARACTERS))
        for each in comparisons
    }
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for result in results_of(counted_trials(comparisons.filter(pk__lte=max(about, default=0)))):
        writer.writerow((*about[result.trial.repeat.comparison_id], *_cells(result)))
    return _READ_AS_UTF_8 + without_formulas(file.getvalue())


def _cells(result: Result) -> tuple[object, ...]:
    trial, run = result.trial, result.run
    entry = (trial.repeat.number, trial.entry.label, trial.entry.simulated)
    outcome = (run.status, run.stop_reason, trial.repeat.vote, trial.won)
    cost = f"{run.cost:.6f}" if run.usage.cost_known else None
    spent = (f"{result.seconds:.2f}", run.model_calls, known_tokens(run.usage), cost)
    shortfalls = " ".join(shortfall["text"] for shortfall in run.shortfalls)
    return (*entry, *outcome, *spent, run.ok, shortfalls)
