"""The subprocess that turns a file into a Parquet file for each of its tables."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import duckdb

from ..documents.formats import extract
from ..documents.reading import Source, Unreadable
from ..documents.sheets.sheet import ExtractedWorkbook
from . import columns, grid, layout, totals
from .child import Database, serve, shown
from .table import Conversion, Table, literal, quoted, shortened

_FIRST_ROWS = 3
_NUMBER_TYPES = ("BIGINT", "DECIMAL", "DOUBLE")
_NO_MEMORY = "It needs over the limit of memory. Split it up."


def convert(database: Database, data: bytes, folder: Path, *, may_be_prose: bool = False) -> Conversion:
    try:
        # Under this name, the content alone decides what it is.
        found = extract(data, Source("table.xls"))
        if found.is_plain_text:
            grids = [grid.of_text(found.text)]
            grids[0].notes += filter(None, [found.omissions.remark])
        elif isinstance(found, ExtractedWorkbook):
            grids = [grid.of_sheet(sheet) for sheet in found.sheets]
        else:
            raise Unreadable("It is neither delimited text nor a workbook. Save it as .xlsx or .csv.")
        if may_be_prose and not grids[0].is_regular:
            return Conversion()
    except Unreadable as problem:
        return Conversion(problem="" if may_be_prose else str(problem))
    except MemoryError:
        return Conversion(problem=_NO_MEMORY)
    tables, problems = [], []
    for number, each in enumerate(grids):
        try:
            tables.append(_table(database, each, folder / f"table-{number}.parquet", may_be_prose))
        except (Unreadable, MemoryError, duckdb.OutOfMemoryException) as error:
            why = str(error) if isinstance(error, Unreadable) else _NO_MEMORY
            problems.append(f"Sheet “{each.sheet}” is left out. {why}" if each.sheet else why)
    return Conversion([table for table in tables if table], " ".join(problems[:3]))


def _table(database: Database, source: grid.Grid, target: Path, may_be_prose: bool) -> Table | None:
    scratch = target.with_suffix(".csv")
    found = layout.load(database, source, scratch)
    scratch.unlink(missing_ok=True)
    if not found or (may_be_prose and not _looks_meant(source, found)):
        return None
    typed = columns.typed(database, found, source.known_points)
    amounts = [f"c{at}" for at, each in zip(found.names, typed, strict=True) if each.type.startswith(_NUMBER_TYPES)]
    found.warnings += totals.last_row_warning(database, amounts)
    rows = f"SELECT {', '.join(f'c{at} AS {quoted(name)}' for at, name in found.names.items())} FROM grid"
    ((count,),) = database.execute(f"COPY ({rows}) TO {literal(str(target))} (FORMAT parquet)").fetchall()
    first = database.execute(f"{rows} LIMIT {_FIRST_ROWS}").fetchall()
    first_rows = [[shortened(shown(value), 40) for value in row] for row in first]
    return Table(source.sheet, target.name, count, typed, first_rows, source.notes + found.notes, found.warnings)


def _looks_meant(source: grid.Grid, found: layout.Layout) -> bool:
    """Logs and verse can have a comma in each line too, and code a tab."""
    has_names_over_values = bool(found.header.rows and found.header.value_columns)
    return len(found.names) > 1 and (source.delimiter in ("\t", "") or has_names_over_values)


def _work(database: Database, path: str, folder: str, may_be_prose: bool) -> dict[str, Any]:
    return asdict(convert(database, Path(path).read_bytes(), Path(folder), may_be_prose=may_be_prose))


if __name__ == "__main__":
    serve(_work)
