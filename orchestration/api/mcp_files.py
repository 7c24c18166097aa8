"""Files on their way into and out of a team that is called as a tool."""

import asyncio
import base64
import mimetypes
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal
from urllib.parse import quote

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile, UploadedFile
from mcp import MCPError, types
from pydantic import Field
lazy from PIL import Image

from orchestration import access
from orchestration.adapters.fair_pool import FILE_WORK
from orchestration.conversations.addresses import file_url
from orchestration.conversations.reports import Report
from orchestration.engine.spec.fields import Input
from orchestration.models import Attachment, User
from orchestration.runtime.database import in_database

LARGEST_RESOURCE = 10 * 2**20
# The Python SDK's client drops a streamed result of over 1 MiB, and base64 adds a third.
MOST_PICTURE_BYTES = 500_000
_SHOWN = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Python's own table, which is the same on every system.
_TYPES = mimetypes.MimeTypes()
_URI = re.compile(r"teamsite://files/([0-9]{1,18})(?:/.*)?")


class GivenFile(Input):
    name: str = Field(min_length=1, description="With its extension, such as sales.csv.")
    content: str = Field(description="The whole file.")
    encoding: Literal["text", "base64"] | None = Field(None, description="base64 for a file that is not text.")

    def upload(self) -> UploadedFile:
        name = Attachment.tidy_name(self.name)
        if self.encoding != "base64":
            return SimpleUploadedFile(name, self.content.encode(errors="replace"))
        try:
            return SimpleUploadedFile(name, base64.b64decode("".join(self.content.split()), validate=True))
        except ValueError:
            raise ValidationError({"files": f"The content of “{name}” is not base64."}) from None


async def content_of(user: User, report: Report) -> list[types.ContentBlock]:
    """Each of the run's files as a link, and its pictures as themselves while there is room."""
    if not report.run.files:
        return []
    written = access.attachments(user).filter(pk__in=[file["id"] for file in report.run.files])
    files: list[Attachment] = await in_database(list, written)
    return await asyncio.to_thread(_blocks, files, report.address, MOST_PICTURE_BYTES - 2 * len(report.text))


def _blocks(files: Sequence[Attachment], address: str, room: int) -> list[types.ContentBlock]:
    blocks: list[types.ContentBlock] = []
    for file in files:
        kind = _media_type(file.name)
        if kind in _SHOWN and file.size <= room and (data := _picture(file, kind)):
            room -= file.size
            blocks.append(types.ImageContent(data=data, mime_type=kind))
        uri, problem = f"teamsite://files/{file.pk}/{quote(file.name)}", _too_large(file, address)
        blocks.append(types.ResourceLink(uri=uri, name=file.name, mime_type=kind, size=file.size, description=problem))
    return blocks


def _picture(file: Attachment, kind: str) -> str | None:
    """Providers refuse a whole request for one picture that is not what it claims to be."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(file.path, formats=[kind.partition("/")[2]]):
        return base64.b64encode(file.path.read_bytes()).decode()
    return None


def _too_large(file: Attachment, address: str) -> str | None:
    if file.size <= LARGEST_RESOURCE:
        return None
    limit = f"the limit of {LARGEST_RESOURCE // 2**20} MB for a resource"
    return f"“{file.name}” is over {limit}. Download it from {file_url(address, file.pk)} with the same token."


async def read(user: User, uri: str, address: str) -> types.ReadResourceResult:
    pk = int(match[1]) if (match := _URI.fullmatch(uri)) else 0
    file = await in_database(access.attachments(user).filter(pk=pk).first)
    if file is None:
        raise MCPError(types.INVALID_PARAMS, "There is no such file, or it is not yours to see.")
    if problem := _too_large(file, address):
        raise MCPError(types.INVALID_PARAMS, problem)
    try:
        contents = await asyncio.wrap_future(FILE_WORK.submit(user.pk, _contents, file, uri))
    except FileNotFoundError:
        raise MCPError(types.INVALID_PARAMS, f"“{file.name}” is no longer stored.") from None
    return types.ReadResourceResult(contents=[contents])


def _contents(file: Attachment, uri: str) -> types.TextResourceContents | types.BlobResourceContents:
    """Either way, the client can have the very bytes."""
    data, kind = file.path.read_bytes(), _media_type(file.name)
    if kind.startswith("text/") or kind == "application/json":
        with suppress(UnicodeDecodeError):
            return types.TextResourceContents(uri=uri, mime_type=kind, text=data.decode())
    return types.BlobResourceContents(uri=uri, mime_type=kind, blob=base64.b64encode(data).decode())


def _media_type(name: str) -> str:
    kind, packing = _TYPES.guess_file_type(name)
    return kind if kind and not packing else "application/octet-stream"
