"""The browser typesets a formula, and until then shows its source."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token


def plugin(parser: MarkdownIt) -> None:
    parser.add_render_rule("formula", _render)


def formula_html(source: str, tex: str, display: bool) -> str:
    attributes = f'data-tex="{escape(tex.strip())}"' + (" data-display" if display else "")
    return f"<reply-formula {attributes}>{escape(source)}</reply-formula>"


def _render(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return formula_html(tokens[index].content, **tokens[index].meta)
