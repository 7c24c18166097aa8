from django.db.models import QuerySet

from orchestration.adapters.providers.presets import REHEARSAL
from orchestration.adapters.providers.prices import OwnPrice, Price, list_price
from orchestration.models import Agent, LLMConfiguration, User


def rehearsing_agents(user: User) -> QuerySet[Agent]:
    return Agent.objects.filter(owner=user, llm_configuration__provider=REHEARSAL)


def price_of(configuration: LLMConfiguration) -> Price | None:
    if configuration.simulated:
        return OwnPrice(0, 0)
    if configuration.input_price is not None and configuration.output_price is not None:
        return OwnPrice(configuration.input_price, configuration.output_price, configuration.cached_input_price)
    return list_price(configuration.provider, configuration.base_url, configuration.model)
