"""Counts the parser's steps, since a few kilobytes of brackets or table cells can take seconds."""

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.utils import EnvType

# Ordinary Markdown takes under one step a character, and a table of one-digit cells two.
STEPS_A_CHARACTER = 4
MOST_STEPS = 60_000


class TooIntricate(Exception):
    pass


def plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.before("block", "allow_steps", _allow_steps)
    parser.block.ruler.before("table", "count_block", _count_block)
    parser.inline.ruler.before("text", "count_inline", _count_inline)


def spend(env: EnvType, steps: int) -> None:
    env["steps_left"] -= steps
    if env["steps_left"] < 0:
        raise TooIntricate


def _allow_steps(state: StateCore) -> None:
    state.env["steps_left"] = min(100 + STEPS_A_CHARACTER * len(state.src), state.env["most_steps"])


def _count_block(state: StateBlock, _start: int, _end: int, _silent: bool) -> bool:
    # markdown-it drops whatever is nested deeper than this, and a list nests two levels at once.
    if state.level + 2 >= state.md.options.maxNesting:
        raise TooIntricate
    spend(state.env, 3)
    return False


def _count_inline(state: StateInline, _silent: bool) -> bool:
    spend(state.env, 1)
    return False
