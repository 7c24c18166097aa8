"""A column of the table `grid` on its way from text to a type."""

from collections.abc import Mapping

from .child import Database
from .header import MISSING
from .table import Column, counted, listed, literal, quoted, shortened

FIRST_VALUES = 50

_ERROR = r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|WERT!|BEZUG!|NV|#+)|Err:[0-9]+"


class Draft:
    """Tests are SQL on the table `seen`, which has each value `v` once, with its count `n` and its first `line`.

    A *reading* is a decimal mark, or an order of day and month.
    """

    def __init__(self, database: Database, cell: str, name: str, known: set[str]) -> None:
        self.database, self.cell, self.column, self.known = database, cell, Column(name), known
        self.name = quoted(name)
        self.proven: set[str] = set()
        self.undecided: set[str] = set()
        database.execute(
            f"""CREATE OR REPLACE TABLE seen AS SELECT {cell} AS v, count(*) AS n, min(line) AS line,
            regexp_full_match(v, {literal(f"{MISSING}|{_ERROR}")}) AS gap FROM grid WHERE v IS NOT NULL GROUP BY v"""
        )
        self.first = [
            value for (value,) in self.rows(f"SELECT v FROM seen WHERE NOT gap ORDER BY line LIMIT {FIRST_VALUES}")
        ]
        self.total = self.count("true")

    def rows(self, sql: str) -> list[tuple]:
        return self.database.execute(sql).fetchall()

    def counts(self, *tests: str) -> tuple[int, ...]:
        sums = ", ".join(f"coalesce(sum(n) FILTER ({test}), 0)" for test in tests)
        return self.rows(f"SELECT {sums} FROM seen WHERE NOT gap")[0]

    def count(self, test: str) -> int:
        return self.counts(test)[0]

    def examples(self, test: str, most: int = 3, among: str = "NOT gap") -> str:
        found = self.rows(f"SELECT v, line FROM seen WHERE {among} AND ({test}) ORDER BY line LIMIT {most}")
        return ", ".join(f"“{shortened(value, 40)}” in row {line:,}" for value, line in found)

    def is_rare(self, count: int) -> bool:
        """A few numbers or dates among words do not make a column mixed."""
        return 4 * count < self.total

    def change(self, kind: str, sql: str) -> None:
        self.column.type = kind
        self.database.execute(f"ALTER TABLE grid ALTER {self.cell} TYPE {kind} USING {sql}")

    def convert(self, kind: str, sql: str) -> None:
        """Marks of a missing value become NULL. In a column of text they stay, since NA may be Namibia."""
        if gaps := self.rows("SELECT v, n FROM seen WHERE gap ORDER BY line"):
            sql = f"CASE WHEN {self.cell} NOT IN ({', '.join(literal(value) for value, _ in gaps)}) THEN {sql} END"
            self.note(f"NULL stands for {listed([f'“{v}” ({counted(n, "row")})' for v, n in gaps], 3)}.")
            if errors := self.examples(f"regexp_full_match(v, {literal(_ERROR)})", among="gap"):
                self.warn(f"Errors in the sheet are NULL, so totals leave them out: {errors}.")
        self.change(kind, sql)

    def note(self, sentence: str) -> None:
        self.column.note = f"{self.column.note} {sentence}".strip()

    def warn(self, sentence: str) -> None:
        self.column.warning = f"{self.column.warning} {sentence}".strip()

    def doubt(self, why: str) -> None:
        self.column.in_doubt = True
        self.warn(f"It is left as text: {why}")

    def mixed(self, kind: str, fits: str, expression: str) -> None:
        others = f"NOT ({fits})"
        self.doubt(
            f"it has {kind} and {counted(self.count(others), 'other value')}, such as {self.examples(others)}. Correct"
            f" those in the file, or use {expression}, which makes them NULL, and say that they were left out."
        )

    def ambiguous(self, example: str, expressions: Mapping[str, str], fits: str) -> None:
        ways = " ".join(f"If it has {reading}, use {sql}." for reading, sql in expressions.items())
        self.doubt(f"{example} is ambiguous. {ways} Ask which is meant, or say which you took.")
        if others := self.examples(f"NOT ({fits})"):
            self.warn(f"Either makes NULL of {others}.")
        else:
            self.undecided = set(expressions)
