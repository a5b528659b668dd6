"""Django's PostgreSQL backend, for a server that may restart while a model is being called.

Django checks a connection only when a request begins, and psycopg's pool sleeps for seconds over
each dead connection that it holds. Here the check costs no round trip, so every use makes it.
"""

import selectors
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from django.db import OperationalError
from django.db.backends.postgresql import base
from psycopg.pq import TransactionStatus

from kandev import announcements
from kandev.database import habits
from kandev.postgres.operations import DatabaseOperations

PAUSE_BETWEEN_ATTEMPTS = 0.2
MAX_WAIT_IN_LINE = 10
PAUSE_IN_LINE = 0.005
WRITES = ("INSERT", "UPDATE", "DELETE")

_spares: deque[psycopg.Connection[Any]] = deque()
_made: list["weakref.ref[psycopg.Connection[Any]]"] = []
_line = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_urgent = False
        self._has_written = False
        self.execute_wrappers += [self._note_writes, self._read_again]

    def get_new_connection(self, conn_params: Any) -> Any:
        if not habits.max_connections or self.is_urgent:
            return _take_spare() or self._connect(conn_params)
        # Not for ever, since those who hold the others may be waiting for this thread.
        goes_ahead_at = time.monotonic() + MAX_WAIT_IN_LINE
        with _line:
            while not (spare := _take_spare()):
                if _count_open() < habits.max_connections or time.monotonic() > goes_ahead_at:
                    return self._connect(conn_params)
                time.sleep(PAUSE_IN_LINE)
            return spare

    def _connect(self, conn_params: Any) -> Any:
        if seconds := habits.max_stall:
            limit = f"-c idle_in_transaction_session_timeout={int(seconds * 1000)}"
            conn_params = {**conn_params, "options": f"{limit} {conn_params.get('options', '')}"}
        gives_up_at = time.monotonic() + habits.patience
        while True:
            try:
                made = super().get_new_connection(conn_params)
                if not habits.takes_any_encoding:
                    _require_utf8(made)
                _made.append(weakref.ref(made, _made.remove))
                return made
            except psycopg.OperationalError:
                if time.monotonic() >= gives_up_at:
                    raise
            time.sleep(PAUSE_BETWEEN_ATTEMPTS)

    def close_if_health_check_failed(self) -> None:
        """Django calls this before each statement, and before it begins a transaction."""
        is_between_transactions = self.autocommit and not self.in_atomic_block
        if self.connection and is_between_transactions and _has_hung_up(self.connection):
            self.close()

    def _close(self) -> None:
        # One that is closed within a transaction stays referred to, so it cannot be passed on.
        is_wanted = len(_spares) < habits.spares and not self.in_atomic_block
        if is_wanted and self.connection and _is_ready(self.connection):
            _spares.append(self.connection)
        else:
            super()._close()  # type: ignore[misc]

    def commit(self) -> None:
        super().commit()
        self._announce()

    def rollback(self) -> None:
        self._has_written = False
        super().rollback()

    def _note_writes(
        self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any
    ) -> Any:
        result = execute(sql, params, many, context)
        if isinstance(sql, str) and sql.startswith(WRITES) and context["cursor"].rowcount:
            self._has_written = True
            if self.autocommit:
                self._announce()
        return result

    def _read_again(
        self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any
    ) -> Any:
        """A read outside a transaction can be repeated on a new connection, whatever came of it."""
        try:
            return execute(sql, params, many, context)
        except OperationalError:
            is_read = isinstance(sql, str) and sql.lstrip("(").startswith("SELECT")
            is_streamed = isinstance(context["cursor"].cursor, psycopg.ServerCursor)
            if not (is_read and self.autocommit and self.connection.closed) or is_streamed:
                raise
        self.close()
        context["cursor"].cursor = self.cursor().cursor
        return execute(sql, params, many, context)

    def _announce(self) -> None:
        if self._has_written:
            self._has_written = False
            announcements.announce_change()


def _require_utf8(connection: psycopg.Connection[Any]) -> None:
    """Any other encoding fails much later, at the first character that it lacks."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise psycopg.NotSupportedError(
            f"its encoding is {encoding}. Make one with "
            "`createdb --encoding UTF8 --locale C.UTF-8 --template template0`, and move your data "
            "there with `kandev backup` and `kandev restore`"
        )


def _take_spare() -> psycopg.Connection[Any] | None:
    with suppress(IndexError):
        while not _is_ready(spare := _spares.pop()):
            spare.close()
        return spare
    return None


def _count_open() -> int:
    return sum(not made.closed for reference in _made.copy() if (made := reference()))


def _is_ready(connection: psycopg.Connection[Any]) -> bool:
    is_idle = connection.info.transaction_status == TransactionStatus.IDLE
    return is_idle and not _has_hung_up(connection)


def _has_hung_up(connection: psycopg.Connection[Any]) -> bool:
    """All that a server says unasked is its goodbye."""
    if connection.closed:
        return True
    with selectors.PollSelector() as socket:
        socket.register(connection.fileno(), selectors.EVENT_READ)
        return bool(socket.select(0))
