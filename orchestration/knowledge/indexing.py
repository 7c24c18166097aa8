"""What is indexed next. Any number of processes may ask at once."""

import time
from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from orchestration.models import Document, KnowledgeBase
from orchestration.models.knowledge import UNREAD
from orchestration.runtime.knowledge.embeddings import Embeddings, in_force
from orchestration.runtime.knowledge.progress import without_vectors

from .reading import VERSION, read_documents
from .renewing import renew_documents
from .turns import Lane, with_work
from .vectors import embed_documents

# With two places, one person's slow file does not hold up the next person's.
_READING, _EMBEDDING = Lane(places=2), Lane(places=1)
_OUTDATED = Q(upload=None, problem="", version__lt=VERSION)


def take_turn(which: Q | None = None) -> bool:
    """Among all knowledge bases, or `which`. False if there was nothing to do, or no place was free."""
    bases = KnowledgeBase.objects.filter(which or Q())
    if _READING.take_turn(bases, UNREAD, read_documents) or _READING.take_turn(bases, _OUTDATED, renew_documents):
        return True
    embeddings = in_force()
    if embeddings.embedder is None:
        return False
    work = partial(embed_documents, embeddings.service, embeddings.embedder)
    return _EMBEDDING.take_turn(_to_embed(bases, embeddings), without_vectors(embeddings.identity), work)


def is_due() -> bool:
    bases = KnowledgeBase.objects.all()
    if not bases.exists():
        return False
    if with_work(bases, UNREAD | _OUTDATED).exists():
        return True
    embeddings = in_force()
    return with_work(_to_embed(bases, embeddings), without_vectors(embeddings.identity)).exists()


def _to_embed(bases: QuerySet[KnowledgeBase], embeddings: Embeddings) -> QuerySet[KnowledgeBase]:
    """A knowledge base gets all its keywords first."""
    if embeddings.embedder is None or embeddings.service.paused_until > time.time():
        return bases.none()
    return bases.exclude(Exists(Document.objects.filter(UNREAD, base=OuterRef("pk"))))
