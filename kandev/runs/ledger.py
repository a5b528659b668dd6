"""Every change to a run's status."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from kandev.errors import Conflict
from kandev.runs import signals
from kandev.runs.kinds import find_kind
from kandev.runs.models import Run, Status

logger = logging.getLogger(__name__)


@dataclass
class Failure(Exception):
    """Why a run failed. Raised by the code that executes a run, it fails that run."""

    code: str
    message: str


def open_run(kind: str, **fields: Any) -> Run:
    run = Run.objects.create(kind=kind, **fields)
    transaction.on_commit(partial(send, run))
    return run


def send(run: Run) -> None:
    """Tell a worker of the run. Losing the message only delays it, until the next sweep."""
    from kandev.celery import app

    if kind := find_kind(run.kind):
        try:
            app.send_task(kind.task, args=[run.pk], queue=kind.queue, ignore_result=True)
        except Exception as error:
            logger.warning("Could not queue run %s yet: %s", run.pk, error)


@contextmanager
def locked(run: Run) -> Iterator[None]:
    """A transaction in which `run` is current, and nobody else writes it."""
    with transaction.atomic():
        signals.locking.send(Run, run=run)
        fresh = Run.objects.select_for_update()
        run.refresh_from_db(fields=["status", "claim_token", "lease_expires_at"], from_queryset=fresh)
        yield


def log(run: Run, kind: str, text: str = "") -> None:
    run.events.create(kind=kind, text=text)


def _release(run: Run, status: Status, **fields: Any) -> None:
    fields = {
        "status": status,
        "claim_token": None,
        "lease_expires_at": None,
        "waiting_for": "",
        **fields,
    }
    Run.objects.filter(pk=run.pk).update(**fields)
    for name, value in fields.items():
        setattr(run, name, value)


# Each of the following is called with the run locked.


def requeue(run: Run) -> None:
    _release(run, Status.PENDING, sent_at=timezone.now())
    transaction.on_commit(partial(send, run))


def suspend(run: Run, waiting_for: str) -> None:
    _release(run, Status.WAITING, waiting_for=waiting_for)
    log(run, "waiting", waiting_for)


def succeed(run: Run) -> None:
    _release(run, Status.SUCCEEDED, finished_at=timezone.now())
    log(run, "succeeded")


def fail(run: Run, failure: Failure) -> None:
    _release(
        run,
        Status.FAILED,
        finished_at=timezone.now(),
        error_code=failure.code,
        error_message=failure.message,
    )
    log(run, "failed", failure.message)
    signals.stopped.send(Run, run=run)


def supersede(run: Run, reason: str) -> None:
    """Cancel for a caller that deals with the run's card itself."""
    _release(run, Status.CANCELLED, finished_at=timezone.now())
    log(run, "cancelled", reason)


def cancel_run(run: Run, reason: str) -> None:
    """A call in flight is left to finish, so that it can be metered, and its reply is dropped."""
    with locked(run):
        if run.status == Status.CANCELLED:
            return
        if not run.is_live:
            raise Conflict("run_finished", f"{run} has already {run.status}.")
        supersede(run, reason)
        signals.stopped.send(Run, run=run)
