"""Indexing goes in short turns, each on some documents of one knowledge base, which it holds by a lease."""

import logging
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from django.db import connection
from django.db.models import Exists, F, OuterRef, Q, QuerySet

from orchestration.adapters.disk import disk_problem
from orchestration.models import Document, KnowledgeBase
from orchestration.runtime.database import UNREACHABLE, writing

logger = logging.getLogger(__name__)

LEASE_SECONDS = 12
TURN_SIZES = (200, 20, 1, 1)
"""For each attempt. They shrink, so that a document that kills its worker is found, and fails alone."""
BROKE_OFF = f"Indexing it broke off {len(TURN_SIZES)} times. Try again, or split it into parts."


class Turn:
    """An attempt is counted when a document is claimed, so it counts even if the process dies."""

    def __init__(self, base: KnowledgeBase) -> None:
        self.base = base
        self.documents: list[Document] = []
        self._claim = uuid.uuid4()

    def claim(self, wanted: Q) -> None:
        with self.holding():
            due = self.base.documents.filter(wanted, claimed_until__lte=time.time())
            if due.filter(attempts__gte=len(TURN_SIZES)).update(problem=BROKE_OFF, claim=None):
                self.base.note_change()
            # The newest first, so that one changed document does not wait for thousands.
            first = due.order_by("-attempts", "-updated_at").values_list("pk", "attempts")[: TURN_SIZES[0]]
            if rows := list(first):
                attempts = rows[0][1]
                ids = [pk for pk, each in rows if each == attempts][: TURN_SIZES[attempts]]
                lease = {"claim": self._claim, "claimed_until": time.time() + LEASE_SECONDS}
                Document.objects.filter(pk__in=ids).update(**lease, attempts=attempts + 1)
        self.documents = list(self._held().select_related("upload", "file").order_by("-updated_at"))

    def _held(self) -> QuerySet[Document]:
        return Document.objects.filter(claim=self._claim)

    @contextmanager
    def holding(self) -> Iterator[QuerySet[Document]]:
        """A transaction, with the documents that were neither replaced, deleted nor taken over meanwhile."""
        with writing():
            list(KnowledgeBase.objects.select_for_update().filter(pk=self.base.pk).values("pk"))
            yield self._held()

    def finish(self, document: Document, **fields: Any) -> None:
        """Inside `holding`."""
        self._held().filter(pk=document.pk).update(**{"claim": None, "claimed_until": 0, "attempts": 0} | fields)

    def release(self, *, attempted: bool) -> None:
        with self.holding() as held:
            held.update(claim=None, claimed_until=0, attempts=F("attempts") - int(not attempted))

    @contextmanager
    def renewed(self) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            while not over.wait(LEASE_SECONDS / 4):
                with suppress(*UNREACHABLE), closing(connection), self.holding() as held:
                    held.update(claimed_until=time.time() + LEASE_SECONDS)

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            over.set()


class Lane:
    """One kind of work in this process. People take turns, and nobody has more than one of its places."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._lock = threading.Lock()
        self._at_work: set[int] = set()
        self._served: dict[tuple[str, int], float] = defaultdict(float)

    def take_turn(self, bases: QuerySet[KnowledgeBase], wanted: Q, work: Callable[[Turn], None]) -> bool:
        """Whether there was work to do, and a place for it."""
        if (base := self._take_place(list(with_work(bases, wanted)))) is None:
            return False
        try:
            turn = Turn(base)
            turn.claim(wanted)
            if turn.documents:
                _work(turn, work)
        finally:
            self._at_work.remove(base.owner_id)
        return True

    def _take_place(self, bases: list[KnowledgeBase]) -> KnowledgeBase | None:
        with self._lock:
            bases = [base for base in bases if base.owner_id not in self._at_work]
            if not bases or len(self._at_work) >= self._places:
                return None
            base = min(bases, key=lambda each: (self._served["owner", each.owner_id], self._served["base", each.pk]))
            self._served["owner", base.owner_id] = self._served["base", base.pk] = time.monotonic()
            self._at_work.add(base.owner_id)
            return base


def with_work(bases: QuerySet[KnowledgeBase], wanted: Q) -> QuerySet[KnowledgeBase]:
    due = Document.objects.filter(wanted, base=OuterRef("pk"), claimed_until__lte=time.time())
    return bases.filter(Exists(due)).only("owner").order_by("pk")


def _work(turn: Turn, work: Callable[[Turn], None]) -> None:
    attempted = False
    try:
        with turn.renewed():
            work(turn)
    except Exception as error:
        if isinstance(error, UNREACHABLE) or disk_problem(error):
            raise
        logger.exception("Indexing broke off in knowledge base %s.", turn.base.pk)
        attempted = True
    finally:
        turn.release(attempted=attempted)
