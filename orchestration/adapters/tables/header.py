"""Finds the names of the columns in the first rows of a grid."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_high

from . import dates, numbers
from .grid import Row, is_value
from .table import shortened

MISSING = (
    rf"(?i:#?n/?a|n\.a\.|k\.a\.|null|none|nan|nil|\\N|\?|\.+|)|(?:{numbers.CURRENCY} *)?[-–—]+(?: *{numbers.CURRENCY})?"
)
SAMPLE_ROWS = 100

_DEEPEST = 30
_MOST_NAME_ROWS = 3
_LONGEST_NAME = 100
YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass
class Header:
    above: list[Row]
    rows: list[Row]
    """None, or more than one if there are groups or units."""
    number_columns: dict[int, str]
    """With the decimal mark that most of their first cells fit."""
    value_columns: set[int]
    """Those of numbers or dates."""

    @property
    def height(self) -> int:
        return len(self.above) + len(self.rows)

    @property
    def may_be_data(self) -> bool:
        """It has numbers wherever the data has, and they are no run of years or months."""
        cells = [cell_at(row, at) for _, row in self.rows for at in sorted(self.value_columns)]
        is_run = len(cells) > 1 and all(map(str.isdecimal, cells)) and _steps(cells) in ({1}, {-1})
        return bool(cells) and all(map(numbers.marks_of, cells)) and not is_run

    def names(self, columns: list[int]) -> list[str]:
        lines = [[cell_at(cells, at) for at in columns] for _, cells in self.rows] or [[""] * len(columns)]
        names = max(lines, key=lambda line: len(set(line) - {""}))
        if len(set(names) - {""}) < len(names):
            for upper, lower in pairwise(lines):
                for at in range(1, len(columns)):
                    upper[at] = upper[at] or (lower[at] and upper[at - 1])
            names = [" ".join(dict.fromkeys(parts)) for parts in zip(*lines, strict=True)]
        taken: dict[str, str] = {}
        for position, name in enumerate(names, 1):
            name = base = shortened(name, _LONGEST_NAME) or f"column{position}"
            copy = 1
            while name.casefold() in taken:
                name = f"{base}_{(copy := copy + 1)}"
            taken[name.casefold()] = name
        return list(taken.values())


def cell_at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _steps(cells: list[str]) -> set[int]:
    return {int(right) - int(left) for left, right in pairwise(cells)}


def is_missing(cell: str) -> bool:
    return bool(re.fullmatch(MISSING, cell))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or cell.startswith("=") or is_value(cell))


def find(sample: list[Row]) -> Header:
    usual = median_high(_filled(cells) for _, cells in sample[len(sample) // 2 :])
    body = [cells for _, cells in sample if 2 * _filled(cells) > usual]
    found = Header([], [], {}, set())
    for at in range(max(map(len, body))):
        cells = [cell for row in body[1:][-20:] or body if not is_missing(cell := cell_at(row, at))]
        if cells and 2 * sum(not is_word(cell) for cell in cells) >= len(cells):
            found.value_columns.add(at)
            marks = [mark for cell in cells for mark in numbers.marks_of(cell)]
            if marks or cells[-1].startswith("="):
                found.number_columns[at] = max(numbers.MACROS, key=marks.count)
    start = _start(sample, found, usual)
    if start is None:
        found.above = list(takewhile(lambda row: _filled(row[1]) == 1 < usual and is_word(max(row[1])), sample))
        return found
    end = start + 1
    while end + 1 < len(sample) and end < start + _MOST_NAME_ROWS and _goes_on(sample[start][1], sample[end][1], found):
        end += 1
    if start and sample[start - 1][0] == sample[start][0] - 1 and _is_groups(sample[start - 1][1]):
        start -= 1
    found.above, found.rows = sample[:start], sample[start:end]
    return found


def _start(sample: list[Row], found: Header, usual: int) -> int | None:
    """The first row of names that has only a title or details of the export above it."""
    comments = len(list(takewhile(lambda row: row[1][0].startswith("#"), sample[:-1])))
    # The last comment may hold the names, and so may a single one, as in “#, Name”.
    skipped = comments if comments > 1 and not any(map(is_value, sample[comments][1])) else 0
    for at, (_, cells) in enumerate(sample[skipped:_DEEPEST], skipped):
        below = sample[at + 1 : _DEEPEST]
        # A column of labels often has no name.
        first = next((row for _, row in below if _filled(row) > 1), [])
        is_name = usual == len(cells) == 2 and not cells[0] and _is_data(first, found)
        if (_filled(cells) == 1 < usual and not is_name) or _is_detail(sample[at], below, found):
            continue
        if _is_names(cells, [row for _, row in below], found):
            return at
        if 2 * _filled(cells) > usual:
            return None
    return None


def _is_data(cells: list[str], found: Header) -> bool:
    tests = {at: numbers.marks_of if at in found.number_columns else is_value for at in found.value_columns}
    return any(test(cell_at(cells, at)) for at, test in tests.items())


def _is_detail(row: Row, below: list[Row], found: Header) -> bool:
    """Such as “Exported by, Ana”: names follow after an empty row, or are more than its cells."""
    previous, own = row
    width = _filled(own)
    has_own_data = not any(map(is_value, own)) and all(_is_data(cells, found) for _, cells in below[:2])
    for at, (number, cells) in enumerate(below[:10]):
        rest = [each for _, each in below[at + 1 :]]
        has_data_below = any(_is_data(each, found) for each in rest[:3])
        is_apart, previous = number > previous + 1 and has_data_below and not has_own_data, number
        is_wider = _filled(cells) > width and width <= 2 and bool(own[0])
        if (
            (is_wider or is_apart or own[0].endswith(":"))
            and (cells != own and _filled(cells) >= max(width, 2) and not cells[0].endswith(":"))
            and (found.value_columns or all(cells))
            and _is_names(cells, rest, found)
        ):
            return True
        if _filled(cells) > max(width, 2) or (width > 2 and any(map(is_value, cells))):
            break
    return False


def _is_names(cells: list[str], below: list[list[str]], found: Header) -> bool:
    values = {at: cell for at, cell in enumerate(cells) if is_value(cell)}
    if not values:
        return True
    words = sum(is_word(cell_at(cells, at)) for at in found.value_columns)
    # Periods name columns too: years over amounts, or dates over numbers.
    years = [at for at, cell in values.items() if YEAR.fullmatch(cell)]
    if len(years) == len(values) and (words or len(years) > 1 or years[0]):
        over_years = 2 * sum(bool(YEAR.fullmatch(cell_at(row, years[0]))) for row in below) > len(below)
        return bool(words) or not over_years or (len(years) > 2 and _steps(list(values.values())) == {1})
    if all(at in found.number_columns and dates.is_date(cell) for at, cell in values.items()):
        return True
    counts_up = len(values) > 3 and list(values.values()) == [str(n + 1) for n in range(len(values))]
    return words >= len(values) or (counts_up and is_word(cells[0]))


def _goes_on(names: list[str], cells: list[str], found: Header) -> bool:
    """Whether the row below the first names holds units, or the names within groups, or is a rule."""
    if re.fullmatch(r"[-=:+]*(?:---|===)[-=:+]*", "".join(cells)) and max(map(len, cells)) > 2:
        return True
    words = [cell for at in found.value_columns if is_word(cell := cell_at(cells, at))]
    if not words or any(map(is_value, cells)) or cells == names:
        return False
    labels = [cell for at, cell in enumerate(cells) if cell and at not in found.value_columns]
    # Surveys have a row of questions below their names.
    is_described = len(set(words)) == len(found.value_columns) > 2
    return is_described or set(labels) <= set(names) or (len(words) > 1 and len(set(names) - {""}) < _filled(cells))


def _is_groups(cells: list[str]) -> bool:
    return _filled(cells) > 1 and not cells[0].endswith(":") and len(cells) > 2 and not all(cells[:3])
