"""Cuts a document's text into passages that follow its pages, headings and tables."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

PASSAGE_BYTES = 1_500
"""In UTF-8, which follows the count of tokens from one script to another better than characters do."""

_LONGEST_HEADING = 150
_LONGEST_HEADER = 1_000
_PLACE = re.compile(r"\[(?<!.\[)(?P<place>(?:Page|Slide) \d+(?: \(hidden\))?|Sheet .{1,200})\]$\n?", re.MULTILINE)
_HEADING = r"(?P<level>#{1,6}) +(?P<title>\S.*)"
_MARK = re.compile(rf"^(?:{_PLACE.pattern}|{_HEADING}|(?P<fence>```|~~~)[^`\n]*$)", re.MULTILINE)
_TABLE = re.compile(r"^(\|.*\n\|[-:| ]+\n)(?:\|.*\n?)*+", re.MULTILINE)
_CELL = re.compile(r'"[^"]*"|[^,;\t]+')
_BREAKS = [re.compile(each) for each in (r"\n\n+", r"[.!?:]\n", r"\n", r"[.!?।؟] +|[。！？]", r"\s+|[，、；]")]
_VISIBLE = re.compile(r"\S")


@dataclass(frozen=True)
class Passage:
    offset: int
    """Of its first character in the document's text."""
    place: str
    """Such as "Page 3", "Slide 2" or "Sheet Prices", or empty."""
    heading: str
    """The headings above it, as in "Travel › Hotels"."""
    text: str
    """As it stands at `offset`. If it starts among a table's rows, the table's header comes first."""

    def in_context(self, name: str) -> str:
        """What is searched: the name of its document and its headings count too."""
        title = re.sub(r"\.\w{1,5}$", "", name).replace("_", " ")
        sheet = self.place.removeprefix("Sheet ") if self.place.startswith("Sheet ") else ""
        return "\n".join(filter(None, (title, sheet, self.heading, self.text)))


def split(text: str, name: str = "") -> Iterator[Passage]:
    """The document's `name` tells a CSV file from prose."""
    is_csv = PurePath(name).suffix.lower() in (".csv", ".tsv")
    for start, end, place, heading in [(0, len(text), "", "")] if is_csv else _sections(text):
        section = text[start:end]
        tables = _csv_table(section) if is_csv or place.startswith("Sheet ") else _markdown_tables(section)
        for offset, piece in _pieces(section):
            before = bisect_left(tables, (offset + 1,))
            _, last, header = tables[before - 1] if before else (0, 0, "")
            yield Passage(start + offset, place, heading, _fitted(header) + piece if offset < last else piece)


def place_at(text: str, offset: int) -> str:
    line_end = text.find("\n", offset)
    return ["", *_PLACE.findall(text, 0, len(text) if line_end < 0 else line_end)][-1]


def _sections(text: str) -> Iterator[tuple[int, int, str, str]]:
    """Where each starts and ends, its place and its headings. One heading straight after another joins it."""
    start = body = 0
    place = fence = ""
    trail: dict[int, str] = {}
    for mark in _MARK.finditer(text):
        if mark["fence"] and fence in ("", mark["fence"]):
            fence = "" if fence else mark["fence"]
        elif mark["place"]:
            yield start, mark.start(), place, " › ".join(trail.values())
            start = body = mark.end()
            place, fence = mark["place"], ""
            trail = trail if place.startswith("Page") else {}
        elif mark["level"] and not fence and not place.startswith("Sheet "):
            level = len(mark["level"])
            if _VISIBLE.search(text, body, mark.start()) or level <= max(trail, default=0):
                yield start, mark.start(), place, " › ".join(trail.values())
                start = mark.start()
            trail = {above: title for above, title in trail.items() if above < level}
            trail[level], body = mark["title"].strip("* \t")[:_LONGEST_HEADING], mark.end()
    yield start, len(text), place, " › ".join(trail.values())


def _markdown_tables(section: str) -> list[tuple[int, int, str]]:
    """Where each table's rows start and end, and its header."""
    return [(table.end(1), table.end(), table[1]) for table in _TABLE.finditer(section)]


def _csv_table(section: str) -> list[tuple[int, int, str]]:
    """Its header is the first of the opening lines to fill most columns, since a title may stand above it."""
    lines = section[:20_000].splitlines(keepends=True)[:8]
    cells = [len(_CELL.findall(line.strip())) for line in lines]
    row = next((row for row, count in enumerate(cells) if count > max(cells) / 2), None)
    return [] if row is None else [(sum(map(len, lines[: row + 1])), len(section), lines[row])]


def _fitted(header: str) -> str:
    return header if len(header) <= _LONGEST_HEADER else f"{header[:_LONGEST_HEADER]}…\n"


def _pieces(section: str) -> Iterator[tuple[int, str]]:
    """Of about equal length, so that the last is no scrap."""
    start = 0
    while visible := _VISIBLE.search(section, start):
        start = visible.start()
        most = len(section[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore"))
        left = len(section) - start
        end = len(section) if left <= most else _cut(section, start, left // math.ceil(left / most), most)
        yield start, section[start:end].rstrip()
        start = end


def _cut(text: str, start: int, ideal: int, most: int) -> int:
    """The strongest break near the ideal length."""
    for kind in _BREAKS:
        found = kind.finditer(text, start + ideal // 2, start + min(most, ideal * 3 // 2))
        if ends := [each.end() for each in found]:
            return min(ends, key=lambda end: abs(end - start - ideal))
    return start + ideal
