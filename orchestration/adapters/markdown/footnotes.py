"""Footnotes stay where they were written, so that they stream, and so that one that nothing cites is not lost."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.footnote import footnote_plugin

_MARK = re.compile(r"\[\^([^\s\[\]]+)\]")


def plugin(parser: MarkdownIt) -> None:
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.core.ruler.before("inline", "footnote_numbers", _number_notes)
    parser.inline.ruler.at("footnote_ref", _mark)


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
