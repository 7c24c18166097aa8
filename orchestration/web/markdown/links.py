"""Links, images and the definitions of links."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any, override

from markdown_it import MarkdownIt
from markdown_it.token import Token

_OWN_FILE = re.compile(r"/files/\d+/")
_ADDRESS = re.compile(r"^(?:[/#]|\w+:/|mailto:|tel:)|\.[a-z]{2}|[a-z]{3}/", re.IGNORECASE)


class Parser(MarkdownIt):
    @override
    def validateLink(self, url: str) -> bool:
        """[1+r](1-t) is a product, and <std::vector> is a type."""
        return bool(_ADDRESS.search(url)) and super().validateLink(url)


def plugin(parser: MarkdownIt) -> None:
    # The inline rule links whatever has "://". This one would also link a file name such as notes.md, and is slow.
    parser.core.ruler.disable("linkify")
    parser.add_render_rule("image", _image)
    parser.add_render_rule("definition", _definition)


def _image(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Loading a remote image would tell its host whatever a model put in the address, so it becomes a link."""
    address, label = escape(str(tokens[index].attrGet("src"))), escape(tokens[index].content)
    if _OWN_FILE.fullmatch(address):
        return f'<img src="{address}" alt="{label}">'
    return f'<a href="{address}">{label or "Image"}</a>'


def _definition(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """Markdown hides "[1]: https://…", but that is how models list their sources."""
    label, address, title = (escape(tokens[index].meta[name]) for name in ("label", "url", "title"))
    return f'<p class="footnote">[{label}] <a href="{address}">{address}</a> {title}</p>'
