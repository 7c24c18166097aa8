"""Excel workbooks from before 2007."""

import io
import re
from typing import Any

lazy import xlrd

from ..omissions import CHART, FORM_FIELD, PICTURE, Omissions
from ..reading import ENCRYPTED, Unreadable
from . import cells
from .sheet import Sheet, workbook_text

# The opening of the record for anything drawn over a sheet, up to its type. The library passes over these.
_DRAWN = re.compile(rb"\x5d\x00..\x15\x00\x12\x00(.)\x00", re.DOTALL)
_KINDS = {5: CHART, 6: "text frame{s}", 8: PICTURE, 11: FORM_FIELD, 12: FORM_FIELD, 18: FORM_FIELD}


def extract(data: bytes, omissions: Omissions) -> str:
    try:
        workbook = xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable(ENCRYPTED) from None
        raise
    marks = [omissions.add(_KINDS[kind[0]]) for kind in _DRAWN.findall(data) if kind[0] in _KINDS]
    patterns = [_pattern(workbook, style.format_key) for style in workbook.xf_list]
    sheets = [_sheet(each, patterns, from_1904=workbook.datemode == 1) for each in workbook.sheets()]
    return "\n".join([workbook_text(sheets), *marks])


def _pattern(workbook: Any, number: int) -> str:
    own = workbook.format_map.get(number)
    return (own and own.format_str) or cells.builtin_pattern(number)


def _sheet(source: Any, patterns: list[str], *, from_1904: bool) -> Sheet:
    sheet = Sheet(source.name, hidden=source.visibility != 0)
    for row in range(source.nrows):
        for column, cell in enumerate(source.row(row), 1):
            sheet.put(row + 1, column, _text(cell, patterns[cell.xf_index] if patterns else "", from_1904=from_1904))
    for (row, column), note in source.cell_note_map.items():
        sheet.add_comment(row + 1, column + 1, note.text)
    return sheet


def _text(cell: Any, pattern: str, *, from_1904: bool) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER | xlrd.XL_CELL_DATE:
            return cells.formatted(float(cell.value), pattern, from_1904=from_1904)
        case xlrd.XL_CELL_BOOLEAN:
            return cells.written(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "#N/A")
    return cell.value
