import io
from datetime import datetime

import openpyxl
import pytest

from orchestration.adapters.exports.excel import TooLarge, workbook
from orchestration.adapters.exports.outline import tables_in


def opened(sheets):
    return openpyxl.load_workbook(io.BytesIO(workbook(sheets)))


def column(*texts, beside=""):
    sheet = opened({"Data": [["A", "B"], *([text, beside] for text in texts)]}).active
    return [cell for (cell,) in sheet.iter_rows(min_row=2, max_col=1)]


def test_figures_and_dates_become_values_that_show_as_they_were_written():
    expected = {
        "42": (42, "0"),
        "−0.50": (-0.5, "0.00"),
        "1,234,567": (1234567, "#,##0"),
        "–3.5": (-3.5, "0.0"),
        "(500)": (-500, "0;(0)"),
        "$(7.50)": (-7.5, '"$"0.00;("$"0.00)'),
        "-$12.00": (-12, '"$"0.00'),
        "(£1,222.50)": (-1222.5, '"£"#,##0.00;("£"#,##0.00)'),
        "1.234,50 €": (1234.5, '#,##0.00" €"'),
        "CHF 1'200": (1200, '"CHF "#,##0'),
        "7.1%": (0.071, "0.0%"),
        "+4%": (0.04, "+0%;-0%;0%"),
        "1.5e-07": (1.5e-7, "0.0E+00"),
        "2026-01-31": (datetime(2026, 1, 31), "yyyy-mm-dd"),
        "2026-01-31T09:30": (datetime(2026, 1, 31, 9, 30), "yyyy-mm-dd hh:mm"),
    }
    assert [(cell.value, cell.number_format) for cell in column(*expected)] == list(expected.values())


def test_what_a_value_would_spoil_stays_text():
    texts = [
        *("007", "4006381333931", "12345678901234567890", "+4420794609", "555 123 456", "192.168.100.200", "12E3"),
        *("1,234", "1.234", "1,23,4", "1-2", "03/04/2026", "2026-02-30", "1899-01-01", "2026-01-31T09:30Z"),
        *("=1+1", "+A1", "-2+3", "@SUM(A1)", "#N/A", "TRUE", "NaN", "١٢", "1234567890123456.78", "$5%"),
    ]
    assert [(cell.value, cell.data_type) for cell in column(*texts)] == [(text, "s") for text in texts]
    assert column("=1+1")[0].quotePrefix


@pytest.mark.parametrize(
    ("texts", "beside", "values"),
    [
        (["1,234", "5.50"], "", [1234, 5.5]),
        (["1,234", "5,50"], "", [1.234, 5.5]),
        (["1.234", "980"], "12,5 %", [1234, 980]),
        (["1.234", "980"], "0.5", [1.234, 980]),
        (["1,234", "980"], "", ["1,234", "980"]),
        (["01067", "10115"], "", ["01067", "10115"]),
        (["5", "n/a"], "", [5, "n/a"]),
        (["$1,234", "$980"], "", [1234, 980]),
        (["1,234"], "-€2,500", [1234]),
        (["€ 1,859", "€ 2,10"], "", [1.859, 2.1]),
        (["€ 1,859"], "2,5%", ["€ 1,859"]),
        (["1,234", "980", "n/a"], "", ["1,234", "980", "n/a"]),
        (["1.234 €", "980 €"], "", ["1.234 €", "980 €"]),
        (["12 345", "980"], "", ["12 345", "980"]),
        (["5.00-", "7.00"], "", ["5.00-", "7.00"]),
        (["(1)", "(2)"], "", ["(1)", "(2)"]),
    ],
)
def test_a_figure_is_read_by_the_cells_around_it(texts, beside, values):
    assert [cell.value for cell in column(*texts, beside=beside)] == values


def test_the_header_is_bold_frozen_text_and_columns_fit():
    sheet = opened({"Data": [["2026", "Note"], ["1,234,567,890.00", "word " * 40, "extra"], ["1"]]}).active
    assert (sheet["A1"].value, sheet["A1"].font.b, sheet["A2"].font.b, sheet.freeze_panes) == (
        "2026",
        True,
        False,
        "A2",
    )
    assert 17 <= sheet.column_dimensions["A"].width <= 22
    assert (sheet.column_dimensions["B"].width, sheet["B2"].alignment.wrap_text) == (62, True)
    assert (sheet["C2"].value, sheet["A3"].value) == ("extra", 1)


def test_sheet_names_are_made_legal_and_distinct():
    names = ["a/b: [c]?", "A B C", "", "'x'", "History", "y" * 40, "y" * 41, "😀" * 20]
    legal = ["a b c", "A B C (2)", "Sheet", "x", "History (2)", "y" * 31, "y" * 27 + " (2)", "😀" * 15]
    assert opened(dict.fromkeys(names, ())).sheetnames == legal


def test_characters_that_xml_forbids_are_marked():
    assert column("a\0b\x0b\ud800\uffff")[0].value == "a\ufffdb\ufffd\ufffd\ufffd"


@pytest.mark.parametrize(("rows", "limit"), [([["A"], ["x" * 32_768]], "32,767.*row 2"), ([[""] * 16_385], "16,384")])
def test_what_excel_cannot_hold_is_refused_and_not_cut(rows, limit):
    with pytest.raises(TooLarge, match=limit):
        workbook({"Data": rows})


def test_a_tables_cells_keep_their_meaning_without_their_formatting():
    row = "| **5** | 10<sup>3</sup> | ~~9~~ 8 | [a](https://a.example) | $|x|$ | a<br>b |"
    text = f"```\n| no | table |\n|-|-|\n```\n\n> | A |\n> |---|\n\n|1|2|3|4|5|6|\n|-|-|-|-|-|-|\n{row}"
    cells = ["5", "10^3", "~~9~~ 8", "a (https://a.example)", "$|x|$", "a\nb"]
    assert tables_in(text) == [[["A"]], [list("123456"), cells]]
