"""The stock list was written once, and saved in each format by LibreOffice."""

from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH

from .documents import edited, extracted, lines_in, sample, saved, text_in

STOCK = """[Sheet Stock]


Kind,Value
zip,01234-5678
invoice,INV-0042
share,7.56%
loss,-1234.567
euro,-9.5 €
dollar,1200 $
weight,2.5 kg
thousands,"1,235K (1234567)"
phone,(555) 123-4567
day,2024-03-01
at,2024-03-01 09:30:00
time,09:30:00
hours,37:30:00
flag,TRUE
error,#DIV/0!
double,84
tiny,0.00001234
debit,50 DR (-50)

Merged,,7
[Comment on B4: Check this.]

[Sheet Rates (hidden)]
,0.3""".splitlines()


@pytest.mark.parametrize("name", ["stock.xlsx", "stock.xls", "stock.ods"])
def test_a_workbook_reads_alike_in_every_format(name):
    lines = text_in(name).splitlines()
    # LibreOffice itself rounds the card's sixteen digits when it writes an .xlsx.
    assert ("card,1234567890123456" in lines) == (name != "stock.xlsx")
    assert [line for line in lines if "left out" not in line and not line.startswith("card")] == STOCK
    assert extracted(name).omissions.left_out == "Left out: 1 chart, 1 picture."


@pytest.mark.parametrize(
    ("value", "pattern", "text"),
    [
        (501, "00000", "00501"),
        (12345, "00000", "12345"),
        (123456789, "000-00-0000", "123-45-6789"),
        (1234.5678, "#,##0.00", "1234.5678"),
        (1234567, "#,##0,", "1234567"),
        (-0.075, "0%", "-7.5%"),
        (3, '0" %"', "3 %"),
        (12.5, '"USD" 0.00', "USD 12.50"),
        (-12.505, '"$"#,##0.00_);("$"#,##0.00)', "-12.505 $"),
        (0, '_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_)', "0 $"),
        (1.5, "# ?/?", "1.5"),
        (7, ";;;", "7"),
        (1, '"Yes";;"No"', "Yes (1)"),
        (0.1 + 0.2, "General", "0.3"),
        (123456789012, "0.00E+00", "123456789012"),
        (99999999, "yyyy-mm-dd", "99999999"),
    ],
)
def test_a_format_adds_meaning_and_never_changes_the_figure(value, pattern, text):
    book = Workbook()
    book.active["A1"], book.active["A1"].number_format = value, pattern
    assert lines_in("book.xlsx", saved(book.save)) == ["[Sheet Sheet]", text]


def test_formulas_with_no_saved_result_name_cells_that_can_be_found():
    book = Workbook()
    book.active["B3"], book.active["C3"], book.active["B4"], book.active["C4"] = 20, "=B3*2", 30, "=B4*2"

    def filled_down(xml):
        return xml.replace("<f>B3*2", '<f t="shared" si="0">B3*2').replace("<f>B4*2", '<f t="shared" si="0">')

    data = edited(saved(book.save), "xl/worksheets/sheet1.xml", filled_down)
    assert lines_in("book.xlsx", data) == ["[Sheet Sheet]", "Row,A,B,C", "3,,20,=B3*2", "4,,30,=B4*2"]
    assert "no saved result" in extracted("book.xlsx", data).omissions.remark


def test_dates_that_count_from_1904_and_a_stray_cell_in_the_far_corner():
    book = Workbook()
    book.epoch = MAC_EPOCH
    book.active["A1"], book.active["Z1048576"] = date(2024, 3, 1), "x"
    assert lines_in("book.xlsx", saved(book.save))[1:] == ["2024-03-01", "[Row 1048576 is next]", "," * 25 + "x"]


def test_an_old_workbook_keeps_its_formats_whatever_its_name():
    assert text_in("rates.xls").endswith(",00501,7.5%,12.5 £")
    assert "Café crème,Zürich,2024-03-14,1234.5" in lines_in("orders.csv", sample("orders.xls"))
