"""What others can read, and what they cannot, through a shared team or workflow."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.db.models import Q

from orchestration.engine.patterns.base import Finding
from orchestration.models import Agent, Attachment, Team, User, Workflow, WorkflowNode

from .knowledge import open_bases, private_knowledge


@dataclass(frozen=True)
class Exposed:
    """Something private that everyone can read once its holder is shared."""

    kind: str
    name: str
    files: Sequence[str] = ()


def exposed_agents(agents: Iterable[Agent]) -> list[Exposed]:
    return _exposed("agent", agents)


def exposed_by_nodes(nodes: Sequence[WorkflowNode]) -> list[Exposed]:
    teams = [node.team for node in nodes if node.team and not node.team.shared]
    members = Agent.objects.filter(memberships__team__in=teams).only("name", "shared").order_by("pk")
    return _exposed("team", teams) + _exposed("agent", [*(node.agent for node in nodes if node.agent), *members])


def withheld_by_nodes(user: User, nodes: Sequence[WorkflowNode]) -> list[Finding]:
    teams = [node.team for node in nodes if node.team]
    members = Agent.objects.filter(memberships__team__in=teams).only("knowledge_base_ids")
    holders: list[Agent | Team] = [*teams, *members, *(node.agent for node in nodes if node.agent)]
    return private_knowledge(open_bases(user, {pk for each in holders for pk in each.knowledge_base_ids}).values())


def _exposed(kind: str, holders: Iterable[Agent | Team]) -> list[Exposed]:
    private = {holder.pk: holder for holder in holders if not holder.shared}
    files = defaultdict(list)
    for pk, name in Attachment.objects.filter(**{f"{kind}s__in": list(private)}).values_list(f"{kind}s", "name"):
        files[pk].append(name)
    return [Exposed(kind, holder.name, files[pk]) for pk, holder in private.items()]


def shared_through(holder: Agent | Team) -> list[Team | Workflow]:
    """Its owner's shared teams and workflows that hold it."""
    shared = Q(owner=holder.owner_id, shared=True)
    if isinstance(holder, Team):
        return list(Workflow.objects.filter(shared, nodes__team=holder).distinct())
    holds = Q(nodes__agent=holder) | Q(nodes__team__memberships__agent=holder)
    return [*Team.objects.filter(shared, memberships__agent=holder), *Workflow.objects.filter(shared, holds).distinct()]
