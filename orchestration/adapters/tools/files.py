"""Reading and searching stored files."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath

from pydantic import Field

from orchestration.engine.context.passages import Passage, page_of
from orchestration.engine.errors import ToolError
from orchestration.engine.spec.fields import name_key

from .. import text_files
from ..documents import reader, search
from ..fair_pool import FILE_WORK
from .builtin import Arguments, Builtin

# Text up to this length is searched in a few milliseconds, and so without waiting for a turn.
_SHORT_CHARACTERS = 300_000


class Part(Arguments):
    name: str = Field("", description="The file's name. Leave out to list the files.")
    offset: int = Field(0, ge=0, description="The character to start from. Leave out to start at the top.")


class Keywords(Arguments):
    query: str = Field(min_length=1, max_length=500, description="Words that the passage is likely to contain.")
    name: str = Field("", description="A file's name, to search it alone. Leave out to search them all.")


READ_ATTACHMENT = Builtin(
    "read_attachment",
    "Read attachments",
    "Reads attached and reference files part by part. Added by itself when a file needs it.",
    "Read part of an attached or reference file, or list the files.",
    Part,
    timeout=2 * reader.READ_SECONDS,
)
SEARCH_ATTACHMENTS = Builtin(
    "search_attachments",
    "Search attachments",
    "Finds passages in attached and reference files. Added by itself when a file needs it.",
    "Find the passages of the attached and reference files that best match some keywords.",
    Keywords,
    timeout=2 * reader.READ_SECONDS,
)


@dataclass(frozen=True)
class StoredFile:
    name: str
    path: Path
    reader_id: int
    """The person for whom it is read, in whose turn the slow work is done."""
    is_written: bool = False
    """Rather than uploaded. A member must read exactly what was written in order to edit it."""

    async def reading(self) -> reader.Reading:
        return await reader.read_in_background(self.reader_id, self.path, reader.Source(self.name))


def named(files: Sequence[StoredFile], name: str) -> StoredFile:
    wanted = name.strip(" \"'“”")
    exact = (file for file in reversed(files) if file.name in (name, wanted))
    loose = (file for file in reversed(files) if name_key(wanted) in (name_key(file.name), _stem(file)))
    if found := next(chain(exact, loose), None):
        return found
    raise ToolError(f"There is no file “{name}”. {_listing(files)}")


def _stem(file: StoredFile) -> str:
    return name_key(PurePath(file.name).stem)


def _listing(files: Sequence[StoredFile]) -> str:
    return "The files are:\n" + "\n".join(f"- {file.name}" for file in files) if files else "No file is attached."


async def _require_text(file: StoredFile) -> reader.Reading:
    reading = await file.reading()
    if not reading.characters:
        raise ToolError(f"“{file.name}” cannot be read as text. {reading.problem or 'It is an image.'}")
    return reading


async def read_part(files: Sequence[StoredFile], arguments: Part) -> str:
    if not arguments.name:
        return _listing(files)
    file = named(files, arguments.name)
    if file.is_written and (source := await asyncio.to_thread(text_files.source_text, file.name, file.path)):
        return page_of(source, arguments.offset)
    reading = await _require_text(file)
    if reading.characters <= _SHORT_CHARACTERS:
        text = await asyncio.to_thread(reader.text_of, file.path)
    else:
        text = await asyncio.wrap_future(FILE_WORK.submit(file.reader_id, reader.text_of, file.path))
    part = page_of(text, arguments.offset)
    return f"[{reading.caveat}]\n{part}" if reading.caveat else part


async def _matches(files: Sequence[StoredFile], characters: int, query: str) -> list[Passage]:
    paths = {file.name: str(file.path) for file in files}
    if characters <= _SHORT_CHARACTERS:
        return await asyncio.to_thread(search.matches, paths, query)
    return await asyncio.wrap_future(FILE_WORK.submit(files[0].reader_id, search.matches_in_subprocess, paths, query))


def _cited(passage: Passage) -> str:
    where = ", ".join(filter(None, (passage.file, passage.place, f"offset {passage.offset}")))
    return f"--- {where} ---\n{passage.text.strip()}"


async def search_files(files: Sequence[StoredFile], arguments: Keywords) -> str:
    if arguments.name:
        files = [named(files, arguments.name)]
        await _require_text(files[0])
    readings = {file: await file.reading() for file in files}
    readable = [file for file, reading in readings.items() if reading.characters]
    found = await _matches(readable, sum(reading.characters for reading in readings.values()), arguments.query)
    hits = "\n\n".join(map(_cited, found)) or f"Nothing matches. Try other words. {_listing(readable)}"
    # What was not read may be just where the words are.
    gaps = (f"“{file.name}”: {gap}" for file, reading in readings.items() if (gap := reading.problem or reading.caveat))
    return "\n\n".join([hits, *gaps])
