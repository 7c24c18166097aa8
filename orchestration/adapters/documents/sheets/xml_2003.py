"""Excel's XML of 2003, which many programs still export under the name .xls."""

from .. import cells
from ..omissions import Omissions
from ..package import Element, attribute, every, tag
from .sheet import Sheet

_NAMED_PATTERNS = {"Percent": "0%", "Euro Currency": "0 €"}


def extract(root: Element, omissions: Omissions) -> list[Sheet]:
    styles = {attribute(style, "ID"): style for style in every(root, "Style")}
    return [_sheet(each, styles, omissions) for each in root.iterfind("{*}Worksheet")]


def _sheet(source: Element, styles: dict[str, Element], omissions: Omissions) -> Sheet:
    sheet = Sheet(attribute(source, "Name"), hidden="Hidden" in source.findtext("{*}WorksheetOptions/{*}Visible", ""))
    number = 0
    for row in source.iterfind("{*}Table/{*}Row"):
        number, column = int(attribute(row, "Index") or number + 1), 0
        for cell in row.iterfind("{*}Cell"):
            column = int(attribute(cell, "Index") or column + 1)
            if (value := cell.find("{*}Data")) is not None:
                look = {tag(each): each for each in styles.get(attribute(cell, "StyleID"), ())}
                text = _text(value, attribute(look.get("NumberFormat"), "Format"))
                sheet.put(number, column, text, struck=attribute(look.get("Font"), "StrikeThrough") == "1")
            elif formula := attribute(cell, "Formula"):
                sheet.put_formula(number, column, formula, omissions)
            sheet.add_link(number, column, attribute(cell, "HRef"))
            for comment in cell.iterfind("{*}Comment"):
                sheet.add_comment(number, column, "".join(comment.itertext()))
            sheet.merge_down(number, column, number + int(attribute(cell, "MergeDown") or 0))
            column += int(attribute(cell, "MergeAcross") or 0)
        number += int(attribute(row, "Span") or 0)
    return sheet


def _text(value: Element, pattern: str) -> str:
    text = "".join(value.itertext())
    match attribute(value, "Type"):
        case "Number":
            is_named = pattern.replace(" ", "").replace("/", "").isalpha() and pattern[0].isupper()
            return cells.stored_number(text, _NAMED_PATTERNS.get(pattern, "") if is_named else pattern)
        case "Boolean":
            return cells.written(text == "1")
        case "DateTime":
            return text.removesuffix(".000").removesuffix("T00:00:00").removeprefix("1899-12-31T").replace("T", " ")
    return text
