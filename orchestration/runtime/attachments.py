"""Stored files as a run meets them."""

import asyncio
import re
from pathlib import PurePath

from django.conf import settings
from django.db.models import Q, QuerySet

from orchestration import access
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
    return Attached(text=f"{heading}\n\n{text}", problem=problem)


def _unreadable(ref: AttachmentRef, cause: str) -> Attached:
    problem = f"“{ref.name}” could not be read. {cause}"
    return Attached(text=f"The attached file {problem}", problem=problem)


def _note_long_attachment(conversation: Conversation) -> None:
    with writing():
        Conversation.objects.filter(pk=conversation.pk).update(has_long_attachments=True)
    conversation.has_long_attachments = True


def reference_files(run: Run, member: Member) -> QuerySet[Attachment]:
    """The run's spec says whose files they are. Whether its owner may still open them is decided now."""
    held = Q(pk__in=[])
    for kind, pk in (holder.split(":") for holder in member.file_holders):
        held |= Q(pk__in=Attachment.objects.filter(**{f"{kind}s": pk}).values("pk"))
    return access.reference_files(run.owner).filter(held)


def reference_names(run: Run, member: Member) -> list[str]:
    return list(reference_files(run, member).values_list("name", flat=True))


def files_for(run: Run, member: Member) -> list[StoredFile]:
    found = {*Attachment.objects.filter(conversations=run.conversation_id), *reference_files(run, member)}
    return [StoredFile(each.name, each.path) for each in sorted(found, key=lambda each: each.pk)]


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
