"""GitHub's tables. The library's rule cuts |x| in a formula into cells, and then drops those past the last column."""

import re
from collections.abc import Iterator
from itertools import starmap, zip_longest

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from .formulas import FORMULA, is_formula
from .limits import spend
from .lines import CODE_SPAN, line_at

_RULER_CELL = re.compile(r"(:?)-+(:?)")
_ALIGNMENTS = {(":", ":"): "align-center", ("", ":"): "align-right"}
_BAR = re.compile(r"(?<!\\)\|")
_SPAN = re.compile(f"{CODE_SPAN}|{FORMULA.pattern}")
_LINE_BREAK = re.compile(r"</?br ?/?>", re.IGNORECASE)
# Without a least width, a narrow screen leaves a column of sentences one word wide.
_WIDTHS = ((30, "sentence"), (12, "phrase"))


def plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    alignments = _alignments(state, start + 1) if start + 1 < end and not state.is_code_block(start) else []
    if not alignments or "|" not in (head := line_at(state, start)):
        return False
    if len(_cells(head, len(alignments))) != len(alignments):
        return False
    if not silent:
        state.line = next((number for number in range(start + 2, end) if _ends_table(state, number, end)), end)
        _push_table(state, start, alignments)
    return True


def _alignments(state: StateBlock, number: int) -> list[str]:
    """Empty unless this line is the ruler under a table's head."""
    line = line_at(state, number)
    if not line.startswith(("|", ":", "--", "-|", "-:")) or not _is_inside(state, number):
        return []
    rulers = [_RULER_CELL.fullmatch(cell.strip()) for cell in _split(line, line)]
    if not all(rulers):
        return []
    return [_ALIGNMENTS.get((ruler[1], ruler[2]), "") for ruler in rulers if ruler]


def _is_inside(state: StateBlock, number: int) -> bool:
    return state.sCount[number] >= state.blkIndent and not state.is_code_block(number)


def _ends_table(state: StateBlock, number: int, end: int) -> bool:
    line = line_at(state, number)
    if not line or not _is_inside(state, number) or (line.startswith(("$$", r"\[", "[^")) and "|" not in line):
        return True
    return any(begins(state, number, end, True) for begins in state.md.block.ruler.getRules("blockquote"))


def _cells(line: str, columns: int) -> list[str]:
    cells = _split(line, line)
    if len(cells) <= columns:
        return cells
    return _split(line, "".join(text if kind == "text" else text.replace("|", " ") for text, kind in _pieces(line)))


def _split(line: str, masked: str) -> list[str]:
    """Cuts `line` where `masked` has a bar."""
    bars = [bar.start() for bar in _BAR.finditer(masked)]
    cells = [line[left + 1 : right] for left, right in zip([-1, *bars], [*bars, len(line)], strict=True)]
    return cells[not cells[0] : len(cells) - (not cells[-1])]


def _push_table(state: StateBlock, start: int, alignments: list[str]) -> None:
    frame = state.push("table_frame_open", "div", 1)
    frame.attrs, frame.map = {"class": "table-wrap", "tabindex": 0}, [start, state.line]
    state.push("table_open", "table", 1)
    for section, tag, numbers in (("thead", "th", [start]), ("tbody", "td", range(start + 2, state.line))):
        if numbers:
            state.push(f"{section}_open", section, 1)
            for number in numbers:
                _push_row(state, tag, line_at(state, number), alignments)
            state.push(f"{section}_close", section, -1)
    state.push("table_close", "table", -1)
    state.push("table_frame_close", "div", -1)


def _push_row(state: StateBlock, tag: str, line: str, alignments: list[str]) -> None:
    cells, last = _cells(line, len(alignments)), len(alignments) - 1
    spend(state.env, 3 * len(alignments))
    state.push("tr_open", "tr", 1)
    for text, alignment in zip_longest([*cells[:last], "|".join(cells[last:])], alignments, fillvalue=""):
        _push_cell(state, tag, text.strip(), alignment)
    state.push("tr_close", "tr", -1)


def _push_cell(state: StateBlock, tag: str, text: str, alignment: str) -> None:
    width = next((name for length, name in _WIDTHS if len(text) > length), "")
    classes = f"{alignment} {width}".strip()
    state.push(f"{tag}_open", tag, 1).attrs = {"class": classes} if classes else {}
    state.push("inline", "", 0).content = "".join(starmap(_unescaped, _pieces(text)))
    state.push(f"{tag}_close", tag, -1)


def _unescaped(text: str, kind: str) -> str:
    """In a formula, an escaped bar is TeX's double bar."""
    if kind == "formula":
        return text
    return (_LINE_BREAK.sub("\n", text) if kind == "text" else text).replace(r"\|", "|")


def _pieces(line: str) -> Iterator[tuple[str, str]]:
    """The line in order, as "text", "code" and "formula"."""
    done = position = 0
    while span := _SPAN.search(line, position):
        position = span.start() + 1
        if span["ticks"] or is_formula(span):
            yield line[done : span.start()], "text"
            yield span[0], "code" if span["ticks"] else "formula"
            done = position = span.end()
    yield line[done:], "text"
