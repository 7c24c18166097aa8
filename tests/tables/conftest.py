"""The subprocesses' work, done in this one."""

from dataclasses import dataclass

import pytest

from orchestration.adapters.tables import child, convert, numbers
from orchestration.adapters.tables.table import Table, literal


@dataclass
class Converted:
    table: Table
    rows: list[list[str]]

    @property
    def names(self):
        return [column.name for column in self.table.columns]

    @property
    def told(self):
        return " ".join(self.table.notes + self.table.warnings)


@pytest.fixture(scope="session")
def database():
    with child.connect(1024) as connection:
        for mark in numbers.MACROS:
            connection.execute(numbers.macro(mark))
        yield connection


@pytest.fixture(scope="session")
def read(database, tmp_path_factory):
    """Gives the tables of a file. The last is also the view `t`."""
    folder = tmp_path_factory.mktemp("tables")

    def tables_in(content: str | bytes, **options) -> list[Converted]:
        found = convert.convert(database, content.encode() if isinstance(content, str) else content, folder, **options)
        assert not found.problem
        return [Converted(table, rows_of(table)) for table in found.tables]

    def rows_of(table):
        database.execute(f"CREATE OR REPLACE VIEW t AS FROM {literal(str(folder / table.parquet))}")
        return [list(map(child.shown, row)) for row in database.execute("FROM t").fetchall()]

    return tables_in
