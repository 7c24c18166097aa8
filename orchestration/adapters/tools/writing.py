"""Writing a file, and changing a part of one."""

import re

from pydantic import Field

from orchestration.engine.errors import ToolError

from .. import text_files
from .builtin import Arguments, Builtin


class NewFile(Arguments):
    name: str = Field(min_length=1, description="With an extension, such as report.md or prices.csv.")
    content: str = Field(max_length=text_files.MAX_CHARACTERS, description="The whole text of the file.")


class Edit(Arguments):
    name: str = Field(min_length=1, description="The file's name.")
    old_text: str = Field(min_length=1, description="The passage to replace, exactly as it stands in the file.")
    new_text: str = Field(description="What takes its place.")


WRITE_FILE = Builtin(
    "write_file",
    "Write and edit files",
    "Saves a report or a table as a text, Word or Excel file, and changes parts of such files.",
    "Save a text file (Markdown, CSV, JSON, HTML, code) for the user. Gives a download link to put in your reply.",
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


def file_bytes(name: str, content: str) -> bytes:
    if (suffix := text_files.suffix_of(name)) in text_files.NOT_TEXT:
        raise ToolError(f"Only text can be written, and a {suffix} file is not text. Use .md, .html, .csv or .txt.")
    return text_files.encoded(name, text_files.guarded(name, content))


def edited(text: str, edit: Edit) -> str:
    old, new = (text_files.with_line_ends(each, like=text) for each in (edit.old_text, edit.new_text))
    found = [each.span() for each in re.finditer(re.escape(old), text)]
    if not found and old.strip():
        # Models often break lines or indent differently when they quote.
        found = [each.span() for each in re.finditer(r"\s++".join(map(re.escape, old.split())), text)]
        new = new.strip()
    if len(found) > 1:
        raise ToolError(f"That passage is in the file {len(found)} times. Quote more of the text around it.")
    if not found:
        raise ToolError("That passage is not in the file. Read the file with read_attachment, and quote it exactly.")
    [(start, end)] = found
    if len(changed := text[:start] + new + text[end:]) > text_files.MAX_CHARACTERS:
        raise ToolError(f"The file would be over the limit of {text_files.MAX_CHARACTERS:,} characters.")
    return changed
