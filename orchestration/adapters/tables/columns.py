"""Gives each column of the table `grid` its type, or says why it stays text."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from . import dates, numbers
from .child import Database
from .header import MISSING
from .layout import Layout
from .numbers import COMMA, POINT
from .table import Column, counted, listed, literal, quoted, shortened

_ERROR = r"#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|WERT!|BEZUG!|NV|#+)|Err:[0-9]+"
_FEW_VALUES = 12
_MOST_SCALE = 10
_MARKS = {POINT: "a decimal point", COMMA: "a decimal comma"}


def typed(database: Database, layout: Layout, known_points: set[int]) -> list[Column]:
    """What the columns that are clear agree on, such as a decimal comma, settles those that are not."""
    settled: set[str] = set()
    columns = {}
    for at, name in layout.names.items():
        typist = _Typist(database, f"c{at}", Column(name), {POINT} if at in known_points else set())
        if at in layout.split_numbers:
            typist.doubt(
                f"{layout.split_numbers[at]} may be one number that its comma has split. Put quotes around it in the"
                f" file. If it is not, use {numbers.MACROS[POINT]}({quoted(name)})."
            )
        else:
            typist.settle()
        columns[at] = typist
        # A workbook's own numbers say nothing of how its text was typed.
        settled |= typist.proven - typist.known
    for typist in columns.values():
        if len(agreed := typist.readings & settled) == 1:
            typist.column, typist.known = Column(typist.column.name), agreed
            typist.settle()
            how = _MARKS.get(reading := agreed.pop(), f"the {reading}")
            typist.column.warning = f"It could be read two ways, and was read with {how}, like the other columns."
    return [typist.column for typist in columns.values()]


@dataclass
class _Typist:
    """Tests are made on the table `seen`, which has each value `v` once, with its count `n` and its first `line`."""

    database: Database
    cell: str
    column: Column
    known: set[str]

    def __post_init__(self) -> None:
        self.proven: set[str] = set()
        self.readings: set[str] = set()
        """Those between which the column itself cannot decide."""

    def settle(self) -> None:
        self.database.execute(
            f"""CREATE OR REPLACE TABLE seen AS SELECT {self.cell} AS v, count(*) AS n, min(line) AS line,
            regexp_full_match(v, {literal(f"{MISSING}|{_ERROR}")}) AS gap FROM grid WHERE v IS NOT NULL GROUP BY v"""
        )
        total = self._count("true")
        if formula := self._examples("regexp_matches(v, '^=[^=]')", 1):
            self.doubt(
                f"it has formulas with no saved result, such as {formula}. Work it out from the other columns, or"
                " open the file in a spreadsheet program, save it and attach it again."
            )
        elif total and not self._count("lower(v) NOT IN ('true', 'false')", any_will_do=True):
            self._convert("BOOLEAN", f"{self.cell}::BOOLEAN")
        elif not (total and (self._as_dates(total) or self._as_numbers(total))):
            self._as_text()

    def doubt(self, why: str) -> None:
        self.column.in_doubt, self.column.warning = True, f"It is left as text: {why}"

    def _one(self, sql: str) -> Any:
        return self.database.execute(sql).fetchall()[0][0]

    def _count(self, test: str, *, any_will_do: bool = False) -> int:
        found = f"FROM seen WHERE NOT gap AND ({test}){' LIMIT 1' * any_will_do}"
        return self._one(f"SELECT coalesce(sum(n), 0) FROM ({found})")

    def _examples(self, test: str, most: int = 3, among: str = "NOT gap") -> str:
        found = self.database.execute(f"SELECT v, line FROM seen WHERE {among} AND ({test}) ORDER BY line LIMIT {most}")
        return ", ".join(f"“{shortened(value, 40)}” in row {line:,}" for value, line in found.fetchall())

    def _convert(self, kind: str, sql: str) -> None:
        self.column.type = kind
        if gaps := self.database.execute("SELECT v, n FROM seen WHERE gap ORDER BY line").fetchall():
            sql = f"CASE WHEN {self.cell} NOT IN ({', '.join(literal(value) for value, _ in gaps)}) THEN {sql} END"
            self._note(f"NULL stands for {listed([f'“{v}” ({counted(n, "row")})' for v, n in gaps], 3)}.")
            if errors := self._examples(f"regexp_full_match(v, {literal(_ERROR)})", among="gap"):
                self.column.warning = f"Errors in the sheet are NULL, so totals leave them out: {errors}."
        self.database.execute(f"ALTER TABLE grid ALTER {self.cell} TYPE {kind} USING {sql}")

    def _note(self, sentence: str) -> None:
        if sentence not in self.column.note:
            self.column.note = f"{self.column.note} {sentence}".strip()

    def _mixed(self, kind: str, fits: str, total: int, expression: str) -> None:
        others = total - self._count(fits)
        self.doubt(
            f"it has {kind} and {counted(others, 'other value')}, such as {self._examples(f'NOT ({fits})')}. Correct"
            f" those in the file, or use {expression}, which makes them NULL, and say that they were left out."
        )

    def _ambiguous(self, example: str, expressions: dict[str, str]) -> None:
        ways = " ".join(f"If it {meaning}, use {sql}." for meaning, sql in expressions.items())
        self.doubt(f"{example} is ambiguous. {ways} Ask which is meant, or say which you took.")

    def _as_text(self) -> None:
        rows = self.database.execute(f"SELECT v, n FROM seen ORDER BY line LIMIT {2 * _FEW_VALUES + 1}").fetchall()
        if len(rows) <= _FEW_VALUES and any(n > 1 for _, n in rows) and all(len(value) <= 40 for value, _ in rows):
            self.column.values = sorted(value for value, _ in rows)
        if len(rows) > 2 * _FEW_VALUES:
            return
        spellings: dict[str, str] = {}
        for value, _ in rows:
            if (
                other := spellings.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
            ) != value:
                self.column.warning = f"“{shortened(other)}” and “{shortened(value)}” count as different values."

    def _as_dates(self, total: int) -> bool:
        if 2 * self._count(f"regexp_matches(v, '{dates.ROUGHLY}')") < total:
            return False
        iso = f"regexp_full_match(v, '{dates.ISO}') AND TRY_CAST(v AS TIMESTAMP) IS NOT NULL"
        if self._count(iso) == total:
            has_zone = self._count("regexp_matches(v, ':.*[-+]')", any_will_do=True)
            self._convert_dates(f"{self.cell}::TIMESTAMPTZ::TIMESTAMP" if has_zone else f"{self.cell}::TIMESTAMP")
            self._note("In UTC." if has_zone else "")
            return True
        first = self.database.execute("SELECT v FROM seen WHERE NOT gap ORDER BY line LIMIT 20").fetchall()
        if not any(dates.is_date(value) for (value,) in first):
            return False
        shapes = "FROM seen WHERE NOT gap GROUP BY translate(v, '012345678', '999999999') ORDER BY sum(n) DESC, 1"
        examples = [value for (value,) in self.database.execute(f"SELECT min(v) {shapes} LIMIT 300").fetchall()]
        if not any(map(dates.format_of, examples)):
            self._mixed("dates", iso, total, f"TRY(date({quoted(self.column.name)}))")
            return True
        return self._as_written_dates(examples, total)

    def _as_written_dates(self, examples: list[str], total: int) -> bool:
        ordered = [each for each in examples if dates.has_order(each)]
        orders = (dates.DAY_FIRST, dates.MONTH_FIRST)[: 2 if ordered else 1]
        sql = {order: dates.parsed("v", examples, order) for order in orders}
        shown = {order: dates.parsed(quoted(self.column.name), examples, order) for order in orders}
        counts = {order: self._count(f"{sql[order]} IS NOT NULL") for order in orders}
        best = max(orders, key=lambda order: (counts[order], order in self.known))
        if 2 * counts[best] < total:
            return False
        differ = " <> ".join(sql.values()) if ordered else "false"
        is_tie = len(set(counts.values())) == 1 and best not in self.known
        # A spreadsheet that opens dates of the other order swaps day and month in some, and leaves the rest as text.
        is_half_converted = ordered and any(re.fullmatch(dates.ISO, each) for each in examples)
        if is_tie and (example := self._examples(differ, 1)):
            self._ambiguous(example, {f"has the {order}": shown[order] for order in orders})
            self.readings = set(orders) if counts[best] == total else set()
        elif counts[best] < total:
            self._mixed("dates", f"{sql[best]} IS NOT NULL", total, shown[best])
        else:
            self._convert_dates(dates.parsed(self.cell, examples, best))
            self._note(f"The file has the {best}." if ordered else "")
            self.proven = {best} if ordered and not is_tie else set()
            if is_half_converted:
                self.column.warning = (
                    f"Some dates were written like {ordered[0]} and some with the year first. A spreadsheet may have"
                    " swapped day and month in the latter, so check them."
                )
        return True

    def _convert_dates(self, sql: str) -> None:
        has_time = self._count(
            "regexp_matches(v, ':') AND NOT regexp_matches(v, '[ T]0?0:00(:00)?$')", any_will_do=True
        )
        self._convert("TIMESTAMP" if has_time else "DATE", sql)

    def _as_numbers(self, total: int) -> bool:
        is_wide = self._count("regexp_matches(v, '[０-９]')", any_will_do=True)
        value, cell = (numbers.narrow(each) if is_wide else each for each in ("v", self.cell))
        counts = {mark: self._count(numbers.fits(value, mark)) for mark in numbers.MACROS}
        best = max(counts, key=lambda mark: (counts[mark], mark in self.known))
        if 2 * counts[best] < total or self._is_codes(total):
            return False
        name = quoted(self.column.name)
        either = f"{numbers.fits(value, POINT)} AND {numbers.fits(value, COMMA)} AND regexp_matches({value}, '[.,]')"
        is_tie = counts[POINT] == counts[COMMA]
        if is_tie and best not in self.known and (example := self._examples(either, 1)):
            self._ambiguous(example, {f"has {how}": f"{numbers.MACROS[mark]}({name})" for mark, how in _MARKS.items()})
            if counts[best] == total:
                self.readings = set(counts)
            else:
                self.column.warning += f" Both make NULL of {self._examples(f'NOT {numbers.fits(value, best)}')}."
        elif counts[best] < total:
            kind = "numbers" if is_tie else f"numbers with {_MARKS[best]}"
            self._mixed(kind, numbers.fits(value, best), total, f"{numbers.MACROS[best]}({name})")
        elif (unit := self._unit(value, best)) is not None:
            self.proven = set() if is_tie else {best}
            self._convert_numbers(numbers.plain(cell, best), unit)
        return True

    def _is_codes(self, total: int) -> bool:
        if self._count("regexp_matches(v, '[.,][0-9]')", any_will_do=True):
            return False
        codes = self._count(f"regexp_full_match(v, '''?(?:{numbers.CODE})')", any_will_do=True)
        lengths = "SELECT min(length(v)) = max(length(v)) FROM seen WHERE NOT gap"
        return bool(codes or (self._count("regexp_full_match(v, '[0-9]{12,}')") == total and self._one(lengths)))

    def _unit(self, value: str, mark: str) -> str | None:
        """None if the values have several, so that they cannot be added up."""
        marked = f"regexp_matches({value}, '[^-0-9.,]')"
        unit = f"CASE WHEN {marked} THEN {numbers.unit(value)} ELSE '' END"
        if not self._count(marked, any_will_do=True):
            return ""
        found = (
            f"SELECT {unit}, arg_min(v, line) FROM seen WHERE NOT gap AND regexp_matches({value}, '[1-9]') GROUP BY 1"
        )
        units = dict(self.database.execute(f"{found} ORDER BY min(line) LIMIT 5").fetchall())
        if len(units) > 1 and any(re.fullmatch(numbers.CURRENCY, each) for each in units):
            units.pop("", None)
        if len(units) < 2:
            return next(iter(units), "")
        name = quoted(self.column.name)
        self.doubt(
            f"its values have different units, as in {listed([f'“{each}”' for each in units.values()], 5)}. To total"
            f" each by itself, use {numbers.MACROS[mark]}({name}) and GROUP BY unit_of({name})."
        )
        return None

    def _convert_numbers(self, plain: str, unit: str) -> None:
        cell, is_percent = self.cell, unit == "%"
        self._convert("VARCHAR", plain)
        exponent = f"CASE WHEN contains(lower({cell}), 'e') THEN split_part(lower({cell}), 'e', 2)::INT ELSE 0 END"
        end = f"coalesce(nullif(instr(lower({cell}), 'e'), 0) - 1, strlen({cell}))"
        point = f"nullif(instr({cell}, '.'), 0)"
        measures = f"max(coalesce({end} - {point}, 0) - {exponent}), max(abs({cell}::DOUBLE))"
        scale, largest = self.database.execute(f"SELECT {measures} FROM grid").fetchall()[0]
        scale = max(scale, 0) + 2 * is_percent
        if scale > _MOST_SCALE or largest >= 1e24:
            kind = "DOUBLE"
        elif scale or largest >= 1e18:
            # The narrower type is faster, but leaves less room for products.
            kind = f"DECIMAL({18 if scale <= 2 and largest < 1e9 else 38},{scale})"
        else:
            kind = "BIGINT"
        self.column.type = kind
        self.database.execute(f"ALTER TABLE grid ALTER {cell} TYPE {kind} USING {cell}::{kind}{' * 0.01' * is_percent}")
        self._note("Percentages as fractions: 5% is 0.05." if is_percent else unit and f"In {unit}.")
        if kind == "BIGINT" and re.search(r"(?i)date|datum|fecha", self.column.name) and 20_000 < largest < 60_000:
            days = f"DATE '1899-12-30' + {quoted(self.column.name)}::INT"
            self.column.warning = f"These may be a spreadsheet's day numbers. For dates, use {days}."
