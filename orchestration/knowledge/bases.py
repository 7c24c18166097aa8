from collections.abc import Mapping
from typing import Any

from pydantic import Field

from orchestration import access
from orchestration.editing.inputs import assign, given, parse, refuse
from orchestration.editing.locking import lock_for_change
from orchestration.engine.spec.fields import Input, Name, Text, ZeroOrMore
from orchestration.models import KnowledgeBase, User
from orchestration.runtime.database import writing
from orchestration.runtime.knowledge.embeddings import in_force
from orchestration.runtime.knowledge.progress import Progress, progress_of
from orchestration.runtime.worker.status import live_workers
from orchestration.teams.inputs import REVISION

from .documents import delete_documents


class BaseInput(Input):
    """A new knowledge base needs a `name`."""

    name: Name = ""
    description: Text = Field("", description="What it holds, for those who pick it.")
    shared: bool = Field(
        False,
        title="Share with everyone",
        description="Everyone can search it, open its documents and give it to their agents; only you can change it.",
    )
    revision: ZeroOrMore | None = Field(None, description=REVISION)


def save_base(user: User, data: Mapping[str, Any], base: KnowledgeBase | None = None) -> KnowledgeBase:
    """Create a knowledge base, or change the fields that `data` names."""
    values = parse(BaseInput, data)
    with writing():
        visible = access.knowledge_bases(user)
        base = lock_for_change(user, visible, base.pk, values.revision) if base else KnowledgeBase(owner=user)
        assign(base, given(values, "revision"))
        refuse({} if base.name else {"name": "Enter a name."})
        base.revision += 1
        base.save()
    return base


def delete_base(user: User, base: KnowledgeBase) -> None:
    """Its documents go first, a few at a time. If that breaks off, it is still there to be deleted again."""
    while True:
        delete_documents(user, base, base.documents.values_list("pk", flat=True))
        with writing():
            base = lock_for_change(user, access.knowledge_bases(user), base.pk)
            if not base.documents.exists():
                base.delete()
                return


def progress(base: KnowledgeBase) -> Progress:
    return progress_of(base.pk, in_force())


def delay(progress: Progress) -> str:
    """Why indexing stands still, if it does."""
    if not progress.pending:
        return ""
    if not live_workers().exists():
        return "No worker is running, so indexing waits until one is started."
    if not progress.unread and (embedder := in_force().embedder) and not embedder.is_at_hand():
        return "The model for search by meaning is being fetched, which happens once. Keywords work meanwhile."
    return ""
