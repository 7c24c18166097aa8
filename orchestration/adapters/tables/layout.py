"""Loads a grid as the table `grid`, with only its rows of data. Each row that is set aside is told of."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile
from pathlib import Path

from ..documents.reading import Unreadable
from . import header as headers
from . import numbers, totals
from .child import Database, one_row
from .grid import PARTING, QUOTE, Grid, Row, is_value, quoted_rows
from .table import MAX_COLUMNS, counted, listed, literal

_FOOTNOTE = re.compile(r"(?i)[*†¹²³#`(\[©]|\w+:|(?:source|note|generated|exported|page|end of)s?\b|(?:\S+\s+){4}")


@dataclass
class Layout:
    """In the table, a row has its `line` and its cells `c0`, `c1` and so on."""

    header: headers.Header
    names: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    split_numbers: dict[int, str] = field(default_factory=dict)
    """The columns in which a comma may have cut a number in two, each with an example."""


def load(database: Database, grid: Grid, scratch: Path) -> Layout | None:
    rows = iter(grid.rows)
    if not (sample := list(islice(rows, headers.SAMPLE_ROWS))):
        return None
    _check_width(max(len(cells) for _, cells in sample))
    layout = Layout(header := headers.find(sample))
    expected = max(len(cells) for _, cells in header.rows or sample[header.height :][:1])
    width, uneven = _store(database, chain(sample[header.height :], rows), header, expected, scratch, layout)
    notes = dict(_headings(database, header, width) + _footnotes(database, header, expected))
    _set_aside(database, layout, "Notes or headings, not counted as rows", list(notes.items()))
    counts = one_row(database, f"SELECT {', '.join(f'count(c{at})' for at in range(width))} FROM grid")
    named = {at for _, cells in header.rows for at, cell in enumerate(cells) if cell}
    columns = [at for at in range(width) if counts[at] or at in named]
    if not columns:
        return None
    layout.names = dict(zip(columns, header.names(columns), strict=True))
    _tell_of_header(layout, sample)
    _set_totals_aside(database, layout, columns)
    if grid.delimiter:
        _tell_of_uneven(database, layout, uneven, expected, grid.delimiter)
    return layout


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise Unreadable(f"It has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")


def _store(
    database: Database, rows: Iterable[Row], header: headers.Header, expected: int, scratch: Path, layout: Layout
) -> tuple[int, list[Row]]:
    """Gives the width, and the rows of another length than expected."""
    top = [cells for _, cells in header.above + header.rows]
    width, uneven, repeated = max([expected, *map(len, top)]), [], []
    with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        # Several times faster than csv.writer, since nothing needs escaping.
        joined = f"{QUOTE}{PARTING}{QUOTE}".join
        for row in rows:
            line, cells = row
            if cells in top and (len(cells) > 1 or header.value_columns):
                repeated.append(f"{line:,}")
                continue
            if len(cells) != expected:
                width = max(width, len(cells))
                uneven.append(row)
            file.write(f"{line}{PARTING}{QUOTE}{joined(cells)}{QUOTE}\n")
    _check_width(width)
    if repeated:
        layout.warnings.append(
            f"Rows that repeat the header are set aside: {listed(repeated, 5)}. What follows them is counted too,"
            " though it may be another table."
        )
    types = {"line": "INTEGER"} | {f"c{at}": "VARCHAR" for at in range(width)}
    database.execute(
        f"""CREATE OR REPLACE TABLE grid AS FROM read_csv({literal(str(scratch))}, columns = {types}, header = false,
        auto_detect = false, delim = '{PARTING}', quote = '{QUOTE}', escape = '{QUOTE}', new_line = '\\n',
        null_padding = true, parallel = false, max_line_size = {max(2**21, min(2**25, scratch.stat().st_size))})"""
    )
    return width, uneven


def _rows(database: Database, clauses: str) -> list[Row]:
    found = database.execute(f"FROM grid {clauses}").fetchall()
    return [(line, [cell or "" for cell in cells]) for line, *cells in found]


def _headings(database: Database, header: headers.Header, width: int) -> list[Row]:
    """Words that stand alone in a row, where data has a number or a date."""
    if 0 not in header.value_columns or width < 3:
        return []
    alone = _rows(database, f"WHERE coalesce({', '.join(f'c{at}' for at in range(1, width))}) IS NULL ORDER BY line")
    return [(line, cells) for line, cells in alone if headers.is_word(cells[0])]


def _footnotes(database: Database, header: headers.Header, expected: int) -> list[Row]:
    """The last rows, from an empty row or a word such as “Source” on, if they have only words and unlike data."""

    def is_remark(row: Row) -> bool:
        cells = row[1]
        is_misplaced = any(headers.is_word(headers.cell_at(cells, at)) for at in header.value_columns)
        has_values = any(is_value(cell) or cell.startswith("=") for cell in cells)
        return not has_values and (is_misplaced or sum(map(bool, cells)) == 1 or 2 * sum(map(bool, cells)) <= expected)

    last = _rows(database, "ORDER BY line DESC LIMIT 50")
    remarks = list(takewhile(is_remark, last))
    if len(remarks) == len(last):
        return []
    for at in reversed(range(len(remarks))):
        line, cells = remarks[at]
        if line > last[at + 1][0] + 1 or _FOOTNOTE.match(next(filter(None, cells))):
            return remarks[at::-1]
    return []


def _set_aside(database: Database, layout: Layout, why: str, rows: Sequence[Row]) -> None:
    if rows:
        # After a DELETE, changing a column's type would still cast the deleted cells.
        others = "FROM grid WHERE line NOT IN (SELECT unnest($1)) ORDER BY line"
        database.execute(f"CREATE OR REPLACE TABLE grid AS {others}", [[line for line, _ in rows]])
        layout.warnings.append(f"{why}: {quoted_rows(rows)}.")


def _tell_of_header(layout: Layout, sample: list[Row]) -> None:
    header = layout.header
    if header.above:
        # Numbers there may be data that was taken for details of the export.
        has_numbers = any(
            numbers.marks_of(headers.cell_at(cells, at)) for _, cells in header.above for at in header.number_columns
        )
        (layout.warnings if has_numbers else layout.notes).append(
            f"Above the table, and not in it: {quoted_rows(header.above)}."
        )
    if len(header.rows) > 1:
        layout.notes.append(f"The header has several rows: {quoted_rows(header.rows)}.")
    if header.may_be_data:
        layout.warnings.append(
            f"Taken for the header: {quoted_rows(header.rows)}. If it is data, add a header above it."
        )
    if not header.rows:
        first = quoted_rows(sample[header.height :][:1])
        layout.warnings.append(f"No header was found, so the columns are numbered and {first} is counted as data.")


def _set_totals_aside(database: Database, layout: Layout, columns: list[int]) -> None:
    found, unsure = totals.find(database, layout.header, columns)
    # The figures of a total that agrees are not shown, so that they cannot be taken for an answer.
    agreeing = [(each.row, [each.label] if each.label else each.cells) for each in found if each.sum_of]
    _set_aside(
        database,
        layout,
        "Add up the rows to get a total. Sums that the file had are set aside, so as not to count twice",
        agreeing,
    )
    others = [(each.row, each.cells) for each in found if not each.sum_of]
    _set_aside(database, layout, "Set aside as summaries, though they are not the sum of the rows", others)
    if unsure:
        layout.warnings.append(
            f"Counted as data, though they may be totals or notes: {quoted_rows([(e.row, e.cells) for e in unsure])}."
            " If they are, leave them out with WHERE."
        )


def _tell_of_uneven(database: Database, layout: Layout, uneven: list[Row], expected: int, delimiter: str) -> None:
    kept = {line for (line,) in database.execute("SELECT line FROM grid").fetchall()} if uneven else set()
    long = [(line, cells) for line, cells in uneven if line in kept and any(cells[expected:])]
    last = max(at for at in layout.names if at < expected)
    if short := [(line, cells) for line, cells in uneven if line in kept and len(cells) <= last]:
        layout.warnings.append(f"Too few cells, so the last columns are NULL: {quoted_rows(short, 2)}.")
    if long:
        layout.warnings.append(
            f"More than the {counted(expected, 'cell')} expected, so values may be in the wrong columns:"
            f" {quoted_rows(long, 2)}. In the file, put quotes around each value that holds “{delimiter}”."
        )
    for line, cells in long[:1000] if delimiter == "," else ():
        for at in layout.header.number_columns:
            if re.fullmatch(r"[^.]*\d,\d[^,]*", pair := ",".join(cells[at : at + 2])):
                layout.split_numbers.setdefault(at, f"“{pair}” in row {line:,}")
