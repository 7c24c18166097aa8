"""What a member is told of tables and of results. Names are written as they must be in SQL, ready to be copied."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from .look_ups import LookUp, look_ups
from .names import Named
from .table import Column, counted, listed, literal, mentions, quoted

_COLUMNS = 40
_SAMPLE_COLUMNS = 12
_CHARACTERS = 5000
_TABLES = 50
_LONG_AMOUNT = re.compile(r"-?[1-9]\d{5,14}\.\d\d")
_MOST_SEPARATED = 12
_MOST_JOINS = 3


def _csv(rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().removesuffix("\n")


def _bounded(long: Sequence[str], short: Sequence[str], characters: int = _CHARACTERS) -> list[str]:
    """The long form of each while there is room, and then the short."""
    parts = []
    for full, brief in zip(long, short, strict=True):
        characters -= len(full)
        parts.append(full if characters >= 0 else brief)
    return [part for part in parts if part]


def _column(column: Column, *, in_full: bool) -> str:
    values = f"Values: {', '.join(map(literal, column.values))}" if column.values else ""
    about = [column.warning, column.note, values] if in_full else ["Ambiguous or mixed." * column.in_doubt]
    return ". ".join(filter(None, [f"- {quoted(column.name)} {column.type}", " ".join(filter(None, about))]))


def _heading(each: Named) -> str:
    sheet = each.table.sheet and f", sheet “{each.table.sheet}”"
    return f"Table {quoted(each.name)} ({counted(each.table.rows, 'row')}{sheet})"


def _in_full(each: Named) -> str:
    table, columns = each.table, each.table.columns[:_COLUMNS]
    long, short = ([_column(column, in_full=in_full) for column in columns] for in_full in (True, False))
    lines = [f"{_heading(each)} has these columns:", *_bounded(long, short, _CHARACTERS // 2)]
    if more := len(table.columns) - len(columns):
        lines.append(f"and {more:,} more. To list them all: DESCRIBE {quoted(each.name)}")
    if table.first_rows:
        rows = [[column.name for column in columns], *table.first_rows]
        part = f", in the first {_SAMPLE_COLUMNS} columns" * (len(columns) > _SAMPLE_COLUMNS)
        lines += [
            f"Its first {counted(len(table.first_rows), 'row')}{part}:",
            _csv(row[:_SAMPLE_COLUMNS] for row in rows),
        ]
    if date := next((quoted(column.name) for column in columns if column.type in ("DATE", "TIMESTAMP")), None):
        lines.append(f"To group or filter by month, use year({date}) and month({date}), which give numbers.")
    return "\n".join([*lines, *table.notes, *table.warnings])


def _advice(found: Iterable[LookUp]) -> list[str]:
    return [
        f"To filter or group by {listed(list(map(quoted, each.added)), 5)}, write: FROM {each.sql}"
        for each in islice(found, _MOST_JOINS)
    ]


def joins_for(sql: str, tables: Sequence[Named]) -> list[str]:
    """For SQL that has failed."""
    return _advice(each for each in look_ups(named_in(sql, tables), tables) if each.is_missed_by(sql))


def description(tables: Sequence[Named], beside: Sequence[Named]) -> str:
    first, *others = tables[:_TABLES]
    opening = _in_full(first)
    parts = _bounded(
        [_in_full(each) for each in others], [_heading(each) for each in others], _CHARACTERS - len(opening)
    )
    if len(tables) > _TABLES:
        parts.append(f"There are {len(tables) - _TABLES:,} more. To list them all: SHOW TABLES")
    return "\n\n".join([opening, *parts, *_advice(look_ups(tables, beside))])


def overview(tables: Sequence[Named]) -> str:
    """For someone who only shares out the work: no rows and no SQL."""
    columns = (column for each in tables[:_TABLES] for column in each.table.columns[:_COLUMNS] if column.values)
    values = list(dict.fromkeys(f"{quoted(each.name)} is one of: {', '.join(each.values)}" for each in columns))
    return "\n".join([outline("", tables), *_bounded(values, [""] * len(values), _CHARACTERS // 5)])


def named_in(sql: str, tables: Sequence[Named]) -> list[Named]:
    return [each for each in tables if any(mentions(sql, name) for name in [each.name, *each.aliases])]


def outline(sql: str, tables: Sequence[Named]) -> str:
    """What there is to query, beginning with what the SQL names."""
    ordered = list({each.name: each for each in [*named_in(sql, tables), *tables]}.values())
    columns = (listed([f"{quoted(one.name)} {one.type}" for one in each.table.columns], 60) for each in ordered)
    long = [f"{_heading(each)}: {own}" for each, own in zip(ordered, columns, strict=True)]
    return listed(_bounded(long, [_heading(each) for each in ordered]), _TABLES, "\n")


def warnings(sql: str, tables: Sequence[Named]) -> list[str]:
    found = []
    for each in named_in(sql, tables):
        found += [f"Note on {quoted(each.name)}: {warning}" for warning in each.table.warnings]
        told = (column for column in each.table.columns if column.warning and mentions(sql, column.name))
        found += [f"Note on {quoted(column.name)}: {column.warning}" for column in told]
    return _bounded(found, [""] * len(found))


def result(found: dict[str, Any]) -> str:
    rows = [["NULL" if cell is None else cell for cell in row] for row in found["rows"]]
    cut = f"(Only the first {counted(len(rows), 'row')}. Group or filter, or use LIMIT and OFFSET for the rest.)"
    table = "\n".join(
        filter(None, [_csv([found["columns"], *rows]), cut * found["has_more"], "(No rows.)" * (not rows)])
    )
    if not found["sums"]:
        return table
    count, sums = found["sums"]
    each = ", ".join(f"{quoted(name)} adds up to {Decimal(total):,}" for name, total in sums.items())
    return f"{table}\n\nOver all {count:,} rows of this result, {each}."


def with_separators(results: Sequence[dict[str, Any]]) -> list[str]:
    """A small model that adds them itself changes the digits."""
    cells = (cell for found in results for row in found["rows"] for cell in row)
    figures = dict.fromkeys(cell for cell in cells if cell and _LONG_AMOUNT.fullmatch(cell))
    pairs = "; ".join(f"{figure} is {Decimal(figure):,}" for figure in figures)
    return [f"With thousands separators, {pairs}."] if 0 < len(figures) <= _MOST_SEPARATED else []
