"""Markdown as a tree of blocks, and its tables as rows of text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from markdown_it.token import Token

from ..markdown.parser import parse
from .characters import fit_for_xml

# Enough for some 500 pages. The chat, which reads a reply many times over, allows fewer.
MOST_STEPS = 1_000_000


@dataclass(slots=True)
class Block:
    token: Token
    children: list[Block] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.token.type.removesuffix("_open")

    @property
    def spans(self) -> list[Token]:
        """Of a paragraph, a heading or a cell."""
        return [span for child in self.children for span in child.token.children or []]

    @property
    def from_right(self) -> bool:
        return self.token.attrGet("dir") == "rtl"

    def find(self, kind: str) -> Iterator[Block]:
        for child in self.children:
            if child.kind == kind:
                yield child
            yield from child.find(kind)


def outline(markdown: str) -> Block:
    path = [Block(Token("root", "", 0))]
    for token in parse(fit_for_xml(markdown), most_steps=MOST_STEPS):
        if token.nesting < 0:
            path.pop()
            continue
        path[-1].children.append(block := Block(token))
        if token.nesting:
            path.append(block)
    return path[0]


def tables_in(markdown: str) -> list[list[list[str]]]:
    """In the order in which the chat shows them."""
    tables = outline(markdown).find("table")
    return [[[plain_text(cell.spans) for cell in row.children] for row in table.find("tr")] for table in tables]


def pictures_in(markdown: str) -> list[str]:
    spans = (span for text in outline(markdown).find("inline") for span in text.token.children or [])
    return [str(span.attrGet("src")) for span in spans if span.type == "image"]


def plain_text(spans: Iterable[Token]) -> str:
    """With what the reader would miss without the formatting: where a link leads, what is struck out or raised."""
    text, address = "", ""
    for span in spans:
        match span.type:
            case "softbreak" | "hardbreak":
                text += "\n"
            case "link_open":
                address = "" if span.info == "auto" else str(span.attrGet("href"))
            case "link_close" if address and not text.endswith(address):
                text += f" ({address})"
            case "footnote_ref":
                text += f"[{span.content}]"
            case "script_open":
                text += "^" if span.tag == "sup" else "_"
            case "s_open" | "s_close":
                text += "~~"
            case "image":
                text += f"[Picture: {span.content or span.attrGet('src')}]"
            case _:
                text += span.content
    return text
