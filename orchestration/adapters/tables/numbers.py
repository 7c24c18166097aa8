"""Numbers as people write them. The patterns suit both DuckDB and Python."""

import re
from functools import cache

from .table import literal

POINT, COMMA = ".", ","
MACROS = {POINT: "point_number", COMMA: "comma_number"}

_SPACES = " \u00a0\u202f\u2009"
_GAP = f"[{_SPACES}]*"
_MINUS = "-−–"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ZAR|TRY|RUB|KRW|SGD|HKD|AED"
CURRENCY = rf"(?:[A-Z]{{0,2}}[$£¥€₹₩₽₺₪₫฿₦₱₴￥]|{_CODES}|zł|Kč|Ft|(?:kr|Fr|Rs)\.?|Rp|円|元)"
_UNIT = rf"{CURRENCY}|%|[kKMB]|[km]?[glm]|cm|lbs?|h|ms|[{_SPACES}][A-Za-zµ°][A-Za-z/²³]{{0,9}}"
_FULL_WIDTH = "０１２３４５６７８９．，－％"

PLAIN = r"-?[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?"
"""What can be cast as it stands, and read in no other way."""
CODE = r"0[0-9]+|\+[0-9]{8,}|[0-9]{16,}"
"""Digits that arithmetic would spoil."""


@cache
def pattern(mark: str) -> str:
    """Its one group is the digits. A first group of 0, or a later one that is not of three, is no thousands."""
    other = re.escape(COMMA if mark == POINT else POINT)
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?:[{_SPACES}'’][0-9]{{3}})+)"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if mark == POINT else ""
    fraction = rf"{re.escape(mark)}[0-9]+"
    digits = rf"(?:(?:{grouped}{lakhs}|[0-9]+)(?:{fraction})?|{fraction})(?:[eE][-+][0-9]{{1,2}})?"
    before = rf"'?(?:[{_MINUS}+(]{_GAP})?(?:{CURRENCY}{_GAP}[{_MINUS}(]?{_GAP})?"
    after = rf"(?:{re.escape(mark)}[-–])?\)?(?:{_GAP}(?:{_UNIT}))?(?:{_GAP}[-−)])?"
    return f"{before}({digits}){after}"


def narrow(cell: str) -> str:
    """This and the next three give SQL, for a cell that is SQL too."""
    return f"translate({cell}, '{_FULL_WIDTH}', '0123456789.,-%')"


def fits(cell: str, mark: str) -> str:
    balanced = f"contains({cell}, '(') = contains({cell}, ')')"
    return f"(regexp_full_match({cell}, {literal(pattern(mark))}) AND {balanced})"


def plain(cell: str, mark: str) -> str:
    """For a cell that fits: its number as text that can be cast."""
    other = COMMA if mark == POINT else POINT
    digits = f"regexp_extract({cell}, {literal(f'^{pattern(mark)}$')}, 1)"
    for separator in _SPACES + "'’":
        digits = f"replace({digits}, {literal(separator)}, '')"
    # The dash of 12.- stands for no cents.
    negative = f"regexp_matches({cell}, '^[^0-9]*[{_MINUS}(]|[^.,][-−]$')"
    signed = f"CASE WHEN {negative} THEN '-' ELSE '' END || {digits}"
    bare = f"CASE WHEN regexp_full_match({cell}, '-?[0-9.,]+') THEN {cell} ELSE {signed} END"
    return f"replace(replace({bare}, '{other}', ''), ',', '.')"


def unit(cell: str) -> str:
    return f"""trim(regexp_replace({cell}, '[0-9](.*[0-9])?', ''), '{_SPACES}{_MINUS}+().,''')"""


def value(cell: str, mark: str) -> str:
    """NULL where it does not fit."""
    return f"CASE WHEN {fits(cell, mark)} THEN TRY_CAST({plain(cell, mark)} AS DECIMAL(38, 10)) END"


def macro(mark: str) -> str:
    number = value(narrow("cell"), mark)
    return f"CREATE MACRO {MACROS[mark]}(cell) AS ({number}) * CASE WHEN contains(cell, '%') THEN 0.01 ELSE 1 END"


def marks_of(cell: str) -> list[str]:
    """The decimal marks with which it is a number."""
    return [mark for mark in MACROS if re.fullmatch(pattern(mark), cell)]
