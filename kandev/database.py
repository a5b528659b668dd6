"""What a database server needs, and SQLite's single writer does not."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from django.db import Error, connection

T = TypeVar("T")

# A lost connection, a deadlock, a shutdown, a stalled transaction, too many connections.
PASSING_STATES = ("08", "40", "57P", "25P03", "53300")
PAUSES_BETWEEN_ATTEMPTS = (0.05, 0.2, 1.0)


@dataclass
class Habits:
    """How this process treats PostgreSQL. A short command keeps these defaults."""

    spares: int = 0  # closed connections that are kept for the next thread
    max_connections: int = 0  # past this, a thread waits for another's; 0 is no limit
    patience: float = 0  # seconds for which it tries to connect
    max_stall: float = 0  # in a transaction; the server then takes its locks away
    takes_any_encoding: bool = False  # so that a backup can move the rows to a UTF-8 database


habits = Habits()


def is_on_a_server() -> bool:
    return connection.vendor == "postgresql"


def is_passing(error: BaseException) -> bool:
    """Whether the server turned a statement down that it may well take next time."""
    if not isinstance(error, Error) or not is_on_a_server():
        return False
    if state := getattr(error.__cause__, "sqlstate", None):
        return bool(state.startswith(PASSING_STATES))
    return isinstance(error.__cause__, connection.Database.OperationalError)  # type: ignore[attr-defined]


def persistently(transact: Callable[[], T]) -> T:
    """Tries again after a passing fault. It may have committed, so twice must do no harm."""
    for pause in PAUSES_BETWEEN_ATTEMPTS:
        try:
            return transact()
        except Error as error:
            if connection.in_atomic_block or not is_passing(error):
                raise
        time.sleep(pause)
    return transact()


def release_connection() -> None:
    """Before a long wait, so that a hundred calls under way do not hold a hundred."""
    if habits.spares and is_on_a_server() and not connection.in_atomic_block:
        connection.close()


def skip_the_line() -> None:
    """This thread never waits for a connection behind the process's others."""
    connection.is_urgent = True  # type: ignore[attr-defined]
