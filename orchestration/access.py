"""The only way to get an object on a user's behalf. What a user may not see does not exist for them."""

from typing import TypeVar

from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.shortcuts import get_object_or_404

from .models import Agent, Conversation, InputRequest, LLMConfiguration, ModelCall, Run, Team, User, Workflow
from .models.attachments import Attachment
from .models.base import Shareable
from .models.comparisons import Comparison
from .models.notifications import Subscription
from .models.tools import McpServer
from .models.versions import TeamVersion

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Shareable)


def one(visible: QuerySet[M], pk: int) -> M:
    return get_object_or_404(visible, pk=pk)


def editable(user: User, visible: QuerySet[S], pk: int) -> S:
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
    """Sharing an agent or a team shares its reference files."""
    held = Q(conversations__owner=user) | Q(agents__in=agents(user)) | Q(teams__in=teams(user))
    return Attachment.objects.filter(held).distinct()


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
