"""The conversation's files, as the tools of a run change them.

A tool only stores a version. That joins the conversation in the same commit as the call's step, so a call that is
repeated after a crash finds the files as it first did.
"""

import asyncio
import re
from collections.abc import Mapping
from pathlib import PurePath

from django.db.models import Count, Sum

from orchestration.adapters import text_files
from orchestration.adapters.disk import disk_problem
from orchestration.adapters.fair_pool import FILE_WORK
from orchestration.adapters.tools import files, writing
from orchestration.engine.errors import ToolError
from orchestration.engine.limits import MAX_TOOL_RESULT_CHARACTERS, MAX_WRITTEN_BYTES, MAX_WRITTEN_VERSIONS
from orchestration.engine.ports import ToolResult
from orchestration.engine.spec import Member
from orchestration.models import Attachment, Run

from .. import database
from ..database import in_database
from .attachments import conversation_files, read_attachment


async def write_file(run: Run, member: Member, arguments: writing.NewFile) -> ToolResult:
    name = Attachment.tidy_name(arguments.name)
    return await _write(run, member, name if PurePath(name).suffix else f"{name}.txt", arguments.content)


async def edit_file(run: Run, member: Member, arguments: writing.Edit) -> ToolResult:
    file = files.named(await in_database(conversation_files, run), arguments.name)
    text = await asyncio.to_thread(text_files.source_text, file.name, file.path)
    if text is None:
        raise ToolError(f"“{file.name}” is not text that can be edited. Write a new file instead.")
    return await _write(run, member, file.name, await asyncio.to_thread(writing.edited, text, arguments))


async def _write(run: Run, member: Member, name: str, text: str) -> ToolResult:
    content = await asyncio.wrap_future(FILE_WORK.submit(run.owner_id, writing.file_bytes, name, text))
    [saved] = await _saved(run, member, {name: content})
    return ToolResult(text=f"Saved. Give the user this link: {_link(saved)}", files=(saved.ref,))


async def keep_returned_file(run: Run, member: Member, name: str, content: bytes) -> ToolResult:
    """A file in a tool's result joins the conversation's, and the member sees it as it would an attachment."""
    try:
        [saved] = await _saved(run, member, {Attachment.tidy_name(name): content})
    except ToolError as error:
        lost = f"“{name}” was left out. {error}"
        return ToolResult(text=f"[{lost}]", left_out=(lost,))
    read = await read_attachment(run, saved, whole_up_to=MAX_TOOL_RESULT_CHARACTERS)
    return ToolResult(
        text=f"The user can open this file at {_link(saved)}\n{read.text}",
        files=(saved.ref,),
        images=(read.image,) if read.image else (),
        left_out=(read.problem,) if read.problem else (),
    )


def _link(attachment: Attachment) -> str:
    label = re.sub(r"[\\`*\[\]<>&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", attachment.name)
    return f"[{label}]({attachment.get_absolute_url()})"


async def _saved(run: Run, member: Member, contents: Mapping[str, bytes]) -> list[Attachment]:
    """All of them, or none."""
    versions = [Attachment(name=name, written_by=member.name, made_in_id=run.conversation_id) for name in contents]
    try:
        for version, content in zip(versions, contents.values(), strict=True):
            await asyncio.to_thread(version.store, [content])
        await in_database(_keep, versions, run)
    except BaseException as error:
        for version in versions:
            version.erase()
        if isinstance(error, OSError):
            raise ToolError(f"Nothing was saved. {disk_problem(error) or error.strerror}") from None
        raise
    return versions


def _keep(versions: list[Attachment], run: Run) -> None:
    with database.writing():
        Attachment.objects.bulk_create(versions)
        made = Attachment.objects.filter(made_in=run.conversation_id).aggregate(count=Count("pk"), size=Sum("size"))
        if made["count"] > MAX_WRITTEN_VERSIONS or made["size"] > MAX_WRITTEN_BYTES:
            limit = f"{MAX_WRITTEN_VERSIONS:,} versions or {MAX_WRITTEN_BYTES // 2**20:,} MB"
            raise ToolError(f"Nothing was saved: a conversation keeps at most {limit}. The user must start a new one.")
        run.conversation.note_files(has_written_files=True)
