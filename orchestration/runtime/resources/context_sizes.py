"""Keeps what is found out about a model's context on its LLM configuration, for every worker."""

from contextlib import suppress
from typing import Any, cast

from django.db import Error as DatabaseError
from django.db.models import QuerySet

from orchestration.adapters.providers.context_size import ContextSize, FoundSizes, Source
from orchestration.adapters.providers.prices import listed_context
from orchestration.models import LLMConfiguration

from ..database import in_database, in_database_patiently, writing


class StoredSizes(FoundSizes):
    def __init__(self, configuration: LLMConfiguration) -> None:
        self._configuration = configuration
        reported, source = configuration.reported_context_tokens, cast(Source, configuration.reported_context_source)
        super().__init__(
            listed=listed_context(configuration.provider, configuration.base_url, configuration.model),
            learnt=configuration.learnt_context_tokens,
            reported=ContextSize(reported, source) if reported else None,
            revision=f"{configuration.pk} {configuration.updated_at} {configuration.tested_at}",
        )

    async def store_learnt(self, tokens: int) -> None:
        larger = self._row("context_tokens").exclude(learnt_context_tokens__lte=tokens)
        await in_database_patiently(_update, larger, {"learnt_context_tokens": tokens})

    async def store_reported(self, size: ContextSize) -> None:
        # The call needs only the size, and the next one tries to store it again.
        with suppress(DatabaseError):
            await in_database(_update, self._row("provider", "tested_at"), reported_columns(size))

    def _row(self, *unchanged: str) -> QuerySet[LLMConfiguration]:
        """Empty if an admin has meanwhile changed what the size was found for."""
        columns = ("pk", "base_url", "model", *unchanged)
        return LLMConfiguration.objects.filter(**{column: getattr(self._configuration, column) for column in columns})


def size_in_force(configuration: LLMConfiguration) -> ContextSize | None:
    return StoredSizes(configuration).in_force(configuration.context_tokens)


def reported_columns(size: ContextSize | None) -> dict[str, Any]:
    return {"reported_context_tokens": size and size.tokens, "reported_context_source": size.source if size else ""}


def _update(row: QuerySet[LLMConfiguration], columns: dict[str, Any]) -> None:
    with writing():
        row.update(**columns)
