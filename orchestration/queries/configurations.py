from django.db.models import QuerySet

from orchestration.adapters.providers.presets import REHEARSAL
from orchestration.models import Agent, User


def rehearsing_agents(user: User) -> QuerySet[Agent]:
    return Agent.objects.filter(owner=user, llm_configuration__provider=REHEARSAL)
