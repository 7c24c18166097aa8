from collections.abc import Collection

from django.db.models import OuterRef, Subquery
from django.utils.text import Truncator

from orchestration.models import Team, TeamVersion

from .changes import changes_between


def record_versions(team_ids: Collection[int], summary: str = "") -> None:
    """Add a version to each of these teams that differs from its last one. Call it inside a write transaction."""
    teams = list(
        Team.objects.filter(pk__in=team_ids).select_for_update().order_by("pk").prefetch_related("memberships")
    )
    newest = TeamVersion.objects.filter(team=OuterRef("pk")).values("pk")[:1]
    last_ids = Team.objects.filter(pk__in=team_ids).annotate(last=Subquery(newest)).values("last")
    last = {version.team_id: version for version in TeamVersion.objects.filter(pk__in=last_ids)}
    versions = (_next_version(team, last.get(team.pk), summary) for team in teams)
    TeamVersion.objects.bulk_create([version for version in versions if version])


def _next_version(team: Team, last: TeamVersion | None, summary: str) -> TeamVersion | None:
    content = team.content()
    if last is None:
        return TeamVersion(team=team, number=1, content=content, summary=summary or "Created")
    if content == last.content:
        return None
    summary = summary or ", ".join(change.label for change in changes_between(last.content, content)) or "Members"
    return TeamVersion(team=team, number=last.number + 1, content=content, summary=Truncator(summary).chars(200))
