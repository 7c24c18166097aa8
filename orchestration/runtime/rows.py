"""Reading and writing single rows by key, for the statements that every turn makes.

The ORM takes several times longer to build one of these than the database takes to run it, so their SQL is built once.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Field, Model

M = TypeVar("M", bound=Model)


def fetch(model: type[M], pk: int, *only: str, lock: bool = False) -> M:
    """Like `objects.only(...).get(pk=pk)`. With `lock`, other writers of the row wait for this transaction."""
    for row in model._default_manager.raw(_select(model, only, lock), [pk]):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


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
def _fields(model: type[Model]) -> "dict[str, Field[Any, Any]]":
    return {field.attname: field for field in model._meta.concrete_fields}


def _quoted(model: type[Model], names: Sequence[str]) -> list[str]:
    return [f'"{_fields(model)[name].column}"' for name in names]


@cache
def _select(model: type[Model], only: tuple[str, ...], lock: bool) -> str:
    columns = ", ".join(_quoted(model, ("id", *only) if only else tuple(_fields(model))))
    locking = " FOR NO KEY UPDATE" if lock and connection.features.has_select_for_update else ""
    return f'SELECT {columns} FROM "{model._meta.db_table}" WHERE "id" = %s{locking}'


@cache
def _insert(model: type[Model], names: tuple[str, ...], unless_present: bool) -> str:
    columns, slots = ", ".join(_quoted(model, names)), ", ".join(["%s"] * len(names))
    conflict = " ON CONFLICT DO NOTHING" if unless_present else ""
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({slots}){conflict}'


@cache
def _update(model: type[Model], names: tuple[str, ...]) -> str:
    assignments = ", ".join(f"{column} = %s" for column in _quoted(model, names))
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE "id" = %s'
