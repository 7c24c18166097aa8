"""From a stored LLM configuration to a model that the engine can call."""

import sys
from dataclasses import fields

from django.conf import settings

from orchestration.adapters.prices import OwnPrice, Price, list_price
from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.adapters.providers.rehearsal import Rehearsal
from orchestration.engine.errors import RunError
from orchestration.engine.ports import Model
from orchestration.engine.spec import Member
from orchestration.models import LLMConfiguration
from orchestration.models.fields import WrongSecretKey


def model_for(member: Member) -> Model:
    configuration = _configuration_of(member)
    try:
        return _model(configuration)
    except WrongSecretKey as error:
        raise RunError(f"{member.name} cannot use “{configuration}”. {error}") from None


def _configuration_of(member: Member) -> LLMConfiguration:
    if not member.model:
        raise RunError(f"{member.name} has no LLM configuration. Choose one for the agent and send the message again.")
    try:
        return LLMConfiguration.objects.select_related("fallback").get(pk=member.model)
    except LLMConfiguration.DoesNotExist:
        remedy = "Choose another for the agent and send the message again."
        raise RunError(f"The LLM configuration that {member.name} used has been deleted. {remedy}") from None


def _model(configuration: LLMConfiguration) -> Model:
    if configuration.simulated:
        return Rehearsal(configuration.name)
    from orchestration.adapters.providers.remote import RemoteModel

    fallback = _model(configuration.fallback) if configuration.fallback else None
    return RemoteModel(endpoint_of(configuration), price_of(configuration), fallback, settings.MEDIA_ROOT)


def endpoint_of(configuration: LLMConfiguration) -> Endpoint:
    values = {field.name: getattr(configuration, field.name) for field in fields(Endpoint)}
    return Endpoint(**values | {"id": str(configuration.pk)})


def price_of(configuration: LLMConfiguration) -> Price | None:
    if configuration.simulated:
        return OwnPrice(0, 0)
    if configuration.input_price is not None and configuration.output_price is not None:
        return OwnPrice(configuration.input_price, configuration.output_price, configuration.cached_input_price)
    return list_price(configuration.provider, configuration.base_url, configuration.model)


def warm_up() -> None:
    """Load what the first call would otherwise wait for. It blocks, so give it a thread."""
    from orchestration.adapters.providers import remote

    remote.transport.Client()
    list_price("other", "", "")


async def close_clients() -> None:
    """Close the running event loop's connections."""
    if transport := sys.modules.get("orchestration.adapters.providers.transport"):
        await transport.close_client()
