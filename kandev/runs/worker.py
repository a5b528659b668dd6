"""What a Celery task does with the run id that it is sent."""

import threading
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings

from kandev.runs import ledger
from kandev.runs.claims import Claim, LostClaim
from kandev.runs.kinds import RunKind
from kandev.runs.models import Run, Status

# Each kind has slots of its own, so that long turns cannot starve a build.
_slots: dict[str, threading.Semaphore] = {}


def work_on(run_id: int, kind: RunKind, execute: Callable[[Claim], None]) -> None:
    pending = Run.objects.filter(kind=kind.name, status=Status.PENDING)
    run = pending.filter(pk=run_id).first()
    if run is None:
        return
    reason = kind.waiting_for(run) or ""
    if reason != run.waiting_for:
        pending.filter(pk=run_id).update(waiting_for=reason)
    slots = _slots.setdefault(kind.name, threading.Semaphore(settings.KANDEV_SLOTS))
    if reason or not slots.acquire(blocking=False):
        return
    try:
        if claim := Claim.take(run_id):
            with suppress(LostClaim, ledger.Failure), claim.held():
                execute(claim)
    finally:
        slots.release()
        # Messages that found no slot were dropped, so a freed slot calls the next in line.
        if following := pending.filter(waiting_for="").only("kind").order_by("id").first():
            ledger.send(following)
