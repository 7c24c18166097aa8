"""HTML tables, which many programs export under the name .xls."""

lazy from bs4 import BeautifulSoup

from ..html import span_of
from .sheet import Sheet


def extract(source: str) -> Sheet:
    """One below another, with an empty row between two."""
    sheet, number, table = Sheet("", hidden=False), 0, None
    taken_until: dict[int, int] = {}
    page = BeautifulSoup(source, "lxml")
    for line_break in page.find_all("br"):
        line_break.replace_with(" ")
    for row in page.find_all("tr"):
        number, column = number + 1, 1
        if (own := row.find_parent("table")) is not table:
            number, table, taken_until = number + (table is not None), own, {}
        for cell in row.find_all(["td", "th"], recursive=False):
            while taken_until.get(column, 0) >= number:
                column += 1
            last_row = number + span_of(cell, "rowspan") - 1
            sheet.put(number, column, "" if cell.find("tr") else " ".join(cell.get_text().split()))
            sheet.merge_down(number, column, last_row)
            taken_until |= dict.fromkeys(range(column, column + span_of(cell, "colspan")), last_row)
    return sheet
