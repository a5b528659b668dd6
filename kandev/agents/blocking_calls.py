"""Synchronous model calls. Each is recorded as a run, so that it is budgeted and metered."""

from collections.abc import Iterator
from contextlib import contextmanager

from kandev.access.roles import Actor
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.exceptions import Conflict, Refusal
from kandev.runs import ledger
from kandev.runs.claims import Claim, LostClaim
from kandev.runs.pausing import why_paused


class ModelFailed(Refusal):
    """The request was valid, but the model call failed."""

    status = 424

    def __init__(self, failure: ledger.Failure, run_id: int) -> None:
        super().__init__(failure.code, failure.message, run_id=run_id)
        self.failure = failure


@contextmanager
def blocking_run(kind: str, actor: Actor, title: str | None = None) -> Iterator[Claim]:
    """Executes the block as a run. A failure or a cancellation is raised as a `Refusal`."""
    if reason := why_paused():
        raise Conflict("paused", f"{reason} Try again when they are resumed.")
    order = {"teammate": DEFAULT_TEAMMATE} | ({"title": title} if title else {})
    claim = Claim.open(kind, order=order, started_by=actor.user)
    run = claim.run
    try:
        with claim.held():
            yield claim
            with claim.writing():
                ledger.succeed(run)
    except LostClaim:
        raise Conflict("cancelled", f"{run} was cancelled.", run_id=run.pk) from None
    except ledger.Failure as failure:
        if failure.code == "budget_exceeded":
            raise Conflict(failure.code, failure.message, run_id=run.pk) from None
        raise ModelFailed(failure, run.pk) from None
