from django import template

from orchestration.queries.branches import branches_of
from orchestration.queries.comparisons import repeat_of

from .chat import duration

register = template.Library()
register.simple_tag(branches_of)
register.simple_tag(repeat_of)


@register.filter
def brief_time(seconds: float | None) -> str:
    """As `duration`, but fine enough for single calls."""
    if seconds is None:
        return "–"
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return duration(seconds)
