"""Rows of text as the rows of an HTML table. A template would take a second over 10,000 cells."""

import csv
import io
import re
from html import escape

from django.utils.safestring import SafeString, mark_safe

_FIGURE = re.compile(r"[-+−(]?[$€£¥]?\d[\d.,' ]*[%€)]?")
_LONGEST_RESULT = 30_000


def grid(rows: list[list[str]], first: int = 1) -> SafeString:
    """Each row under its number. A column that is mostly figures stands to the right, heading and all."""
    starts = ['<td class="num">' if _is_figures(column) else "<td>" for column in zip(*rows, strict=True)]
    return mark_safe("".join(_row(number, cells, starts) for number, cells in enumerate(rows, first)))


def leading_table(result: str) -> tuple[SafeString, str]:
    """The CSV table with which a query's result begins, and whatever follows it."""
    lines = io.StringIO(result if len(result) <= _LONGEST_RESULT else "", newline="")
    rows: list[list[str]] = []
    end = 0
    for row in csv.reader(iter(lines.readline, "")):
        if not row or (rows and len(row) != len(rows[0])):
            break
        rows.append(row)
        end = lines.tell()
    # With one column, nothing tells a row from a remark.
    return (grid(rows, 0), result[end:].strip()) if rows and len(rows[0]) > 1 else (mark_safe(""), result)


def _is_figures(column: tuple[str, ...]) -> bool:
    filled = list(filter(None, column))
    return 2 * sum(1 for cell in filled if _FIGURE.fullmatch(cell)) >= len(filled)


def _row(number: int, cells: list[str], starts: list[str]) -> str:
    drawn = (f"{start}{escape(cell)}</td>" for start, cell in zip(starts, cells, strict=True))
    return f'<tr><th scope="row">{number or "#"}</th>{"".join(drawn)}</tr>'
