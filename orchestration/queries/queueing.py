"""Why a queued run cannot start yet."""

from typing import Literal

from orchestration.models import Run

Limit = Literal["simultaneous_runs", "runs_at_once"]


def limit_reached(run: Run) -> Limit | None:
    working = Run.objects.filter(owner_id=run.owner_id, status="running").exclude(pk=run.pk)
    if working.count() >= run.owner.max_simultaneous_runs:
        return "simultaneous_runs"
    if run.lane and working.filter(lane=run.lane).count() >= run.lane_width:
        return "runs_at_once"
    return None
