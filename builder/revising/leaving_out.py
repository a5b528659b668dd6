"""A person leaves one difference out of a revised proposal. No model is called."""

from typing import Any

from board.services import notes
from board.services.proposals import proposal_of, revised_workflow, settled_proposal
from board.services.transactions import editing
from builder.answers import NothingProposed, UnusableGraph
from builder.grounding import gather
from builder.revising.commands import command_warnings
from builder.revising.mismatches import find_mismatches, stale_words
from builder.revising.revision import Revision, record_of, stored_graph, vetted
from builder.revising.shape import shown
from builder.revising.undoing import without
from kandev.access.roles import Actor
from kandev.exceptions import Conflict
from workflows.definitions.graph import Graph
from workflows.editing.comparison import compare
from workflows.services.directory import current_directory
from workflows.validation.checking import Report
from workflows.validation.problems import Notice


def leave_out(card_id: int, difference_id: str, actor: Actor, run_id: int | None = None) -> None:
    actor.require("board.change_card", "change a proposal")
    with editing(card_id) as card:
        proposal = settled_proposal(card, run_id)
        record = proposal.get("revision") or {"before": proposal["workflow"]}
        before, after = map(Graph.model_validate, (record["before"], proposal["workflow"]))
        listed = {each.id: each for each in compare(before, after, current_directory())}
        left_out = record.get("left_out", [])
        if (difference := listed.get(difference_id)) is None:
            if any(each["id"] == difference_id for each in left_out):
                return  # a second click
            message = "The proposal no longer has that difference. Read it again."
            raise Conflict("stale_proposal", message)
        revision = _revision(proposal, before, f"{card.title}\n{notes.as_written(card)}")
        try:
            report = vetted(revision, without(difference, before, after))
        except UnusableGraph as fault:
            message = (
                f"That cannot be left out by itself. {fault.refusal.message} "
                "Leave out another difference first, or say in words what you want."
            )
            raise Conflict("difference_needed", message) from None
        mismatches = _mismatches(revision, after, report, card.zone)
        # The model's summary may tell of what is now left out.
        card.proposal = proposal | proposal_of(proposal["run_id"], "", report, mismatches)
        entry = record_of(difference, by=actor.name)
        card.proposal["revision"] = record | {"left_out": [*left_out, entry]}


def _revision(proposal: dict[str, Any], before: Graph, card_text: str) -> Revision:
    requests, workflow_id = tuple(proposal["revision"]["requests"]), revised_workflow(proposal)
    try:
        stored = stored_graph(workflow_id) if workflow_id else None
    except NothingProposed:
        message = "The workflow that this would change has been deleted. Reject the proposal."
        raise Conflict("workflow_deleted", message) from None
    earlier = tuple(Notice(**each) for each in proposal["mismatches"])
    return Revision(before, requests, requests, None, stored, earlier, card_text)


def _mismatches(revision: Revision, previous: Graph, report: Report, zone: str) -> list[Notice]:
    graph = report.definition
    assert isinstance(graph, Graph)
    steps = {node.id for node in graph.nodes}
    # Those about a step that the graph has are found again, if they still hold.
    earlier = tuple(each for each in revision.earlier if each.node_id not in steps)
    return [
        *command_warnings(revision.graph, graph),
        *find_mismatches(revision.graph, graph, revision.asked, earlier, gather(zone)),
        *stale_words(shown(previous), shown(graph)),
    ]
