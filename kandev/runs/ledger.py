"""Every change to a run's status."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q
from django.utils import timezone

from kandev.access import audit
from kandev.access.roles import Actor
from kandev.exceptions import Conflict
from kandev.runs import signals
from kandev.runs.kinds import find_kind, kind_of
from kandev.runs.models import Run, RunEvent, Status

logger = logging.getLogger(__name__)

CHANGING = ["status", "claim_token", "lease_expires_at", "wake_at"]
MILESTONES = {"started", "waiting", "interrupted", "retried", "succeeded", "failed", "cancelled"}


@dataclass(eq=False)
class Failure(Exception):
    """Why a run failed. Raised by the code that executes a run, it fails that run."""

    code: str
    message: str


class DailyBudgetSpent(Failure):
    """A day's budget refused a call. Unlike a run's own budget, it is no fault of the run's."""


def open_run(kind: str, announce: bool = True, **fields: Any) -> Run:
    """Create a pending run. Without `announce`, workers only find it by looking."""
    run = Run.objects.create(kind=kind, **fields)
    if announce:
        transaction.on_commit(partial(send, run))
    return run


def send(run: Run) -> None:
    """Tell a worker of the run. Losing the message only delays it, until a worker looks."""
    if kind := find_kind(run.kind):
        send_task(kind.task, kind.queue, run.pk)


def send_task(task: str, queue: str, row_id: int) -> None:
    from kandev.celery import app

    try:
        app.send_task(task, args=[row_id], queue=queue, ignore_result=True)
    except Exception as error:
        logger.warning("Could not queue %s for %s yet: %s", task, row_id, error)


@contextmanager
def locked(run: Run) -> Iterator[None]:
    """Opens a transaction, locks the run and reloads its status fields."""
    with transaction.atomic():
        kind_of(run).lock_first(run)
        fresh = Run.objects.select_for_update()
        run.refresh_from_db(fields=CHANGING, from_queryset=fresh)
        yield


@contextmanager
def apart(run: Run) -> Iterator[None]:
    """Logs a fault in handling one run of many, so that it does not block the others."""
    try:
        yield
    except (OperationalError, InterfaceError):
        raise  # the database is away or locked, so the others would fail too
    except Exception:
        logger.exception("Could not recover run %s", run.pk, extra={"run_id": run.pk})


def log(run: Run, kind: str, text: str = "") -> None:
    RunEvent.objects.create(run=run, kind=kind, text=text)
    if kind in MILESTONES:
        transaction.on_commit(partial(_log_milestone, run, kind))


def _log_milestone(run: Run, event: str) -> None:
    """Log the event without its text, which may quote a prompt or a reply."""
    code = run.error_code if event == "failed" else None
    facts = {"event": event, "kind": run.kind, "error_code": code}
    words = f"{event} ({code})" if code else event
    logger.info("%s %s", run.kind, words, extra={"run_id": run.pk, "facts": facts})


def _release(run: Run, status: Status, **fields: Any) -> None:
    fields = {
        "status": status,
        "claim_token": None,
        "lease_expires_at": None,
        "partial_reply": "",
        "waiting_for": "",
        "missing_path": "",
        "wake_at": None,
        "waiting_since": None,
        **fields,
    }
    Run.objects.filter(pk=run.pk).update(**fields)
    for name, value in fields.items():
        setattr(run, name, value)
    if not run.is_live:
        run.questions.filter(closed_at=None).update(closed_at=run.finished_at)


# Each of the following is called with the run locked.


def requeue(run: Run, announce: bool = True) -> None:
    _release(run, Status.PENDING, sent_at=timezone.now())
    if announce:
        transaction.on_commit(partial(send, run))


def reopen(run: Run, reason: str) -> None:
    """Queue a run that had failed or was cancelled."""
    now = timezone.now()
    cleared = {"finished_at": None, "error_code": "", "error_message": "", "held_at": None}
    _release(
        run,
        Status.PENDING,
        sent_at=now,
        retried_at=now,
        held_for=0,
        met_daily_budget=False,
        is_dismissed=False,
        **cleared,
    )
    log(run, "retried", reason)
    transaction.on_commit(partial(send, run))


def suspend(run: Run, waiting_for: str, wake_at: datetime | None = None) -> None:
    """Make the run wait, holding no worker, until an answer or `wake_at` queues it again."""
    _release(
        run, Status.WAITING, waiting_for=waiting_for, wake_at=wake_at, waiting_since=timezone.now()
    )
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
        met_daily_budget=isinstance(failure, DailyBudgetSpent),
    )
    log(run, "failed", failure.message)
    _stopped(run)


def _stopped(run: Run) -> None:
    kind_of(run).on_stop(run)
    signals.stopped.send(Run, run=run)


def supersede(run: Run, reason: str) -> None:
    """Cancels the run without calling `on_stop`, for a caller that updates the card itself."""
    _release(run, Status.CANCELLED, finished_at=timezone.now())
    log(run, "cancelled", reason)


def cancel_run(run: Run, reason: str, actor: Actor | None = None) -> None:
    """Cancels a live run. With no actor, it is Kandev's own doing and is not audited.

    Its worker then finds its claim lost, and aborts any call in flight.
    """
    if actor:
        actor.require("runs.change_run", "cancel a run")
    with locked(run):
        if run.status == Status.CANCELLED:
            return
        if not run.is_live:
            raise Conflict(
                "run_finished", f"{run} has already {run.status}, so there was nothing to cancel."
            )
        if actor:
            audit.record(actor, "cancelled", f"run {run.pk}")
        supersede(run, reason)
        _stopped(run)


def dismiss_failure(run: Run, actor: Actor) -> None:
    """Takes a failure off Needs you, with the earlier ones of its card or its workflow."""
    actor.require_person("dismiss a failure")
    actor.require("runs.change_run", "dismiss a failure")
    with locked(run):
        if run.status != Status.FAILED:
            now = (
                "has succeeded"
                if run.status == Status.SUCCEEDED
                else f"is {run.get_status_display().lower()} now"
            )
            raise Conflict("not_failed", f"{run} {now}, so there was no failure to dismiss.")
        alike = Q(pk=run.pk)
        if run.card_id:
            alike = Q(card_id=run.card_id)
        elif run.workflow_id:
            alike = Q(workflow_id=run.workflow_id)
        failed = Run.objects.filter(alike, pk__lte=run.pk, status=Status.FAILED, is_dismissed=False)
        if failed.update(is_dismissed=True):
            audit.record(actor, "dismissed", f"the failure of run {run.pk}")
            log(run, "dismissed", f"{actor.name} took it off Needs you.")
