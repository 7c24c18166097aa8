"""Parts a grid in which tables stand one below another."""

from dataclasses import replace
from itertools import chain, islice, pairwise

from . import dates, numbers
from . import header as headers
from .grid import Grid, Row

_ROWS_SEARCHED = 20_000
_MOST_BLOCKS = 200


def parts(grid: Grid) -> list[Grid]:
    """A table begins after an empty row, with a header that is unlike the last. The largest has no `suffix`."""
    rest = iter(grid.rows)
    rows = list(islice(rest, _ROWS_SEARCHED))
    gaps = [at for at in range(1, len(rows)) if rows[at][0] > rows[at - 1][0] + 1]
    blocks = [(start, end) for start, end in pairwise([*gaps, len(rows)]) if end > start + 1]
    starts = [0]
    for start, end in blocks[:_MOST_BLOCKS]:
        # Details of an export can look like a table of one row.
        if (own := _names(rows[start:end], 1)) and _names(rows[starts[-1] : start], 1 if starts[-1] else 2) not in (
            [],
            own,
        ):
            starts.append(start)
    pieces = [rows[start:end] for start, end in pairwise([*starts, len(rows)])]
    longest = max(pieces, key=lambda piece: sum(bool(cell) for _, cells in piece for cell in cells))
    return [
        replace(
            grid,
            rows=chain(piece, rest if piece is pieces[-1] else ()),
            suffix="" if piece is longest else f"_row{piece[0][0]}",
        )
        for piece in pieces
    ]


def _names(rows: list[Row], fewest_rows: int) -> list[str]:
    """Empty unless they are a table: names over all of its numbers and dates."""
    header = headers.find(rows[: headers.SAMPLE_ROWS])
    if not (header.rows and header.value_columns) or header.may_be_data or len(rows) < header.height + fewest_rows:
        return []
    names = header.rows[-1][1]
    is_named = not any(headers.is_missing(headers.cell_at(names, at)) for at in header.value_columns)
    # A row of data may have one word, such as “pending”, beside its date.
    has_date = any(
        dates.is_date(headers.cell_at(names, at)) for at in header.value_columns - set(header.number_columns)
    )
    has_amount = any(numbers.marks_of(cell) and not headers.YEAR.fullmatch(cell) for cell in names)
    return names if is_named and not (has_date or has_amount or names[0].endswith(":")) else []
