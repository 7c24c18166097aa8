"""A document's text as it was read, opened at a passage. Of a long one, a page shows only a stretch."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from orchestration.adapters import text_files
from orchestration.web import markdown
from orchestration.web.pages import query_number
from orchestration.web.requests import SignedInRequest
lazy from orchestration.adapters.tables.grid import likeliest_delimiter

REACH = 15_000
"""Characters on each side of the passage."""

_MARKDOWN = {
    *text_files.NOT_TEXT,
    ".md",
    ".markdown",
    ".html",
    ".htm",
    ".xhtml",
    ".mht",
    ".mhtml",
    ".eml",
    ".mbox",
    ".msg",
}
_OPENINGS = ("\n[Page ", "\n[Slide ", "\n[Sheet ")
_PLACE = re.compile(r"^\[((?:Page|Slide) \d+(?: \(hidden\))?|Sheet .{1,200})\]$", re.MULTILINE)
_TABLE_HEADER = re.compile(r"^\|.*\n\|[-:| ]+\n", re.MULTILINE)
_LONGEST_HEADER = 4_000


@dataclass(frozen=True)
class Part:
    html: SafeString
    place: str = ""
    """The page, slide or sheet that begins with it."""
    is_passage: bool = False


def document_page(
    request: SignedInRequest, name: str, text: str, offset: int = 0, passage: str = "", **context: Any
) -> HttpResponse:
    """`passage` is what stood at `offset`. If the text no longer holds it, the page quotes it and says so.

    `context` may give `original`, the file's address, `back_url` with `back_label`, and `caveat`, a sentence on top.
    """
    found = _located(text, offset, passage)
    first, last = found or (0, 0)
    start, end = _stretch(request, text, first, last)
    first, last = (min(max(at, start), end) for at in (first, last))
    spans = ((start, first, False), (first, last, True), (last, end, False))
    place = _place_at(text, found[0])[0] if found else ""
    page = re.match(r"Page (\d+)", place)
    shown = {
        "name": name,
        "parts": [part for span in spans for part in _parts(name, text, *span)],
        "place": place,
        "page_number": page and page[1],
        "lost_passage": "" if found else passage,
        "earlier": start,
        "later": end if end < len(text) else 0,
    }
    return render(request, "knowledge/document.html", shown | context)


def _located(text: str, offset: int, passage: str) -> tuple[int, int] | None:
    """Rows of a table come with its header, of one line or two, which stands elsewhere in the text."""
    bodies = [body for lines in range(3) if (body := passage.split("\n", lines)[-1]).strip()]
    for body in bodies:
        if text.startswith(body, offset):
            return offset, offset + len(body)
    moved = text.find(passage) if bodies else -1
    return (moved, moved + len(passage)) if moved >= 0 else None


def _stretch(request: SignedInRequest, text: str, first: int, last: int) -> tuple[int, int]:
    if (start := query_number(request, "from")) is not None and start < len(text):
        return start, _break_after(text, start + 2 * REACH)
    if end := query_number(request, "to"):
        end = min(end, len(text))
        return _break_after(text, end - 2 * REACH), end
    start = _break_after(text, first - REACH)
    return start, _break_after(text, max(last + REACH, start + 2 * REACH))


def _break_after(text: str, at: int) -> int:
    if not 0 < at < len(text):
        return min(max(at, 0), len(text))
    breaks = (found + len(gap) for gap in ("\n\n", "\n", " ") if (found := text.find(gap, at, at + REACH // 5)) >= 0)
    return next(breaks, at)


def _place_at(text: str, at: int) -> tuple[str, int]:
    """The page, slide or sheet, and where its text begins."""
    nearest = max(text.rfind(opening, 0, at + len(opening) - 1) for opening in _OPENINGS) + 1
    mark = _PLACE.match(text, nearest)
    return (mark[1], mark.end() + 1) if mark else ("", 0)


def _parts(name: str, text: str, start: int, end: int, is_passage: bool) -> Iterator[Part]:
    place = ""
    for mark in (*_PLACE.finditer(text, start, end), None):
        stop = mark.start() if mark else end
        if place or text[start:stop].strip():
            yield Part(_html(name, text, start, stop), place, is_passage)
        if mark:
            place, start = mark[1], mark.end() + 1


def _html(name: str, text: str, start: int, end: int) -> SafeString:
    piece, suffix = text[start:end].strip("\n"), text_files.suffix_of(name)
    if not piece.strip():
        return SafeString()
    place, top = _place_at(text, start)
    if place.startswith("Sheet ") or suffix in text_files.TABLES:
        opening = text[top : top + _LONGEST_HEADER]
        header = opening.partition("\n")[0] + "\n" if start > top else ""
        return _table(header + piece, "," if place else likeliest_delimiter(opening))
    if suffix in _MARKDOWN:
        return markdown.render(_left_open(text, top, start) + piece)
    return format_html('<p class="pre-wrap">{}</p>', piece)


def _left_open(text: str, top: int, at: int) -> str:
    """The start of the code block or the table that a piece begins inside."""
    if (text.count("\n```", top, at) + text.startswith("```", top, at)) % 2:
        return "```\n"
    paragraph = max(text.rfind("\n\n", top, at), top)
    header = _TABLE_HEADER.search(text, paragraph, min(at, paragraph + _LONGEST_HEADER))
    return (
        header[0] if header and text[at : at + 3].lstrip("\n").startswith("|") and text[at : at + 2] != "\n\n" else ""
    )


def _table(text: str, delimiter: str) -> SafeString:
    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)

    def cells(tag: str, row: list[str]) -> SafeString:
        return format_html_join("", f"<{tag}>{{}}</{tag}>", zip(row, strict=False))

    body = format_html_join("", "<tr>{}</tr>", ((cells("td", row),) for row in rows))
    table = '<div class="table-wrap" tabindex="0"><table class="rows"><tr>{}</tr>{}</table></div>'
    return format_html(table, cells("th", header), body)
