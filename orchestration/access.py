"""The only way to get an object on a user's behalf. What a user may not see does not exist for them."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import F, Model, Q, QuerySet
from django.shortcuts import get_object_or_404

from .models import Agent, Conversation, InputRequest, LLMConfiguration, ModelCall, Run, Team, User, Workflow
from .models.attachments import Attachment
from .models.base import Shareable
from .models.comparisons import Comparison
from .models.notifications import Subscription
from .models.teams import Membership
from .models.tools import McpServer
from .models.versions import TeamVersion
from .models.workflows import WorkflowNode


def one[M: Model](visible: QuerySet[M], pk: int) -> M:
    return get_object_or_404(visible, pk=pk)


def editable[S: Shareable](user: User, visible: QuerySet[S], pk: int) -> S:
    found = one(visible, pk)
    if found.owner_id != user.pk:
        raise PermissionDenied(f"Only its owner can change “{found}”. Duplicate it to make your own.")
    return found


def require_admin(user: User) -> None:
    if not user.is_staff:
        raise PermissionDenied("Only an admin can do this.")


def _own_or_shared(user: User) -> Q:
    return Q(owner=user) | Q(shared=True)


def configurations(user: User) -> QuerySet[LLMConfiguration]:
    """Everyone may use every configuration; only admins may change one."""
    return LLMConfiguration.objects.all()


def agents(user: User) -> QuerySet[Agent]:
    return Agent.objects.filter(_own_or_shared(user))


def teams(user: User) -> QuerySet[Team]:
    return Team.objects.filter(_own_or_shared(user))


def team_versions(user: User) -> QuerySet[TeamVersion]:
    """Sharing a team shows it as it is now, not as it was."""
    return TeamVersion.objects.filter(team__owner=user)


def workflows(user: User) -> QuerySet[Workflow]:
    return Workflow.objects.filter(_own_or_shared(user))


def conversations(user: User) -> QuerySet[Conversation]:
    return Conversation.objects.filter(owner=user)


def attachments(user: User) -> QuerySet[Attachment]:
    return Attachment.objects.filter(Q(pk__in=_files(conversations__owner=user)) | Q(pk__in=reference_files(user)))


def reference_files(user: User) -> QuerySet[Attachment]:
    """Those of every agent and team that the user may set to work: sharing a team or a workflow shares its parts'."""
    usable_teams = Team.objects.filter(_own_or_shared(user) | Q(pk__in=_in_workflows(user, "team")))
    in_teams = Membership.objects.filter(team__in=usable_teams).values("agent")
    usable_agents = Agent.objects.filter(
        _own_or_shared(user) | Q(pk__in=in_teams) | Q(pk__in=_in_workflows(user, "agent"))
    )
    return Attachment.objects.filter(
        Q(pk__in=_files(agents__in=usable_agents)) | Q(pk__in=_files(teams__in=usable_teams))
    )


def _files(**held_by: object) -> QuerySet[Any]:
    """A subquery for each kind of holder, since joining them all would scan every file."""
    return Attachment.objects.filter(**held_by).values("pk")


def _in_workflows(user: User, kind: str) -> QuerySet[Any]:
    """A workflow passes on only what its owner may still use."""
    usable = Q(**{f"{kind}__shared": True}) | Q(**{f"{kind}__owner": F("workflow__owner")})
    return WorkflowNode.objects.filter(usable, workflow__in=workflows(user)).values(kind)


def file_holder(user: User, kind: str, pk: int) -> Agent | Team:
    """The agent or team whose reference files are meant."""
    if kind == "agent":
        return one(agents(user), pk)
    return one(teams(user) if kind == "team" else Team.objects.none(), pk)


def mcp_servers(user: User) -> QuerySet[McpServer]:
    require_admin(user)
    return McpServer.objects.all()


def runs(user: User) -> QuerySet[Run]:
    return Run.objects.filter(owner=user)


def calls(user: User) -> QuerySet[ModelCall]:
    return ModelCall.objects.filter(owner=user)


def all_calls(user: User) -> QuerySet[ModelCall]:
    """For totals only: what other people's calls held is theirs alone."""
    require_admin(user)
    return ModelCall.objects.all()


def comparisons(user: User) -> QuerySet[Comparison]:
    return Comparison.objects.filter(owner=user)


def open_requests(user: User) -> QuerySet[InputRequest]:
    return InputRequest.objects.filter(run__owner=user, state="open")


def subscriptions(user: User) -> QuerySet[Subscription]:
    return Subscription.objects.filter(owner=user)


def people(user: User) -> QuerySet[User]:
    require_admin(user)
    return User.objects.all()
