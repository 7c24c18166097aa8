"""Footnotes stay where they were written, so that they stream, and so that one that nothing cites is not lost.

The HTML has no ids, since one reply can stand twice on a page. The browser links each mark to its note.
"""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

_MARK = re.compile(r"\[\^([^\s\[\]]+)\]")


def plugin(parser: MarkdownIt) -> None:
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.core.ruler.before("inline", "footnote_numbers", _number_notes)
    parser.inline.ruler.at("footnote_ref", _mark)
    parser.add_render_rule("footnote_ref", _render_mark)
    parser.add_render_rule("footnote_reference_open", _render_note)
    parser.add_render_rule("footnote_reference_close", lambda *_: "</div></div>")


def _number_notes(state: StateCore) -> None:
    """Notes with names get numbers, once all of them are known."""
    notes = [token for token in state.tokens if token.type == "footnote_reference_open"]
    labels = dict.fromkeys(note.meta["label"] for note in notes)
    keep = state.env["unfinished"] or all(label.isdigit() for label in labels)
    state.env["notes"] = {label: label if keep else str(number) for number, label in enumerate(labels, 1)}
    for note in notes:
        note.content = state.env["notes"][note.meta["label"]]


def _mark(state: StateInline, silent: bool) -> bool:
    """[^a-z] is a mark only if it has a note. While a reply streams, a number's note is still to come."""
    found = _MARK.match(state.src, state.pos, state.posMax)
    if not found or not (found[1] in state.env["notes"] or (state.env["unfinished"] and found[1].isdigit())):
        return False
    if not silent:
        state.push("footnote_ref", "", 0).content = state.env["notes"].get(found[1], found[1])
    state.pos = found.end()
    return True


def _render_mark(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    return f"<sup>{_link(tokens[index].content, 'mark', 'note')}</sup>"


def _render_note(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    note = tokens[index]
    return f'<div class="footnote"{renderer.renderAttrs(note)}>{_link(note.content, "note", "mark")}<div class="grow">'


def _link(number: str, here: str, there: str) -> str:
    """In brackets, so that a mark after a figure is not read as a power."""
    number = escape(number)
    return f'<reply-note-link data-from="{here}-{number}" data-to="{there}-{number}">[{number}]</reply-note-link>'
