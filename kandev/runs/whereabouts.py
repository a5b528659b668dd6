"""Keeping a run with its files, where workers on several hosts share a database."""

import socket
from collections.abc import Iterable
from os.path import exists
from pathlib import Path

from kandev.database import is_on_a_server
from kandev.runs import ledger
from kandev.runs.claims import Claim
from kandev.runs.kinds import RunKind
from kandev.runs.models import Run

ELSEWHERE = "Waiting for a worker that has"
# Any host may write a run's state file, so that the folder is there proves nothing.
MARK = ".kandev-run"
SETTLED = "folder"


def why_not_here(run: Run, kind: RunKind) -> str | None:
    """With SQLite there is one host, so a missing folder is the run's own fault to report."""
    paths = kind.needs(run) if is_on_a_server() else ()
    return next((f"{ELSEWHERE} {path}." for path in paths if not exists(path)), None)  # noqa: PTH110


def settle_here(claim: Claim) -> None:
    """From now on, only a worker that sees this copy of the run's folder takes the run."""
    run = claim.run
    if is_on_a_server() and _home_of(run) is None:
        run.folder.mkdir(parents=True, exist_ok=True)
        (run.folder / MARK).touch()
        with claim.writing():
            ledger.log(run, SETTLED, _here(run))


def own_files(run: Run) -> Iterable[Path]:
    if run.working_copy:
        yield Path(run.working_copy)
    if _home_of(run) not in (None, _here(run)):
        yield run.folder / MARK


def _home_of(run: Run) -> str | None:
    return run.events.filter(kind=SETTLED).values_list("text", flat=True).first()


def _here(run: Run) -> str:
    return f"Its files are in {run.folder} on {socket.gethostname()}."
