"""Tells rows that sum up other rows from data that only has such a word in it, by doing the sums."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from . import numbers
from .child import Database, one_row
from .header import Header, is_word

_TOTAL = (
    "(?:grand |sub[- ]?|sous-)?totals?|totale|totaal|subtotaal|totalt|sum|summa|suma|soma|(?:zwischen|gesamt|end)?summe"
    "|(?:ins)?gesamt(?:ergebnis|betrag)?|ergebnis|razem|celkem|yhteensä|toplam|итого|всего|合計|合计|小計|小计|総計|总计|합계"
)
_STATISTIC = "average|avg|mean|median|count|min|max|minimum|maximum|durchschnitt|mittelwert|moyenne|promedio"
_BALANCE = (
    "(?:opening|beginning|starting|previous|closing|ending) balance.*|(?:balance )?(?:brought|carried) forward"
    "|(?:net|gross|operating) (?:operating )?(?:income|profit|loss|earnings)|(?:anfangs|end)(?:saldo|bestand)|übertrag"
)
_LABEL = rf"(?i)[* ]*(?:{_BALANCE}|(?:{_TOTAL})(?:[ :(*].*)?|.* (?:{_TOTAL})[:*]*|(?:{_STATISTIC}):?)"
_ONLY_TOTAL = re.compile(rf"(?i)[* ]*(?:{_TOTAL}|total g[eé]n[eé]ral)[ :.*]*")
_ONLY_STATISTIC = re.compile(rf"(?i)[* ]*(?:{_STATISTIC}):?")
_ONLY_BALANCE = re.compile(rf"(?i)[* ]*(?:{_BALANCE})")
_FORMULA = re.compile(r"(?i)=(?:SUM|SUBTOTAL)\(")
_MOST_CHECKED = 4
_MOST_LABELS = 30
_MOST_SUSPECTS = 2000


@dataclass
class Suspect:
    """A row that has a word such as “Total”, or gaps."""

    row: int
    cells: list[str]
    label: str
    is_sparse: bool
    """It leaves empty a column that data fills, or has its label where data has a number or a date."""
    amounts: list[Decimal | None]
    rows_above: int
    """This and `sums_above` go back to the suspect before it."""
    sums_above: list[Decimal]
    row_above: int | None
    is_last: bool = False
    """Only other suspects follow."""
    sum_of: int = 0
    """The number of rows that add up to it."""

    @property
    def has_other_words(self) -> bool:
        return any(cell != self.label and is_word(cell) for cell in self.cells)

    @property
    def is_plainly_total(self) -> bool:
        return bool(_ONLY_TOTAL.fullmatch(self.label))

    @property
    def is_statistic(self) -> bool:
        return bool(_ONLY_STATISTIC.fullmatch(self.label))


def find(database: Database, header: Header, columns: list[int]) -> tuple[list[Suspect], list[Suspect]]:
    """The rows that are totals, and those that may be."""
    suspects = _suspects(database, header, columns)
    alike, adding_up = Counter(each.label for each in suspects), Counter(each.label for each in suspects if each.sum_of)
    has_totals = any(each.label and each.sum_of > 1 for each in suspects)
    ends_in_total = any(each.is_last and (each.is_plainly_total or each.sum_of > 1) for each in suspects)
    totals, unsure, is_below = [], [], False
    for each, previous in zip(suspects, [None, *suspects], strict=False):
        is_usual = 2 * adding_up[each.label] > alike[each.label]
        is_bare = each.is_last and not each.has_other_words
        # That a row equals the one above it proves little.
        adds_up = each.sum_of > 1 or (each.sum_of == 1 and (each.is_sparse or has_totals))
        above = each.row_above or (previous.row if previous else each.row)
        is_below |= each.is_last and each.row > above + 1
        if not each.label:
            is_total = each.sum_of > 1 and (
                1 < alike[""] == adding_up[""] or is_bare or (each.is_last and each.sum_of > 3)
            )
            may_be = (each.sum_of > 1 and (is_usual or each.is_last)) or (is_below and any(each.amounts))
        elif _ONLY_BALANCE.fullmatch(each.label):
            is_total, may_be = False, any(each.amounts)
        elif each.is_statistic:
            is_total = is_bare and ends_in_total
            may_be = is_bare and each.label != "Max"
        elif each.is_plainly_total:
            is_repeated = alike[each.label] > 1
            # A full row amid the data may add up by chance.
            adds_up &= each.is_sparse or each.is_last or not (each.has_other_words and each.rows_above)
            is_total = (is_usual and (adds_up or is_repeated)) or (is_bare and not is_repeated)
            is_total = is_total or (each.is_sparse and (is_repeated or not each.has_other_words))
            may_be = True
        else:
            is_total = (adds_up and is_usual) or (is_bare and each.is_sparse)
            may_be = each.is_sparse or is_bare or (each.sum_of > 0 and is_usual)
        if is_total:
            totals.append(each)
            is_below |= each.is_last
        elif may_be:
            unsure.append(each)
    return totals, unsure


def _suspects(database: Database, header: Header, columns: list[int]) -> list[Suspect]:
    checked = [at for at in columns if at in header.number_columns][-_MOST_CHECKED:]
    if not checked or not _mark(database, header, columns):
        return []
    amounts = ", ".join(f"{numbers.value(f'c{at}', header.number_columns[at])} AS n{at}" for at in checked)
    own, above = "FILTER (g.line = s.line)", "FILTER (g.line IS DISTINCT FROM s.line)"
    found = database.execute(
        f"""SELECT s.line, any_value([{", ".join(f"coalesce(c{at}, '')" for at in columns)}]) {own},
            any_value(label), any_value(sparse), any_value([{", ".join(f"n{at}" for at in checked)}]) {own},
            count(*) {above}, [{", ".join(f"coalesce(sum(n{at}) {above}, 0)" for at in checked)}], max(g.line) {above}
        FROM (SELECT *, {amounts} FROM grid) g ASOF LEFT JOIN suspects s ON g.line <= s.line
        GROUP BY s.line ORDER BY s.line NULLS LAST"""
    ).fetchall()
    # The rows below the last suspect come as one more, with no row of its own.
    suspects = [Suspect(*each) for each in found]
    for each in reversed(suspects if suspects[-1].row else []):
        each.is_last = True
        if each.rows_above:
            break
    _add_up(suspects)
    return [each for each in suspects if each.row]


def _mark(database: Database, header: Header, columns: list[int]) -> bool:
    """Makes the table `suspects`, and tells whether it has any."""
    counts = f"SELECT count(*), {', '.join(f'count(c{at})' for at in columns)} FROM"
    shares = [one_row(database, f"{counts} {rows}") for rows in ("grid", "(FROM grid LIMIT 3)")]
    full = [at for n, at in enumerate(columns, 1) if all(3 * each[n] > each[0] for each in shares)]
    keys = [at for at in full if at not in header.number_columns] or full[:1]
    labels = ", ".join(
        # That a cell is one word that begins with a digit is far quicker to see.
        f"CASE WHEN c{at} BETWEEN '0' AND ':' AND NOT contains(c{at}, ' ') THEN NULL"
        f" WHEN regexp_full_match(c{at}, $label) THEN c{at} END"
        for at in columns[:_MOST_LABELS]
    )
    gaps = [f"c{at} IS NULL" for at in keys] + [f"c{at} = label" for at in columns if at in header.value_columns]
    (count,) = database.execute(
        f"""CREATE OR REPLACE TABLE suspects AS
        WITH marked AS MATERIALIZED (
            SELECT line, label, coalesce({" OR ".join(gaps) or "NULL"}, false) AS sparse
            FROM (SELECT *, coalesce({labels}, '') AS label FROM grid))
        FROM marked WHERE label <> '' OR sparse""",
        {"label": _LABEL},
    ).fetchall()[0]
    if count > _MOST_SUSPECTS:
        # So many rows with gaps are data.
        database.execute("DELETE FROM suspects WHERE label = '' AND line < (SELECT max(line) - 10 FROM grid)")
    return bool(count)


def _add_up(suspects: list[Suspect]) -> None:
    """A total is the sum of the rows since the top or since an earlier total, or of the rows below it."""
    whole = [sum(column) for column in zip(*(each.sums_above for each in suspects), strict=True)]
    running, rows = [Decimal(0)] * len(whole), 0
    starts = [{Decimal(0): 0} for _ in whole]
    for each, below in zip(suspects, [*suspects[1:], None], strict=True):
        if not each.row:
            return
        running, rows = [a + b for a, b in zip(running, each.sums_above, strict=True)], rows + each.rows_above
        spans = []
        for n, amount in enumerate(each.amounts):
            if amount:
                is_heading = below and each.label and amount in (below.sums_above[n], whole[n])
                from_below = below.rows_above if below and is_heading else 0
                spans.append(rows - starts[n].get(running[n] - amount, rows) or from_below)
        # A plain total may hold an average or a price as well.
        is_plain = each.label and (each.is_sparse or not each.has_other_words or each.is_plainly_total)
        each.sum_of = 0 if each.is_statistic else (max if is_plain else min)(spans, default=0)
        if (each.label or each.is_last) and any(map(_FORMULA.match, each.cells)):
            each.sum_of = max(rows, 2)
        is_total = each.sum_of > 1 or (each.label and each.is_sparse and (each.sum_of or each.is_plainly_total))
        if not (is_total or (each.sum_of and is_plain)):
            running, rows = [a + (b or 0) for a, b in zip(running, each.amounts, strict=True)], rows + 1
        if each.sum_of or each.is_plainly_total or not any(each.amounts):
            for start, total in zip(starts, running, strict=True):
                start[total] = rows
