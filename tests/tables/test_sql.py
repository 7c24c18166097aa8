"""What SQL can reach, what tables are called, and what the member is shown."""

from pathlib import Path

import pytest

from orchestration.adapters.tables import child, names, query, wording
from orchestration.adapters.tables.table import Column, Table


def table(sheet="", columns=1):
    own = [Column(f"column {n}", values=["a value"] * 12) for n in range(columns)]
    return Table(sheet, "table-0.parquet", 5, own, [["cell"] * columns] * 3, [], [])


@pytest.fixture
def run(database, tmp_path):
    """Over the table “Sales 2026”, which has the numbers up to 999."""
    source, folder = tmp_path / "sales.parquet", tmp_path / "copies"
    folder.mkdir()
    database.execute(f"COPY (SELECT range AS n FROM range(1000)) TO '{source}'")
    given = {"name": "Sales 2026", "aliases": ["Sales_2026", "sales.csv"], "path": str(source), "in_doubt": []}

    def answer(sql, characters=1000):
        with child.connect(1024) as own:
            found = query.answer(own, sql, [given], str(folder), 3, characters)
        return found.get("error") or "\n\n".join(map(wording.result, found["results"]))

    return answer


@pytest.mark.parametrize(
    ("sql", "refusal"),
    [
        ("FROM read_text('{folder}/secret.txt')", "Permission Error"),
        ("FROM '{folder}/sales.parquet'", "Permission Error"),
        ("FROM glob('{folder}/*')", "Permission Error"),
        ("COPY (SELECT 1) TO '{folder}/secret.txt'", "can only be read"),
        ("ATTACH '{folder}/new.db'", "can only be read"),
        ("SELECT 1; SET enable_external_access = true", "can only be read"),
        ("INSTALL httpfs", "can only be read"),
        ("DELETE FROM sales_2026", "can only be read"),
    ],
)
def test_sql_reaches_only_the_tables(run, tmp_path, sql, refusal):
    (tmp_path / "secret.txt").write_text("secret")

    assert refusal in run(sql.format(folder=tmp_path))
    assert (tmp_path / "secret.txt").read_text() == "secret"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["copies", "sales.parquet", "secret.txt"]


def test_settings_are_locked_and_extensions_off(run):
    settings = ("lock_configuration", "enable_external_access", "autoload_known_extensions")

    assert run(f"SELECT {', '.join(f"current_setting('{each}')" for each in settings)}").endswith("TRUE,FALSE,FALSE")


def test_each_of_several_statements_is_answered_under_any_spelling(run):
    sql = """CREATE TABLE few AS FROM "Sales 2026" WHERE n < 2; PIVOT few ON n USING count(*);
        SELECT max(n) AS a FROM sales.csv; SELECT min(n) AS b FROM 'sales.csv'; FROM sales_2026 WHERE n < 0"""

    assert run(sql) == "0,1\n1,1\n\na\n999\n\nb\n0\n\nn\n(No rows.)"


def test_values_have_all_their_digits(run):
    sql = "SELECT 12345678901234567.89 a, 1e15 * 3 b, 0.00001::DOUBLE c, NULL d, [1.5] e, TIMESTAMP '2026-01-01' f"

    assert run(sql) == "a,b,c,d,e,f\n12345678901234567.89,3000000000000000,0.00001,NULL,[1.5],2026-01-01"


def test_casts_from_other_dialects_keep_their_digits(run):
    sql = "SELECT CAST(9999999.99 AS REAL) a, 0.0625::numeric b, 1.26::DECIMAL(4, 1) c, '::real' AS real"

    assert run(sql) == "a,b,c,real\n9999999.99,0.0625,1.3,::real"


def test_an_error_from_another_dialect_says_what_to_write(run):
    assert "use strftime(" in run("SELECT to_char(current_date, 'YYYY')")
    assert "text in single quotes" in run('FROM sales_2026 WHERE n = "North"')


def test_a_long_answer_is_cut_and_says_so(run):
    assert run("FROM sales_2026").startswith("n\n0\n1\n2\n(Only the first 3 rows.")
    assert run("SELECT repeat('x', 99) a", characters=30) == f"a\n{'x' * 29}… (cut)"


def test_tables_get_distinct_names_and_only_aliases_that_cannot_be_mistaken():
    files = [
        ("Sales 2026.csv", [table()]),
        ("sales 2026.xlsx", [table("Data")]),
        ("Plan.xlsx", [table("Data"), table("Q 1")]),
        ("Sales 2026.xlsx", [table("Plan_Data")]),
    ]

    found = names.named([(name, Path(name), tables) for name, tables in files])

    assert [each.name for each in found] == ["Sales 2026", "sales 2026_xlsx", "Plan_Data", "Plan_Q 1", "Sales 2026_2"]
    assert found[0].aliases == ["Sales 2026.csv", "Sales_2026", "Sales_2026_csv"]
    assert {"Q 1", "Q_1", "Plan_Q_1"} <= set(found[3].aliases)
    assert not {"Data", "Plan_Data"} & {alias for each in found for alias in each.aliases}


def test_a_description_of_many_wide_sheets_is_short():
    found = names.named([("Big.xlsx", Path("big"), [table(f"S{n}", columns=300) for n in range(80)])])

    text = wording.description(found, found)

    assert len(text) < 8000
    assert 'and 260 more. To list them all: DESCRIBE "Big_S0"' in text
    assert text.endswith("There are 30 more. To list them all: SHOW TABLES")


def test_a_description_says_how_a_small_table_joins_a_large_one():
    def sheet(name, rows, *columns):
        return Table(name, "", rows, list(map(Column, columns)), [], [], [])

    sheets = [sheet("A", 900, "Day", "Region"), sheet("B", 4, "Region", "Office"), sheet("C", 9, "Day", "Region")]
    found = names.named([("x.xlsx", Path("x"), sheets)])

    joins = [line.rpartition(": ")[2] for line in wording.description(found, found).splitlines() if "JOIN" in line]
    assert joins == ['FROM "x_A" LEFT JOIN "x_B" USING ("Region")', 'FROM "x_C" LEFT JOIN "x_B" USING ("Region")']
    assert wording.joins_for("SELECT Office FROM x_A", found) == [f'To filter or group by "Office", write: {joins[0]}']
    assert wording.joins_for("SELECT Typo FROM x_A", found) == []
