"""Office documents as Markdown, through anydoc. Each format's module first spells out what anydoc would lose.

Its own Markdown is not used, because that escapes arithmetic and runs the cells of an inner table together.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

lazy import anydoc

from .. import markdown
from ..reading import ENCRYPTED, Unreadable

LABEL = markdown.Effect("\ufdda", "\ufddb")
"""Around an item's number as the file itself prints it, which is surer than counting."""

_LABELLED = re.compile(f"{LABEL.start}([^{LABEL.end}]*){LABEL.end}")


def to_markdown(data: bytes, file_format: anydoc.Format, lines: Iterable[str] = ()) -> str:
    """`lines` are the file's paragraphs. Any that the conversion drops are added at the end."""
    try:
        document = anydoc.to_document(data, file_format)
    except anydoc.EncryptedError:
        raise Unreadable(ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise Unreadable("It is too large or too deeply nested to read. Split it into parts.") from None
    text = _Writer().document(document)
    return markdown.paragraphs([text, markdown.missing_from(text, lines)])


class _Writer:
    def __init__(self) -> None:
        self._note_numbers: dict[str, int] = {}

    def document(self, document: Any) -> str:
        body = self._blocks(document.blocks)
        texts = {note.id: self._blocks(note.blocks).strip() for note in document.notes}
        notes = sorted((self._note_number(key), text) for key, text in texts.items() if text)
        return markdown.paragraphs([body, *(f"[^{number}]: {text}" for number, text in notes)])

    def _note_number(self, key: str) -> int:
        return self._note_numbers.setdefault(key, len(self._note_numbers) + 1)

    def _blocks(self, blocks: list[Any]) -> str:
        return markdown.paragraphs(map(self._block, blocks))

    def _block(self, block: Any) -> str:
        match block.kind:
            case "heading":
                title = self._linked(block.content).strip()
                return title and f"{'#' * block.level} {title}"
            case "paragraph":
                return self._emphasised(block.content).strip()
            case "list":
                return self._list(block.list)
            case "table":
                return self._table(block.table)
            case "block_quote":
                return self._blocks(block.blocks)
            case "code_block":
                return f"```\n{block.text}\n```"
            case "math":
                return f"$${block.text}$$"
        return ""

    def _list(self, listing: Any) -> str:
        items = []
        for number, item in enumerate(listing.items, listing.start):
            text = "\n".join(filter(None, map(self._block, item.blocks))).replace("\n", "\n  ")
            label = (listing.marker != "bullet" and _printed_label(item)) or item.marker_label
            only_indents = bool(item.blocks) and item.blocks[0].kind == "list"
            items.append(f"{' ' if only_indents else label or markdown.marker(listing.marker, number)} {text}".rstrip())
        return "\n".join(item for item in items if item != "*")

    def _table(self, table: Any) -> str:
        rows = [[self._blocks(slot.cell.blocks) if slot.cell else "" for slot in row] for row in table.grid]
        return markdown.paragraphs(rows[0]) if len(rows) == 1 and len(rows[0]) == 1 else markdown.table(rows)

    def _emphasised(self, inlines: list[Any]) -> str:
        pieces = []
        for marks, alike in groupby((each for each in inlines if each.kind != "anchor"), _emphasis):
            text = self._linked(alike)
            pieces.append(markdown.within_spaces(f"{marks}{text.strip()}{marks[::-1]}", text))
        return "".join(pieces)

    def _linked(self, inlines: Iterable[Any]) -> str:
        """Word cuts one link into several, even in the middle of a figure."""
        texts = ((address, "".join(map(self._inline, same))) for address, same in groupby(inlines, _address))
        linked = "".join(text if address in ("", text) else f"[{text}]({address})" for address, text in texts)
        return _LABELLED.sub("", linked)

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                return inline.text
            case "link":
                return self._emphasised(inline.content)
            case "note_ref":
                return f"[^{self._note_number(inline.note_id)}]"
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return markdown.box(inline.checked)
        return ""


def _address(inline: Any) -> str:
    return inline.target.value if inline.kind == "link" and inline.target.kind != "anchor" else ""


def _printed_label(item: Any) -> str:
    inlines = (each for block in item.blocks[:1] if block.kind == "paragraph" for each in block.content)
    found = _LABELLED.search("".join(each.text for each in inlines if each.kind == "text"))
    return found[1] if found else ""


def _emphasis(inline: Any) -> str:
    style = inline.style
    return "~~" * style.strike + "**" * style.bold + "*" * style.italic if style else ""
