"""Stored files as a run meets them."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import PurePath

from django.conf import settings
from django.db.models import Q

from orchestration.adapters.documents import reader
from orchestration.adapters.tools.files import NewFile, StoredFile, file_bytes
from orchestration.engine.messages import Image
from orchestration.engine.people import AttachmentRef
from orchestration.engine.ports import Attached
from orchestration.engine.spec import Member
from orchestration.models import Attachment, Conversation, Run

from .database import in_database, writing

WHOLE_UP_TO_CHARACTERS = 20_000
OPENING_CHARACTERS = 1_500


async def read_attachment(run: Run, ref: AttachmentRef) -> Attached:
    attachment = await in_database(Attachment.objects.filter(pk=ref.id, conversations=run.conversation_id).first)
    if attachment is None:
        return _unreadable(ref, "It is no longer stored. Attach it again.")
    reading = await StoredFile(attachment.name, attachment.path).reading()
    if reading.problem:
        return _unreadable(ref, reading.problem)
    if reading.image:
        path = attachment.path.with_name(reading.image).relative_to(settings.MEDIA_ROOT)
        image = Image(name=ref.name, media_type=f"image/{path.suffix[1:]}", path=path.as_posix())
        return Attached(text=f"Attached image “{ref.name}”.", image=image)
    whole = reading.characters <= WHOLE_UP_TO_CHARACTERS
    if not whole:
        await in_database(_note_long_attachment, run.conversation)
    text = await asyncio.to_thread(reader.text_of, attachment.path, -1 if whole else OPENING_CHARACTERS)
    heading = f"Attached file “{ref.name}”. {reading.caveat}".strip()
    if not whole:
        heading += (
            f" It has {reading.characters:,} characters, and only its opening is shown."
            " Use search_attachments to find passages in it, and read_attachment to read it part by part."
        )
    problem = reading.caveat and f"“{ref.name}”: {reading.caveat}"
    return Attached(text=f"{heading}\n<file>\n{text}\n</file>", problem=problem)


def _unreadable(ref: AttachmentRef, cause: str) -> Attached:
    problem = f"“{ref.name}” could not be read. {cause}"
    return Attached(text=f"The attached file {problem}", problem=problem)


def _note_long_attachment(conversation: Conversation) -> None:
    with writing():
        Conversation.objects.filter(pk=conversation.pk).update(has_long_attachments=True)
    conversation.has_long_attachments = True


def _held(link: str, ids: Iterable[int | str]) -> Q:
    """A subquery for each kind of holder, since joining all three would scan every file."""
    return Q(pk__in=Attachment.objects.filter(**{f"{link}__in": ids}).values("pk"))


def _reference_files(member: Member) -> Q:
    holders = (holder.split(":") for holder in member.file_holders)
    # An empty filter would match everyone's files.
    return Q(Q(pk__in=[]), *(_held(f"{kind}s", [pk]) for kind, pk in holders), _connector=Q.OR)


def reference_names(member: Member) -> list[str]:
    return list(Attachment.objects.filter(_reference_files(member)).values_list("name", flat=True))


def files_for(run: Run, member: Member) -> list[StoredFile]:
    found = Attachment.objects.filter(_held("conversations", [run.conversation_id]) | _reference_files(member))
    return [StoredFile(attachment.name, attachment.path) for attachment in found]


async def write_file(run: Run, member: Member, arguments: NewFile) -> str:
    attachment = await asyncio.to_thread(_written, member, arguments)
    try:
        await in_database(_keep, attachment, run)
    except Exception:
        attachment.erase()
        raise
    label = re.sub(r"[\\`*\[\]<>&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", attachment.name)
    return f"Saved. Give the user this link: [{label}]({attachment.get_absolute_url()})"


def _written(member: Member, arguments: NewFile) -> Attachment:
    name = Attachment.tidy_name(arguments.name)
    attachment = Attachment(name=name if PurePath(name).suffix else f"{name}.txt", written_by=member.name)
    attachment.store([file_bytes(attachment.name, arguments.content)])
    return attachment


def _keep(attachment: Attachment, run: Run) -> None:
    with writing():
        # Locked, since members that work side by side add to the same list.
        stored = Run.objects.select_for_update(no_key=True).only("files").get(pk=run.pk)
        attachment.save()
        attachment.conversations.add(run.conversation_id)
        stored.files.append(attachment.ref.model_dump())
        stored.save(update_fields=["files"])
