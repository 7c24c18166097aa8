from collections.abc import Mapping

import duckdb
import pandas as pd

_FLOAT_DIGITS = 15


def read_table(tables: Mapping[str, str], name: str) -> pd.DataFrame:
    """Decimals become floats, which plot and add up, unless a float would lose some of their digits."""
    paths = {known.casefold(): path for known, path in tables.items()}
    wanted = str(name).strip('"').casefold()
    if not (path := paths.get(wanted) or paths.get(wanted.rpartition(".")[0])):
        raise LookupError(f"There is no table “{name}”. The tables are: {', '.join(tables) or 'none'}.")
    with duckdb.connect() as database:
        table = database.read_parquet(path)
        frame = table.df()
        for number, (column, kind) in enumerate(zip(frame, table.types, strict=True), 1):
            if kind.id == "decimal" and frame[column].abs().max() >= 10 ** (_FLOAT_DIGITS - _scale(kind)):
                frame[column] = [value for (value,) in table.select(f"#{number}").fetchall()]
    return frame


def _scale(kind: duckdb.sqltypes.DuckDBPyType) -> int:
    return int(str(dict(kind.children)["scale"]))
