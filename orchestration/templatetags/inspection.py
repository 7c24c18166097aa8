from django import template

from orchestration.actions.forks import team_at
from orchestration.engine.events import TurnFailed
from orchestration.models import Run
from orchestration.queries.branches import branches_of
from orchestration.queries.comparisons import repeat_of

from .chat import duration

register = template.Library()
register.simple_tag(branches_of)
register.simple_tag(repeat_of)


@register.filter
def brief_time(seconds: float | None) -> str:
    """As `duration`, but fine enough to tell calls and entries apart."""
    if seconds is None:
        return "–"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest:02}s" if 1 <= minutes < 90 else duration(seconds)


@register.filter
def retries_in_branch(run: Run, failure: TurnFailed) -> bool:
    """A Magentic lead takes a worker's failure as news and works on, so there it stands."""
    team = team_at(run, failure)
    return team is not None and team.team_type != "magentic"
