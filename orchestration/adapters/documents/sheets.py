"""Workbooks as one CSV table for each sheet."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time
from typing import Any

lazy from openpyxl import load_workbook
lazy from openpyxl.cell.read_only import EMPTY_CELL
lazy from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from . import number_formats
from .reading import ENCRYPTED, Extracted, Unreadable

LARGE_BYTES = 2 * 2**20
"""The library that also knows formulas is too slow for a larger workbook."""


def extract(data: bytes) -> Extracted:
    if len(data) > LARGE_BYTES:
        return extract_values(data, number_formats.of_xlsx)

    def opened(data_only: bool) -> Any:
        return load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, keep_links=False)

    tables = []
    for sheet, formulas in zip(opened(True).worksheets, opened(False).worksheets, strict=True):
        # Some programs record a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        formulas.reset_dimensions()
        tables.append(_table(sheet.title, _rows(sheet, formulas), hidden=sheet.sheet_state != "visible"))
    return Extracted("\n".join(filter(None, tables)))


def extract_values(data: bytes, formats_in: Callable[[bytes], number_formats.Formats] | None = None) -> Extracted:
    """Also reads .xls, .xlsb and .ods."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise Unreadable(ENCRYPTED) from None
    formats = formats_in(data) if formats_in else number_formats.none
    tables = (
        _table(sheet.name, _values(workbook, sheet.name, formats), hidden=sheet.visible != SheetVisibleEnum.Visible)
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    )
    return Extracted("\n".join(filter(None, tables)))


def _values(workbook: Any, name: str, formats: number_formats.Formats) -> Iterable[list[str]]:
    rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(False, preserve_errors=True)
    for row, column, pattern in formats(name):
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = _shown(rows[row][column], pattern)
    return ([_written(value) for value in row] for row in rows)


def _rows(sheet: Any, formulas: Any) -> Iterable[list[str]]:
    """A workbook that a program wrote holds no results for its formulas, so those are given instead."""
    formula_rows, position, formula_row = formulas.iter_rows(values_only=True), 0, ()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell.value, cell.number_format or "") for cell in row]
        if gaps := [column for column, cell in enumerate(row) if cell.value is None and cell is not EMPTY_CELL]:
            while position < number:
                position, formula_row = position + 1, next(formula_rows)
            for column in gaps:
                cells[column] = "" if row[column].data_type == "str" else _written(formula_row[column])
        yield cells


def _shown(value: object, pattern: str) -> str:
    """A format is applied only where it changes the meaning, so nothing is rounded."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return _written(value)
    percentage, width, currency = number_formats.meaning_of(pattern)
    if percentage:
        return f"{_written(value * 100)}%"
    return f"{_written(value).zfill(width)} {currency}".rstrip()


def _written(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return value
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return str(value.date())
    # An array formula has its text, and an error such as #DIV/0! its value.
    return str(getattr(value, "text", getattr(value, "value", value)))


def _table(title: str, rows: Iterable[Sequence[str]], *, hidden: bool) -> str:
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    for row in rows:
        if width := next((width for width in range(len(row), 0, -1) if row[width - 1]), 0):
            writer.writerow(row[:width])
    return f"[Sheet {title}{' (hidden)' * hidden}]\n{table.getvalue()}" if table.tell() else ""
