"""Small models leave the quotes off names that have spaces, or escape them twice. An error teaches them little."""

import re
from collections.abc import Sequence

from .names import Named
from .table import quoted

_LEFT_ALONE = r"""'(?:[^']|'')*+'|"(?:[^"]|"")*+"|--[^\n]*+"""


def with_quotes(sql: str, tables: Sequence[Named]) -> str:
    """For SQL that has failed as it was written. Net amount and Net_amount both become "Net amount"."""
    sql = re.sub(r"""\\+(['"])""", r"\1", sql)
    known = {name for each in tables for name in [each.name, *(column.name for column in each.table.columns)]}
    plain = {name.casefold() for name in known if name.isidentifier()}
    names = sorted((name for name in known if not name.isidentifier() and re.search(r"[^\W\d]", name)), key=len)[::-1]
    spellings = (r"[\s_]*".join(map(re.escape, name.split())) for name in names)
    pattern = rf"{_LEFT_ALONE}|(?<!\w)(?:{'|'.join(f'({each})' for each in spellings)})(?!\w)"

    def mended(found: re.Match[str]) -> str:
        return quoted(names[found.lastindex - 1]) if found.lastindex and found[0].casefold() not in plain else found[0]

    return re.sub(pattern, mended, sql, flags=re.IGNORECASE)
