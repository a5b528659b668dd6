"""PostgreSQL locks that the ORM cannot take. On SQLite, a transaction locks the whole database.

Locks go in this order: a request's key, several workflows, a workflow or board, names, a run,
working copies, budgets, a channel or an IR. A user is locked before their tokens and links.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.models import Model

from kandev.db.connections import is_postgres


def lock_until_commit(name: str) -> None:
    """Take the advisory lock `name` until the transaction ends."""
    _advisory("pg_advisory_xact_lock", name)


@contextmanager
def session_lock(name: str) -> Iterator[None]:
    """Hold the advisory lock `name` for a block that spans several transactions."""
    _advisory("pg_advisory_lock", name)
    try:
        yield
    finally:
        _advisory("pg_advisory_unlock", name)


@contextmanager
def session_lock_if_free(name: str) -> Iterator[bool]:
    """Like `session_lock`, but yield False at once if another connection holds it."""
    is_ours = _advisory("pg_try_advisory_lock", name)
    try:
        yield is_ours
    finally:
        if is_ours:
            _advisory("pg_advisory_unlock", name)


def lock_against_deletion(model: type[Model], key: str) -> bool:
    """Protect a row from deletion, and return whether it exists. The lock is a shared one."""
    if not is_postgres():
        return model._default_manager.filter(pk=key).exists()
    table, column = model._meta.db_table, model._meta.pk.column
    with connection.cursor() as cursor:
        cursor.execute(f'SELECT 1 FROM "{table}" WHERE "{column}" = %s FOR KEY SHARE', [key])
        return cursor.fetchone() is not None


def _advisory(function: str, name: str) -> bool:
    if not is_postgres():
        return True
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [zlib.crc32(f"kandev.{name}".encode())])
        return bool(cursor.fetchone()[0])
