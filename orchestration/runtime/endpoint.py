"""Where and how to call an LLM configuration's provider, for chats and for embeddings."""

from dataclasses import fields

from orchestration.adapters.providers.endpoint import Endpoint
from orchestration.models import LLMConfiguration


def endpoint_of(configuration: LLMConfiguration) -> Endpoint:
    values = {field.name: getattr(configuration, field.name) for field in fields(Endpoint)}
    values["id"] = str(configuration.pk)
    return Endpoint(**values)
