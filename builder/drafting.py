"""The builder's pass for a description with no card, while the caller waits."""

from typing import Any

from board.proposals import proposal_of
from board.routing import has_builder
from builder.answers import UnusableGraph
from builder.building import consult
from builder.grounding import Task
from kandev.agents.calls import model_waiting_for
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.errors import Conflict, Refusal
from kandev.roles import Actor
from kandev.runs import ledger
from kandev.runs.claims import Claim, LostClaim
from kandev.runs.models import Kind
from kandev.runs.pausing import why_paused


class DraftFailed(Refusal):
    """The request was sound, and the model's side of it was not."""

    status = 502


def draft_workflow(description: str, actor: Actor) -> dict[str, Any]:
    """Stores a run, so that the call is budgeted and metered, and nothing else."""
    if not has_builder():
        raise Conflict("no_builder", "The model is 'none', so there is no builder.")
    if reason := why_paused():
        raise Conflict("paused", f"{reason} Try again when they are resumed.")
    if reason := model_waiting_for():
        raise Conflict("model_not_ready", f"{reason} Try again when it is ready.")
    claim = Claim.open(Kind.BUILD, order={"teammate": DEFAULT_TEAMMATE}, started_by=actor.user)
    run_id = claim.run.pk
    try:
        with claim.held():
            verdict = consult(claim, Task("", description))
            with claim.writing():
                ledger.succeed(claim.run)
    except LostClaim:
        raise Conflict("cancelled", "The draft's run was cancelled.", run_id=run_id) from None
    except UnusableGraph as failure:
        raise failure.refusal from None
    except ledger.Failure as failure:
        refusal = Conflict if failure.code == "budget_exceeded" else DraftFailed
        raise refusal(failure.code, failure.message, run_id=run_id) from None
    outcome = {"automatable": verdict.report is not None, "reason": verdict.reason}
    if verdict.report is None:
        return {**outcome, "run_id": run_id, "summary": verdict.summary, "workflow": None}
    return outcome | proposal_of(run_id, verdict.summary, verdict.report)
