"""The search of knowledge bases, on behalf of a user."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.db import close_old_connections
from django.db.models import BigIntegerField

from orchestration import access
from orchestration.adapters.fair_pool import FairPool
from orchestration.adapters.search.embedding import EmbeddingError, Meaning
from orchestration.models import KnowledgeBase, Segment, User
lazy from orchestration.adapters.search import index

from .embeddings import Embeddings, in_force
from .indexes import index_of
from .progress import Progress

_SEARCHES = FairPool("search", shared=2, reserved=2)


@dataclass(frozen=True)
class Hit:
    base_id: int
    document_id: int
    document: str
    """Its name."""
    offset: int
    place: str
    heading: str
    text: str


@dataclass(frozen=True)
class Found:
    hits: Sequence[Hit] = ()
    """Best first."""
    caveats: Sequence[str] = ()
    """Sentences that say why something may have been missed."""
    closed: Sequence[int] = ()
    """The knowledge bases that are deleted, or not the user's to search."""
    unread: int = 0
    """How many documents could not be searched at all yet."""


async def search(user: User, base_ids: Iterable[int | str], query: str, limit: int) -> Found:
    """On threads of its own, since the first search of a large knowledge base takes seconds."""

    def work() -> Found:
        try:
            return search_here(user, base_ids, query, limit)
        finally:
            close_old_connections()

    return await asyncio.wrap_future(_SEARCHES.submit(user.pk, work))


def search_here(user: User, base_ids: Iterable[int | str], query: str, limit: int) -> Found:
    """On the caller's thread."""
    wanted = list(dict.fromkeys(map(int, base_ids)))
    possible = [pk for pk in wanted if pk <= BigIntegerField.MAX_BIGINT]
    bases = access.knowledge_bases(user).only("name", "stamp", "created_at").in_bulk(possible)
    closed = [pk for pk in wanted if pk not in bases]
    if not bases or not query.strip():
        return Found(closed=closed)
    embeddings = in_force()
    held = {base: index_of(base, embeddings) for base in bases.values()}
    meaning, problem = _meaning(embeddings, query) if any(each.has_vectors for each in held.values()) else (None, "")
    matches = index.search([each.index for each in held.values()], query, limit, meaning)
    caveats = [caveat for base, each in held.items() for caveat in _caveats(base, each.progress, meaning, embeddings)]
    if meaning is None and (cause := problem or embeddings.problem):
        caveats.append(f"Only keywords were searched. {cause}")
    return Found(_hits(matches), caveats, closed, sum(each.progress.unread for each in held.values()))


def _meaning(embeddings: Embeddings, query: str) -> tuple[Meaning | None, str]:
    try:
        return embeddings.embedder.meaning(query) if embeddings.embedder else None, ""
    except EmbeddingError as error:
        return None, str(error)


def _hits(matches: Sequence[index.Match]) -> list[Hit]:
    segments = Segment.objects.filter(pk__in={match.key for match in matches}, file__document__isnull=False)
    columns = ("pk", "passages", "file__document__base", "file__document", "file__document__name")
    rows = {key: (passages, document) for key, passages, *document in segments.values_list(*columns)}
    return [Hit(*row[1], *row[0][match.number]) for match in matches if (row := rows.get(match.key))]


def _caveats(base: KnowledgeBase, progress: Progress, meaning: Meaning | None, embeddings: Embeddings) -> Iterator[str]:
    def documents(count: int) -> str:
        return f"{count:,} document{'s' * (count > 1)} of “{base}”"

    if progress.unread:
        yield f"{documents(progress.unread)} had not been read yet."
    if progress.without_vectors and (meaning or not embeddings.problem):
        yield f"So far, only keywords find {documents(progress.without_vectors)}."
    if progress.failed:
        yield f"{documents(progress.failed)} could not be indexed."
