"""What a Celery task does with the run id that it is sent."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

from kandev.runs import ledger
from kandev.runs.claims import Claim, LostClaim
from kandev.runs.kinds import RunKind
from kandev.runs.models import Run, Status
from kandev.runs.pausing import why_paused

# Each queue has slots of its own, so that long turns cannot starve a build or a delivery.
_slots: dict[str, threading.Semaphore] = {}


@contextmanager
def slot(queue: str) -> Iterator[bool]:
    """Whether one was free. A message that finds none is dropped, and sent again later."""
    slots = _slots.setdefault(queue, threading.Semaphore(settings.KANDEV_SLOTS))
    is_free = slots.acquire(blocking=False)
    try:
        yield is_free
    finally:
        if is_free:
            slots.release()


def work_on(run_id: int, kind: RunKind, execute: Callable[[Claim], None]) -> None:
    with slot(kind.queue) as is_free:
        if not is_free:
            return
        has_worked = execute_if_ready(run_id, kind, execute)
    in_line = Run.objects.filter(kind=kind.name, status=Status.PENDING, waiting_for="")
    if has_worked and (following := in_line.only("kind").order_by("id").first()):
        ledger.send(following)


def execute_if_ready(run_id: int, kind: RunKind, execute: Callable[[Claim], None]) -> bool:
    pending = Run.objects.filter(pk=run_id, kind=kind.name, status=Status.PENDING)
    if (run := pending.first()) is None:
        return False
    reason = why_paused() or kind.waiting_for(run) or ""
    if reason != run.waiting_for:
        pending.update(waiting_for=reason)
    if reason or (claim := Claim.take(run_id)) is None:
        return False
    with suppress(LostClaim, ledger.Failure), claim.held():
        execute(claim)
    return True
