"""The subprocess that runs a member's SQL. It sees copies of the tables, and no other file."""

import json
import re
import shutil
from decimal import Decimal, localcontext
from pathlib import Path
from typing import Any

import duckdb

from . import numbers
from .child import Database, one_row, serve, shown
from .table import literal, mentions, quoted

_READING = ("SELECT", "MULTI", "CREATE")
"""PIVOT is several statements in one, and what CREATE makes is only in memory."""
_OWN_SCHEMAS = ("main", "memory", "system", "temp", "information_schema", "pg_catalog")
_TEXT_TYPES = ("varchar", "text", "string")
_NARROW_CAST = re.compile(
    r"""('[^']*'|"[^"]*"|--.*)|(::\s*|\bAS\s+(?=\w+\s*\)))(?:REAL|FLOAT|NUMERIC|DECIMAL)\b(?!\s*\()""", re.IGNORECASE
)
_HINTS = {
    r"name (?:to_char|date_format) does not|\(DATE, ": "To write a date as text, use strftime(the_date, '%Y-%m-%d').",
    r"Referenced column|\(STRING_LITERAL\)": "Names go in double quotes, and text in single quotes.",
}
_NO_PLAIN_SUMS = "avg cube grouping limit max median min over rollup union"
_SAMPLE_ROWS, _MOST_ROWS_SUMMED = 30, 100_000


class _Refused(Exception):
    pass


def answer(
    database: Database, sql: str, tables: list[dict[str, Any]], folder: str, rows: int, characters: int
) -> dict[str, Any]:
    """Each table has a `name`, `aliases`, a `path` and the columns that are `in_doubt`."""
    _confine(database, sql, tables, Path(folder))
    in_doubt = {name.casefold() for table in tables for name in table["in_doubt"]}
    results = []
    try:
        for statement in database.extract_statements(_widened(sql)):
            if statement.type.name not in _READING:
                raise _Refused("The tables can only be read. Use SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES.")
            if in_doubt and (guessed := in_doubt.intersection(_cast_columns(database, statement.query))):
                raise _Refused(f"A cast of {quoted(min(guessed))} could give a wrong result.")
            cursor = database.execute(statement.query)
            if statement.type.name != "CREATE":
                results.append(_result(cursor, rows, characters, _gives_subtotals(statement.query)))
    except MemoryError, duckdb.OutOfMemoryException:
        return {"error": "The query needs over the limit of memory. Filter or group before joining or sorting."}
    except (duckdb.Error, _Refused, OverflowError, ValueError) as error:
        return {"error": str(error).replace(folder, "")[:1500] + _hint(str(error))}
    return {"results": results}


def _widened(sql: str) -> str:
    """Here REAL and FLOAT have 7 digits, and NUMERIC has 3 decimals. Those who write them expect more."""
    return _NARROW_CAST.sub(lambda found: found[1] or f"{found[2]}DOUBLE", sql)


def _hint(error: str) -> str:
    return "".join(f"\n{hint}" for sign, hint in _HINTS.items() if re.search(sign, error))


def _confine(database: Database, sql: str, tables: list[dict[str, Any]], folder: Path) -> None:
    # DuckDB may write wherever it may read, so it is never shown the stored files.
    copies = [literal(str(shutil.copyfile(each["path"], folder / f"{n}.parquet"))) for n, each in enumerate(tables)]
    database.execute(f"SET allowed_paths = [{', '.join(copies)}]; SET enable_external_access = false")
    database.execute("SET python_enable_replacements = false; SET lock_configuration = true")
    for table, copy in zip(tables, copies, strict=True):
        names = [quoted(table["name"])]
        for alias in (each for each in table["aliases"] if mentions(sql, each)):
            names.append(quoted(alias))
            # Without quotes, sales.csv is a table in a schema.
            if (parts := re.fullmatch(r"(\w+)\.(\w+)", alias)) and parts[1].lower() not in _OWN_SCHEMAS:
                database.execute(f"CREATE SCHEMA IF NOT EXISTS {quoted(parts[1])}")
                names.append(f"{quoted(parts[1])}.{quoted(parts[2])}")
        for name in names:
            database.execute(f"CREATE VIEW {name} AS FROM read_parquet({copy})")
    for mark, name in numbers.MACROS.items():
        if mentions(sql, name):
            database.execute(numbers.macro(mark))
    if mentions(sql, "unit_of"):
        database.execute(f"CREATE MACRO unit_of(cell) AS {numbers.unit('cell')}")


def _cast_columns(database: Database, sql: str) -> set[str]:
    """The columns that are cast as they stand, to something other than text."""
    found: set[str] = set()

    def visit(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("class") == "CAST" and node.get("type_expr", {}).get("type_name", "").lower() not in _TEXT_TYPES:
            found.update(name.casefold() for name in node["child"].get("column_names", [])[-1:])
        return node

    json.loads(one_row(database, f"SELECT json_serialize_sql({literal(sql)})")[0], object_hook=visit)
    return found


def _gives_subtotals(sql: str) -> bool:
    """Plain sums by group, which add up to a whole."""
    words = set(re.findall(r"\w+", sql.casefold()))
    return {"sum", "group"} <= words and words.isdisjoint(_NO_PLAIN_SUMS.split())


def _result(cursor: Database, most_rows: int, characters: int, of_subtotals: bool) -> dict[str, Any]:
    columns = [each[0] for each in cursor.description]
    fetched = cursor.fetchmany(most_rows + 1)
    rows: list[list[str | None]] = []
    for row in fetched if len(fetched) <= most_rows else fetched[: min(most_rows, _SAMPLE_ROWS)]:
        cells = [None if value is None else shown(value) for value in row]
        if (characters := characters - sum(len(cell or "") + 1 for cell in cells)) < 0:
            if not rows:
                share = max(20, (characters + sum(len(cell or "") for cell in cells)) // len(cells))
                rows.append([f"{cell[:share]}… (cut)" if cell and len(cell) > share else cell for cell in cells])
            break
        rows.append(cells)
    sums = _sums(cursor, fetched) if len(fetched) > (1 if of_subtotals else _SAMPLE_ROWS) else None
    return {"columns": columns, "rows": rows, "has_more": len(fetched) > len(rows), "sums": sums}


def _sums(cursor: Database, fetched: list[tuple[Any, ...]]) -> tuple[int, dict[str, str]] | None:
    """The number of rows, and the sum of each column of decimals. A model that is given a list adds it up wrongly."""
    names = [each[0] for each in cursor.description]
    sums = {at: Decimal() for at, each in enumerate(cursor.description) if each[1].id == "decimal"}
    count = 0
    while sums and fetched:
        if (count := count + len(fetched)) > _MOST_ROWS_SUMMED:
            return None
        with localcontext(prec=60):
            sums = {at: so_far + sum(row[at] or 0 for row in fetched) for at, so_far in sums.items()}
        fetched = cursor.fetchmany(len(fetched))
    return (count, {names[at]: f"{total:f}" for at, total in sums.items()}) if sums else None


if __name__ == "__main__":
    serve(answer)
