"""Paragraphs, headings, lists, quotes, code and footnotes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..outline import Block, plain_text
from .formulas import formula
from .package import BULLETS, LEVELS, TEXT_WIDTH, Package
from .runs import left_out, runs
from .spans import NOTE_NUMBER, Spans, bookmark_name
from .tables import table

_STEP = 400
_NOTE = "footnote_reference"


@dataclass(frozen=True)
class _Place:
    style: str = "BodyText"
    indent: int = 0
    level: int = 0
    """Of a list that begins here."""
    from_right: bool | None = None
    """A list decides for all its items, so that their marks stand on one side."""
    mark: str = ""
    """The numbering of an item's first paragraph."""
    opening: str = ""
    """What a note's first paragraph begins with."""

    def inside(self, style: str) -> _Place:
        return replace(self, style=style, indent=min(self.indent + _STEP, TEXT_WIDTH // 2))


def document(root: Block, pictures: Callable[[str], Path | None]) -> bytes:
    return _Writer(root, pictures).saved()


class _Writer:
    def __init__(self, root: Block, pictures: Callable[[str], Path | None]) -> None:
        self.root = root
        self.package = Package()
        self.spans = Spans(self.package, pictures)
        # Of two notes with one label, the first is the footnote.
        written = {note.token.content: note for note in reversed(list(root.find(_NOTE)))}
        self.notes = {label: written[label] for label in _cited(root) if label in written}

    def saved(self) -> bytes:
        self.spans.footnotes = {label: number for number, label in enumerate(self.notes, 1)}
        body = self._blocks(self.root.children, _Place())
        # Word allows no footnote inside a footnote.
        self.spans.footnotes = {}
        place = _Place("FootnoteText", opening=NOTE_NUMBER)
        notes = "".join(
            f'<w:footnote w:id="{number}">{self._blocks(note.children, place)}</w:footnote>'
            for number, note in enumerate(self.notes.values(), 1)
        )
        title = next((plain_text(heading.spans) for heading in self.root.find("heading")), "")
        return self.package.saved(body or "<w:p/>", notes, title)

    def _blocks(self, blocks: Sequence[Block], place: _Place) -> str:
        xml = []
        if (place.mark or place.opening) and not (blocks and blocks[0].kind in ("paragraph", "heading")):
            xml.append(_paragraph("", place, keep=bool(blocks)))
            place = replace(place, mark="", opening="")
        for block in blocks:
            xml.append(self._block(block, place))
            place = replace(place, mark="", opening="")
        return "".join(xml)

    def _block(self, block: Block, place: _Place) -> str:
        token = block.token
        match block.kind:
            case "paragraph":
                return self._text(block, place)
            case "heading":
                content = self.spans.bookmarked(bookmark_name(plain_text(block.spans)), self._content(block, place))
                return _paragraph(content, replace(place, style=f"Heading{token.tag[1]}"), block.from_right)
            case "bullet_list" | "ordered_list":
                return "".join(self._items(block, place))
            case "blockquote":
                return self._blocks(block.children, place.inside("Quote"))
            case "fence" | "code_block":
                return _code(token.content.removesuffix("\n"), token.info, place)
            case "table":
                # Word joins tables that touch.
                gap = _paragraph("", _Place("AfterTable"))
                room = TEXT_WIDTH - place.indent
                return gap.join([*table(block, place.indent, room, partial(self._cell, block.from_right)), ""])
            case "hr":
                return _paragraph("", replace(place, style="Rule"))
            case "definition":
                label, address, title = (token.meta[name] for name in ("label", "url", "title"))
                return _paragraph(runs(f"[{label}] ") + self.spans.link(address) + runs(f" {title}".rstrip()), place)
            case "footnote_reference" if self.notes.get(token.content) is block:
                return ""
            case "footnote_reference":
                return self._blocks(block.children, replace(place, opening=runs(f"[{token.content}] ")))
            case "as_written":
                note = _paragraph(left_out("This part could not be formatted, and stands as it was written."), place)
                return note + "".join(_paragraph(runs(part), place) for part in token.content.split("\n\n"))
        return self._blocks(block.children, place)

    def _content(self, block: Block, place: _Place) -> str:
        return self.spans.written(block.spans, TEXT_WIDTH - place.indent, _runs_from_right(block, place))

    def _text(self, block: Block, place: _Place) -> str:
        if place.style == "BodyText" and [span.type for span in block.spans] == ["image"]:
            place = replace(place, style="Figure")
        introduces = bool(block.spans) and block.spans[-1].content.endswith(":")
        return _paragraph(self._content(block, place), place, _runs_from_right(block, place), keep=introduces)

    def _items(self, block: Block, place: _Place) -> Iterator[str]:
        level, numbering = min(place.level, LEVELS - 1), BULLETS
        inside = place.inside("ListParagraph" if place.style == "BodyText" else place.style)
        inside = replace(inside, level=level + 1, from_right=block.from_right)
        for index, item in enumerate(block.children):
            if item.token.info and (not index or item.token.attrGet("value") is not None):
                numbering = self.package.numbering(level, int(item.token.info))
            if "checked" in item.token.meta and numbering == BULLETS:
                # Its box takes the place of the bullet.
                yield self._blocks(item.children, replace(inside, indent=place.indent))
            else:
                mark = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{numbering}"/></w:numPr>'
                yield self._blocks(item.children, replace(inside, mark=mark))

    def _cell(self, table_from_right: bool, cell: Block, style: str, alignment: str, room: int) -> str:
        alignment = alignment or ("right" if table_from_right else "left")
        from_right = cell.from_right
        # In a paragraph that runs from the right, Word calls the left side "right".
        side = {"left": "right", "right": "left"}.get(alignment, alignment) if from_right else alignment
        content = self.spans.written(cell.spans, room, from_right)
        return _paragraph(content, _Place(style), from_right, keep=cell.kind == "th", alignment=side)


def _cited(block: Block) -> Iterator[str]:
    """The labels of the notes that the text itself cites, in order."""
    for child in block.children:
        if child.kind != _NOTE:
            yield from (span.content for span in child.token.children or [] if span.type == "footnote_ref")
            yield from _cited(child)


def _runs_from_right(block: Block, place: _Place) -> bool:
    return block.from_right if place.from_right is None else place.from_right


def _code(code: str, title: str, place: _Place) -> str:
    language = title.lower().split()[:1]
    if language == ["math"]:
        return _paragraph(formula(code, display=True), place)
    note = _paragraph(left_out("Diagram left out. Its source follows."), place, keep=True)
    return (note if language == ["mermaid"] else "") + _paragraph(runs(code), replace(place, style="Code"))


def _paragraph(content: str, place: _Place, from_right: bool = False, keep: bool = False, alignment: str = "") -> str:
    properties = [
        f'<w:pStyle w:val="{place.style}"/>',
        "<w:keepNext/>" if keep else "",
        place.mark,
        "<w:bidi/>" if from_right else "",
        f'<w:ind w:left="{place.indent}" w:hanging="{_STEP if place.mark else 0}"/>' if place.indent else "",
        f'<w:jc w:val="{alignment}"/>' if alignment else "",
    ]
    return f"<w:p><w:pPr>{''.join(properties)}</w:pPr>{place.opening}{content}</w:p>"
