"""What the rules ask about a line."""

import re

from markdown_it.rules_block import StateBlock

CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)"

# Three letters that are no TeX command, or any letter of a script in which nobody names a variable.
_WORD = re.compile(r"(?<![\\a-zA-Z])[a-zA-Z]{3}|(?![a-zA-Z¹²³\u0370-\u03ff\u2070-\u218f])[^\W\d_]")


def line_at(state: StateBlock, number: int) -> str:
    """Without its indent, and without the marks of the lists and quotes that it stands in."""
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def has_word(text: str) -> bool:
    return bool(_WORD.search(text))
