"""Gives each block the direction of most of its words. A browser goes by the first letter, as in "Summary: …"."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")


def plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.push("direction", _set_directions)


def _set_directions(state: StateCore) -> None:
    if not RIGHT_TO_LEFT.search(state.src):
        return
    open_blocks: list[tuple[Token, list[bool]]] = []
    for token in state.tokens:
        if token.nesting == 1:
            open_blocks.append((token, []))
        elif token.nesting == -1:
            _set_direction(*open_blocks.pop())
        else:
            words = _word_directions(token)
            for _, seen in open_blocks:
                seen.extend(words)


def _word_directions(token: Token) -> list[bool]:
    """True for each word that runs from the right. Code and formulas have no say."""
    text = " ".join(child.content for child in token.children or [] if child.type == "text")
    return [bool(RIGHT_TO_LEFT.search(word)) for word in text.split() if _LETTER.search(word)]


def _set_direction(block: Token, words: list[bool]) -> None:
    if words:
        # A sentence that begins in Arabic or Hebrew may well be full of Latin names.
        least = 1 / 4 if words[0] else 1 / 2
        block.attrSet("dir", "rtl" if sum(words) >= least * len(words) else "ltr")
