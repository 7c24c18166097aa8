"""Reading and searching stored files, and checking a file that a member writes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePath

from pydantic import Field

from orchestration.engine.context.passages import Passage, page_of
from orchestration.engine.errors import ToolError
from orchestration.engine.spec.fields import name_key

from ..documents import reader, search
from ..fair_pool import FILE_WORK
from ..spreadsheets import delimiter_of, without_formulas
from .builtin import Arguments, Builtin

MAX_WRITTEN_CHARACTERS = 2_000_000
# Text up to this length is searched in a few milliseconds, and so without waiting for a turn.
_SHORT_CHARACTERS = 300_000

_NOT_TEXT = {".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".png", ".jpg", ".jpeg", ".gif", ".zip"}


class Part(Arguments):
    name: str = Field("", description="The file's name. Leave out to list the files.")
    offset: int = Field(0, ge=0, description="The character to start from. Leave out to start at the top.")


class Keywords(Arguments):
    query: str = Field(min_length=1, max_length=500, description="Words that the passage is likely to contain.")
    name: str = Field("", description="A file's name, to search it alone. Leave out to search them all.")


class NewFile(Arguments):
    name: str = Field(min_length=1, description="With an extension, such as report.md or prices.csv.")
    content: str = Field(max_length=MAX_WRITTEN_CHARACTERS, description="The whole text of the file.")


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
WRITE_FILE = Builtin(
    "write_file",
    "Write a file",
    "Saves text, such as a report or a CSV table, as a file for you to download.",
    "Save a text file (Markdown, CSV, JSON, HTML, code) for the user. Gives a download link to put in your reply.",
    NewFile,
    has_effects=True,
)


@dataclass(frozen=True)
class StoredFile:
    name: str
    path: Path
    reader_id: int
    """The person for whom it is read, in whose turn the slow work is done."""

    async def reading(self) -> reader.Reading:
        return await reader.read_in_background(self.reader_id, self.path, reader.Source(self.name))


def _named(files: Sequence[StoredFile], name: str) -> StoredFile:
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
    file = _named(files, arguments.name)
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
        files = [_named(files, arguments.name)]
        await _require_text(files[0])
    readings = {file: await file.reading() for file in files}
    readable = [file for file, reading in readings.items() if reading.characters]
    found = await _matches(readable, sum(reading.characters for reading in readings.values()), arguments.query)
    hits = "\n\n".join(map(_cited, found)) or f"Nothing matches. Try other words. {_listing(readable)}"
    # What was not read may be just where the words are.
    gaps = (f"“{file.name}”: {gap}" for file, reading in readings.items() if (gap := reading.problem or reading.caveat))
    return "\n\n".join([hits, *gaps])


def file_bytes(name: str, content: str) -> bytes:
    suffix = PurePath(name).suffix.lower()
    if suffix in _NOT_TEXT:
        raise ToolError(f"Only text can be written, and a {suffix} file is not text. Use .md, .html, .csv or .txt.")
    if suffix not in (".csv", ".tsv"):
        return content.encode(errors="replace")
    table = content.removeprefix("\ufeff")
    table = without_formulas(table, "\t" if suffix == ".tsv" else delimiter_of(table))
    # Excel takes a file for UTF-8 only when it starts with a byte order mark.
    return table.encode("utf-8" if content.isascii() else "utf-8-sig", errors="replace")
