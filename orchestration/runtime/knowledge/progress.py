"""How far the indexing of a knowledge base has got."""

from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from orchestration.models import Document
from orchestration.models.knowledge import FAILED, UNREAD

from .embeddings import Embeddings


@dataclass(frozen=True)
class Progress:
    documents: int
    """All of them, including those that are pending or have failed."""
    unread: int
    """Not yet found by their keywords."""
    without_vectors: int
    """Found by their keywords alone."""
    failed: int
    passages: int
    keywords_only: str
    """Why no vectors are being made, if none are."""

    @property
    def pending(self) -> int:
        """Nothing waits for vectors that are not coming."""
        return self.unread + (0 if self.keywords_only else self.without_vectors)


def without_vectors(identity: str) -> Q:
    return Q(upload=None, problem="") & (~Q(embedder=identity) if identity else Q())


def progress_of(base_id: int, embeddings: Embeddings) -> Progress:
    counts = Document.objects.filter(base=base_id).aggregate(
        documents=Count("pk"),
        unread=Count("pk", filter=UNREAD),
        without_vectors=Count("pk", filter=without_vectors(embeddings.identity)),
        failed=Count("pk", filter=FAILED),
        passages=Sum("passages", default=0),
    )
    return Progress(**counts, keywords_only=embeddings.problem)
