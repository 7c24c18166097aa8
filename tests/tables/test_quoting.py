from pathlib import Path

import pytest

from orchestration.adapters.tables.names import named
from orchestration.adapters.tables.quoting import with_dates_as_text, with_quotes
from orchestration.adapters.tables.table import Column, Table

COLUMNS = [Column(name, values=["North"]) for name in ("Net amount", "Net amount (€)", "2026", "due date", "due_date")]
TABLES = named([("Sales 2026.csv", Path(), [Table("", "", 1, COLUMNS, [], [], [])])])


@pytest.mark.parametrize(
    ("sql", "mended"),
    [
        ("SELECT sum(net amount) FROM Sales 2026", 'SELECT sum("Net amount") FROM "Sales 2026"'),
        (r"SELECT \'x\', \"2026\"", """SELECT 'x', "2026\""""),
        ('SELECT "%Y-%m", "North", "2026-03", "Typo"', """SELECT '%Y-%m', 'North', '2026-03', "Typo\""""),
        ("SELECT Net amount (€), Net_amount, Netamount", 'SELECT "Net amount (€)", "Net amount", "Net amount"'),
        ("SELECT sum('Net amount'), max('North')", """SELECT sum("Net amount"), max('North')"""),
        ("""SELECT "Net amount", 'Net amount', `Net amount`, 2026, due_date, cabinet amounts""", None),
    ],
)
def test_quotes_are_mended_and_nothing_else_changes(sql, mended):
    assert with_quotes(sql, TABLES) == (mended or sql)


def test_a_date_that_is_matched_with_like_is_taken_as_text():
    tables = named([("a.csv", Path(), [Table("", "", 1, [Column("Day", "DATE"), Column("Note")], [], [], [])])])
    sql = """SELECT day WHERE a."Day"{0} LIKE '2026-03%' OR day{0} not like 'day like' OR Note LIKE 'a'"""
    assert with_dates_as_text(sql.format(""), tables) == sql.format("::VARCHAR")
