"""This process's indexes. Each is loaded at its first search, follows the database, and goes when it is not used."""

import threading
import time
from itertools import batched

from orchestration.models import KnowledgeBase, Segment
lazy from orchestration.adapters.search.index import Index

from .. import loop
from .embeddings import Embeddings
from .progress import Progress, progress_of

IDLE_SECONDS = 1800
_LOADED_AT_ONCE = 200


class BaseIndex:
    """Its keys are the ids of segments, which change only by getting vectors."""

    progress: Progress

    def __init__(self, base: KnowledgeBase, identity: str) -> None:
        self.made_for = (base.created_at, identity)
        """A database that was restored gives out ids again."""
        self.index = Index(identity)
        self.has_vectors = False
        self.used_at = time.monotonic()
        self._lock = threading.Lock()
        self._stamp: object = None
        self._embedders: dict[int, str] = {}

    def follow(self, base: KnowledgeBase, embeddings: Embeddings) -> None:
        with self._lock:
            if base.stamp != self._stamp:
                self._load_changes(base)
                self.progress = progress_of(base.pk, embeddings)
                self._stamp = base.stamp

    def _load_changes(self, base: KnowledgeBase) -> None:
        present = dict(Segment.objects.filter(file__document__base=base).values_list("pk", "embedder"))
        for key in self._embedders.keys() - present.keys():
            self.index.remove(key)
            del self._embedders[key]
        changed = [key for key, embedder in present.items() if self._embedders.get(key) != embedder]
        for keys in batched(changed, _LOADED_AT_ONCE, strict=False):
            stored = Segment.objects.filter(pk__in=keys).values_list("pk", "embedder", "keywords", "vectors")
            for key, embedder, keywords, vectors in stored:
                self.index.put(key, bytes(keywords), bytes(vectors))
                self._embedders[key] = embedder
        self.has_vectors = bool(self.index.identity) and self.index.identity in self._embedders.values()


_held: dict[int, BaseIndex] = {}
_lock = threading.Lock()


def index_of(base: KnowledgeBase, embeddings: Embeddings) -> BaseIndex:
    """At least as new as `base` was when it was read."""
    with _lock:
        if (held := _held.get(base.pk)) is None:
            _let_go_later(base.pk, IDLE_SECONDS)
        if held is None or held.made_for != (base.created_at, embeddings.identity):
            held = _held[base.pk] = BaseIndex(base, embeddings.identity)
        held.used_at = time.monotonic()
    held.follow(base, embeddings)
    return held


def _let_go_later(base_id: int, seconds: float) -> None:
    loop.shared().call_soon_threadsafe(loop.shared().call_later, seconds, let_go_if_idle, base_id)


def let_go_if_idle(base_id: int) -> None:
    with _lock:
        if (held := _held.get(base_id)) and (left := held.used_at + IDLE_SECONDS - time.monotonic()) > 0:
            _let_go_later(base_id, left)
        else:
            _held.pop(base_id, None)
