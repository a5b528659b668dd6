"""The builder's pass for a description with no card, while the caller waits."""

from typing import Any

from board.flow.routing import has_builder
from board.services.proposals import proposal_of
from builder.answers import UnusableGraph
from builder.building import consult
from builder.grounding import Task
from kandev.access.roles import Actor
from kandev.agents.blocking_calls import ModelFailed, blocking_run
from kandev.agents.calls import model_waiting_for
from kandev.exceptions import Conflict
from kandev.runs.models import Kind
from kandev.runs.start_limit import count_start
from workflows.compiler.schedules import known_zone


def draft_workflow(description: str, actor: Actor) -> dict[str, Any]:
    """Stores a run, so that the call is budgeted and metered, and nothing else."""
    if not has_builder():
        raise Conflict("no_builder", "The model is 'none', so there is no builder.")
    if reason := model_waiting_for():
        raise Conflict("model_not_ready", f"{reason} Try again when it is ready.")
    count_start(actor)
    try:
        with blocking_run(Kind.BUILD, actor) as claim:
            verdict = consult(claim, Task("", description), known_zone(actor.timezone))
    except ModelFailed as refusal:
        if isinstance(refusal.failure, UnusableGraph):
            raise refusal.failure.refusal from None
        raise
    run_id = claim.run.pk
    outcome = {"automatable": verdict.report is not None, "reason": verdict.reason}
    if verdict.report is None:
        return {**outcome, "run_id": run_id, "summary": verdict.summary, "workflow": None}
    return outcome | proposal_of(run_id, verdict.summary, verdict.report, verdict.mismatches)
