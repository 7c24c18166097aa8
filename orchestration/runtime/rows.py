"""Reading and writing single rows by key, for the statements that every turn makes.

The ORM takes several times longer to build one of these than the database takes to run it, so their SQL is built once.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model

Lock = Literal["wait", "unless_locked"]
_LOCKS = {"wait": " FOR NO KEY UPDATE", "unless_locked": " FOR NO KEY UPDATE SKIP LOCKED"}


def fetch[M: Model](model: type[M], pk: int, *only: str, lock: Lock | None = None) -> M:
    """Like `objects.only(...).get(pk=pk)`. With `lock`, other writers of the row wait for this transaction."""
    database = connections[DEFAULT_DB_ALIAS]
    sql, names, converters = _select(model, only, lock, database.vendor)
    with database.cursor() as cursor:
        cursor.execute(sql, [pk])
        values = list(cursor.fetchone() or ())
    if not values:
        raise model.DoesNotExist  # type: ignore[attr-defined]
    for position, column, convert in converters:
        values[position] = convert(values[position], column, database)
    return model.from_db(DEFAULT_DB_ALIAS, names, values)


def insert(model: type[Model], rows: Sequence[dict[str, Any]], *, unless_present: bool = False) -> None:
    """Each row gives every column but the key, in the same order."""
    if rows:
        _execute(_insert(model, tuple(rows[0]), unless_present), model, rows)


def update(model: type[Model], pk: int, **values: Any) -> None:
    _execute(_update(model, tuple(values)), model, [{**values, "id": pk}])


def _execute(sql: str, model: type[Model], rows: Sequence[dict[str, Any]]) -> None:
    database, fields = connections[DEFAULT_DB_ALIAS], _fields(model)
    values = [[fields[name].get_db_prep_value(value, database) for name, value in row.items()] for row in rows]
    with database.cursor() as cursor:
        cursor.executemany(sql, values)


@cache
def _fields(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _quoted(model: type[Model], names: Sequence[str]) -> list[str]:
    return [f'"{_fields(model)[name].column}"' for name in names]


@cache
def _select(
    model: type[Model], only: tuple[str, ...], lock: Lock | None, vendor: str
) -> tuple[str, list[str], list[Any]]:
    in_order = list(_fields(model))
    names = sorted({"id", *only}, key=in_order.index) if only else in_order
    columns = [_fields(model)[name].cached_col for name in names]
    converters = [
        (position, column, convert)
        for position, column in enumerate(columns)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]
    locking = _LOCKS[lock] if lock and vendor == "postgresql" else ""
    sql = f'SELECT {", ".join(_quoted(model, names))} FROM "{model._meta.db_table}" WHERE "id" = %s{locking}'
    return sql, names, converters


@cache
def _insert(model: type[Model], names: tuple[str, ...], unless_present: bool) -> str:
    columns, slots = ", ".join(_quoted(model, names)), ", ".join(["%s"] * len(names))
    conflict = " ON CONFLICT DO NOTHING" if unless_present else ""
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots}){conflict}'


@cache
def _update(model: type[Model], names: tuple[str, ...]) -> str:
    assignments = ", ".join(f"{column} = %s" for column in _quoted(model, names))
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE "id" = %s'
