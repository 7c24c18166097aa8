"""What stands inside a paragraph: emphasis, links, pictures, formulas and the marks of footnotes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from urllib.parse import unquote
from zlib import crc32

from markdown_it.token import Token

from .formulas import formula
from .package import Package
from .runs import left_out, runs
lazy from .pictures import embed

# Any other address would be looked up on the reader's own computer or network.
_WEB_ADDRESS = re.compile(r"https?://[^/]|mailto:", re.IGNORECASE)
_NOTE_STYLE = '<w:rPr><w:rStyle w:val="FootnoteReference"/></w:rPr>'
NOTE_NUMBER = f"<w:r>{_NOTE_STYLE}<w:footnoteRef/></w:r>{runs(' ')}"


class Spans:
    def __init__(self, package: Package, pictures: Callable[[str], Path | None]) -> None:
        self.footnotes: dict[str, int] = {}
        """The number of each note that may be cited here, by its label."""
        self._package = package
        self._path_of = cache(pictures)
        self._embedded = cache(lambda path: embed(path, package))
        self._bookmarks: set[str] = set()
        self._ids = count(1)

    def written(self, spans: Sequence[Token], room: int, from_right: bool) -> str:
        xml: list[str] = []
        looks: Counter[str] = Counter()
        links: list[tuple[str, int]] = []
        for span in _with_own_lines(spans):
            if span.type == "link_open":
                links.append((str(span.attrGet("href")), len(xml)))
            elif span.type == "link_close":
                address, start = links.pop()
                label = "".join(xml[start:])
                xml[start:] = [label if links else self.link(address, label)]
            elif span.nesting:
                looks[span.tag] += span.nesting
            elif span.type == "image":
                xml.append(self._picture(span, room, linked=bool(links)))
            else:
                style = "Hyperlink" if links and _is_followed(links[0][0]) else ""
                xml.append(self._span(span, +looks, style, from_right))
        return "".join(xml)

    def link(self, address: str, label: str = "") -> str:
        if not _is_followed(address):
            return label + runs(f" ({unquote(address)})" if label else unquote(address))
        if address.startswith("#"):
            target = f'w:anchor="{bookmark_name(unquote(address))}"'
        else:
            target = f'r:id="{self._package.link(address)}"'
        return f"<w:hyperlink {target}>{label or runs(address, style='Hyperlink')}</w:hyperlink>"

    def bookmarked(self, name: str, xml: str) -> str:
        if name in self._bookmarks:
            return xml
        self._bookmarks.add(name)
        number = next(self._ids)
        return f'<w:bookmarkStart w:id="{number}" w:name="{name}"/>{xml}<w:bookmarkEnd w:id="{number}"/>'

    def _span(self, span: Token, looks: Collection[str], style: str, from_right: bool) -> str:
        match span.type:
            case "softbreak" | "hardbreak":
                return "<w:r><w:br/></w:r>"
            case "code_inline":
                return runs(span.content, looks, style or "InlineCode")
            case "formula":
                return formula(span.meta["tex"].strip(), span.meta["display"])
            case "footnote_ref":
                return self._note_mark(span.content)
        return runs(span.content, looks, style, from_right)

    def _note_mark(self, label: str) -> str:
        if not (number := self.footnotes.get(label)):
            return runs(f"[{label}]", ["sup"])
        name = f"_RefNote{number}"
        if name not in self._bookmarks:
            return self.bookmarked(name, f'<w:r>{_NOTE_STYLE}<w:footnoteReference w:id="{number}"/></w:r>')
        # A footnote has one mark. Any further one is a cross-reference to it.
        shown = runs(str(number), style="FootnoteReference")
        return rf'<w:fldSimple w:instr="NOTEREF {name} \f \h">{shown}</w:fldSimple>'

    def _picture(self, image: Token, room: int, linked: bool) -> str:
        address = str(image.attrGet("src"))
        if (path := self._path_of(address)) and (picture := self._embedded(path)):
            return picture.drawn(next(self._ids), image.content, room)
        is_link = _is_followed(address) and not linked
        name = "" if address.startswith("data:") or (is_link and image.content) else unquote(address)
        mark = left_out(f"Picture left out: {', '.join(filter(None, [image.content, name]))}".removesuffix(": "))
        return self.link(address, mark) if is_link else mark


def _with_own_lines(spans: Sequence[Token]) -> Iterator[Token]:
    """A displayed formula shares its line with nothing."""
    yield from spans[:1]
    for pair in pairwise(spans):
        if any(span.meta.get("display") for span in pair) and not any(span.type.endswith("break") for span in pair):
            yield Token("hardbreak", "", 0)
        yield pair[1]


def bookmark_name(heading: str) -> str:
    """The same for a heading's text and for the #anchor that is made from it."""
    return f"_Ref{crc32(''.join(filter(str.isalnum, heading.lower())).encode())}"


def _is_followed(address: str) -> bool:
    return address.startswith("#") or bool(_WEB_ADDRESS.match(address))
