"""Keeping a knowledge base in step with a folder."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from django.core.exceptions import ValidationError

from orchestration import access
from orchestration.engine.spec.fields import name_key
from orchestration.models import KnowledgeBase, User

from .adding import Added, store
from .documents import delete_documents
from .incoming import Incoming, Skipped

_DELETED_FREELY = 5


def list_folder(incoming: Incoming, folder: Path) -> None:
    try:
        next(folder.iterdir(), None)
    except OSError as error:
        raise ValidationError(f"{folder} cannot be read: {error.strerror}.") from None
    incoming.add_folder(folder)
    if not incoming.files:
        faults = [f"“{each.name}” was skipped. {each.reason}" for each in incoming.skipped if each.is_fault]
        raise ValidationError([f"{folder} holds no documents.", *faults[:10]])


def sync(user: User, base: KnowledgeBase, incoming: Incoming, *, force: bool) -> tuple[Added, int]:
    """Also gives how many it deleted. Without `force`, a folder that looks like the wrong one changes nothing."""
    base = access.editable(user, access.knowledge_bases(user), base.pk)
    names = {pk: name_key(name) for pk, name in base.documents.values_list("pk", "name")}
    unseen = _unseen(incoming.skipped)
    gone = [pk for pk, name in names.items() if name not in incoming.files and unseen.isdisjoint(_places(name))]
    if gone and not force and (len(gone) == len(names) or len(gone) > max(_DELETED_FREELY, len(names) / 2)):
        raise ValidationError(
            f"That would delete {len(gone):,} of the {len(names):,} documents in “{base}”. "
            "If it is the right folder, add --force."
        )
    # First, to make room.
    delete_documents(user, base, gone)
    return store(user, base, incoming), len(gone)


def _unseen(skipped: Iterable[Skipped]) -> set[PurePosixPath]:
    """What could not be looked at may still be there. A ZIP file's documents lie in its own folder."""
    paths = [PurePosixPath(name_key(each.name)) for each in skipped if each.is_fault]
    return {path.parent if path.suffix == ".zip" else path for path in paths}


def _places(name: str) -> list[PurePosixPath]:
    return [PurePosixPath(name), *PurePosixPath(name).parents]
