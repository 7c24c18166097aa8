"""Small models leave quotes out, escape them twice or use the wrong ones, and learn little from the error."""

import re
from collections.abc import Sequence

from .names import Named
from .table import literal, quoted

_QUOTED = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`[^`]*+`|--[^\n]*+"""
_MATCHED = re.compile(rf"(?:{_QUOTED}|\w++)(?=(\s+(?:NOT\s+)?I?LIKE\b)?)", re.IGNORECASE)
_DATES = ("DATE", "TIMESTAMP")
_CALLED = re.compile(r"\b(?:sum|avg|min|max|year|month|day|quarter)\(\s*\Z", re.IGNORECASE)
_FORMAT_OR_DATE = re.compile(r"%[A-Za-z].*|\d{4}-\d\d[-\d]*")


def with_quotes(sql: str, tables: Sequence[Named]) -> str:
    """For SQL that has failed as it was written. Net amount and Net_amount both become "Net amount"."""
    sql = re.sub(r"""\\+(['"])""", r"\1", sql)
    known = {name for each in tables for name in [each.name, *(column.name for column in each.table.columns)]}
    values = {value for each in tables for column in each.table.columns for value in column.values}
    plain = {name.casefold() for name in known if name.isidentifier()}
    names = sorted((name for name in known if not name.isidentifier() and re.search(r"[^\W\d]", name)), key=len)[::-1]
    spellings = (r"[\s_]*".join(map(re.escape, name.split())) for name in names)
    pattern = rf"{_QUOTED}|(?<!\w)(?:{'|'.join(f'({each})' for each in spellings)})(?!\w)"

    def mended(found: re.Match[str]) -> str:
        inner = found[0][1:-1]
        # As in sum('Amount'): no function is wanted on a column's name as text.
        if (
            found[0].startswith("'")
            and inner in known - values
            and _CALLED.search(sql, max(0, found.start() - 20), found.start())
        ):
            return quoted(inner)
        if found[0].startswith('"') and inner not in known and (inner in values or _FORMAT_OR_DATE.fullmatch(inner)):
            return literal(inner)
        return quoted(names[found.lastindex - 1]) if found.lastindex and found[0].casefold() not in plain else found[0]

    return re.sub(pattern, mended, sql, flags=re.IGNORECASE)


def with_dates_as_text(sql: str, tables: Sequence[Named]) -> str:
    """Where a date is matched with LIKE, as it can be in other databases."""
    dates = {column.name.casefold() for each in tables for column in each.table.columns if column.type in _DATES}
    return _MATCHED.sub(
        lambda found: f"{found[0]}::VARCHAR" if found[0].strip('"`').casefold() in dates and found[1] else found[0], sql
    )
