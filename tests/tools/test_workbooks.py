"""The stock list was written once, and saved in each format by LibreOffice."""

import io
import struct
import zipfile
from datetime import date

import pytest
from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Font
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
        (1234.5, "[$-10409]#,##0.00", "1234.5"),
        (234, "#,##0 USD", "234 USD"),
        (1.25, "h:mm", "30:00:00"),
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


ORDERS = """[Sheet Orders]
7.5%,,~~INV-0042~~,Terms
[Link in D1: https://example.com/a//b?c=%20#top]
[Comment on A1: Check this.]""".splitlines()
ADDRESS = "https://example.com/a//b?c=%20"


def orders_xlsx():
    book = Workbook()
    sheet = book.active
    sheet.title = "Orders"
    sheet.append([0.075, None, 42, "Terms"])
    sheet["A1"].number_format, sheet["C1"].number_format = "0.0%", '"INV-"0000'
    sheet["C1"].font = Font(strike=True)
    sheet["A1"].comment = Comment("Check this.", "")
    sheet["D1"].hyperlink = ADDRESS
    sheet["D1"].hyperlink.location = "top"
    return saved(book.save)


def orders_xlsb():
    def record(kind, layout="", *values, texts=()):
        body = struct.pack(f"<{layout}", *values)
        body += b"".join(struct.pack("<I", len(text)) + text.encode("utf-16-le") for text in texts)
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def links(**targets):
        each = (f'<Relationship Id="{kind}" Type="x/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    styles = [record(43, "2xH", 0), record(43, "2xH", 8), record(47, "16x"), record(617)]
    styles += (record(47, "2xHH10x", number, font) for number, font in ((0, 0), (10, 0), (164, 1)))
    parts = {
        "_rels/.rels": links(officeDocument="book.bin"),
        "_rels/book.bin.rels": links(worksheet="sheet.bin", styles="styles.bin", sharedStrings="strings.bin"),
        "_rels/sheet.bin.rels": links(hyperlink=ADDRESS, comments="comments.bin"),
        "book.bin": record(156, "8x", texts=["worksheet", "Orders"]),
        "strings.bin": record(19, "x", texts=["Terms"]),
        "styles.bin": record(44, "H", 164, texts=['"INV-"0000']) + b"".join(styles),
        "comments.bin": record(635, "36x") + record(637, "x", texts=["Check this."]),
        "sheet.bin": record(0, "I", 0)
        + record(5, "IId", 0, 1, 0.075)
        + record(2, "III", 2, 2, 42 << 2 | 2)
        + record(18, "II", 0, 0)
        + record(494, "4I", 0, 0, 3, 3, texts=["hyperlink", "top"]),
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return file.getvalue()


def orders_xml():
    return f"""<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
    <Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Styles>
    <Style ID="a"><NumberFormat Format="Percent"/></Style>
    <Style ID="b"><Font StrikeThrough="1"/><NumberFormat Format='"INV-"0000'/></Style>
    </Styles><Worksheet Name="Orders"><Table><Row>
    <Cell StyleID="a"><Data Type="Number">0.075</Data><Comment><Data>Check this.</Data></Comment></Cell>
    <Cell Index="3" StyleID="b"><Data Type="Number">42</Data></Cell>
    <Cell HRef="{ADDRESS}#top"><Data Type="String">Terms</Data></Cell></Row></Table></Worksheet></Workbook>""".encode()


@pytest.mark.parametrize("orders", [orders_xlsx, orders_xlsb, orders_xml])
def test_formats_links_and_comments_are_read_in_each_of_excels_forms(orders):
    assert sorted(lines_in("orders.xls", orders())) == sorted(ORDERS)


@pytest.mark.parametrize("name", ["links.xls", "links.ods"])
def test_links_text_boxes_and_struck_cells_are_read_in_other_workbooks(name):
    assert {"~~900~~", "750", "[Link in A1: https://example.com/terms]", "[Text box: Prices exclude tax]"} <= set(
        lines_in(name)
    )


def test_an_old_workbook_that_was_never_calculated_gives_its_formulas():
    data = bytearray(sample("links.xls"))
    result = data.index(struct.pack("<d", 40.5))
    data[result : result + 8] = b"\x03\0\0\0\0\0\xff\xff"
    assert "Terms,20.25,40.5" in lines_in("links.xls")
    assert "1,Terms,20.25,=B1+B1" in lines_in("links.xls", bytes(data))
