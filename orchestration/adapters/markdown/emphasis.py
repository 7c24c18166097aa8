"""Which stars, underscores and tildes are marks.

CommonMark takes the stars of 2*3*4 for emphasis, and refuses those of 请**“先付款”**再发货, since it expects spaces
between words. Here a mark opens at the start of a word and closes at its end, in any script. The library pairs them.
"""

import re
from unicodedata import bidirectional, category, east_asian_width

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter

from .limits import spend
from .lines import has_word

_RUN = re.compile(r"\*+|_+|~~(?!~)")
_OPERAND = re.compile(r"[-+−|]*+(?:\.?\d|[^\W_]|[({（$€£¥√]|\[(?!\^)|\\[a-zA-Z])")
_HYPHENATED = re.compile(r"(?<=[a-zA-Z])\*+-+[a-zA-Z]{2}")
_ONE_WORD = re.compile(r"\*[“「]?[^\W\da-zA-Z_]+[”」]?\*")
_AFTER_OPERAND = re.compile(r"(?<=[^\W_]|[)\]}%])|(?<=\S['|!])")
_TWO_POWERS = re.compile(r"\*\*[\d.]+ ?[-+/=][^*\n]*\*\*\d")
_OPERAND_AND_SPACE = re.compile(r"(?<=[\d)] )|(?<=\b[a-zA-Z] )")
_UP_TO_NEXT_FACTOR = re.compile(r"([^*\n]+)\*+ *(?:-?[\d(]|-?[a-zA-Z](?![a-zA-Z]))")
_BOLD_INSIDE_A_WORD = re.compile(r"(?<=[^\W\d_]{2})\*\*(?:[A-Z]|[^\W\d_]{2,})\*\*(?![\d(])")
_UP_TO_END_OF_BOLD = re.compile(r"(?:[^*\n]|\*(?!\*))*+(?<=[^\s(])\*\*(?![\w(])")
_MASK = re.compile(r"\*{4,}+(?=\d)|(?<=[\d-])\*{4,}|\*{3,}+(?=@)")
_GLOB = re.compile(r"\*\*/[\w./-]+/\*")
_ITALIC_WORD = re.compile(r"(?<![^\s(\[：。，、])\*[^\W\d_]+\Z")
_SUFFIX = re.compile(r"\*(?:\([\d, ]+\)|\[\d+\]|[¹²³]|th\b|[^\W\0-\u2e7f])[^*\n]*+(?:(?<=[\s(\[。，、])\*|\n|\Z)")
_PYTHON_NAME = re.compile(
    "|".join(name for name in {*dir(int), *dir(dict), *dir(type)} if name.startswith("__"))
    + r"|__(?:main|file|all|slots|a?enter|a?exit|a?next|aiter|await|get|set|future|version|tablename|pycache|proto)__"
    + r"|__[a-z]++(?:(?:_[a-z]+)+__|__(?=[(/]|\.[a-z]))"
)


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", _marks)
    parser.inline.ruler.disable("strikethrough")


def _marks(state: StateInline, silent: bool) -> bool:
    run = None if silent else _RUN.match(state.src, state.pos, state.posMax)
    if not run:
        return False
    spend(state.env, len(run[0]))
    if verbatim := _PYTHON_NAME.match(state.src, state.pos, state.posMax) or _MASK.match(
        state.src, state.pos, state.posMax
    ):
        state.push("text", "", 0).content = verbatim[0]
        state.pos = verbatim.end()
        return True
    opens, closes = _opens(run), _closes(run)
    # The library's pairing wants a token for each star or underscore, but one for two tildes.
    marks, length = (["~~"], 0) if run[0] == "~~" else (list(run[0]), len(run[0]))
    for mark in marks:
        state.push("text", "", 0).content = mark
        state.delimiters.append(Delimiter(ord(mark[0]), length, len(state.tokens) - 1, -1, opens, closes))
    state.pos = run.end()
    return True


def _opens(run: re.Match[str]) -> bool:
    before, after = _neighbours(run)
    if after.isspace() or after in ")]}" or _at(run, _GLOB):
        return False
    if before.isspace():
        return not _is_unevenly_spaced_product(run)
    if before == after and not before.isalnum():
        return False
    if run[0][0] == "_":
        return _starts_a_phrase(before)
    if run[0] == "*":
        one_word = _is_unspaced(before) and _at(run, _ONE_WORD)
        return _starts_a_phrase(before) or one_word or (_may_touch_a_word(before) and after.isalpha())
    # Arabic and Hebrew join words of one letter to the next.
    if _is_unspaced(before) or _is_unspaced(after) or bidirectional(before) in ("R", "AL"):
        return not _at(run, _TWO_POWERS)
    return run[0] == "~~" or not _at(run, _AFTER_OPERAND) or _at(run, _BOLD_INSIDE_A_WORD)


def _closes(run: re.Match[str]) -> bool:
    before, after = _neighbours(run)
    if before.isspace() or before in "([{" or (before == after and not before.isalnum()):
        return False
    if len(run[0]) == 1 or run[0][0] == "_":
        return _ends_a_phrase(before) or not (before == "/" or _operand_follows(run)) or _ends_an_italic_word(run)
    return not _is_power(run)


def _ends_an_italic_word(run: re.Match[str]) -> bool:
    """As in *t*(29), *R*² and *강조*는, where no later star could close it."""
    return _at(run, _SUFFIX) and bool(_ITALIC_WORD.search(run.string, max(run.start() - 30, 0), run.start()))


def _may_touch_a_word(before: str) -> bool:
    return before in "/:,-…→\ufe0f" or (category(before) == "So" and _is_unspaced(before))


def _is_unevenly_spaced_product(run: re.Match[str]) -> bool:
    """As in 2 *3* 4."""
    if run[0] != "*" or not _at(run, _OPERAND_AND_SPACE):
        return False
    factor = _UP_TO_NEXT_FACTOR.match(run.string, run.end())
    return factor is not None and not has_word(factor[1])


def _is_power(run: re.Match[str]) -> bool:
    """As in the middle of **2**10 = 1024**, but not of **H**yper."""
    before, after = _neighbours(run)
    if run[0] != "**" or _is_unspaced(before) or _is_unspaced(after) or not (before.isalnum() or before == ")"):
        return False
    return after.isdigit() or (_operand_follows(run) and bool(_UP_TO_END_OF_BOLD.match(run.string, run.end())))


def _at(run: re.Match[str], pattern: re.Pattern[str]) -> bool:
    return bool(pattern.match(run.string, run.start()))


def _neighbours(run: re.Match[str]) -> tuple[str, str]:
    return run.string[run.start() - 1] if run.start() else " ", run.string[run.end() : run.end() + 1] or " "


def _operand_follows(run: re.Match[str]) -> bool:
    return bool(_OPERAND.match(run.string, run.end())) and not _at(run, _HYPHENATED)


def _starts_a_phrase(before: str) -> bool:
    return before in '"—–*_~>¿¡' or category(before) in ("Ps", "Pi") or _ends_a_phrase(before)


def _ends_a_phrase(before: str) -> bool:
    return before in "”」』》】。，、：；！？"


def _is_unspaced(character: str) -> bool:
    """Whether it belongs to writing with no space after a word: Chinese, Japanese, Korean or Thai."""
    return east_asian_width(character) in ("W", "F", "H") or "\u0e00" <= character <= "\u0eff"
