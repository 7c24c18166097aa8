"""Stored files as text that can be changed, and saved again in the kind that their name asks for."""

import re
from pathlib import Path, PurePath

from .documents.reading import Unreadable
from .documents.text import decoded
from .spreadsheets import delimiter_of, without_formulas

MAX_CHARACTERS = 2_000_000
SOURCE_FILE = "source.txt"
"""Beside a Word or Excel file that was made from text: that text."""

NOT_TEXT = {
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".xls", ".xlsx", ".xlsm", ".xlsb", ".ods", ".ppt", ".pptx", ".odp"),
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".zip", ".parquet", ".mp3", ".mp4"),
}
TABLES = (".csv", ".tsv")

_LINE_END = re.compile(r"\r\n?|\n")


def suffix_of(name: str) -> str:
    return PurePath(name).suffix.lower()


def plain_text(name: str, path: Path) -> str | None:
    """None unless it is text, short enough to edit, and would lose nothing by being saved again."""
    try:
        if suffix_of(name) in NOT_TEXT or path.stat().st_size > 4 * MAX_CHARACTERS:
            return None
        data = path.read_bytes()
        text = decoded(data).text.removeprefix("\ufeff") if data else ""
    except FileNotFoundError, Unreadable:
        return None
    is_damaged = "\0" in text or ("\ufffd" in text and "\ufffd".encode() not in data)
    return None if is_damaged or len(text) > MAX_CHARACTERS else text


def source_text(name: str, path: Path) -> str | None:
    """The text to change in order to change the file."""
    source = path.with_name(SOURCE_FILE)
    return source.read_bytes().decode() if source.exists() else plain_text(name, path)


def with_line_ends(text: str, like: str = "") -> str:
    first = _LINE_END.search(like)
    return _LINE_END.sub(first[0] if first else "\n", text)


def encoded(name: str, text: str) -> bytes:
    # Excel takes a file for UTF-8 only when it starts with a byte order mark.
    marked = suffix_of(name) in TABLES and not text.isascii()
    return text.encode("utf-8-sig" if marked else "utf-8", errors="replace")


def guarded(name: str, text: str) -> str:
    """What a member writes must not run as a formula in the user's spreadsheet."""
    if (suffix := suffix_of(name)) not in TABLES:
        return text
    table = text.removeprefix("\ufeff")
    return without_formulas(table, "\t" if suffix == ".tsv" else delimiter_of(table))


def guarded_bytes(name: str, data: bytes) -> bytes:
    """A table with no formula stays as it is, in the code page that it was given."""
    if suffix_of(name) not in TABLES:
        return data
    try:
        text = decoded(data).text.removeprefix("\ufeff")
    except Unreadable:
        return data
    return data if (safe := guarded(name, text)) == text else encoded(name, safe)
