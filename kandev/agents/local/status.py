"""A local model's status file. Its writer keeps it locked, so an unlocked file is stale."""

import fcntl
import hashlib
import json
import os
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Literal

from django.conf import settings

from kandev.agents.providers.default import current_provider
from kandev.agents.providers.specs import split_spec

ADVICE = "If this lasts, ask whoever runs Kandev to start it."

State = Literal["starting", "downloading", "converting", "ready", "failed"]


@dataclass(frozen=True)
class Status:
    state: State
    sentence: str
    fraction: float | None = None  # of the download or the conversion
    url: str = field(default="", repr=False)
    key: str = field(default="", repr=False)


class StatusFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.log_path = path.with_suffix(".log")
        self._held: IO[str] | None = None

    def publish(self, status: Status) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The file holds the server's key, and mkstemp makes it private to this user.
        descriptor, fresh = tempfile.mkstemp(dir=self.path.parent)
        file = os.fdopen(descriptor, "w")
        fcntl.flock(file, fcntl.LOCK_EX)
        json.dump(asdict(status), file)
        file.flush()
        Path(fresh).replace(self.path)
        self.withdraw()
        self._held = file

    def withdraw(self) -> None:
        if self._held:
            self._held.close()
        self._held = None

    def current(self) -> Status | None:
        """Returns the status, or None if its writer is gone."""
        while self.path.exists():
            with self.path.open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return Status(**json.load(file))
                if os.fstat(file.fileno()).st_nlink:  # else it was replaced just now
                    break
        return None

    def last(self) -> Status:
        """Returns the last status written, even if its writer is gone."""
        return Status(**json.loads(self.path.read_text()))


def status_file(name: str) -> StatusFile:
    digest = hashlib.sha256(name.encode()).hexdigest()[:12]
    return StatusFile(settings.KANDEV_HOME / "local-models" / f"{digest}.json")


def read_status(spec: str) -> Status:
    """The status of the local model that `spec` names; blank means the default model."""
    name = split_spec(spec or current_provider().model).name
    unserved = Status("starting", f"Waiting for the local model {name} to be started. {ADVICE}")
    return status_file(name).current() or unserved


def is_served(spec: str) -> bool:
    """Whether a running process serves or is preparing the local model."""
    return status_file(split_spec(spec or current_provider().model).name).current() is not None
