"""Tells rows that sum up other rows from data that only has such a word in it, by doing the sums."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

from . import numbers
from .child import Database
from .header import Header, is_word

_TOTAL = (
    "(?:grand |sub[- ]?|sous-)?totals?|totale|totaal|subtotaal|totalt|sum|summa|suma|soma|(?:zwischen|gesamt|end)?summe"
    "|(?:ins)?gesamt(?:ergebnis|betrag)?|ergebnis|razem|celkem|yhteensä|toplam|итого|всего|合計|合计|小計|小计|総計|总计|합계"
)
_STATISTIC = "average|avg|mean|median|count|min|max|minimum|maximum|durchschnitt|mittelwert|moyenne|promedio"
_LABEL = rf"(?i)[*\s]*(?:(?:{_TOTAL})(?:[\s:(*].*)?|.*\s(?:{_TOTAL})[:*]*|(?:{_STATISTIC}):?)"
_ONLY_TOTAL = re.compile(rf"(?i)[*\s]*(?:{_TOTAL}|total g[eé]n[eé]ral)[\s:.*]*")
_FORMULA = re.compile(r"(?i)=(?:SUM|SUBTOTAL)\(")
_MOST_CHECKED = 4
_MOST_SUSPECTS = 2000


@dataclass
class Suspect:
    row: int
    cells: list[str]
    label: str
    """The cell with a word such as “Total”, if there is one."""
    is_sparse: bool
    """It leaves empty a column that data fills, or has its label where data has a number or a date."""
    is_last: bool
    """Only other suspects follow."""
    adds_up: bool = False

    @property
    def has_other_words(self) -> bool:
        return any(cell != self.label and is_word(cell) for cell in self.cells)

    @property
    def is_plainly_total(self) -> bool:
        return bool(_ONLY_TOTAL.fullmatch(self.label))


def find(database: Database, header: Header, columns: list[int]) -> tuple[list[Suspect], list[Suspect]]:
    """The rows that are totals, and those that may be."""
    suspects = _suspects(database, header, columns) if header.number_columns else []
    alike: dict[str, list[bool]] = defaultdict(list)
    for each in suspects:
        alike[each.label].append(each.adds_up)
    shares = {label: sum(checks) / len(checks) for label, checks in alike.items()}
    after_total = False
    totals, unsure = [], []
    for each in suspects:
        if not each.label:
            is_habit = shares[""] == 1 and len(alike[""]) > 1
            is_total = each.adds_up and (is_habit or (each is suspects[-1] and each.is_last))
        elif each.is_plainly_total:
            is_alone = len(alike[each.label]) == 1 and not each.has_other_words
            is_total = shares[each.label] > 0.5 or (each.is_last and is_alone) or each.is_sparse
        else:
            is_total = (each.adds_up and shares[each.label] > 0.5) or (each.is_last and (each.is_sparse or after_total))
        if is_total:
            totals.append(each)
        elif (each.label and (each.is_plainly_total or each.is_sparse or each.is_last)) or (
            each.adds_up and (each.label or shares[""] > 0.5)
        ):
            unsure.append(each)
        after_total = is_total
    return totals, unsure


def _suspects(database: Database, header: Header, columns: list[int]) -> list[Suspect]:
    cells = ", ".join(f"c{at}" for at in columns)
    counts = database.execute(f"SELECT count(*), {', '.join(f'count(c{at})' for at in columns)} FROM grid").fetchall()[
        0
    ]
    full = [at for at, count in zip(columns, counts[1:], strict=True) if 2 * count >= counts[0]]
    keys = [at for at in full if at not in header.number_columns] or full[:1]
    labels = ", ".join(f"CASE WHEN regexp_full_match(c{at}, $label) THEN c{at} END" for at in columns)
    misplaced = [f"regexp_full_match(c{at}, $label)" for at in columns if at in header.value_columns]
    sparse = " OR ".join([*(f"c{at} IS NULL" for at in keys), *misplaced, "false"])
    database.execute(
        f"""CREATE OR REPLACE TABLE suspects AS
        FROM (SELECT line, coalesce({labels}, '') AS label, coalesce({sparse}, false) AS sparse FROM grid)
        WHERE label <> '' OR sparse""",
        {"label": _LABEL},
    )
    # So many rows with gaps are data.
    ((count,),) = database.execute("SELECT count(*) FROM suspects").fetchall()
    if count > _MOST_SUSPECTS:
        database.execute("DELETE FROM suspects WHERE label = '' AND line < (SELECT max(line) FROM grid)")
    checked = [at for at in columns if at in header.number_columns][-_MOST_CHECKED:]
    if not checked or not database.execute("FROM suspects LIMIT 1").fetchall():
        return []
    amounts = [numbers.value(f"c{at}", header.number_columns[at]) for at in checked]
    # A stretch is a suspect, with the rows between it and the one before.
    stretches = database.execute(
        f"""SELECT s.line, any_value(label), any_value(sparse), count(*),
            any_value([{cells}]) FILTER (g.line = s.line),
            any_value([{", ".join(f"n{at}" for at in checked)}]) FILTER (g.line = s.line),
            [{", ".join(f"coalesce(sum(n{at}) FILTER (g.line IS DISTINCT FROM s.line), 0)" for at in checked)}]
        FROM (SELECT *, {", ".join(f"{sql} AS n{at}" for at, sql in zip(checked, amounts, strict=True))} FROM grid) g
        ASOF LEFT JOIN suspects s ON g.line <= s.line GROUP BY s.line ORDER BY s.line NULLS LAST"""
    ).fetchall()
    return _checked(stretches)


def _checked(stretches: list[tuple]) -> list[Suspect]:
    """A total is the sum of the rows since the top or since an earlier total, or of the rows below it."""
    last_data = max((at for at, each in enumerate(stretches) if each[3] > 1 or each[0] is None), default=len(stretches))
    running, rows = [Decimal(0)] * len(stretches[0][6]), 0
    rest = [sum(column) for column in zip(*(each[6] for each in stretches), strict=True)]
    starts = [{Decimal(0): 0} for _ in running]
    labels, suspects = Counter(each[1] for each in stretches), []
    for at, (line, label, is_sparse, size, cells, own, between) in enumerate(stretches):
        if line is None:
            break
        running, rows = [a + b for a, b in zip(running, between, strict=True)], rows + size - 1
        suspect = Suspect(line, [cell or "" for cell in cells], label, is_sparse, is_last=at >= last_data)
        # That a row equals the one above it proves little.
        least = 1 if label and (is_sparse or not suspect.has_other_words or labels[label] > 1) else 2
        following = stretches[at + 1] if label and size == 1 and at + 1 < len(stretches) else None
        checks = [
            rows - starts[n].get(running[n] - amount, rows) >= least
            or bool(following and following[3] > 1 and amount in (following[6][n], rest[n]))
            for n, amount in enumerate(own)
            if amount
        ]
        by_formula = (label or suspect.is_last) and any(map(_FORMULA.match, suspect.cells))
        suspect.adds_up = bool(by_formula or (any(checks) and (label or all(checks))))
        if not (suspect.adds_up or (is_sparse and suspect.is_plainly_total)):
            running, rows = [a + (b or 0) for a, b in zip(running, own, strict=True)], rows + 1
        if suspect.adds_up or suspect.is_plainly_total or not any(own):
            for n, total in enumerate(running):
                starts[n][total] = rows
        suspects.append(suspect)
    return suspects
