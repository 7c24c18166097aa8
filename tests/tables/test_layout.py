"""Which rows of a file are its data."""

from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

from orchestration.adapters.tables import convert, names
from tests.tools.documents import sample, saved


def bars(found):
    return " / ".join("|".join(row) for row in [found.names, *found.rows])


@pytest.mark.parametrize(
    ("text", "table", "told"),
    [
        ("sep=;\na,b;c\nx,y;1\n", "a,b|c / x,y|1", ""),
        ("amount\n1,5\n2,25\n", "amount / 1.50 / 2.25", ""),
        ("Sales, net\nBy day, 2026\na;b\n1,5;2,5\n", "a|b / 1.5|2.5", "row 1 “Sales, net”"),
        ("x,y,tags\n1,2,a;b\n3,4,c;d\n", "x|y|tags / 1|2|a;b / 3|4|c;d", ""),
        ('a,b\n"two\nlines",1\n5" nail,2\n', 'a|b / two\nlines|1 / 5" nail|2', ""),
        (",,,\n,a,,b\n,x,,1\n,,,\n,y,,2\n", "a|b / x|1 / y|2", ""),
        ("a,A,,a\nx,1,2,3\n", "a|A_2|column3|a_3 / x|1|2|3", ""),
        ("a,b\n", "a|b", ""),
        (",amount\nx,1\ny,2\n", "column1|amount / x|1 / y|2", ""),
        ("a,b\nx,1\ny,2\n\na,b\nz,3\n", "a|b / x|1 / y|2 / z|3", "it may be another table"),
        ("a,b,c\nx,1,2\ny,3,4\n\nz,open,5\nw,6,7\n", "a|b|c / x|1|2 / y|3|4 / z|open|5 / w|6|7", ""),
        ('a,b,c\nx,1,p\ny,2,"q\nr"\nZed,,\n', "a|b|c / x|1|p / y|2|q\nr / Zed||", ""),
        ("# Report, all\n# ---\na,b\nx,1\n", "a|b / x|1", "row 1 “# Report | all”"),
        ("#,b\n#1,2\n#2,3\n", "#|b / #1|2 / #2|3", ""),
        (",Total\nIncome,\nSales,5\nFees,2\n", "column1|Total / Income| / Sales|5 / Fees|2", ""),
        ("id,a,b,c\nWho,Age?,Size?,Pets?\nI0,I1,I2,I3\nx,1,2,3\ny,4,5,6\n", "id|a|b|c / x|1|2|3 / y|4|5|6", "several"),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2><b>x</b><td>1,200.50<tr><td>3<tr><td>y<br>z<td>&nbsp;</table>",
            "a|b / x|1200.50 / x|3.00 / y z|",
            "",
        ),
        ("Report,Sales\nOn,2026-01-01\n\nitem,n\nx,1\ny,2\n", "item|n / x|1 / y|2", "row 1 “Report | Sales”"),
        ("Ana,2000\nBo,3500\nCy,12\n", "Ana|2000 / Bo|3500 / Cy|12", "Taken for the header: row 1 “Ana | 2000”"),
        ("x,1\ny,2\n", "column1|column2 / x|1 / y|2", "row 1 “x | 1” is counted as data"),
        ("Ana,1990,2001\nBo,1985,2003\n", "column1|column2|column3 / Ana|1990|2001 / Bo|1985|2003", "No header"),
        ("Region,2025,2026\nNorth,1,2\n", "Region|2025|2026 / North|1|2", ""),
        ("Region,2025\nNorth,1\nSouth,2\n", "Region|2025 / North|1 / South|2", ""),
        ("Run:,2026-01-01\nRows:,1\nitem,n\nx,1\n", "item|n / x|1", "row 2 “Rows: | 1”"),
        (",2025,,2026,\nRegion,Q1,Q2,Q1,Q2\nN,1,2,3,4\n", "Region|2025 Q1|2025 Q2|2026 Q1|2026 Q2 / N|1|2|3|4", ""),
        ("item,mass,price\n,kg,EUR\nx,1,2\ny,3,4\n", "item|mass|price / x|1|2 / y|3|4", "row 2 “kg | EUR”"),
        ("item,n\nx,open\ny,1\nz,2\n", "item|n / x|open / y|1 / z|2", ""),
        ("a,b\nx,1\na,b\ny,2\n", "a|b / x|1 / y|2", "repeat the header are set aside: 3"),
        ("a,b,c\nx,1,2\ny,3\n", "a|b|c / x|1|2 / y|3|", "Too few cells, so the last columns are NULL: row 3"),
        ("a,b,c\nx,1,2\ny,3,4\nZed,,\n", "a|b|c / x|1|2 / y|3|4 / Zed||", ""),
        ("a,b\nx,1\ny,2\nSource: the ledger\n", "a|b / x|1 / y|2", "row 4 “Source: the ledger”"),
        ("a,b\nx,1\ny,2\n\nProvisional, unaudited\n", "a|b / x|1 / y|2", "row 5 “Provisional | unaudited”"),
        ("| a | b |\n|---|--:|\n| x | 1 |\n", "a|b / x|1", ""),
        ("n,a,b\n1,x,p\nWest\n2,y,q\n3,z,r\n", "n|a|b / 1|x|p / 2|y|q / 3|z|r", "row 3 “West”"),
    ],
)
def test_the_table_is_found(read, text, table, told):
    (found,) = read(text)

    assert bars(found) == table
    assert told in found.told


@pytest.mark.parametrize(
    ("rows", "amounts", "told"),
    [
        ("N,a,1/N,b,2/N Total,,3/S,a,4/S Total,,4/Grand Total,,7", "1 2 4", "twice: row 4 “N Total”, row 6"),
        ("N,a,1/N,b,2/N,,3/S,a,4/S,b,5/S,,9/,,12", "1 2 4 5", "twice: row 4"),
        ("N,a,1/N,b,2/N,Total,3/S,a,4/S,b,5/S,Total,9", "1 2 4 5", "twice: row 4 “Total”"),
        ("Total,,7/N,a,3/S,b,4", "3 4", "twice: row 2"),
        ("N,a,1/S,b,3/Total,,4/Average,,2", "1 3", "row 5 “Average | 2”"),
        ("N,a,1/S,b,2/TOTAL:,,99", "1 2", "not the sum of the rows: row 4 “TOTAL: | 99”"),
        ("Shell,a,1/Total,b,5/BP,c,2", "1 5 2", "Counted as data"),
        ("Shell,a,1/Total,b,1/BP,c,2", "1 1 2", "Counted as data"),
        ("Shell,a,1/BP,c,2/Total,b,5", "1 2 5", "Counted as data"),
        ("Aldi,a,1/Total Wine,b,5/Lidl,Colgate Total,2/Spar,c,4", "1 5 2 4", ""),
        ("N,a,1/N,b,1/,c,2/S,a,5/S,b,6", "1 1 2 5 6", "row 4"),
        ("Ana,a,1/Bo,b,2/Max,,3", "1 2 3", ""),
        ("N,a,1/N,b,2/S,a,4/Allt,allt,7", "1 2 4 7", "sum of other rows: row 5 “Allt | allt | 7”"),
        ("All,all,7/N,a,1/N,b,2/S,a,4", "7 1 2 4", "sum of other rows: row 2 “All | all | 7”."),
        ("Jan,a,1/Feb,a,6/Q1,a,7/Apr,a,4/May,a,5/Q2,a,9", "1 6 7 4 5 9", "rows: row 4 “Q1 | a | 7”, row 7"),
        ("N,a,7/x,a,1/y,a,6/S,a,9/x,a,4/y,a,5", "7 1 6 9 4 5", "rows: row 2 “N | a | 7”, row 5"),
        ("Shell,a,1/BP,b,2/Total,c,3/Eni,d,9", "1 2 3 9", "Counted as data"),
        ("Ana,a,1/Bo,b,2/Cy,,3", "1 2 3", "Counted as data"),
        ("Opening balance,a,50/N,b,2/S,c,4", "50 2 4", "totals or notes: row 2"),
        ("N,a,1/N,b,2/S,a,4//Tax rate,,20", "1 2 4 20", "totals or notes: row 6 “Tax rate | 20”"),
        ("N,a,10/N,b,20/Subtotal,,30/VAT,,6/Total,,36", "10 20 6", "totals or notes: row 5 “VAT | 6”"),
    ],
)
def test_totals_are_set_aside_and_data_that_resembles_them_is_not(read, rows, amounts, told):
    (found,) = read("who,what,amount\n" + rows.replace("/", "\n"))

    assert " ".join(row[2] for row in found.rows) == amounts
    assert told in found.told


def test_stacked_tables_are_parted_and_the_largest_has_the_name(read):
    found = read("Region,2025,2026\nN,1,2\nS,3,4\n\nCosts\nItem,2025,2026\nx,5,6\ny,7,8\n\nDay,n\n2026-01-01,9\n")

    assert list(map(bars, found)) == [
        "Region|2025|2026 / N|1|2 / S|3|4",
        "Item|2025|2026 / x|5|6 / y|7|8",
        "Day|n / 2026-01-01|9",
    ]
    assert all("one of several tables" in each.table.warnings[-1] for each in found)
    named = names.named([("plan.csv", Path(), [each.table for each in found])])
    assert [(each.name, "plan.csv" in each.aliases) for each in named] == [
        ("plan_row1", False),
        ("plan", True),
        ("plan_row10", False),
    ]


def test_a_number_that_an_unquoted_comma_split_is_not_summed(read):
    (found,) = read("item,amount\na,5.50\nb,1,234.50\nc,2.50\n")

    assert found.table.columns[1].in_doubt
    assert "“1,234.50” in row 3" in found.table.columns[1].warning


def test_a_code_page_is_read_and_named(read):
    (found,) = read("Stadt;Größe\nMünchen;1,5\nKöln;2\nDüsseldorf;3\n".encode("cp1252"))

    assert bars(found) == "Stadt|Größe / München|1.5 / Köln|2.0 / Düsseldorf|3.0"
    assert "It was read as" in found.told


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("a\tb\nx\t1\ny\t2\n", True),
        ("a,b\nx,1\ny,2\n", True),
        ("Dear Ana,\n\nthanks for the figures.\nThey add up, at last.\n", False),
        ("".join(f"2026-01-01 10:00:0{n},123 INFO started\n" for n in range(5)), False),
        ('<rows>\n<row a="1;2"/>\n<row a="1;2"/>\n<row a="1;2"/>\n' + '<row a="1;2"/>\n' * 9 + "</rows>", False),
    ],
)
def test_a_text_file_is_a_table_only_if_it_looks_like_one(read, text, is_table):
    assert bool(read(text, may_be_prose=True)) == is_table


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "It is empty."),
        (sample("locked.xlsx"), "It is encrypted."),
        (b"<html><body><p>Hello</p></body></html>", "Save it as .xlsx or .csv."),
        (b"a," * 1001 + b"\n" + b"1," * 1001, "the limit is 1,000"),
    ],
    ids=["empty", "locked", "page", "wide"],
)
def test_a_file_that_gives_no_table_says_why(database, tmp_path, data, problem):
    assert problem in convert.convert(database, data, tmp_path).problem


@pytest.mark.parametrize("name", ["stock.xlsx", "stock.xls", "stock.ods"])
def test_every_format_of_workbook_is_read(read, name):
    stock, rates = read(sample(name))

    assert stock.names[:2] == ["Kind", "Value"]
    assert ["loss", "-1234.567", ""] in stock.rows
    assert (rates.rows, rates.table.notes[0]) == ([["0.3"]], "The sheet is hidden.")


def test_a_workbook_gives_a_table_for_each_sheet_with_its_stored_values(read):
    book = Workbook()
    sheet = book.active
    for row in [
        ["Orders"],
        ["Region", "Day", "Weight", "Freight", "Budget", "Code", "Double"],
        ["North", date(2026, 2, 1), 1.234, 10, 1234567, 42, "=C3*2"],
        [None, date(2026, 2, 3), 2.125, None, 500, 43, "=C4*2"],
        ["Total", None, "=SUM(C3:C4)"],
    ]:
        sheet.append(row)
    for cells in ("A1:G1", "A3:A4", "D3:D4"):
        sheet.merge_cells(cells)
    for row in (3, 4):
        sheet.cell(row, 5).number_format, sheet.cell(row, 6).number_format = '#,##0,"K"', '"INV-"0000'
    book.create_sheet("Empty")
    typed = book.create_sheet("Typed")
    typed.append(["Weight"]), typed.append(["1.234"])

    orders, as_text = read(saved(book.save))

    assert orders.rows == [
        ["North", "2026-02-01", "1.234", "10", "1234567", "INV-0042", "=C3*2"],
        ["North", "2026-02-03", "2.125", "", "500", "INV-0043", "=C4*2"],
    ]
    assert [column.in_doubt for column in orders.table.columns] == [False] * 6 + [True]
    assert "formulas with no saved result, such as “=C3*2” in row 3" in orders.table.columns[6].warning
    assert "merged over several rows is only in the first: 10 in row 3" in orders.told
    assert (as_text.table.sheet, as_text.table.columns[0].in_doubt) == ("Typed", True)
