import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.adapters.tools.writing import file_bytes

DATA = [
    *("-5", "+1.5e3", "-$1,200.50", "-", "-5 kg (net)", "-10% until May", "+44 20 7946 0958", "+1(555) 010-0199"),
    *("-1.5E+10", "-1e+5"),
    *("@ana", "--verbose", "- call Ana (today)", "=> next", "===", "Summer sale; -10% until May", "a; =b", "1\n- 2"),
]
FORMULAS = ["=1+1", "=A1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", '-1+HYPERLINK("x")', "＝1+1"]


def table(*rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def cells(name, text, delimiter):
    written = file_bytes(name, text).decode("utf-8-sig")
    return list(csv.reader(io.StringIO(written, newline=""), delimiter=delimiter))


@pytest.mark.parametrize(("name", "delimiter"), [("t.csv", ","), ("t.csv", ";"), ("t.tsv", "\t")])
def test_formulas_become_text_and_data_stays_as_it_is(name, delimiter):
    data = table(["a", "b"], *([cell, cell] for cell in DATA), delimiter=delimiter)
    assert file_bytes(name, data).decode() == data
    formulas = table(["a", "b"], FORMULAS, delimiter=delimiter)
    assert cells(name, formulas, delimiter)[1] == [f"'{cell}" for cell in FORMULAS]


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        ("t.csv", '"Desk, oak","Summer sale; -10% until May",200\n=A1,"b",-5\n', None),
        ("t.tsv", "-5\tcold, dry\n=A1\t2\n", None),
        ("t.csv", "\ufeff=A1,città\n", None),
        ("t.csv", "a,b\nx;=SUM(B2),2\n", "a,b\nx;'=SUM(B2),2\n"),
        ("t.csv", "città\n", "\ufeffcittà\n"),
    ],
)
def test_a_formula_changes_no_other_cell(name, text, written):
    assert file_bytes(name, text).decode() == (written or text.replace("=A1", "'=A1"))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.lists(st.sampled_from([*',;\t\n" -a', "=SUM(A1)"])).map("".join), min_size=1, max_size=4))
def test_no_locale_finds_a_function_and_only_apostrophes_are_added(row):
    text = table(["a", "b"], row)
    assert file_bytes("t.csv", text).decode().replace("'", "") == text
    for delimiter in ",;\t":
        assert not [cell for row in cells("t.csv", text, delimiter) for cell in row if cell.startswith("=SUM")]
