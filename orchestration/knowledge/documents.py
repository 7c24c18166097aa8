"""Listing, opening, retrying and deleting documents."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from django.db.models import Case, QuerySet, Value, When
from django.http import Http404

from orchestration import access
from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import READING_FILE
from orchestration.editing.locking import lock_for_change
from orchestration.models import Attachment, Document, KnowledgeBase, Segment, User
from orchestration.models.knowledge import FAILED, UNREAD
from orchestration.runtime.celery_app import INDEX_DOCUMENTS, send_on_commit
from orchestration.runtime.database import writing
from orchestration.runtime.knowledge.embeddings import in_force
from orchestration.runtime.knowledge.progress import without_vectors

from .batches import batches

Status = Literal["pending", "ready", "failed"]

AFRESH = {"problem": "", "attempts": 0, "claim": None, "claimed_until": 0}
"""Any turn that is at work on the document loses it."""
_PASSAGES_DELETED_AT_ONCE = 3000


@contextmanager
def changing(user: User, base: KnowledgeBase) -> Iterator[None]:
    """A transaction in which the owner changes its documents."""
    with writing():
        lock_for_change(user, access.knowledge_bases(user), base.pk).note_change()
        yield


def find_documents(
    user: User, base: KnowledgeBase, words: str = "", status: Status | None = None
) -> QuerySet[Document]:
    """By name, each with its `status`."""
    embeddings = in_force()
    pending = UNREAD if embeddings.problem else UNREAD | without_vectors(embeddings.identity)
    status_of = Case(When(FAILED, then=Value("failed")), When(pending, then=Value("pending")), default=Value("ready"))
    documents = access.documents(user).filter(base=base, name__icontains=words).annotate(status=status_of)
    return (documents.filter(status=status) if status else documents).order_by("name", "pk")


def open_document(user: User, pk: int) -> tuple[Document, Attachment, str]:
    """The version that is searched: its stored file, and the text in which the offsets of passages count."""
    document = access.one(access.documents(user).select_related("file", "base"), pk)
    if document.file is None:
        raise Http404(f"“{document}” has not been read.")
    try:
        return document, document.file, reader.text_of(document.file.path)
    except FileNotFoundError:
        raise Http404(f"“{document}” is no longer stored.") from None


def passage_at(file: Attachment, offset: int) -> str:
    """The text of the passage that begins there, if one does."""
    segment = Segment.objects.filter(file=file, passages__0__0__lte=offset).order_by("-number")
    passages = segment.values_list("passages", flat=True).first() or ()
    return next((text for start, *_, text in passages if start == offset), "")


def retry_documents(user: User, base: KnowledgeBase, ids: Iterable[int] | None = None) -> int:
    """Those that failed, or only those among `ids`. Gives how many are pending again."""
    access.editable(user, access.knowledge_bases(user), base.pk)
    failed = base.documents.filter(FAILED)
    chosen = list((failed if ids is None else failed.filter(pk__in=ids)).select_related("upload"))
    for document in chosen:
        if document.upload:
            document.upload.path.with_name(READING_FILE).unlink(missing_ok=True)
    with changing(user, base):
        send_on_commit(INDEX_DOCUMENTS)
        return failed.filter(pk__in=[document.pk for document in chosen]).update(**AFRESH)


def delete_documents(user: User, base: KnowledgeBase, ids: Iterable[int]) -> None:
    access.editable(user, access.knowledge_bases(user), base.pk)
    passages = dict(base.documents.filter(pk__in=ids).values_list("pk", "passages"))
    for batch in batches(passages, passages.__getitem__, _PASSAGES_DELETED_AT_ONCE):
        with changing(user, base):
            documents = base.documents.filter(pk__in=batch)
            files = [pk for versions in documents.values_list("file", "upload") for pk in versions if pk]
            documents.delete()
            Attachment.objects.filter(pk__in=files).delete()
