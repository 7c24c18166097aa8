"""The first LLM configuration, from the variables that OpenAI's own tools read."""

import logging
import os

from django.core.exceptions import ValidationError

from orchestration.adapters.providers.presets import PRESETS
from orchestration.models import LLMConfiguration
from orchestration.runtime.database import writing

from .inputs import draft

logger = logging.getLogger(__name__)


def fields_from_environment() -> dict[str, str]:
    """What the usual variables say, preferring the set that names a model."""

    def read(**variables: str) -> dict[str, str]:
        return {field: value for field, name in variables.items() if (value := os.environ.get(name, "").strip())}

    openai = read(base_url="OPENAI_BASE_URL", api_key="OPENAI_API_KEY", model="OPENAI_MODEL")
    azure = read(base_url="AZURE_OPENAI_ENDPOINT", api_key="AZURE_OPENAI_API_KEY", model="AZURE_OPENAI_DEPLOYMENT")
    offers = []
    if openai.keys() & {"base_url", "api_key"}:
        offers.append({"base_url": PRESETS["openai"].base_url} | openai)
    if "base_url" in azure:
        offers.append({"provider": "azure"} | azure)
    return max(offers, key=lambda fields: "model" in fields, default={})


def import_from_environment() -> LLMConfiguration | None:
    """Make the first configuration. With no model named, the welcome page offers the provider's list instead."""
    fields = fields_from_environment()
    with writing():
        if "model" not in fields or LLMConfiguration.objects.exists():
            return None
        try:
            configuration = draft(fields, None)
        except ValidationError as error:
            faults = " ".join(f"{field}: {messages[0]}" for field, messages in error.message_dict.items())
            logger.warning("The model named in the environment was not added. %s", faults)
            return None
        configuration.save()
    return configuration
