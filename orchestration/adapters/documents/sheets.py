"""Workbooks as one CSV table for each sheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from typing import Any

from .reading import ENCRYPTED, Extracted, Unreadable

MAX_FORMATTED_BYTES = 2 * 2**20
"""The library that knows number formats is too slow for a larger workbook."""

_LITERALS = re.compile(r'"[^"]*"|\\.')


def extract(data: bytes) -> Extracted:
    if len(data) > MAX_FORMATTED_BYTES:
        return extract_values(data)
    from openpyxl import load_workbook

    def opened(data_only: bool) -> Any:
        return load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, keep_links=False)

    tables = []
    for sheet, formulas in zip(opened(True).worksheets, opened(False).worksheets, strict=True):
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        formulas.reset_dimensions()
        hidden = "" if sheet.sheet_state == "visible" else " (hidden)"
        tables.append(_table(sheet.title + hidden, _rows(sheet, formulas)))
    return Extracted("\n".join(filter(None, tables)))


def extract_values(data: bytes) -> Extracted:
    """Also reads .xls, .xlsb and .ods, but no number formats."""
    from python_calamine import CalamineWorkbook, PasswordError

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Unreadable(ENCRYPTED) from None
    sheets = (
        (name, workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()) for name in workbook.sheet_names
    )
    tables = (_table(name, ([_written(value) for value in row] for row in rows)) for name, rows in sheets)
    return Extracted("\n".join(filter(None, tables)))


def _rows(sheet: Any, formulas: Any) -> Iterable[list[str]]:
    """A workbook that a program wrote holds no results for its formulas, so those are given instead."""
    from openpyxl.cell.read_only import EMPTY_CELL

    formula_rows, position, formula_row = formulas.iter_rows(values_only=True), 0, ()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell) for cell in row]
        if gaps := [column for column, cell in enumerate(row) if cell.value is None and cell is not EMPTY_CELL]:
            while position < number:
                position, formula_row = position + 1, next(formula_rows)
            for column in gaps:
                cells[column] = "" if row[column].data_type == "str" else _written(formula_row[column])
        yield cells


def _shown(cell: Any) -> str:
    """Formats are applied only where they change the meaning: percentages, and codes with leading zeros."""
    if cell.data_type == "n" and cell.value is not None:
        pattern = cell.number_format or ""
        if "%" in _LITERALS.sub("", pattern):
            return f"{_written(cell.value * 100)}%"
        if re.fullmatch("00+", pattern):
            return _written(cell.value).zfill(len(pattern))
    return _written(cell.value)


def _written(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    return str(getattr(value, "text", value))


def _table(title: str, rows: Iterable[Sequence[str]]) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    for row in rows:
        if width := next((width for width in range(len(row), 0, -1) if row[width - 1]), 0):
            writer.writerow(row[:width])
    return f"[Sheet {title}]\n{table.getvalue()}" if table.tell() else ""
