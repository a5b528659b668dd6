"""Records a build's result on its card, and applies, rejects or renames the proposal."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import transaction

from board.flow import fuse
from board.flow.placement import land
from board.models import Card
from board.services import notes
from board.services.cards import stop_work
from board.services.transactions import editing
from kandev.access import audit
from kandev.access.roles import COMMAND_LINE, Actor
from kandev.exceptions import Conflict
from kandev.runs import ledger
from kandev.runs.claims import Claim
from kandev.runs.models import Kind
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.comparison import compare
from workflows.editing.patching.source import patch_source
from workflows.exceptions import WorkflowInvalid
from workflows.locks import lock_several_workflows
from workflows.models import Workflow, WorkflowVersion
from workflows.runner.readiness import why_it_cannot_run
from workflows.services.directory import current_directory
from workflows.services.saving import Change, examine, save_workflow
from workflows.summaries import tool_summaries, writes_of
from workflows.validation.checking import Report, check
from workflows.validation.problems import Notice, UnreadableError


def proposal_of(
    run_id: int, summary: str, report: Report, mismatches: Iterable[Notice] = ()
) -> dict[str, Any]:
    assert report.definition is not None
    return {
        "run_id": run_id,
        "summary": summary,
        "workflow": report.definition.to_json(),
        "ceiling": report.ceiling,
        "diagnostics": [diagnostic.to_json() for diagnostic in report.diagnostics],
        "mismatches": [mismatch.to_json() for mismatch in mismatches],
        **_findings(report),
    }


def as_of_today(proposal: dict[str, Any]) -> dict[str, Any]:
    """Rechecks a stored proposal against the current channels, connections and settings."""
    report = examine(Change(Draft(proposal["workflow"])))
    return {"mismatches": []} | proposal | _findings(report) | {"revision": revision_of(proposal)}


def revision_of(proposal: dict[str, Any]) -> dict[str, Any] | None:
    """Returns what a revised proposal changes, and what the graph before it could do."""
    if not (revision := proposal.get("revision")):
        return None
    before, after = report_before(proposal), check(Draft(proposal["workflow"]))
    assert isinstance(before.definition, Graph)
    assert isinstance(after.definition, Graph)
    return {
        "requests": revision["requests"],
        "workflow_id": revision["workflow_id"],
        "version": revision["version"],
        "differences": compare(before.definition, after.definition, current_directory()),
        "left_out": revision.get("left_out", []),
        "ceiling_before": before.ceiling,
        "writes_before": writes_of(before),
    }


def report_before(proposal: dict[str, Any]) -> Report:
    """Checks the graph that a revised proposal is compared with."""
    return check(Draft(proposal["revision"]["before"]))


def revised_workflow(proposal: dict[str, Any]) -> str | None:
    """Returns the id of the stored workflow that the proposal would change, if any."""
    workflow_id: str | None = (proposal.get("revision") or {}).get("workflow_id")
    return workflow_id


def is_behind(proposal: dict[str, Any], stored: Workflow) -> bool:
    """Returns whether the workflow has changed since the proposal was made from it."""
    # The definition counts too, since a deleted workflow's id can go to a new one.
    revision = proposal["revision"]
    now = stored.current
    return (now.number, now.definition) != (revision["version"], revision["before"])


def _findings(report: Report) -> dict[str, Any]:
    obstacles = dict.fromkeys([*report.problems, *why_it_cannot_run(report)])
    return {
        "notices": [notice.to_json() for notice in report.notices],
        "obstacles": [obstacle.to_json() for obstacle in obstacles],
        "writes": writes_of(report),
        "tool_calls": [
            f"{each.verb} {each.words}, through {each.tool}." for each in tool_summaries(report)
        ],
    }


def stamp_proposal(
    claim: Claim, summary: str, report: Report, mismatches: Iterable[Notice] = (), **more: Any
) -> None:
    """`more` is `built_from`, the card's digest when it was read, and a revision's `revision`."""
    assert claim.run.card_id is not None
    with claim.writing(), editing(claim.run.card_id) as card:
        ledger.succeed(claim.run)
        card.proposal = proposal_of(claim.run.pk, summary, report, mismatches) | more
        notes.clear(card)
        land(card, "in_review")


def decline_automation(claim: Claim, reason: str) -> None:
    """Ends a build successfully with no proposal. The card becomes a one-off for its assignee."""
    assert claim.run.card_id is not None
    with claim.writing(), editing(claim.run.card_id) as card:
        ledger.succeed(claim.run)
        notes.append(card, f"Not made a workflow: {reason}")
        card.deliverable, card.proposal = Card.Deliverable.ONCE, None
        land(card, "todo")


def apply_proposal(
    card_id: int,
    actor: Actor,
    run_id: int | None = None,
    name: str = "",
    left_out: int | None = None,
) -> None:
    """Saves the graph stored on the card, never a client's, as a workflow or its next version."""
    actor.require_person("apply a proposal")
    with _editing_beside_a_workflow(card_id) as card:
        proposal = settled_proposal(card, run_id)
        if left_out not in (None, len((proposal.get("revision") or {}).get("left_out", ()))):
            message = "A difference has been left out since you looked. Read the proposal again."
            raise Conflict("stale_proposal", message)
        definition = proposal["workflow"] | ({"name": name} if name else {})
        try:
            workflow = save_workflow(_change(proposal, definition, actor), actor)
        except WorkflowInvalid as error:
            refusal = error  # raised once the note has been committed
            notes.append(card, f"The proposal could not be applied: {refusal.message}")
        else:
            card.output = {"run_id": proposal["run_id"], "workflow_id": workflow.pk}
            if revised_workflow(proposal):
                card.output["version"] = workflow.current.number
            audit.record(
                actor, "applied", f"the proposal on card {card.pk}", f"As workflow {workflow.pk}"
            )
            _close_review(card, "done", actor)
            return
    raise refusal


@contextmanager
def _editing_beside_a_workflow(card_id: int) -> Iterator[Card]:
    """A revision locks its workflow after the board, and an import may lock them the other way."""
    with transaction.atomic():
        lock_several_workflows()
        with editing(card_id) as card:
            yield card


def _change(proposal: dict[str, Any], definition: dict[str, Any], actor: Actor) -> Change:
    shown = [diagnostic["identity"] for diagnostic in proposal["diagnostics"]]
    if (workflow_id := revised_workflow(proposal)) is None:
        actor.require("workflows.add_workflow", "create a workflow")
        return Change(Draft(definition), confirm=shown)
    actor.require("workflows.change_workflow", "change a workflow")
    stored = Workflow.objects.filter(pk=workflow_id).select_related("latest").first()
    if stored is None:
        message = "The workflow that this would change has been deleted. Reject the proposal."
        raise Conflict("workflow_deleted", message)
    if is_behind(proposal, stored):
        message = (
            f"“{stored}” has been changed since this was proposed, so nothing was applied. "
            f"Build the card again, to make the change to version {stored.current.number}."
        )
        raise Conflict("version_conflict", message, version=stored.current.number)
    draft = _in_its_source(definition, stored.current)
    return Change(draft, workflow_id, stored.current.number, confirm=shown)


def _in_its_source(definition: dict[str, Any], version: WorkflowVersion) -> Draft:
    """Writes the change into the author's text, so that its format and comments stay."""
    if version.source_text:
        with suppress(UnreadableError):
            graph = Graph.model_validate(definition)
            patched = patch_source(version.source_text, graph, version.source_format)
            return Draft(definition, source_format=patched.format, source_text=patched.text)
    return Draft(definition, source_format=version.source_format)


def reject_proposal(card_id: int, actor: Actor, run_id: int | None = None) -> None:
    with editing(card_id) as card:
        held_proposal(card, run_id)
        audit.record(actor, "rejected", f"the proposal on card {card.pk}")
        _close_review(card, "todo", actor)


def rename_proposal(card_id: int, name: str, actor: Actor = COMMAND_LINE) -> None:
    actor.require("board.change_card", "rename a proposal")
    with editing(card_id) as card:
        renamed = settled_proposal(card)["workflow"] | {"name": name}
        problems = examine(Change(Draft(renamed))).problems
        if about_the_name := [problem for problem in problems if problem.location == ("name",)]:
            raise WorkflowInvalid(about_the_name)
        card.proposal = held_proposal(card) | {"workflow": renamed}


def proposed_report(card: Card) -> Report:
    """Checks the proposal against the current teammates and channels, as applying it would."""
    return examine(Change(Draft(held_proposal(card)["workflow"])))


def held_proposal(card: Card, run_id: int | None = None) -> dict[str, Any]:
    if card.proposal is None:
        raise Conflict(
            "no_proposal", "This card holds no proposal. It may have been applied or rejected."
        )
    if run_id not in (None, card.proposal["run_id"]):
        message = "The card has been built again since you looked. Read its new proposal first."
        raise Conflict("stale_proposal", message)
    return dict(card.proposal)


def settled_proposal(card: Card, run_id: int | None = None) -> dict[str, Any]:
    """Refuses a proposal that a build is about to replace, so that nobody's request is lost."""
    proposal = held_proposal(card, run_id)
    if (run := card.live_run()) and run.kind == Kind.BUILD:
        message = "The builder is changing this proposal. Wait for it, or cancel it first."
        raise Conflict("build_running", message, run_id=run.pk)
    return proposal


def _close_review(card: Card, stage: str, actor: Actor) -> None:
    stop_work(card, f"{actor.name} decided on the proposal.")
    fuse.note_who_acts(card, actor)
    card.proposal = card.error = None
    notes.clear(card)
    land(card, stage)
