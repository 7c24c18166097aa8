"""Writing a file, and changing a part of one."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path, PurePath

from pydantic import Field

from orchestration.engine.errors import ToolError

from .. import text_files
from ..spreadsheets import delimiter_of
from .builtin import Arguments, Builtin
lazy from ..exports import excel, word

MADE_FROM_TEXT = (".docx", ".xlsx")
_FENCE = re.compile(r"\A\s*+```\w*\r?$|^```\s*+\Z", re.MULTILINE)
_RULE = re.compile(r"\s*+\|?(?: *+:?-++:? *+\|?)++\s*+")


class NewFile(Arguments):
    name: str = Field(min_length=1, description="With an extension, such as report.docx or prices.csv.")
    content: str = Field(max_length=text_files.MAX_CHARACTERS, description="The whole text of the file.")


class Edit(Arguments):
    name: str = Field(min_length=1, description="The file's name.")
    old_text: str = Field(min_length=1, description="The passage to replace, exactly as it stands in the file.")
    new_text: str = Field(description="What takes its place.")


WRITE_FILE = Builtin(
    "write_file",
    "Write and edit files",
    "Saves a report or a table as a text, Word or Excel file, and changes parts of such files.",
    "Save a file for the user, and get a link to put in your reply. For Word (.docx) give Markdown, for Excel (.xlsx) "
    "give CSV, and for any other kind its text.",
    NewFile,
    changes_files=True,
)
EDIT_FILE = Builtin(
    "edit_file",
    WRITE_FILE.label,
    WRITE_FILE.summary,
    "Replace one passage of a file that exists, and keep the rest.",
    Edit,
    changes_files=True,
    gate=WRITE_FILE.name,
)


def file_bytes(name: str, content: str, pictures: Callable[[str], Path | None] = lambda address: None) -> bytes:
    match text_files.suffix_of(name):
        case ".docx":
            return word.word_document(content, pictures)
        case ".xlsx":
            try:
                return excel.workbook({PurePath(name).stem: _rows(content)})
            except (excel.TooLarge, csv.Error) as error:
                raise ToolError(f"That cannot be saved as a sheet: {error}") from None
        case suffix if suffix in text_files.NOT_TEXT:
            raise ToolError(f"A {suffix} file cannot be made from text. Use .docx, .xlsx, .md, .html, .csv or .txt.")
    return text_files.encoded(name, text_files.guarded(name, content))


def _rows(table: str) -> list[list[str]]:
    # Asked for CSV, models often write the table as they would in a reply.
    table = _FENCE.sub("", table).strip("\ufeff\r\n")
    lines = table.splitlines()
    if rule := next((index for index, line in enumerate(lines) if "|" in line and _RULE.fullmatch(line)), 0):
        return [_markdown_cells(line) for line in lines[:rule] + lines[rule + 1 :]]
    rows = list(csv.reader(io.StringIO(table, newline=""), delimiter=delimiter_of(table), skipinitialspace=True))
    if long := next((row for row in rows if len(row) > len(rows[0]) > 1), None):
        raise ToolError(
            f"Row {rows.index(long) + 1} has {len(long)} cells, and the header has {len(rows[0])}. "
            "Write numbers with no thousands separator, and put other cells that hold a comma in double quotes."
        )
    return rows


def _markdown_cells(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    return [re.sub(r"^\*\*(.+)\*\*$", r"\1", cell.strip()).replace("\\|", "|") for cell in cells]


def edited(text: str, edit: Edit) -> str:
    old, new = (text_files.with_line_ends(each, like=text) for each in (edit.old_text, edit.new_text))
    if old in text or not old.strip():
        start = _only_place(old, text)
        end = start + len(old)
    else:
        # Models often break lines or indent differently when they quote.
        (start, end), new = _span_however_spaced(old, text), new.strip()
    if len(changed := text[:start] + new + text[end:]) > text_files.MAX_CHARACTERS:
        raise ToolError(f"The file would be over the limit of {text_files.MAX_CHARACTERS:,} characters.")
    return changed


def _only_place(passage: str, text: str) -> int:
    if (times := text.count(passage)) > 1:
        raise ToolError(f"That passage is in the file {times} times. Quote more of the text around it.")
    if not times:
        raise ToolError("That passage is not in the file. Read the file with read_attachment, and quote it exactly.")
    return text.index(passage)


def _span_however_spaced(passage: str, text: str) -> tuple[int, int]:
    """A pattern made of the passage would be tried at every word, for minutes in which no other thread runs."""
    passage, squeezed = " ".join(passage.split()), " ".join(text.split())
    place = _only_place(passage, squeezed)
    before, within = (len(part.replace(" ", "")) for part in (squeezed[:place], passage))
    found = re.match(rf"(?:\s*+\S){{{before}}}+\s*+((?:\s*+\S){{{within}}}+)", text)
    assert found
    return found.span(1)
