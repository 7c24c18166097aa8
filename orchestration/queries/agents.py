from collections import Counter
from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Left

from orchestration.adapters.providers.presets import REHEARSAL
from orchestration.models import Agent, LLMConfiguration, Membership, Team, User


def usual_configuration(user: User) -> LLMConfiguration | None:
    """The real model that this user last gave an agent, or else the first one. Rehearsal is only ever chosen."""
    real = LLMConfiguration.objects.exclude(provider=REHEARSAL)
    last_used = Agent.objects.filter(owner=user, llm_configuration__in=real).order_by("-pk")
    return real.filter(pk__in=last_used.values("llm_configuration")[:1]).first() or real.order_by("pk").first()


def find_agents(visible: QuerySet[Agent], words: str = "") -> QuerySet[Agent]:
    """For lists, so without the long texts: `role_start` is the beginning of the Default Role."""
    matching = Q(name__icontains=words) | Q(default_role__icontains=words) if words else Q()
    agents = visible.filter(matching).select_related("llm_configuration", "owner")
    return (
        agents.defer("system_message", "default_role")
        .annotate(role_start=Left("default_role", 200))
        .order_by("-updated_at", "-pk")
    )


def team_counts(agent_ids: Iterable[int], but: Team | None = None) -> Counter[int]:
    """How many teams each of these agents is in."""
    memberships = Membership.objects.filter(agent__in=list(agent_ids)).exclude(team=but.pk if but else None)
    return Counter(dict(memberships.order_by().values_list("agent").annotate(Count("pk"))))
