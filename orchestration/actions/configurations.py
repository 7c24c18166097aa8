import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import ProtectedError
from django.utils import timezone

from orchestration import access
from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.adapters.providers.presets import REHEARSAL
from orchestration.engine.errors import ModelError
from orchestration.models import LLMConfiguration, User
from orchestration.models.fields import WrongSecretKey
from orchestration.queries.configurations import rehearsing_agents
from orchestration.runtime.database import writing
from orchestration.runtime.endpoints import close_clients, endpoint_of

from .agents import save_agent
from .configuration_drafts import draft
from .editing import NAMED_AT_MOST, named
from .errors import Conflict

T = TypeVar("T")

_NO_BEARING_ON_A_TEST = {"name", "fallback_id", "input_price", "output_price", "cached_input_price"}


def save_configuration(
    user: User, data: Mapping[str, Any], configuration: LLMConfiguration | None = None
) -> LLMConfiguration:
    """Create one, or change the fields that `data` names."""
    access.require_admin(user)
    with writing():
        # Locking them all keeps two saves from closing a circle of fallbacks between them.
        list(LLMConfiguration.objects.select_for_update().order_by("pk").values_list("pk"))
        stored = access.one(access.configurations(user), configuration.pk) if configuration else None
        saved = draft(data, stored)
        if stored and _calls_differently(saved, stored):
            saved.test_results, saved.tested_at = {}, None
        saved.save()
    return saved


def _calls_differently(changed: LLMConfiguration, stored: LLMConfiguration) -> bool:
    columns = {field.attname for field in stored._meta.fields} - _NO_BEARING_ON_A_TEST
    return any(getattr(changed, column) != getattr(stored, column) for column in columns)


def connect(user: User, data: Mapping[str, Any]) -> LLMConfiguration:
    """Create one, but only once its model has answered."""
    from orchestration.adapters.providers.checks import check_reply

    access.require_admin(user)
    configuration = draft(data, None)
    findings = _ask(check_reply, configuration)
    if findings["streaming"]["outcome"] == "failed":
        raise ValidationError({"__all__": findings["streaming"]["detail"]})
    configuration.test_results, configuration.tested_at = findings, timezone.now()
    with writing():
        configuration.save()
    return configuration


def use_rehearsal(user: User) -> LLMConfiguration:
    access.require_admin(user)
    existing = LLMConfiguration.objects.filter(provider=REHEARSAL).first()
    return existing or save_configuration(user, {"provider": REHEARSAL})


def end_rehearsal(user: User, configuration: LLMConfiguration) -> int:
    """Move the user's own agents from Rehearsal to this configuration, and count them."""
    with writing():
        agents = list(rehearsing_agents(user))
        for agent in agents:
            save_agent(user, {"llm_configuration_id": configuration.pk}, agent)
    return len(agents)


def delete_configuration(user: User, configuration: LLMConfiguration) -> None:
    access.require_admin(user)
    try:
        with writing():
            configuration.delete()
    except ProtectedError:
        remedy = "Choose another there first, or edit this one instead."
        users = _users_of(user, configuration)
        raise Conflict(f"“{configuration}” cannot be deleted, because it is used by {users}. {remedy}") from None


def _users_of(user: User, configuration: LLMConfiguration) -> str:
    visible = list(access.agents(user).filter(llm_configuration=configuration).order_by("pk"))
    workflows = {node.workflow for node in configuration.workflow_nodes.select_related("workflow")}
    parts = [named(user, group) for group in (visible, workflows) if group]
    if hidden := configuration.agents.count() - len(visible):
        parts.append(f"{hidden} private agent{'s' * (hidden > 1)} of other people")
    parts += [f"“{other}” as its fallback" for other in configuration.fallback_for.all()[:NAMED_AT_MOST]]
    return ", and by ".join(parts)


def check_configuration(user: User, configuration: LLMConfiguration) -> LLMConfiguration:
    """Try streaming, tools and structured output, and keep what was found."""
    from orchestration.adapters.providers.checks import check_everything

    access.require_admin(user)
    configuration.test_results, configuration.tested_at = _ask(check_everything, configuration), timezone.now()
    unchanged = LLMConfiguration.objects.filter(pk=configuration.pk, updated_at=configuration.updated_at)
    with writing():
        unchanged.update(test_results=configuration.test_results, tested_at=configuration.tested_at)
    return configuration


def offered_models(user: User, data: Mapping[str, Any], configuration: LLMConfiguration | None = None) -> list[str]:
    """The provider's model list, for a configuration as it would be with `data`. Nothing is saved."""
    from orchestration.adapters.providers.checks import list_models

    access.require_admin(user)
    try:
        return _ask(list_models, draft(data, configuration, needs_model=False))
    except ModelError as fault:
        raise ValidationError({"__all__": str(fault)}) from None


def _ask(question: Callable[[Endpoint], Awaitable[T]], configuration: LLMConfiguration) -> T:
    async def ask(endpoint: Endpoint) -> T:
        try:
            return await question(endpoint)
        finally:
            await close_clients()

    if configuration.simulated:
        raise ValidationError({"provider": "Rehearsal is simulated: it has no provider to ask."})
    try:
        endpoint = endpoint_of(configuration)
    except WrongSecretKey as error:
        raise ValidationError({"api_key": str(error)}) from None
    return asyncio.run(ask(endpoint))
