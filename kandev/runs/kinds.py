"""The run kinds that the installed apps can execute."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kandev.runs.models import Run


@dataclass(frozen=True)
class RunKind:
    name: str
    task: str  # the Celery task, which is sent the run's id
    waiting_for: Callable[[Run], str | None]  # why a pending run cannot start yet
    resumable: bool = False  # whether a run that lost its lease is claimed again, or fails
    needs: Callable[[Run], Iterable[Path]] = lambda _: ()  # what its worker's host must have

    @property
    def queue(self) -> str:
        return f"kandev.{self.name}"


_kinds: dict[str, RunKind] = {}
_queues: list[str] = []


def register(kind: RunKind) -> None:
    _kinds[kind.name] = kind
    register_queue(kind.queue)


def register_queue(name: str) -> None:
    """A worker serves each with slots of its own."""
    _queues.append(name)


def registered_queues() -> list[str]:
    return list(_queues)


def find_kind(name: str) -> RunKind | None:
    return _kinds.get(name)


def registered_kinds() -> list[RunKind]:
    return list(_kinds.values())
