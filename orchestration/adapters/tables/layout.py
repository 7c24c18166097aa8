"""Loads a grid as the table `grid`, with only its rows of data. Each row that is set aside is told of."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ..documents.reading import Unreadable
from . import header as headers
from . import totals
from .child import Database, one_row
from .grid import Grid, Row, is_value
from .table import MAX_COLUMNS, counted, listed, literal, shortened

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
    width, uneven, lone = _store(database, chain(sample[header.height :], rows), header, expected, scratch, layout)
    _set_aside(
        database, layout.notes, "Notes or headings, not counted as rows", _notes(database, lone, header, expected)
    )
    counts = one_row(database, f"SELECT {', '.join(f'count(c{at})' for at in range(width))} FROM grid")
    named = {at for _, cells in header.rows for at, cell in enumerate(cells) if cell}
    columns = [at for at in range(width) if counts[at] or at in named]
    if not columns:
        return None
    layout.names = dict(zip(columns, header.names(columns), strict=True))
    _tell_of_header(layout)
    _set_totals_aside(database, layout, columns)
    if grid.delimiter:
        _tell_of_uneven(database, layout, uneven, expected, grid.delimiter)
    return layout


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise Unreadable(f"It has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Remove some.")


def _store(
    database: Database, rows: Iterable[Row], header: headers.Header, expected: int, scratch: Path, layout: Layout
) -> tuple[int, list[Row], list[Row]]:
    """Gives the width, the rows of another length than expected, and those with one cell."""
    top = [cells for _, cells in header.above + header.rows]
    width, uneven, repeated = max([expected, *map(len, top)]), [], []
    with scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write = csv.writer(file, lineterminator="\n").writerow
        for row in rows:
            line, cells = row
            if cells in top and (len(cells) > 1 or header.value_columns):
                repeated.append(f"{line:,}")
                continue
            if len(cells) != expected:
                width = max(width, len(cells))
                uneven.append(row)
            write((line, *cells))
    _check_width(width)
    if repeated:
        layout.notes.append(f"Rows that repeat the header are set aside: {listed(repeated, 5)}.")
    types = {"line": "INTEGER"} | {f"c{at}": "VARCHAR" for at in range(width)}
    database.execute(
        f"""CREATE OR REPLACE TABLE grid AS FROM read_csv({literal(str(scratch))}, columns = {types}, header = false,
        auto_detect = false, delim = ',', quote = '"', escape = '"', null_padding = true, parallel = false,
        max_line_size = {max(2**21, min(2**25, scratch.stat().st_size))})"""
    )
    filled = f"len(concat({', '.join(f'left(c{at}, 1)' for at in range(width))}))"
    lone = database.execute(f"FROM grid WHERE {filled} = 1 ORDER BY line").fetchall() if expected > 1 else []
    return width, uneven, [(line, [cell or "" for cell in cells]) for line, *cells in lone]


def _notes(database: Database, lone: list[Row], header: headers.Header, expected: int) -> list[Row]:
    """Of the rows with one cell, those with words where data has values, and footnotes."""
    if not lone or sum(map(bool, header.rows[-1][1] if header.rows else "12")) < 2:
        return []
    others = f"SELECT max(line) FROM grid WHERE line NOT IN (SELECT unnest({[line for line, _ in lone[-1000:]]}))"
    end = one_row(database, others)[0] or lone[-1][0]
    found, previous, is_apart = [], end, False
    for line, cells in lone:
        text = max(cells)
        if line > end:
            is_apart, previous = is_apart or line > previous + 1 or bool(_FOOTNOTE.match(text)), line
        is_heading = cells.index(text) in header.value_columns and expected > 2 and not any(cells[1:])
        if (is_apart or is_heading) and not is_value(text) and not text.startswith("="):
            found.append((line, cells))
    return found


def _quoted(rows: Sequence[Row], most: int = 3) -> str:
    return listed([f"row {line:,} “{shortened(' | '.join(filter(None, cells)), 80)}”" for line, cells in rows], most)


def _set_aside(database: Database, told: list[str], why: str, rows: Sequence[Row]) -> None:
    if rows:
        # After a DELETE, changing a column's type would still cast the deleted cells.
        others = "FROM grid WHERE line NOT IN (SELECT unnest($1)) ORDER BY line"
        database.execute(f"CREATE OR REPLACE TABLE grid AS {others}", [[line for line, _ in rows]])
        told.append(f"{why}: {_quoted(rows)}.")


def _tell_of_header(layout: Layout) -> None:
    header = layout.header
    if header.above:
        layout.notes.append(f"Above the table: {_quoted(header.above)}.")
    if len(header.rows) > 1:
        layout.notes.append(f"The header has several rows: {_quoted(header.rows)}.")
    if header.may_be_data:
        layout.warnings.append(f"Taken for the header: {_quoted(header.rows)}. If it is data, add a header above it.")
    if not header.rows:
        layout.notes.append("No header was found, so the first row is data and the columns are numbered.")


def _set_totals_aside(database: Database, layout: Layout, columns: list[int]) -> None:
    found, unsure = totals.find(database, layout.header, columns)
    # The figures of a total that agrees are not shown, so that they cannot be taken for an answer.
    agreeing = [(each.row, [each.label] if each.label else each.cells) for each in found if each.sum_of]
    _set_aside(database, layout.warnings, "Totals in the file are set aside, so that nothing counts twice", agreeing)
    others = [(each.row, each.cells) for each in found if not each.sum_of]
    _set_aside(database, layout.warnings, "Set aside as summaries, though they are not the sum of the rows", others)
    if unsure:
        layout.warnings.append(
            f"Counted as data, though they may be totals or notes: {_quoted([(e.row, e.cells) for e in unsure])}."
            " If they are, leave them out with WHERE."
        )


def _tell_of_uneven(database: Database, layout: Layout, uneven: list[Row], expected: int, delimiter: str) -> None:
    kept = {line for (line,) in database.execute("SELECT line FROM grid").fetchall()} if uneven else set()
    long = [(line, cells) for line, cells in uneven if line in kept and any(cells[expected:])]
    last = max(at for at in layout.names if at < expected)
    if short := [(line, cells) for line, cells in uneven if line in kept and len(cells) <= last]:
        layout.warnings.append(f"Too few cells, so the last columns are NULL: {_quoted(short, 2)}.")
    if long:
        layout.warnings.append(
            f"More than the {counted(expected, 'cell')} expected, so values may be in the wrong columns:"
            f" {_quoted(long, 2)}. In the file, put quotes around each value that holds “{delimiter}”."
        )
    for line, cells in long[:1000] if delimiter == "," else ():
        for at in layout.header.number_columns:
            if re.fullmatch(r"[^.]*\d,\d[^,]*", pair := ",".join(cells[at : at + 2])):
                layout.split_numbers.setdefault(at, f"“{pair}” in row {line:,}")
