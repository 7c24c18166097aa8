"""The HTML has no ids, since one reply can stand twice on a page. The browser links each mark to its note."""

from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token


def plugin(parser: MarkdownIt) -> None:
    parser.add_render_rule("footnote_ref", _render_mark)
    parser.add_render_rule("footnote_reference_open", _render_note)
    parser.add_render_rule("footnote_reference_close", lambda *_: "</div></div>")


def _render_mark(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return f"<sup>{_link(tokens[index].content, 'mark', 'note')}</sup>"


def _render_note(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    note = tokens[index]
    return f'<div class="footnote"{renderer.renderAttrs(note)}>{_link(note.content, "note", "mark")}<div class="grow">'


def _link(number: str, here: str, there: str) -> str:
    """In brackets, so that a mark after a figure is not read as a power."""
    number = escape(number)
    return f'<reply-note-link data-from="{here}-{number}" data-to="{there}-{number}">[{number}]</reply-note-link>'
