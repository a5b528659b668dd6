"""Reading the model's answer, which is untrusted input like any other."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from builder.defaults import stopping_on_error
from builder.prompt import NODE_KINDS
from builder.reading.recipients import addresses_in
from kandev.agents.executors.unsupervised import coding_agents_among
from kandev.agents.replies import json_objects
from kandev.connections.registry import all_tools
from kandev.runs.ledger import Failure
from kandev.utils.text import storable
from workflows.compiler.tool_calls import ToolCalls
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.topology import Topology
from workflows.exceptions import WorkflowInvalid
from workflows.formats.documents import load_json
from workflows.services.saving import Change, examine
from workflows.validation.checking import Report
from workflows.validation.problems import Notice, Problem, UnreadableError
from workflows.validation.shapes import shorten

MAX_QUOTE_LENGTH = 200
MAX_SUMMARY_LENGTH = 2_000
GRAPH_KEYS = ("name", "description", "nodes", "edges")  # so any `id` is ignored


@dataclass(frozen=True)
class Verdict:
    summary: str
    reason: str
    report: Report | None  # None where the work is not automatable
    mismatches: tuple[Notice, ...] = ()  # what the card names and the workflow lacks
    left_out: tuple[dict[str, Any], ...] = ()  # what a revision's model changed unasked


class NothingProposed(Failure):
    """The work may well repeat, so the card stays marked."""

    def __init__(self, reason: str) -> None:
        super().__init__("decided_nothing", f"Nothing was proposed. {reason}")


class NeedsConnection(NothingProposed):
    ADVICE = "An operator adds connections on the Connections page. Then build the card again."

    def __init__(self, missing: str) -> None:
        super().__init__(f"{missing.rstrip('.')}. {self.ADVICE}")


class UnusableGraph(Failure):
    def __init__(self, refusal: WorkflowInvalid) -> None:
        super().__init__(refusal.code, f"The model's workflow was refused. {refusal.message}")
        self.refusal = refusal


def refuse(code: str, message: str, node_id: str | None = None) -> UnusableGraph:
    return UnusableGraph(WorkflowInvalid([Problem(code, message, node_id)]))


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


def judge(answer: dict[str, Any], card: str = "") -> Verdict:
    """`card` is the task's text, in which each address that the graph mails must stand."""
    summary, reason = text_under(answer, "summary"), text_under(answer, "reason")
    graph = answer.get("workflow")
    has_graph = isinstance(graph, dict) and graph.get("nodes")
    if not has_graph and (missing := text_under(answer, "missing")):
        raise NeedsConnection(f"The task needs data that no connection offers: {missing}")
    if answer.get("automatable") is False:
        if reason:
            return Verdict(summary, reason, None)
    elif isinstance(graph, dict) and has_graph:
        return Verdict(summary, reason, _vetted(graph, card))
    message = "The model gave neither a workflow nor a verdict with its reason."
    raise Failure("decided_nothing", f"{message} It said: “{reason}”" if reason else message)


def text_under(answer: dict[str, Any], key: str) -> str:
    value = answer.get(key)
    return storable(value).strip()[:MAX_SUMMARY_LENGTH] if isinstance(value, str) else ""


def _vetted(graph: dict[str, Any], card: str) -> Report:
    """All that apply will check, but for the name, which may be free or taken by then."""
    if isinstance(graph["nodes"], list):
        nodes = map(with_arguments_read, graph["nodes"])
        graph = graph | {"nodes": [*map(stopping_on_error, nodes)]}
    report = examine(Change(Draft({key: graph[key] for key in GRAPH_KEYS if key in graph})))
    problems = list(report.problems)
    if isinstance(report.definition, Graph):
        problems += _beyond_the_builder(report.definition)
        problems += invented_addresses(report.definition, card)
        problems += authors_choices(report.definition)
    if problems or report.is_blocked:
        raise UnusableGraph(WorkflowInvalid(problems, report.diagnostics))
    return report


def with_arguments_read(node: Any) -> Any:
    """`args` may come as JSON text. Text that is no object is left for the validator to refuse."""
    if not isinstance(node, dict) or not isinstance(args := node.get("args"), str):
        return node
    with suppress(UnreadableError):
        args = load_json(args).data if args.strip() not in ("", "null") else None
    return node | {"args": args or None}


def invented_addresses(graph: Graph, card: str) -> Iterator[Problem]:
    named = {address.casefold() for address in addresses_in(card)}
    for node in graph.nodes:
        if node.destination and node.destination.kind == "email":
            address = node.destination.target or ""
            if address.casefold() not in named:
                message = (
                    f"Node '{shorten(node.id)}' mails '{shorten(address)}', which the card does "
                    "not name. Write the address on the card."
                )
                yield Problem("address_not_in_card", message, node.id, "destination")


def authors_choices(graph: Graph) -> Iterator[Problem]:
    tools = all_tools()
    for node_id, call in ToolCalls(Topology(graph)).calls.items():
        if (tool := tools.get(call.written.tool)) is None:
            continue
        args = call.args
        chosen = [name for name in tool.authors_only if args.get(name)]
        if tool.name == "board.create_card" and coding_agents_among({str(args.get("assignee"))}):
            chosen.append("assignee")
        for name in chosen:
            message = (
                f"Node '{shorten(node_id)}' sets '{name}' to '{shorten(str(args[name]))}', "
                "which only a person may choose."
            )
            yield Problem("argument_not_allowed", message, node_id, "args")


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
