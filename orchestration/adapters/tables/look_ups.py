"""Small tables that add columns to a larger one. A small model uses such a column as if it were already there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from .names import Named
from .table import mentions, quoted

_MOST_TABLES = 50


@dataclass(frozen=True)
class LookUp:
    large: Named
    small: Named

    @property
    def added(self) -> list[str]:
        return [column.name for column in self.small.table.columns[1:]]

    @property
    def sql(self) -> str:
        key = self.small.table.columns[0].name
        return f"{quoted(self.large.name)} LEFT JOIN {quoted(self.small.name)} USING ({quoted(key)})"

    @property
    def repeated_keys(self) -> str:
        """SQL that finds any. With one, the join would count a row twice."""
        key = quoted(self.small.table.columns[0].name)
        return f"SELECT {key} FROM {quoted(self.small.name)} GROUP BY 1 HAVING count(*) > 1 LIMIT 1"

    def is_missed_by(self, sql: str) -> bool:
        return self.sql not in sql and any(mentions(sql, name) for name in self.added)

    def made_in(self, sql: str) -> str:
        if re.search(r"(?i)\bJOIN\b", sql):
            return sql
        alone = rf"""(?i)\bFROM\s+["`]?{re.escape(self.large.name)}["`]?(?=\s+(?:WHERE|GROUP|ORDER)\b)"""
        return re.sub(alone, lambda _: f"FROM {self.sql}", sql)


def look_ups(tables: Sequence[Named], among: Sequence[Named]) -> Iterator[LookUp]:
    """The small table's first column is one of the larger's, and its other columns are not."""
    for large, small in permutations(among[:_MOST_TABLES], 2):
        if (large in tables or small in tables) and small.table.rows < large.table.rows:
            theirs = {column.name: column.type for column in large.table.columns}
            found, key = LookUp(large, small), small.table.columns[0]
            if theirs.get(key.name) == key.type and found.added and theirs.keys().isdisjoint(found.added):
                yield found
