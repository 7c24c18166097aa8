"""Links, images and the definitions of links."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

_OWN_FILE = re.compile(r"/files/\d+/")


def plugin(parser: MarkdownIt) -> None:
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
