"""The tool as members use it, through its subprocesses."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from orchestration.adapters.tables import capped, store
from orchestration.adapters.tools import tables
from orchestration.adapters.tools.files import StoredFile
from orchestration.engine.errors import ToolError

SALES = "Region;Day;Amount\nNorth;13.01.2026;1.234,50 €\nSouth;02.02.2026;0,10 €\nNorth;03.02.2026;0,20 €\n"
ENDLESS = "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 1"


def stored(folder: Path, name: str, text: str) -> StoredFile:
    path = folder / name / "original"
    path.parent.mkdir()
    path.write_text(text, encoding="utf-8")
    return StoredFile(name, path, 1)


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("files"), "Sales 2026.csv", SALES)


async def ask(files, sql):
    return await tables.query(files, tables.Query(sql=sql))


def query_processes():
    def is_query(process):
        try:
            return process.cmdline()[-1:] == ["orchestration.adapters.tables.query"]
        except psutil.Error:
            return False

    return list(filter(is_query, psutil.Process().children()))


async def test_a_file_is_described_and_queried(sales):
    described = await tables.describe([sales], sales)

    assert described.rows == 3
    assert described.text.splitlines() == [
        'Table "Sales 2026" (3 rows) has these columns:',
        """- "Region" VARCHAR. Values: 'North', 'South'""",
        '- "Day" DATE. The file has the day first.',
        '- "Amount" DECIMAL(18,2). In €.',
        "Its first 3 rows:",
        "Region,Day,Amount",
        "North,2026-01-13,1234.50",
        "South,2026-02-02,0.10",
        "North,2026-02-03,0.20",
        """To group or filter by month, use year("Day") and month("Day"), which give numbers.""",
    ]
    assert await ask([sales], "SELECT count(*) AS n FROM Sales 2026") == "n\n3"
    fenced = '```sql\nSELECT Region, sum(Amount) AS total FROM "Sales 2026" GROUP BY 1 ORDER BY 1;\n```'
    assert (
        await ask([sales], fenced)
        == 'Region,total\nNorth,1234.70\nSouth,0.10\n\nOver all 2 rows of this result, "total" adds up to 1,234.80.'
    )


async def test_a_file_is_converted_once_under_any_name_until_the_version_changes(sales):
    (parquet,) = (await tables.parquet_files([sales])).values()
    first = parquet.stat().st_ino

    assert await tables.parquet_files([StoredFile("other.tsv", sales.path, 2)]) == {"other": parquet}
    assert parquet.stat().st_ino == first

    index = sales.path.with_name("tables.json")
    index.write_text(json.dumps({"version": 0}))
    await tables.parquet_files([sales])

    assert parquet.stat().st_ino != first
    assert sorted(each.name for each in parquet.parent.iterdir()) == ["original", "table-0.parquet", "tables.json"]


async def test_an_error_lists_the_tables_and_why_a_file_gives_none(sales, tmp_path):
    broken = stored(tmp_path, "broken.csv", 'item,price\n"pipe,3\nnut,4\n')
    gone = StoredFile("gone.csv", tmp_path / "gone" / "original", 1)

    with pytest.raises(ToolError) as error:
        await ask([sales, broken, gone], "SELECT sum(price) FROM sales_2026")

    assert '"price" not found' in str(error.value)
    assert 'Table "Sales 2026" (3 rows): "Region" VARCHAR, "Day" DATE, "Amount" DECIMAL(18,2)' in str(error.value)
    assert '“broken.csv”: A quote (") in line 2 is not closed' in str(error.value)
    assert "“gone.csv”: It is no longer stored." in str(error.value)
    assert await tables.describe([broken], broken) is None
    assert (await ask([sales], "show tables;")).startswith('Table "Sales 2026" (3 rows): "Region" VARCHAR')


async def test_an_answer_carries_the_doubts_about_the_columns_it_uses(tmp_path):
    weights = stored(tmp_path, "weights.csv", "item,weight\na,1.234\nb,2.500\n")

    answer = await ask([weights], "SELECT sum(comma_number(weight)) AS kg FROM weights")

    assert answer.startswith('kg\n3734.00\n\nNote on "weight": It is left as text: “1.234” in row 2 is ambiguous.')
    with pytest.raises(ToolError, match=r'(?s)A cast of "weight" could give a wrong result.*point_number\("weight"\)'):
        await ask([weights], "SELECT sum(weight::DOUBLE) FROM weights")


async def test_stop_kills_the_query_which_has_none_of_the_environment(monkeypatch):
    monkeypatch.setenv("TEAMSITE_SECRET_KEY", "secret")
    asking = asyncio.create_task(ask([], ENDLESS))
    async with asyncio.timeout(20):
        while not (found := query_processes()):
            await asyncio.sleep(0.01)
        assert "TEAMSITE_SECRET_KEY" not in found[0].environ()

        asking.cancel()
        while found[0].is_running():
            await asyncio.sleep(0.01)

    assert asking.cancelled()


@pytest.mark.parametrize(
    ("caps", "limit"),
    [(capped.Caps(0.05), "takes over the limit of 0.05 seconds"), (capped.Caps(30, 5), "limit of 5 MB of memory")],
)
async def test_the_parent_ends_a_query_past_its_caps(monkeypatch, caps, limit):
    monkeypatch.setattr(tables, "CAPS", caps)

    with pytest.raises(ToolError, match=limit):
        await ask([], ENDLESS)

    assert not query_processes()


async def test_a_conversion_past_its_cap_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(store, "CAPS", capped.Caps(0.01))

    answer = await ask([stored(tmp_path, "slow.csv", SALES)], "SHOW TABLES")

    assert "Making a table of it takes over the limit of 0.01 seconds. Split it up." in answer


async def test_without_the_extra_it_says_what_to_install(monkeypatch, sales):
    monkeypatch.setitem(sys.modules, "duckdb", None)

    assert "teamsite[compute]" in tables.unusable()
    assert await tables.describe([sales], sales) is None
    with pytest.raises(ToolError, match="optional package"):
        await ask([sales], "SELECT 1")


def test_the_server_does_not_import_duckdb():
    code = "import sys; from orchestration.adapters.tools import tables; tables.unusable(); print(*sys.modules)"

    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert not {"duckdb", "pandas", "numpy", "openpyxl"} & set(modules)


async def test_a_long_result_is_cut_short_and_comes_with_the_sums_of_all_its_rows(sales):
    lines = (await ask([sales], "SELECT range AS n, 2.50 AS price FROM range(1001)")).splitlines()

    assert lines[30:] == [
        "29,2.50",
        "(Only the first 30 rows. Group or filter, or use LIMIT and OFFSET for the rest.)",
        "",
        'Over all 1,001 rows of this result, "price" adds up to 2,502.50.',
    ]


async def test_a_column_of_a_look_up_table_is_joined_unless_that_would_count_a_row_twice(sales, tmp_path):
    sql = """SELECT sum(Amount) FROM "Sales 2026" WHERE Office = 'Hill'"""
    offices = stored(tmp_path, "offices.csv", "Region,Office\nNorth,Hill\nSouth,Bay\n")
    answer = await ask([sales, offices], sql)
    assert "\n1234.70\n" in answer and 'ran on "Sales 2026" LEFT JOIN "offices"' in answer

    twice = stored(tmp_path, "twice.csv", "Region,Office\nNorth,Hill\nNorth,Hill\n")
    with pytest.raises(ToolError, match="Office"):
        await ask([sales, twice], sql)


async def test_subtotals_come_with_their_total_unless_the_result_has_one_already(sales):
    sql = 'SELECT Region, sum(Amount) AS a FROM "Sales 2026" GROUP BY '
    plain, with_total = (await ask([sales], f"{sql}Region; {sql}ROLLUP (Region)")).split("Region,a")[1:]
    assert '"a" adds up to 1,234.80' in plain and "adds up" not in with_total
