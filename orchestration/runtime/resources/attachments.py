"""Stored files as a run meets them."""

import asyncio
from collections.abc import Sequence

from django.conf import settings

from orchestration import access
from orchestration.adapters.documents import reader
from orchestration.adapters.documents.reading import Reading
from orchestration.adapters.tools.files import StoredFile
from orchestration.engine.entries import Entry, note
from orchestration.engine.input_requests import AttachmentRef
from orchestration.engine.messages import Image
from orchestration.engine.ports import Attached
from orchestration.engine.spec import Member
from orchestration.engine.spec.fields import name_key
from orchestration.models import Attachment, Conversation, LLMConfiguration, Run

from ..database import in_database, in_database_patiently, writing
from .stored_files import distinct_name, newest

WHOLE_UP_TO_CHARACTERS = 20_000
OPENING_CHARACTERS = 1_500
WHOLE_PDF_PAGES = 20
WHOLE_PDF_BYTES = 5 * 2**20


async def read_attached(run: Run, ref: AttachmentRef) -> Attached:
    attachment = await in_database(Attachment.objects.filter(pk=ref.id, conversations=run.conversation_id).first)
    if attachment is None:
        return _unreadable(ref, "It is no longer stored. Attach it again.")
    return await read_attachment(run, attachment)


async def read_attachment(run: Run, attachment: Attachment, whole_up_to: int = WHOLE_UP_TO_CHARACTERS) -> Attached:
    ref = attachment.ref
    reading = await StoredFile(attachment.name, attachment.path, run.owner_id).reading()
    # A page costs several times its text, so a PDF goes whole only where the text is not all of it.
    if any((reading.problem, reading.caveat)) and await in_database(_can_go_whole, run, attachment, reading):
        return await _whole_pdf(ref, attachment, reading)
    if reading.problem:
        return _unreadable(ref, reading.problem)
    told = {"problem": _about(ref, reading.left_out), "remark": _about(ref, reading.remark)}
    if reading.image:
        path = attachment.path.with_name(reading.image).relative_to(settings.MEDIA_ROOT)
        image = Image(name=ref.name, media_type=f"image/{path.suffix[1:]}", path=path.as_posix())
        return Attached(text=f"Attached image “{ref.name}”. {reading.caveat}".strip(), image=image, **told)
    whole = reading.characters <= whole_up_to
    if not whole:
        await in_database_patiently(_note_files, run.conversation, has_long_attachments=True)
    text = await asyncio.to_thread(reader.text_of, attachment.path, -1 if whole else OPENING_CHARACTERS)
    heading = f"Attached file “{ref.name}”. {reading.caveat}".strip()
    if not whole:
        heading += (
            f" It has {reading.characters:,} characters, and only its opening is shown."
            " Use search_attachments to find passages in it, and read_attachment to read it part by part."
        )
    return Attached(text=f"{heading}\n\n{text}", image=None, **told)


def _can_go_whole(run: Run, attachment: Attachment, reading: Reading) -> bool:
    if not 0 < reading.pdf_pages <= WHOLE_PDF_PAGES or attachment.size > WHOLE_PDF_BYTES:
        return False
    readers = LLMConfiguration.objects.filter(wire_format="messages", accepts_images=True)
    ids = set(map(str, readers.values_list("pk", flat=True)))
    return all(member.model in ids and member.kind != "github_copilot" for member in run.spec.members)


async def _whole_pdf(ref: AttachmentRef, attachment: Attachment, reading: Reading) -> Attached:
    path = attachment.path.relative_to(settings.MEDIA_ROOT).as_posix()
    pdf = Image(name=ref.name, media_type="application/pdf", path=path)
    # For a model that is not shown the file after all, such as a fallback.
    text = (
        await asyncio.to_thread(reader.text_of, attachment.path, WHOLE_UP_TO_CHARACTERS) if reading.characters else ""
    )
    heading = f"Attached file “{ref.name}”. The PDF itself shows whatever is missing here."
    return Attached(text=f"{heading}\n\n{text}".strip(), image=pdf)


def _about(ref: AttachmentRef, words: str) -> str:
    return words and f"“{ref.name}”: {words}"


def _unreadable(ref: AttachmentRef, cause: str) -> Attached:
    problem = f"“{ref.name}” could not be read. {cause}"
    return Attached(text=f"The attached file {problem}", problem=problem)


def _note_files(conversation: Conversation, **facts: bool) -> None:
    with writing():
        conversation.note_files(**facts)


def reference_names(run: Run, member: Member) -> list[str]:
    return [file.name for file in _reference_files(run, member, conversation_files(run))]


def files_for(run: Run, member: Member) -> list[StoredFile]:
    own = conversation_files(run)
    return [*_reference_files(run, member, own), *own]


def conversation_files(run: Run) -> list[StoredFile]:
    current = newest(Attachment.objects.filter(conversations=run.conversation_id))
    return [StoredFile(each.name, each.path, run.owner_id, bool(each.written_by)) for each in current]


def _reference_files(run: Run, member: Member, beside: Sequence[StoredFile]) -> list[StoredFile]:
    """The run's spec says whose files they are. Whether its owner may still open them is decided now."""
    holders = [holder.split(":") for holder in member.file_holders]
    allowed = access.reference_files(run.owner)
    kinds = {each: kind for kind, pk in holders for each in allowed.filter(**{f"{kind}s": pk})}
    taken = {name_key(file.name) for file in beside}
    in_order = sorted(kinds, key=lambda each: each.pk)
    return [StoredFile(distinct_name(each.name, taken, kinds[each]), each.path, run.owner_id) for each in in_order]


def edited_by_the_user(run: Run) -> list[Entry]:
    """What members remember of such a file is out of date."""
    versions = list(Attachment.objects.filter(conversations=run.conversation_id))
    uploads = newest(reversed(versions))
    names = ", ".join(f"“{each.name}”" for each in newest(versions) if not each.written_by and each not in uploads)
    return [note(f"The user has since changed {names}. Read the present version before you use it.")] if names else []
