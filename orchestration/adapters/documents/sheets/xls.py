"""Excel workbooks from before 2007."""

import io
import struct
from collections.abc import Iterator
from typing import Any

lazy import xlrd
lazy from xlrd.formula import FMLA_TYPE_CELL, FormulaError, decompile_formula

from .. import cells
from ..omissions import CHART, FORM_FIELD, PICTURE, Omissions
from ..reading import ENCRYPTED, Unreadable
from .sheet import Sheet

type Records = list[tuple[int, bytes]]

_FORMULA, _END, _MORE, _OBJECT, _SHEET, _TEXT, _START = 0x06, 0x0A, 0x3C, 0x5D, 0x85, 0x1B6, 0x809
_CHART = 0x1002
_EXCEL_97 = 80
_KINDS = {5: CHART, 8: PICTURE, 11: FORM_FIELD, 12: FORM_FIELD, 18: FORM_FIELD}
_NOTE = 25


def extract(data: bytes, omissions: Omissions) -> list[Sheet]:
    workbook = _opened(data)
    patterns = [_pattern(workbook, style.format_key) for style in workbook.xf_list]
    fonts = {number for number, font in enumerate(workbook.font_list) if font.struck_out}
    struck = {number for number, style in enumerate(workbook.xf_list) if style.font_index in fonts}
    sheets = {each.name: _sheet(each, patterns, struck, from_1904=workbook.datemode == 1) for each in workbook.sheets()}
    if workbook.biff_version < _EXCEL_97:
        omissions.remark_that("Any charts, pictures and text boxes were not read. If they matter, save it as .xlsx.")
        return list(sheets.values())
    # The library passes over what is drawn on a sheet, and over formulas.
    records = dict(_records_by_sheet(workbook))
    calculated = any(_has_result(body) for each in records.values() for kind, body in each if kind == _FORMULA)
    for name, own in records.items():
        if name not in sheets:
            is_chart = any(kind == _CHART for kind, _ in own)
            sheets[name] = Sheet(name, hidden=False, notes=[omissions.add(CHART if is_chart else "sheet{s} of macros")])
            continue
        sheets[name].notes += _drawn(own, omissions)
        for formula in (body for kind, body in own if kind == _FORMULA and not calculated):
            row, column = struct.unpack_from("<HH", formula)
            text = _formula_text(workbook, formula, row, column) or omissions.add("formula{s} with no saved result")
            if '""' not in text:
                sheets[name].put_formula(row + 1, column + 1, text, omissions)
    return list(sheets.values())


def _opened(data: bytes) -> Any:
    try:
        return xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            ragged_rows=True,
            on_demand=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise Unreadable(ENCRYPTED) from None
        raise


def _pattern(workbook: Any, number: int) -> str:
    own = workbook.format_map.get(number)
    return (own and own.format_str) or cells.builtin_pattern(number)


def _sheet(source: Any, patterns: list[str], struck: set[int], *, from_1904: bool) -> Sheet:
    sheet = Sheet(source.name, hidden=source.visibility != 0)
    for row in range(source.nrows):
        for column, cell in enumerate(source.row(row), 1):
            text = _text(cell, patterns[cell.xf_index] if patterns else "", from_1904=from_1904)
            sheet.put(row + 1, column, text, struck=cell.xf_index in struck)
    for top, bottom, left, _ in source.merged_cells:
        sheet.merge_down(top + 1, left + 1, bottom)
    for link in source.hyperlink_list:
        address = link.url_or_path.decode("latin-1") if isinstance(link.url_or_path, bytes) else link.url_or_path
        sheet.add_link(link.frowx + 1, link.fcolx + 1, address or "", link.textmark or "")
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


def _records_by_sheet(workbook: Any) -> Iterator[tuple[str, Records]]:
    for kind, body in _records(workbook.mem, workbook.base):
        if kind == _SHEET:
            start, length = struct.unpack_from("<I2xB", body)
            yield _letters(body[7:])[:length], list(_records(workbook.mem, workbook.base + start))


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """Of the section that starts there, without those of the charts inside it."""
    depth = 0
    while position + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, position)
        position += 4 + size
        depth += (kind == _START) - (kind == _END)
        if depth < 1:
            return
        if depth == 1:
            yield kind, stream[position - size : position]


def _letters(body: bytes) -> str:
    return body[1:].decode("utf-16-le" if body[0] & 1 else "latin-1", "replace")


def _drawn(records: Records, omissions: Omissions) -> Iterator[str]:
    shape, length, text = 0, 0, ""
    for kind, body in records:
        if kind == _OBJECT and (shape := int.from_bytes(body[4:6], "little")) in _KINDS:
            yield omissions.add(_KINDS[shape])
        elif kind == _TEXT and shape != _NOTE:
            length, text = int.from_bytes(body[10:12], "little"), ""
        elif kind == _MORE and len(text) < length and len(text := text + _letters(body)) >= length:
            yield f"[Text box: {' '.join(text.split())}]"


def _has_result(formula: bytes) -> bool:
    """A program that does not calculate saves empty text as the result of every formula."""
    return (formula[6], formula[12:14]) != (3, b"\xff\xff")


def _formula_text(workbook: Any, formula: bytes, row: int, column: int) -> str:
    try:
        text = decompile_formula(workbook, formula[22:], len(formula) - 22, FMLA_TYPE_CELL, row, column)
    except FormulaError, AssertionError, LookupError, struct.error:
        return ""
    return f"={text}" if text else ""
