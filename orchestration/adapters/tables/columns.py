"""Gives each column of the table `grid` its type, or says why it stays text."""

import re
import unicodedata

from . import date_columns, dates, number_columns, numbers
from .child import Database
from .draft import FIRST_VALUES, Draft
from .layout import Layout
from .table import Column, listed, shortened

_FEW_VALUES = 12
_LONGEST_VALUE = 40
_WRAPPED = """'^="([^"]*)"$'"""


def typed(database: Database, layout: Layout, known_points: set[int]) -> list[Column]:
    """What the clear columns agree on, such as a decimal comma, settles those that are ambiguous."""
    drafts = {}
    for at, name in layout.names.items():
        known = {number_columns.READINGS[numbers.POINT]} if at in known_points else set()
        drafts[at] = draft = Draft(database, f"c{at}", name, known)
        if at in layout.split_numbers:
            draft.doubt(
                f"{layout.split_numbers[at]} may be one number that its comma has split. Put quotes around it in the"
                f" file. If it is not, use {numbers.MACROS[numbers.POINT]}({draft.name})."
            )
        else:
            _settle(draft)
        layout.warnings += _currency_warnings(draft)
    # A workbook's own numbers say nothing of how its text was typed.
    proven = {reading for draft in drafts.values() for reading in draft.proven - draft.known}
    # Where people write a decimal comma, they put the day first.
    if number_columns.READINGS[numbers.COMMA] in proven and dates.MONTH_FIRST not in proven:
        proven.add(dates.DAY_FIRST)
    for at, draft in drafts.items():
        if len(agreed := draft.undecided & proven) == 1:
            drafts[at] = again = Draft(database, draft.cell, draft.column.name, agreed)
            _settle(again)
            again.warn(f"It could be read two ways, and was read with {agreed.pop()}, as the other columns suggest.")
    return [draft.column for draft in drafts.values()]


def _settle(draft: Draft) -> None:
    if formula := draft.examples("starts_with(v, '=') AND regexp_matches(v, '^=[-+(\\[''$0-9A-Za-z]')", 1):
        draft.doubt(
            f"it has formulas with no saved result, such as {formula}. Work it out from the other columns, or open"
            " the file in a spreadsheet program, save it and attach it again."
        )
    elif draft.first and {each.lower() for each in draft.first} <= {"true", "false"}:
        draft.convert("BOOLEAN", f"{draft.cell}::BOOLEAN")
    elif any(each.startswith('="') for each in draft.first):
        # Exports write ="007" to keep a spreadsheet from dropping the zeros.
        draft.change("VARCHAR", f"regexp_replace({draft.cell}, {_WRAPPED}, '\\1')")
    elif not (date_columns.settle(draft) or number_columns.settle(draft)) and len(draft.first) < FIRST_VALUES:
        _tell_of_values(draft)


def _currency_warnings(draft: Draft) -> list[str]:
    found = [each for each in draft.first if re.fullmatch(numbers.CURRENCY, each.upper())]
    warning = f"{draft.name} has several currencies: {listed(found, 5)}. Do not add up amounts that differ in it."
    return [warning] * (len(found) > 1 and 2 * len(found) > len(draft.first))


def _tell_of_values(draft: Draft) -> None:
    counts = dict(draft.rows("SELECT v, n FROM seen ORDER BY line"))
    if len(counts) <= _FEW_VALUES and sum(counts.values()) > len(counts) and max(map(len, counts)) <= _LONGEST_VALUE:
        draft.column.values = sorted(counts)
    spellings: dict[str, str] = {}
    for value in counts:
        other = spellings.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if other != value:
            draft.warn(f"“{shortened(other)}” and “{shortened(value)}” count as different values.")
            return
