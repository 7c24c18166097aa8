"""Comparisons as a spreadsheet."""

import csv
import io
import re

from django.db.models import QuerySet

from orchestration.models import Comparison

from .comparisons import Result, results_of
from .scoreboard import counted_trials, known_tokens

COLUMNS = (
    *("comparison", "started", "task", "repeat", "entry", "simulated", "status", "stop_reason", "vote", "won"),
    *("seconds", "model_calls", "tokens", "cost", "ok", "shortfalls"),
)
TASK_CHARACTERS = 1000
_READ_AS_UTF_8 = "\ufeff"
# Where a spreadsheet's separator is the semicolon, one in the text starts a new cell.
_FORMULA_START = re.compile(r"(^|;)(?=[ \"]*[=+\-@＝＋－＠])")


def results_csv(comparisons: QuerySet[Comparison]) -> str:
    """A row for each ended run that is not sealed. What is unknown is left empty."""
    about = {
        each.pk: (each.pk, each.created_at.isoformat(timespec="seconds"), spreadsheet_text(each.text[:TASK_CHARACTERS]))
        for each in comparisons
    }
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for result in results_of(counted_trials(comparisons.filter(pk__lte=max(about, default=0)))):
        writer.writerow((*about[result.trial.repeat.comparison_id], *_cells(result)))
    return _READ_AS_UTF_8 + file.getvalue()


def spreadsheet_text(text: str) -> str:
    """On one line, with an apostrophe before anything that a spreadsheet could take for a formula."""
    return _FORMULA_START.sub(r"\1'", " ".join(text.split()))


def _cells(result: Result) -> tuple[object, ...]:
    trial, run = result.trial, result.trial.run
    entry = (trial.repeat.number, spreadsheet_text(trial.entry.label), trial.entry.simulated)
    outcome = (run.status, run.stop_reason, trial.repeat.vote, trial.won)
    cost = f"{run.cost:.6f}" if run.usage.cost_known else None
    spent = (f"{result.seconds:.2f}", run.model_calls, known_tokens(run.usage), cost)
    shortfalls = spreadsheet_text(" ".join(shortfall["text"] for shortfall in run.shortfalls))
    return (*entry, *outcome, *spent, run.ok, shortfalls)
