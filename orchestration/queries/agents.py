from orchestration import access
from orchestration.models import Agent, LLMConfiguration, User


def usual_configuration(user: User) -> LLMConfiguration | None:
    """The real model that this user last gave an agent, or else the first one. Rehearsal is only ever chosen."""
    real = access.configurations(user).exclude(provider="rehearsal")
    last_used = Agent.objects.filter(owner=user, llm_configuration__in=real).order_by("-pk")
    return real.filter(pk__in=last_used.values("llm_configuration")[:1]).first() or real.order_by("pk").first()
