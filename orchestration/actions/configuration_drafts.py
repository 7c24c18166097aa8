"""Applies changes to an LLM configuration without saving it, and refuses those that do not hold together."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from orchestration.adapters.providers.presets import PRESETS, REHEARSAL, provider_at
from orchestration.models import LLMConfiguration

from .configuration_inputs import ConfigurationInput, read_address
from .inputs import assign, given, parse, refuse


def draft(data: Mapping[str, Any], stored: LLMConfiguration | None, *, needs_model: bool = True) -> LLMConfiguration:
    stored = stored or LLMConfiguration()
    changes = _with_address(_checked(data), stored)
    configuration = copy(stored)
    assign(configuration, _with_preset(changes, stored))
    configuration.name = configuration.name or configuration.model or PRESETS[configuration.provider].label
    if stored.pk and stored.simulated != configuration.simulated:
        refuse({"provider": "Rehearsal and real models cannot become each other. Add a new LLM configuration."})
    if configuration.simulated:
        refuse(dict.fromkeys(changes.keys() - {"name", "provider"}, "Rehearsal calls no model. Leave this out."))
        return configuration
    refuse(
        _missing(configuration, needs_model)
        | _secrets_left_behind(configuration, stored, changes)
        | _context_faults(configuration)
        | _price_faults(configuration)
        | _fallback_faults(configuration)
    )
    return configuration


def _checked(data: Mapping[str, Any]) -> dict[str, Any]:
    return given(parse(ConfigurationInput, data))


def _with_address(changes: dict[str, Any], stored: LLMConfiguration) -> dict[str, Any]:
    """With what the address implies, wherever nothing else was said."""
    if not changes.get("base_url"):
        return changes
    implied = _checked(read_address(changes["base_url"]))
    certain = {"base_url": implied["base_url"]}
    if implied["provider"] == "azure_deployment":
        certain |= {"provider": "azure_deployment", "wire_format": "chat"}
    elif stored.provider != provider_at(stored.base_url):
        implied["provider"] = stored.provider
    return implied | {name: value for name, value in changes.items() if value or name not in implied} | certain


def _with_preset(changes: dict[str, Any], stored: LLMConfiguration) -> dict[str, Any]:
    """With a newly chosen provider's usual values."""
    provider = changes.get("provider", stored.provider)
    if provider in (stored.provider, REHEARSAL):
        return changes
    preset = PRESETS[provider]
    usual = {"wire_format": preset.wire_format, "token_cap_field": preset.token_cap_field}
    return usual | changes | {"base_url": changes.get("base_url") or stored.base_url or preset.base_url}


def _missing(configuration: LLMConfiguration, needs_model: bool) -> dict[str, str]:
    preset, faults = PRESETS[configuration.provider], {}
    if not configuration.base_url:
        faults["base_url"] = "Enter the address of the provider's API."
    if needs_model and not configuration.model:
        faults["model"] = "Enter the model's name, as the provider writes it."
    at_the_provider = preset.needs_key and provider_at(configuration.base_url) != "other"
    if at_the_provider and not (configuration.has_api_key or configuration.has_extra_headers):
        faults["api_key"] = f"{preset.label} needs an API key."
    if configuration.provider == "azure_deployment" and not configuration.api_version:
        faults["api_version"] = "Enter the api-version that Azure shows for the deployment."
    if configuration.provider == "azure_deployment" and configuration.wire_format != "chat":
        faults["wire_format"] = "For Responses, choose the provider Azure OpenAI, which uses the v1 API."
    return faults


def _secrets_left_behind(
    configuration: LLMConfiguration, stored: LLMConfiguration, changes: Mapping[str, Any]
) -> dict[str, str]:
    """A secret goes only where whoever knew it sent it."""
    if configuration.base_url == stored.base_url:
        return {}
    secrets = {"api_key": stored.has_api_key, "extra_headers": stored.has_extra_headers}
    message = "The address has changed, so enter this again, or remove what is stored."
    return {name: message for name, is_stored in secrets.items() if is_stored and name not in changes}


def _context_faults(configuration: LLMConfiguration) -> dict[str, str]:
    context, output = configuration.context_tokens, configuration.max_output_tokens
    if context and output and context <= output:
        return {"context_tokens": f"The context holds the reply too, so it must exceed Max output tokens ({output:,})."}
    return {}


def _price_faults(configuration: LLMConfiguration) -> dict[str, str]:
    prices = {"input_price": configuration.input_price, "output_price": configuration.output_price}
    if all(price is None for price in [*prices.values(), configuration.cached_input_price]):
        return {}
    message = "Your own price needs both an input and an output price. Enter this one too, or clear the others."
    return {name: message for name, price in prices.items() if price is None}


def _fallback_faults(configuration: LLMConfiguration) -> dict[str, str]:
    if not configuration.fallback_id:
        return {}
    real = dict(LLMConfiguration.objects.exclude(provider=REHEARSAL).values_list("pk", "fallback_id"))
    if configuration.fallback_id not in real:
        return {"fallback_id": "Choose an existing LLM configuration. Rehearsal is never a fallback."}
    following: int | None = configuration.fallback_id
    while following and following != configuration.pk:
        following = real.pop(following, None)
    return (
        {"fallback_id": "This leads back here, so the fallbacks would go in a circle. Choose another."}
        if following
        else {}
    )
