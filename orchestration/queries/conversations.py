from dataclasses import dataclass

from django.db.models import F, OuterRef, QuerySet, Subquery

from orchestration import access
from orchestration.models import Conversation, InputRequest, Team, User, Workflow
from orchestration.models.runs import UNFINISHED

PAGE_SIZE = 30
MOST_AT_ONCE = 300


@dataclass
class Recent:
    items: list[Conversation]
    """Each has the `status` of its unfinished run, or None."""
    next_offset: int | None


def _listed(user: User) -> QuerySet[Conversation]:
    return access.conversations(user).filter(listed=True).order_by("-updated_at")


def recent_conversations(user: User, offset: int = 0, count: int = PAGE_SIZE) -> Recent:
    count = min(max(count, PAGE_SIZE), MOST_AT_ONCE)
    # Naming the owner lets an index skip a long conversation's finished runs.
    unfinished = access.runs(user).filter(conversation=OuterRef("pk"), status__in=UNFINISHED).values("status")
    rows = _listed(user).only("title", "branched_from_id").annotate(status=Subquery(unfinished[:1]))
    items: list[Conversation] = list(rows[offset : offset + count + 1])
    return Recent(items[:count], offset + count if len(items) > count else None)


def likely_subject(user: User) -> Team | Workflow | None:
    """What the user last talked to, unless they have worked on a team since."""
    teams, workflows = access.teams(user).order_by("-updated_at"), access.workflows(user).order_by("-updated_at")
    last = _listed(user).only("team_id", "workflow_id", "updated_at").first()
    edited = teams.filter(owner=user).first()
    if last and not (edited and edited.updated_at > last.updated_at):
        used = teams.filter(pk=last.team_id).first() if last.team_id else None
        if found := used or (workflows.filter(pk=last.workflow_id).first() if last.workflow_id else None):
            return found
    return edited or teams.first() or workflows.first()


def inbox(user: User) -> QuerySet[InputRequest]:
    """Each request has its `conversation_id` and that conversation's `title`."""
    about = {"conversation_id": F("run__conversation_id"), "title": F("run__conversation__title")}
    return access.open_requests(user).annotate(**about)
