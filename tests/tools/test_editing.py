import io

import openpyxl
import pytest

from orchestration.adapters.tools.writing import Edit, edited, file_bytes
from orchestration.engine.errors import ToolError


@pytest.mark.parametrize(
    ("text", "old", "new", "expected"),
    [
        ("a\r\nb\r\nc", "a\nb", "x\ny", "x\r\ny\r\nc"),
        ("Costs rose\n  by 3% (a.k.a. $5).", "rose by 3% (a.k.a. $5)", r"fell \1", r"Costs fell \1."),
        ("\n  one\ttwo\n\nthree  four ", "wo three\nfo", "-", "\n  one\tt-ur "),
        # This took minutes when each word began a new comparison.
        pytest.param("0 " * 300_000 + "1", "0\n" * 100_000 + "1", "x", "0 " * 200_000 + "x", id="repetitive"),
        ("keep, drop", ", drop", "", "keep"),
    ],
)
def test_an_edit_changes_the_quoted_passage_alone(text, old, new, expected):
    assert edited(text, Edit(name="a.md", old_text=old, new_text=new)) == expected


@pytest.mark.parametrize(("old", "problem"), [("ten", "2 times"), ("nine", "not in the file"), ("\t", "not in")])
def test_a_passage_must_stand_in_the_file_once(old, problem):
    with pytest.raises(ToolError, match=problem):
        edited("ten by ten", Edit(name="a.md", old_text=old, new_text="x"))


@pytest.mark.parametrize(
    "table",
    [
        'item,price\n"a, b",1.50\n',
        "item;price\r\na, b;1.50",
        "| item | price |\n|:--|--:|\n| **a, b** | **1.50** |",
        '```csv\nitem,price\n"a, b",1.50\n```\n',
    ],
)
def test_a_table_becomes_a_sheet_however_it_is_written(table):
    sheet = openpyxl.load_workbook(io.BytesIO(file_bytes("prices.xlsx", table))).active
    assert list(sheet.values) == [("item", "price"), ("a, b", 1.5)]


def test_a_title_above_a_markdown_table_leaves_its_columns_apart():
    sheet = openpyxl.load_workbook(
        io.BytesIO(file_bytes("a.xlsx", "Prices\n| item | n |\n|---|---|\n| a | 2 |"))
    ).active
    assert list(sheet.values) == [("Prices", None), ("item", "n"), ("a", 2)]


def test_a_thousands_separator_does_not_split_a_figure_over_two_cells():
    with pytest.raises(ToolError, match="Row 2 has 3 cells"):
        file_bytes("totals.xlsx", "region,total\nNorth,1,250.00")
