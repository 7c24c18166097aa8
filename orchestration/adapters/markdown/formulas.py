"""Finds TeX among prices and prose."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from .limits import spend
from .lines import CODE_SPAN, line_at

MOST_LINES = 100

_ENVIRONMENT = r"\\begin\{(?P<environment>(?:equation|align|alignat|gather|multline|cases|\w?matrix)(?:ed|\*)?)\}"
# No body runs past another opener of its kind, so that a wall of openers is read once.
FORMULA = re.compile(
    r"(?<!\$)\$\$(?!\$)(?P<dollars>(?:\\.|[^\\$`]|\$(?!\$))++)\$\$(?!\$)"
    r"|\\\[(?P<brackets>(?:\\[^\[\]]|[^\\`])++)\\\]"
    r"|\\\((?P<parentheses>(?:\\[^()]|[^\\`])++)\\\)"
    r"|\$`(?P<quoted>[^`\n]+)`\$"
    r"|(?<![a-zA-Z\d\\])\$(?P<dollar>(?:\\[^\n]|[^\\$`\n])++)\$(?!\d)"
    rf"|{_ENVIRONMENT}(?:(?!\\(?:begin|end)\{{(?P=environment)\}}).)*+\\end\{{(?P=environment)\}}",
    re.DOTALL,
)
_OPENER = re.compile(rf"{CODE_SPAN}|\\\\|\\\$|(?P<opener>(?<!\$)\$\$(?!\$)|\\\[|\\\(|{_ENVIRONMENT})")
_CLOSERS = {"$$": "$$", r"\[": r"\]", r"\(": r"\)"}
_TEX = re.compile(r"\\[a-zA-Z]|[=^_{]")
_OPERATION = re.compile(r"[\w)] ?[-+*/<>×·] ?[\w(]")
_TWO_WORDS = re.compile(r"(?<![\\\w])[^\W\d_]{2,}+[,.:]? [^\W\d_]{2}|[\u3001-\u9fff\uff0c]")
_PRICE_AND_WORD = re.compile(r"[\d.,]+[kKmM]?[ (]+[^\W\d_]{2}")
_BRACES = re.compile(r"\{[^{}]*\}")
_REST_OF_LINE = re.compile(r" *(?:\n *|\Z)")


def plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.before("lheading", "formula_lines", _formula_lines, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "formula", _formula)


def _formula(state: StateInline, silent: bool) -> bool:
    found = FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not is_formula(found):
        return False
    display = found.lastgroup in ("dollars", "brackets", "environment")
    if not silent:
        token = state.push("formula", "", 0)
        token.content, token.meta = found[0], {"tex": _tex(found), "display": display}
    # A displayed formula ends its line by itself.
    line_end = display and _REST_OF_LINE.match(state.src, found.end(), state.posMax)
    state.pos = (line_end or found).end()
    return True


def _tex(found: re.Match[str]) -> str:
    return found[0] if found["environment"] else found[found.lastgroup or 0]


def is_formula(found: re.Match[str]) -> bool:
    """Dollars also mark prices and shell variables, and a backslash may only escape a bracket."""
    tex = _tex(found)
    if not tex.strip():
        return False
    if _TWO_WORDS.search(tex) and not _TEX.search(tex):
        return _stands_alone(found) and bool(found["dollars"] or tex.startswith("\n"))
    if found["dollar"]:
        return _is_between_dollars(tex, found.string[found.end() : found.end() + 1])
    if found["dollars"] or found["brackets"]:
        tight = bool(found["dollars"]) and tex == tex.strip() and tex[0] not in "),/-–"
        return tight or _stands_alone(found) or bool(_TEX.search(tex) or _OPERATION.search(tex))
    return True


def _is_between_dollars(tex: str, after: str) -> bool:
    if tex != tex.strip():
        return tex[0] == tex[-1] and _is_whole(tex.strip())
    if tex[0] in "),;:/\"'" or tex[-1] in "(\"'" or (_PRICE_AND_WORD.match(tex) and "\\" not in tex):
        return False
    next_is_a_name = after.isascii() and (after.isalpha() or after in ("{", "(", "_"))
    return not next_is_a_name or tex[-1].isalnum() or (tex[-1] in ")}" and tex[0] not in "({")


def _is_whole(tex: str) -> bool:
    """As in "$ x^2 $", but not in "3 $ = 2 $"."""
    if tex[0] in "=+" or tex[-1] in "=+-*/" or _TWO_WORDS.search(_BRACES.sub("", tex)):
        return False
    return bool(_TEX.search(tex)) or (len(tex) == 1 and tex.isalpha())


def _stands_alone(found: re.Match[str]) -> bool:
    starts_line = found.string[max(found.start() - 40, 0) : found.start()].rstrip(" ")[-1:] in ("", "\n")
    return starts_line and bool(_REST_OF_LINE.match(found.string, found.end()))


def _formula_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps a formula's lines in one paragraph, since "=" or "- C_0" would otherwise make a heading or a list."""
    opener = _left_open(line_at(state, start))
    if not opener:
        return False
    last, closed = _reach(state, opener, start, end)
    if last is None:
        return False
    if not silent:
        _push(state, start, last + 1, closed)
    return True


def _left_open(line: str) -> re.Match[str] | None:
    position = 0
    while found := _OPENER.search(line, position):
        position = found.end()
        if found["opener"]:
            closer = line.find(_closer(found), position)
            if closer < 0:
                return found
            position = closer + len(_closer(found))
    return None


def _closer(opener: re.Match[str]) -> str:
    return _CLOSERS.get(opener[0]) or rf"\end{{{opener['environment']}}}"


def _reach(state: StateBlock, opener: re.Match[str], start: int, end: int) -> tuple[int | None, bool]:
    """The formula's last line, and whether it closes there. It is open if the reply ends first."""
    starts_line = opener.start() == 0 and not _TWO_WORDS.search(opener.string)
    lines = [opener.string[opener.start() :]]
    for number in range(start + 1, end):
        spend(state.env, 1)
        lines.append(line := line_at(state, number))
        if len(lines) > MOST_LINES or line.startswith(("```", "~~~")) or not (line or starts_line):
            return None, False
        if _closer(opener) in line:
            found = FORMULA.match("\n".join(lines))
            meant = starts_line or line.startswith(_closer(opener)) or (found and _TEX.search(found[0]))
            return (number if found and meant and is_formula(found) else None), True
    may_close = state.env["unfinished"] and (starts_line or state.level == 0)
    return (end - 1 if may_close or (starts_line and all(lines)) else None), False


def _push(state: StateBlock, start: int, end: int, closed: bool) -> None:
    text = "\n".join(line_at(state, number) for number in range(start, end))
    if closed:
        state.push("paragraph_open", "p", 1).map = [start, end]
        state.push("inline", "", 0).content = text
        state.push("paragraph_close", "p", -1)
    else:
        token = state.push("as_written", "p", 0)
        token.content, token.map = text, [start, end]
    state.line = end
