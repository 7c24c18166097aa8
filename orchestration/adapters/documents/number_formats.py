"""Which number format each cell has, for the workbooks whose values come from a library that does not say."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache

lazy import xlrd
lazy from lxml import etree
lazy from openpyxl.reader.workbook import WorkbookParser
lazy from openpyxl.styles.numbers import BUILTIN_FORMATS
lazy from openpyxl.utils import coordinate_to_tuple

Formats = Callable[[str], Iterator[tuple[int, int, str]]]
"""From a sheet's name to the row and column, counted from 0, and the format of each cell where that matters."""

_LITERALS = re.compile(r'"[^"]*"|\\.|_.')
_LOCALE = re.compile(r"\[\$([^\]-]*)[^\]]*\]")
_CURRENCY = re.compile(r"[A-Z]{0,2}[$£¥€₹₩₽₺₪₫฿]|\b[A-Z]{3}\b|zł|Kč|\bkr\b|\bFt\b")


@cache
def meaning_of(pattern: str) -> tuple[bool, int, str]:
    """What a format adds to a number's meaning: that it is a percentage, a code's width, and a currency."""
    currency = _CURRENCY.search(re.sub(r"\[[^\]]*\]|_.", "", _LOCALE.sub(r" \1 ", pattern)))
    width = len(pattern) if re.fullmatch("00+", pattern) else 0
    return "%" in _LITERALS.sub("", pattern), width, currency[0] if currency else ""


def of_xlsx(data: bytes) -> Formats:
    """Only the cells' attributes are read, which is several times quicker than openpyxl."""
    package = zipfile.ZipFile(io.BytesIO(data))
    patterns = _xlsx_patterns(package)
    workbook = WorkbookParser(package, "xl/workbook.xml", keep_links=False)
    workbook.parse()
    parts = {sheet.name: link.target for sheet, link in workbook.find_sheets()}

    def formats(sheet: str) -> Iterator[tuple[int, int, str]]:
        number = 0
        for _, row in etree.iterparse(package.open(parts[sheet]), tag="{*}row", resolve_entities=False):
            number = int(row.get("r") or number + 1)
            for position, cell in enumerate(row, 1):
                if pattern := patterns.get(cell.get("s", "0")):
                    column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else position
                    yield number - 1, column - 1, pattern
            row.clear()

    return formats if patterns else none


def _xlsx_patterns(package: zipfile.ZipFile) -> dict[str, str]:
    if "xl/styles.xml" not in package.namelist():
        return {}
    styles = etree.fromstring(package.read("xl/styles.xml"), etree.XMLParser(resolve_entities=False))
    own = {int(each.get("numFmtId")): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    known = BUILTIN_FORMATS | own
    patterns = (known.get(int(style.get("numFmtId", 0)), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(number): pattern for number, pattern in enumerate(patterns) if any(meaning_of(pattern))}


def of_xls(data: bytes) -> Formats:
    workbook = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, ignore_workbook_corruption=True
    )
    patterns = [workbook.format_map[style.format_key].format_str or "" for style in workbook.xf_list]

    def formats(name: str) -> Iterator[tuple[int, int, str]]:
        sheet = workbook.sheet_by_name(name)
        for row in range(sheet.nrows):
            for column in range(sheet.row_len(row)):
                yield row, column, patterns[sheet.cell_xf_index(row, column)]

    return formats


def none(sheet: str) -> Iterator[tuple[int, int, str]]:
    return iter(())
