"""Plain SQL, for the few writes that every step makes. `kandev.prepared` is for the reads."""

from collections.abc import Mapping, Sized
from typing import Any

from django.db import connections
from django.db.models import Model


def select(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    """For a read whose shape changes, and so cannot be prepared."""
    with connections["default"].cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall())


def places(values: Sized) -> str:
    return ", ".join(["%s"] * len(values))


def update(model: type[Model], where: Mapping[str, Any], **fields: Any) -> int:
    """Like `filter(**where).update(**fields)`, for plain values. `where` holds no None."""
    database, table = connections["default"], model._meta.db_table
    pairs: list[tuple[Any, Any]] = [
        (model._meta.get_field(name), value) for name, value in (*fields.items(), *where.items())
    ]
    terms = [f'"{field.column}" = %s' for field, _ in pairs]
    changes, conditions = ", ".join(terms[: len(fields)]), " AND ".join(terms[len(fields) :])
    values = [field.get_db_prep_save(value, database) for field, value in pairs]
    with database.cursor() as cursor:
        cursor.execute(f'UPDATE "{table}" SET {changes} WHERE {conditions}', values)
        return int(cursor.rowcount)


def insert(row: Model) -> None:
    """Like `save` for a new row, without its signals."""
    database, table = connections["default"], row._meta.db_table
    fields = [field for field in row._meta.concrete_fields if not field.primary_key]
    values = [field.get_db_prep_save(getattr(row, field.attname), database) for field in fields]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    with database.cursor() as cursor:
        # SQLite has had RETURNING only since 3.35.
        returns = database.features.can_return_columns_from_insert
        sql = f'INSERT INTO "{table}" ({columns}) VALUES ({places(values)})'
        cursor.execute(f"{sql} RETURNING id" if returns else sql, values)
        row.pk = cursor.fetchone()[0] if returns else cursor.lastrowid
    row._state.adding, row._state.db = False, database.alias
