"""A revision's pass: what it starts from, the model's answer, and Kandev's verdict on it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from board.flow.routing import has_outdated_proposal
from board.models import Card
from board.services import notes
from board.services.proposals import is_behind
from board.services.revisions import request_on
from builder.answers import (
    NeedsConnection,
    NothingProposed,
    UnusableGraph,
    Verdict,
    authors_choices,
    invented_addresses,
    text_under,
)
from builder.grounding import Grounding
from builder.local_time import in_askers_zone
from builder.reading.request import read_request
from builder.revising.commands import command_problems, command_warnings
from builder.revising.local import revise_locally, trigger_of
from builder.revising.mismatches import find_mismatches
from builder.revising.prompt import revision_prompt
from builder.revising.restraint import as_asked
from builder.revising.shape import merged, shown
from kandev.agents.providers.base import Model, Prompt
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.comparison import Difference, compare
from workflows.exceptions import WorkflowInvalid
from workflows.models import Workflow
from workflows.services.directory import current_directory
from workflows.services.saving import Change, examine
from workflows.validation.checking import Report
from workflows.validation.problems import Notice, Problem


@dataclass(frozen=True)
class Revision:
    graph: Graph  # what the model sees
    asked: tuple[str, ...]  # what it is asked now
    requests: tuple[str, ...]  # all that the difference answers
    built_from: str | None
    stored: Workflow | None = None
    earlier: tuple[Notice, ...] = ()  # the mismatches of the proposal that it changes
    card_text: str = ""

    @classmethod
    def of(cls, card: Card, request: str) -> "Revision | None":
        """Returns None for a build that starts from nothing."""
        proposal = card.proposal or {}
        if not card.revises and not (request and proposal):
            return None
        stored = stored_graph(card.revises) if card.revises else None
        so_far = tuple(proposal["revision"]["requests"]) if stored and proposal else ()
        if request and proposal and not (stored and is_behind(proposal, stored)):
            return cls(
                Graph.model_validate(proposal["workflow"]),
                (request,),
                (*so_far, request),
                proposal.get("built_from"),
                stored,
                tuple(Notice(**each) for each in proposal.get("mismatches", ())),
                f"{card.title}\n{notes.as_written(card)}",
            )
        assert stored is not None
        if not so_far or has_outdated_proposal(card):
            so_far = (request_on(card),)
        if not (requests := tuple(filter(None, (*so_far, request)))):
            raise NothingProposed("The card does not say what to change. Write that in its note.")
        graph = Graph.model_validate(stored.current.definition)
        return cls(graph, requests, requests, notes.task_digest(card), stored)

    @property
    def record(self) -> dict[str, Any]:
        """What the proposal keeps. A stored workflow is compared with what applying replaces."""
        version = self.stored.current if self.stored else None
        return {
            "requests": list(self.requests),
            "workflow_id": self.stored and self.stored.pk,
            "version": version and version.number,
            "before": version.definition if version else self.graph.to_json(),
        }


def stored_graph(workflow_id: str) -> Workflow:
    graphs = Workflow.objects.filter(kind=Workflow.Kind.GRAPH).select_related("latest")
    if (stored := graphs.filter(pk=workflow_id).first()) is None:
        raise NothingProposed("The workflow that this card revises has been deleted.")
    return stored


def revise(
    revision: Revision, model: Model, grounding: Grounding, ask: Callable[[Prompt], dict[str, Any]]
) -> Verdict:
    present = shown(revision.graph)
    if model.is_local:
        answer = revise_locally(present, revision.asked, grounding, ask)
    else:
        answer = ask(revision_prompt(present, revision.asked, grounding, model))
    words = "\n".join(revision.asked)
    definition = merged(revision.graph, _graph_in(answer), words)
    if not trigger_of(present).get("schedule"):
        definition = in_askers_zone(definition, read_request(words, {}), grounding.zone)
    report = vetted(revision, definition)
    before, after = revision.graph, report.definition
    assert isinstance(after, Graph)
    summary = text_under(answer, "summary")
    if after.to_json() == before.to_json():
        said = f" The model said: “{summary}”" if summary and not model.is_local else ""
        raise NothingProposed(f"The workflow came out as it was. Ask in other words.{said}")
    report = report if model.is_local else _restrained(revision, report, grounding)
    kept = report.definition
    assert isinstance(kept, Graph)
    unasked = [each for each in compare(kept, after, current_directory()) if each.id]
    mismatches = find_mismatches(before, kept, revision.asked, revision.earlier, grounding)
    return Verdict(
        "" if unasked else summary,  # it may tell of what was left out
        "",
        report,
        (*command_warnings(before, kept), *mismatches),
        tuple(map(record_of, unasked)),
    )


def record_of(left_out: Difference, by: str | None = None) -> dict[str, Any]:
    """`by` is the person who left the difference out, or None if Kandev did."""
    said = {"what": left_out.what, "before": left_out.before, "after": left_out.after}
    return said | {"id": left_out.id, "by": by}


def _restrained(revision: Revision, whole: Report, grounding: Grounding) -> Report:
    """If what was asked for cannot stand without the rest of the answer, all of it stays."""
    assert isinstance(whole.definition, Graph)
    if definition := as_asked(revision.graph, whole.definition, revision.asked, grounding):
        with suppress(UnusableGraph):
            return vetted(revision, definition)
    return whole


def _graph_in(answer: dict[str, Any]) -> dict[str, Any]:
    graph = answer.get("workflow")
    if answer.get("automatable") is not False and isinstance(graph, dict) and graph.get("nodes"):
        return graph
    if missing := text_under(answer, "missing"):
        raise NeedsConnection(f"The change needs data that no connection offers: {missing}")
    raise NothingProposed(text_under(answer, "reason") or "The model gave no workflow.")


def vetted(revision: Revision, definition: dict[str, Any]) -> Report:
    """All that apply will check. What a person wrote in the graph is not held against the model."""
    report = examine(Change(Draft(definition)), revision.stored)
    problems = list(report.problems)
    if not problems and isinstance(after := report.definition, Graph):
        problems = _beyond_the_builder(revision, after)
    if problems or any(loop.severity == "blocking" for loop in report.introduced):
        raise UnusableGraph(WorkflowInvalid(problems, report.introduced))
    return report


def _beyond_the_builder(revision: Revision, after: Graph) -> list[Problem]:
    before = revision.graph
    old = {node.id: node.model_extra for node in before.nodes}
    untouched = {node.id for node in after.nodes if old.get(node.id) == node.model_extra}
    addresses = [node.destination.target or "" for node in before.nodes if node.destination]
    known = "\n".join([*revision.requests, revision.card_text, *addresses])
    return [
        *command_problems(before, after),
        *invented_addresses(after, known),
        *(problem for problem in authors_choices(after) if problem.node_id not in untouched),
    ]
