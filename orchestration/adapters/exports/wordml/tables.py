"""Tables: how wide each column is, which hold figures, and what to do when they do not fit the page."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ..characters import width
from ..outline import Block

_FIGURE = re.compile(r"[\W_]{0,3}(?:[A-Z]{1,3}[$\s]\s?)?\d[\d.,'’\s]*+(?:[eE][-+]\d+)?\W{0,3}[^\W\d]{0,3}\W{0,3}")
_NO_FIGURE = re.compile(r"\W*|n/?a", re.IGNORECASE)
# The width of a letter in each paragraph style, and of a cell's margins, in twentieths of a point.
_LETTERS = {"TableText": 112, "TableTextSmall": 90}
_MARGINS = 200
_LONGEST_WORD, _LONGEST_LINE, _PICTURE = 20, 70, 25
_ALIGNMENTS = {"align-right": "right", "align-center": "center"}

type CellWriter = Callable[[Block, str, str, int], str]
"""Given a cell, its paragraph style, its alignment and its width."""


@dataclass(frozen=True)
class _Column:
    cells: Sequence[Block]
    alignment: str
    least: int
    most: int


def table(block: Block, indent: int, room: int, write: CellWriter) -> Iterator[str]:
    """One table, or several if it is too wide even in small print. Each then begins with the first column."""
    columns = [_column(cells) for cells in zip(*(row.children for row in block.find("tr")), strict=True)]
    style = next((style for style in _LETTERS if _least(columns, style) <= room), "TableTextSmall")
    for band in _bands(columns, style, room):
        widths = _widths(band, style, room)
        if block.from_right:
            # LibreOffice would put a narrower one on the left.
            widths = [each * max(room, sum(widths)) // sum(widths) for each in widths]
        rows = (_row(band, index, widths, style, write) for index in range(len(band[0].cells)))
        yield (
            f'<w:tbl><w:tblPr><w:tblStyle w:val="Table"/>{"<w:bidiVisual/>" if block.from_right else ""}'
            f'<w:tblW w:w="{sum(widths)}" w:type="dxa"/><w:tblInd w:w="{indent}" w:type="dxa"/>'
            '<w:tblLook w:val="0620" w:firstRow="1"/></w:tblPr>'
            f"<w:tblGrid>{''.join(f'<w:gridCol w:w="{each}"/>' for each in widths)}</w:tblGrid>{''.join(rows)}</w:tbl>"
        )


def _column(cells: Sequence[Block]) -> _Column:
    texts = [_text(cell) for cell in cells]
    filled = [text for text in texts[1:] if not _NO_FIGURE.fullmatch(text)]
    are_figures = bool(filled) and all(map(_FIGURE.fullmatch, filled))
    classes = str(cells[0].token.attrGet("class")).split()
    alignment = next((_ALIGNMENTS[name] for name in classes if name in _ALIGNMENTS), "right" if are_figures else "")
    unbroken = filled if are_figures else [word for text in texts for word in text.split()]
    # The header is bold, and a short word may well be all wide letters.
    least = min(max([1, *map(width, unbroken), *(width(word) + 2 for word in texts[0].split())]), _LONGEST_WORD)
    most = min(max(width(line) for text in texts for line in text.split("\n")), _LONGEST_LINE)
    return _Column(cells, alignment, least, max(least, most))


def _text(cell: Block) -> str:
    stand_ins = {"softbreak": "\n", "image": "x" * _PICTURE, "footnote_ref": "*"}
    return "".join(stand_ins.get(span.type, span.content) for span in cell.spans)


def _least(columns: Sequence[_Column], style: str) -> int:
    return sum(column.least * _LETTERS[style] + _MARGINS for column in columns)


def _bands(columns: list[_Column], style: str, room: int) -> Iterator[list[_Column]]:
    band = columns[:1]
    for column in columns[1:]:
        if len(band) > 1 and _least([*band, column], style) > room:
            yield band
            band = columns[:1]
        band.append(column)
    yield band


def _widths(columns: list[_Column], style: str, room: int) -> list[int]:
    """Each column gets room for its longest word. What is left goes to those with more to say."""
    wishes = [(column.most - column.least + 2) * _LETTERS[style] for column in columns]
    share = min(1, max(0, room - _least(columns, style)) / sum(wishes))
    return [_least([column], style) + int(wish * share) for column, wish in zip(columns, wishes, strict=True)]


def _row(columns: list[_Column], index: int, widths: list[int], style: str, write: CellWriter) -> str:
    cells = (
        f'<w:tc><w:tcPr><w:tcW w:w="{room}" w:type="dxa"/></w:tcPr>'
        f"{write(column.cells[index], style, column.alignment, room - _MARGINS)}</w:tc>"
        for column, room in zip(columns, widths, strict=True)
    )
    return f"<w:tr>{'' if index else '<w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>'}{''.join(cells)}</w:tr>"
