"""Points out rows that add up like totals, though nothing else marks them, as in a pivot table. They stay."""

from decimal import Decimal

from .child import Database, one_row, shown
from .grid import quoted_rows

_MOST_COLUMNS = 4
_ROWS_SEARCHED = 2000
_SMALL = 5
"""Ratings and quantities up to this often add up by chance."""


def warnings(database: Database, cells: list[str]) -> list[str]:
    """`cells` are the columns of `grid` that have become numbers."""
    for cell in reversed(cells[-_MOST_COLUMNS:]):
        amounts = f"(SELECT line, TRY_CAST({cell} AS DECIMAL(18, 4)) AS n FROM grid WHERE n <> 0)"
        if lines := _subtotals(database, amounts) or _grand_total(database, amounts):
            found = database.execute(f"FROM grid WHERE line IN {sorted(lines)} ORDER BY line").fetchall()
            rows = quoted_rows([(line, list(map(shown, row))) for line, *row in found], 6)
            return [
                f"Counted as data, though each is the sum of other rows: {rows}."
                " If they are totals, leave them out with WHERE."
            ]
    return []


def _grand_total(database: Database, amounts: str) -> list[int]:
    count, whole, *ends = one_row(
        database, f"SELECT count(*), sum(n), min(line), arg_min(n, line), max(line), arg_max(n, line) FROM {amounts}"
    )
    return [line for line, amount in (ends[:2], ends[2:]) if count > 3 and 2 * amount == whole and abs(amount) > _SMALL]


def _subtotals(database: Database, amounts: str) -> list[int]:
    """Below their rows, or above. One could be chance, so there must be several, which reach over half the rows."""
    for order in ("ASC", "DESC"):
        rows = database.execute(f"FROM {amounts} ORDER BY line {order} LIMIT {_ROWS_SEARCHED}").fetchall()
        running, count = Decimal(0), 0
        starts, spans = {running: 0}, {}
        for line, amount in rows:
            if span := count - starts.get(running - amount, count):
                spans[line], starts[running] = span, count
            else:
                running, count = running + amount, count + 1
        several = sum(spans.get(line, 0) > 1 and abs(amount) > _SMALL for line, amount in rows)
        if several > 1 and 2 * max(starts.values()) > count >= len(spans):
            return list(spans)
    return []
