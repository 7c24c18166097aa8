"""A turn that gives passages their vectors."""

import logging
import time

from orchestration.adapters.search.embedding import Embedder, EmbeddingError
from orchestration.adapters.search.passages import Passage
from orchestration.models import Document, EmbeddingService, Segment
from orchestration.runtime.database import writing

from .embeddings import try_out
from .turns import TURN_SIZES, Turn

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 30
_TURN_SECONDS = 2


def embed_documents(service: EmbeddingService, embedder: Embedder, turn: Turn) -> None:
    deadline = time.monotonic() + _TURN_SECONDS
    for document in turn.documents:
        try:
            _embed(embedder, turn, document, deadline)
        except EmbeddingError as error:
            _fail(service, embedder, turn, document, str(error))
            return
        if time.monotonic() > deadline:
            break
    if service.problem:
        _note(service, "")


def _embed(embedder: Embedder, turn: Turn, document: Document, deadline: float) -> None:
    """At least one segment, and more until the deadline."""
    segments = Segment.objects.filter(file=document.file_id)
    keys, made = list(segments.exclude(embedder=embedder.identity).values_list("pk", flat=True)), {}
    for key in keys:
        if passages := segments.filter(pk=key).values_list("passages", flat=True).first():
            made[key] = embedder.vectors([Passage(*each) for each in passages], document.name)
        if time.monotonic() > deadline:
            break
    with turn.holding() as held:
        if held.filter(pk=document.pk).exists():
            for key, vectors in made.items():
                segments.filter(pk=key).update(embedder=embedder.identity, vectors=vectors)
            turn.finish(document, embedder=embedder.identity if len(made) == len(keys) else "")
            turn.base.note_change()


def _fail(service: EmbeddingService, embedder: Embedder, turn: Turn, document: Document, problem: str) -> None:
    """The fault is the document's only if the embedder can take another text."""
    try:
        try_out(embedder)
    except EmbeddingError:
        if problem != service.problem:
            logger.warning("Knowledge bases are searched by keywords only. %s", problem)
        _note(service, problem)
        return
    with turn.holding():
        if document.attempts < len(TURN_SIZES):
            turn.finish(document, attempts=document.attempts, claimed_until=time.time() + PAUSE_SECONDS)
        else:
            turn.finish(document, attempts=document.attempts, problem=f"Only its keywords are searched. {problem}")
            turn.base.note_change()


def _note(service: EmbeddingService, problem: str) -> None:
    """Unless an admin has chosen another meanwhile."""
    state = {"problem": problem, "paused_until": time.time() + PAUSE_SECONDS if problem else 0}
    with writing():
        if service.updated_at is None:
            EmbeddingService.objects.get_or_create(pk=service.pk, defaults=state)
        else:
            EmbeddingService.objects.filter(updated_at=service.updated_at).update(**state)
