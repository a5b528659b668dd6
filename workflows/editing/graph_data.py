"""A source's graph as data for the forms, and the forms' changes as source."""

from typing import Any

from workflows.compiler.validator import size_problems
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.patching.changes import normal_node
from workflows.editing.patching.source import Patched, patch_source
from workflows.exceptions import WorkflowInvalid
from workflows.validation.problems import Problem, UnreadableError
from workflows.validation.shapes import find_unstorable, parse


def graph_in(draft: Draft) -> dict[str, Any] | None:
    """Returns the draft's graph with every node's kind spelt out, or None if it is malformed."""
    if "nodes" not in draft.data or (graph := _parse(draft.data)[0]) is None:
        return None
    data = graph.to_json()
    return data | {"nodes": [normal_node(node) for node in data["nodes"]]}


def with_graph(text: str, draft: Draft, data: dict[str, Any]) -> Patched:
    """Writes a changed graph into the text that `draft` was read from. It may have problems."""
    graph, problems = _parse(data)
    if graph is None:
        raise WorkflowInvalid(problems)
    try:
        return patch_source(text, graph, draft.source_format)
    except UnreadableError as error:
        raise WorkflowInvalid(error.problems) from error


def _parse(data: dict[str, Any]) -> tuple[Graph | None, list[Problem]]:
    if problems := size_problems(data) or list(find_unstorable(data)):
        return None, problems
    graph, problems = parse(Graph, data)
    return graph, list(problems)
