"""Reading the model's answer, which is untrusted input like any other."""

import json
from dataclasses import dataclass
from typing import Any

from builder.prompt import NODE_KINDS
from kandev.agents.replies import json_objects
from kandev.runs.ledger import Failure
from kandev.text import storable
from workflows.checking import Report
from workflows.draft import Draft
from workflows.errors import WorkflowInvalid
from workflows.formats.documents import load_json
from workflows.graph import Graph
from workflows.problems import Problem, UnreadableError
from workflows.saving import Change, examine
from workflows.shapes import shorten

MAX_QUOTE_LENGTH = 200
MAX_SUMMARY_LENGTH = 2_000
GRAPH_KEYS = ("name", "description", "nodes", "edges")  # so any `id` is ignored


@dataclass(frozen=True)
class Verdict:
    summary: str
    reason: str
    report: Report | None  # None where the work is not automatable


class UnusableGraph(Failure):
    def __init__(self, refusal: WorkflowInvalid) -> None:
        super().__init__(refusal.code, f"The model's workflow was refused. {refusal.message}")
        self.refusal = refusal


def find_answer(reply: str) -> dict[str, Any]:
    """The reply's JSON object. Of several, the last that looks like an answer."""
    found = list(json_objects(reply))
    answers = [entry for entry in found if entry[0].keys() & {"automatable", "workflow"}]
    if not found:
        quote = " ".join(reply.split())[:MAX_QUOTE_LENGTH]
        raise Failure("unreadable_answer", f"The model answered with no JSON object: “{quote}”")
    try:
        answer, _, _ = (answers or found)[-1]
        # Read once more as a file would be, so that the same limits hold.
        checked: dict[str, Any] = load_json(json.dumps(answer)).data
    except (UnreadableError, RecursionError) as error:
        raise Failure("unreadable_answer", f"The model's answer is unreadable. {error}") from error
    return checked


def judge(answer: dict[str, Any]) -> Verdict:
    summary, reason = _text(answer, "summary"), _text(answer, "reason")
    graph = answer.get("workflow")
    if answer.get("automatable") is False:
        if reason:
            return Verdict(summary, reason, None)
    elif isinstance(graph, dict) and graph.get("nodes"):
        return Verdict(summary, reason, _vetted(graph))
    message = "The model gave neither a workflow nor a verdict with its reason."
    raise Failure("decided_nothing", f"{message} It said: “{reason}”" if reason else message)


def _text(answer: dict[str, Any], key: str) -> str:
    value = answer.get(key)
    return storable(value).strip()[:MAX_SUMMARY_LENGTH] if isinstance(value, str) else ""


def _vetted(graph: dict[str, Any]) -> Report:
    """All that apply will check, but for the name, which may be free or taken by then."""
    report = examine(Change(Draft({key: graph[key] for key in GRAPH_KEYS if key in graph})))
    problems = list(report.problems)
    if isinstance(report.definition, Graph):
        problems += _beyond_the_builder(report.definition)
    if problems or report.is_blocked:
        raise UnusableGraph(WorkflowInvalid(problems, report.diagnostics))
    return report


def _beyond_the_builder(graph: Graph) -> list[Problem]:
    return [
        Problem(
            "kind_not_allowed",
            f"Node '{shorten(node.id)}' is of the kind "
            f"'{shorten('command' if node.script else node.kind or '')}', which the builder may "
            "not propose.",
            node_id=node.id,
            field="kind",
        )
        for node in graph.nodes
        # By the kind as written: a prompt turns a command or an unknown kind into an agent.
        if node.script or (node.role and node.declared_kind not in NODE_KINDS)
    ]
