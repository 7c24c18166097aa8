"""From the admin's choice to the embedder that is in force."""

from dataclasses import dataclass, replace

from django.conf import settings

from orchestration.adapters.search import embedding
from orchestration.adapters.search.embedding import Embedder, EmbeddingError
from orchestration.models import EmbeddingService
from orchestration.models.fields import WrongSecretKey

from ..endpoint import endpoint_of


@dataclass(frozen=True)
class Embeddings:
    service: EmbeddingService
    embedder: Embedder | None
    problem: str
    """Why no vectors are being made, if none are."""

    @property
    def identity(self) -> str:
        return self.embedder.identity if self.embedder else ""


def chosen_service() -> EmbeddingService:
    return EmbeddingService.objects.first() or EmbeddingService(pk=1)


def in_force() -> Embeddings:
    service = chosen_service()
    try:
        return Embeddings(service, embedder_of(service), service.problem)
    except (EmbeddingError, WrongSecretKey) as error:
        return Embeddings(service, None, str(error))


def embedder_of(service: EmbeddingService) -> Embedder:
    if service.kind == "none":
        raise EmbeddingError("An admin has switched search by meaning off.")
    if service.kind == "provider" and service.llm_configuration:
        return embedding.endpoint_embedder(replace(endpoint_of(service.llm_configuration), model=service.model))
    return embedding.local_embedder(service.folder or embedding.DEFAULT_MODEL, settings.DATA_DIR / "models")
