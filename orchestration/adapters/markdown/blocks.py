"""Lists, quotes, alerts and underlined headings. A line of a sum begins none of them."""

import re

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from .lines import has_word, line_at

_INTERRUPTED = ["paragraph", "reference", "blockquote"]
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_GREATER_THAN = re.compile(r">[=\d$€£]")
_SCHEDULE = re.compile(r"\* \* \*[ /]")
_LONE_NUMBER = re.compile(r"\d+\.")
_ALERT = re.compile(r"\[!(note|tip|important|warning|caution)\]\s*", re.IGNORECASE)


def plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("list", _list, {"alt": _INTERRUPTED})
    parser.block.ruler.at("blockquote", _quote, {"alt": [*_INTERRUPTED, "list"]})
    parser.block.ruler.at("lheading", _underlined_heading)
    parser.core.ruler.before("inline", "alerts", _mark_alerts)
    parser.core.ruler.before("inline", "item_numbers", _keep_numbers)
    parser.core.ruler.after("inline", "task_boxes", _add_task_boxes)


def _list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if _is_figure_or_schedule(state, start, end):
        return False
    return rules_block.list_block(state, start, end, silent) and not (silent and _continues_a_sum(state, start))


def _is_figure_or_schedule(state: StateBlock, start: int, end: int) -> bool:
    """The answer "42.", or a line of a crontab."""
    line = line_at(state, start)
    return bool(
        _SCHEDULE.match(line) or (_LONE_NUMBER.fullmatch(line) and (start + 1 == end or state.isEmpty(start + 1)))
    )


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if _GREATER_THAN.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    return rules_block.blockquote(state, start, end, silent) and not (silent and _continues_a_sum(state, start))


def _continues_a_sum(state: StateBlock, number: int) -> bool:
    """As "- 20" does under "x = 100"."""
    if state.parentType != "paragraph" or state.sCount[number] < state.blkIndent:
        return False
    above, line = line_at(state, number - 1), line_at(state, number)
    ends_in_operand = above[-1:].isalnum() or above.endswith((")", "]", "}", "%", "="))
    return ends_in_operand and not line[0].isdigit() and not has_word(line) and ("=" in above or not has_word(above))


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    underlined = start + 1 < end and _UNDERLINE.fullmatch(line_at(state, start + 1))
    return bool(underlined) and has_word(line_at(state, start)) and rules_block.lheading(state, start, end, silent)


def _mark_alerts(state: StateCore) -> None:
    """The library's option knows only a marker that is alone on its line, and models often write on after it."""
    for quote, text in zip(state.tokens, state.tokens[2:], strict=False):
        if quote.type == "blockquote_open" and text.type == "inline" and (alert := _ALERT.match(text.content)):
            quote.attrSet("class", f"callout callout-{alert[1].lower()}")
            text.content = f"**{alert[1].capitalize()}**\n{text.content[alert.end() :]}".rstrip()


def _keep_numbers(state: StateCore) -> None:
    """A browser would count 3, 2, 1 as 3, 4, 5. Only a repeated number is left for it to count."""
    above: dict[int, int] = {}
    for token in state.tokens:
        if token.type == "ordered_list_open":
            above.pop(token.level + 1, None)
        elif token.type == "list_item_open" and token.info:
            number = int(token.info)
            if number - above.get(token.level, number) not in (0, 1):
                token.attrSet("value", number)
            above[token.level] = number


def _add_task_boxes(state: StateCore) -> None:
    for item, text in zip(state.tokens, state.tokens[2:], strict=False):
        if "checked" in item.meta:
            box = Token("text", "", 0, content="☑ " if item.meta["checked"] else "☐ ")
            text.children = [box, *(text.children or [])]
