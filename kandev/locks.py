"""Locks that PostgreSQL needs where no row's own lock will do. A transaction has all of SQLite.

Locks are taken in this order: several workflows, a workflow or board, names, a run, working copies,
budgets, a channel or an IR. A user is locked before their tokens and links.
"""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Model

from kandev.database import is_on_a_server
from kandev.statements import select


def lock_until_commit(name: str) -> None:
    if is_on_a_server():
        _call("pg_advisory_xact_lock", name)


@contextmanager
def alone_among_hosts(name: str) -> Iterator[None]:
    """Like `lock_until_commit`, for work of several transactions."""
    if not is_on_a_server():
        yield
        return
    _call("pg_advisory_lock", name)
    try:
        yield
    finally:
        _call("pg_advisory_unlock", name)


def keep_until_commit(model: type[Model], key: str) -> bool:
    """Whether the row exists. Nobody can then delete it, and others who keep it do not wait."""
    table, column = model._meta.db_table, model._meta.pk.column
    lock = " FOR KEY SHARE" if is_on_a_server() else ""
    return bool(select(f'SELECT 1 FROM "{table}" WHERE "{column}" = %s{lock}', key))


def _call(function: str, name: str) -> None:
    select(f"SELECT {function}(%s)", zlib.crc32(f"kandev.{name}".encode()))
