"""Plain SQL, for the few statements that every step makes.

The ORM takes ten times as long to build one of them as SQLite takes to run it.
"""

from collections.abc import Sized
from typing import Any

from django.db import connection, connections
from django.db.models import Model


def select(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall())


def write(sql: str, *values: Any) -> int:
    """The number of rows that it touched."""
    with connection.cursor() as cursor:
        cursor.execute(sql, values)
        return int(cursor.rowcount)


def places(values: Sized) -> str:
    return ", ".join(["%s"] * len(values))


def stored(model: type[Model], field: str, value: Any) -> Any:
    """The value as this database takes it for that field."""
    column: Any = model._meta.get_field(field)
    return column.get_db_prep_save(value, connections["default"])


def update(row: Model, **fields: Any) -> None:
    """Like `filter(pk=row.pk).update(...)`."""
    model = type(row)
    columns = ", ".join(f'"{name}" = %s' for name in fields)
    values = [stored(model, name, value) for name, value in fields.items()]
    write(f'UPDATE "{row._meta.db_table}" SET {columns} WHERE id = %s', *values, row.pk)


def insert(row: Model) -> None:
    """Like `save` for a new row, without its signals."""
    database, table = connections["default"], row._meta.db_table
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with database.cursor() as cursor:
        # SQLite has had RETURNING only since 3.35.
        returns = database.features.can_return_columns_from_insert
        sql = f"INSERT INTO {table} ({columns}) VALUES ({places(values)})"
        cursor.execute(f"{sql} RETURNING id" if returns else sql, values)
        row.pk = cursor.fetchone()[0] if returns else cursor.lastrowid
    row._state.adding, row._state.db = False, database.alias
