"""Reads Graphviz's DOT, with the leniencies that Attractor and Fabro files rely on."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from workflows.compiler.graphviz_attributes import DRAWING_ATTRIBUTES
from workflows.definitions.draft import Dialect, Draft
from workflows.definitions.graph import (
    KIND_ALIASES,
    QUESTION_KEYS,
    Edge,
    Graph,
    Node,
    Settings,
    is_word,
)
from workflows.formats.children import INLINE_SOURCE
from workflows.formats.dot.attributes import Fields, edge_fields, graph_fields, node_fields
from workflows.formats.dot.drawing import Drawing
from workflows.formats.dot.other_runners import drop_unusable, keep_own_work, lacks_child
from workflows.formats.dot.parser import parse
from workflows.validation.problems import Location, Notice, Problem
from workflows.validation.shapes import field_path, shorten

# Attributes that Kandev lacks: Fabro's own, and those that it has from Attractor.
_FABROS_ATTRIBUTES = frozenset({"backend", "stall_timeout", "output_schema"})
_SHARED_ATTRIBUTES = frozenset(
    {"fidelity", "default_fidelity", "thread_id", "loop_restart", "auto_status", "allow_partial"}
    | {"retry_policy"}
)
# Fabro spells these otherwise.
_ATTRACTORS_SPELLINGS = frozenset(
    {"tool_command", "llm_model", "llm_provider", "llm_prompt", "node_type"}
)
_ATTRACTORS_TYPES = frozenset({("type", "codergen"), ("type", "wait.human")})
# Both tools' files have one of these, which Kandev's own files need not.
_ATTRACTORS_MARKS = frozenset({("shape", "Mdiamond"), ("type", "start"), ("type", "codergen")})
_ROUND_ENDS = frozenset({("shape", "circle"), ("shape", "doublecircle")})
_OTHER_NAMES = frozenset({"default_max_retry", "dot_file", "stack.child_dotfile", "command"})
_NODES_ATTRIBUTES = frozenset({*Node.model_fields, *QUESTION_KEYS, "language", "question"})
_ATTRACTORS_OUTCOME = re.compile(r"outcome\W+(?:success|fail)\b")
_TYPE_KEYS = frozenset({"type", "node_type"})
_PEERS = ("attractor", "fabro")
_GRAPHS_CHILD = "stack.child_dotfile"


def read_dot(text: str) -> list[Draft]:
    return [_draft(drawing) for drawing in parse(text)]


def _draft(drawing: Drawing) -> Draft:
    lines: dict[Location, int] = {}

    def placed(fields: Fields, location: Location, line: int) -> dict[str, Any]:
        lines[location] = line
        for key, field_line in fields.lines.items():
            lines[*location, key] = field_line
        return fields.values

    labels = drawing.subgraph_labels()
    nodes, edges = [], []
    for index, (node_id, node) in enumerate(drawing.nodes.items()):
        fields = node_fields(node_id, node.inherited, node.own, labels.get(node_id, []))
        nodes.append({"id": node_id, **placed(fields, ("nodes", index), node.line)})
    for index, (source, target, edge) in enumerate(drawing.edges):
        fields = edge_fields(edge.inherited, edge.own)
        edges.append({"from": source, "to": target, **placed(fields, ("edges", index), edge.line)})
    fields = graph_fields(drawing.name, drawing.root.attributes, drawing.line)
    data = {**placed(fields, (), drawing.line), "nodes": nodes, "edges": edges}
    _hand_down_child(data, lines)
    dialect, notices = _dialect(drawing, data), _misplaced(drawing)
    # A slip in a graph of Kandev's own stays an error, so a drawing's look is no sign here.
    is_theirs = dialect in _PEERS and _dialect(drawing, data, weak_signs=False) in _PEERS
    if is_theirs and not any(map(_is_kandevs, nodes)):
        for values, node in zip(nodes, drawing.nodes.values(), strict=True):
            keep_own_work(values, has_type=not _TYPE_KEYS.isdisjoint(node.inherited | node.own))
        notices += tuple(drop_unusable(data))
    return Draft(
        data,
        lines,
        notices=notices,
        dialect=dialect,
        reword=partial(_by_name, data),
    )


def _hand_down_child(data: dict[str, Any], lines: dict[Location, int]) -> None:
    """Attractor names the child on the graph, for each manager node that names none."""
    if not (path := data.get(_GRAPHS_CHILD)):
        return
    for index, node in enumerate(data["nodes"]):
        if lacks_child(node):
            node["workflow"], lines["nodes", index, "workflow"] = path, lines[_GRAPHS_CHILD,]
            data.pop(_GRAPHS_CHILD, None)


def _dialect(drawing: Drawing, data: dict[str, Any], weak_signs: bool = True) -> Dialect:
    written = {
        (key, value.text)
        for node in drawing.nodes.values()
        for key, value in (node.inherited | node.own).items()
    }
    keys = {key for key, _ in written}.union(data, *data["nodes"], *data["edges"])
    is_attractors = bool(keys & _ATTRACTORS_SPELLINGS or written & _ATTRACTORS_TYPES)
    if not written & _ATTRACTORS_MARKS:
        has_their_words = keys & (_FABROS_ATTRIBUTES | _SHARED_ATTRIBUTES) - {"retry_policy"}
        is_theirs = has_their_words or is_attractors or written >= _ROUND_ENDS
        if not is_theirs or any(map(_is_kandevs, data["nodes"])):
            return ""
    signs = _FABROS_ATTRIBUTES
    if not is_attractors and any(key == "script" for key, _ in written):  # Fabro's spelling
        signs |= _SHARED_ATTRIBUTES
    if keys & signs:
        return "fabro"
    has_signs = (
        is_attractors
        or written & _ROUND_ENDS
        or _OTHER_NAMES & keys.union(drawing.root.attributes)
        or _has_strange_words(data, weak_signs)
    )
    return "attractor" if has_signs else "shapes"


def _has_strange_words(data: dict[str, Any], weak_signs: bool) -> bool:
    """Whether it has an attribute that Kandev lacks, or Attractor's outcomes.

    The weak signs are Graphviz's own attributes, and an unknown kind.
    """
    nodes = [node for node in data["nodes"] if not node.keys() & {"workflow", INLINE_SOURCE}]
    attributes = (
        (data.keys() - {*Graph.model_fields, "on_failure"})
        | (set().union(*nodes) - _NODES_ATTRIBUTES)
        | (set().union(*data["edges"]) - {*Edge.model_fields, "from", "to"})
    )
    has_own_kind = any(str(node.get("kind")) not in KIND_ALIASES for node in nodes)
    return bool(
        attributes - DRAWING_ATTRIBUTES
        or (weak_signs and (attributes or has_own_kind))
        or any(_ATTRACTORS_OUTCOME.search(str(edge.get("condition"))) for edge in data["edges"])
    )


def _is_kandevs(node: dict[str, Any]) -> bool:
    is_tool_call = node.get("kind") == "tool_call"
    return is_tool_call or "destination" in node or is_word(node.get("on_error"), "stop")


def _by_name(data: dict[str, Any], problem: Problem) -> Problem:
    """Names the node or edge in a problem, since `nodes[7].timeout` means nothing in DOT."""
    path = field_path(problem.location)
    match problem.location:
        case ("nodes", int(index), _, *_) if problem.message.startswith(path):
            owner = f"node '{shorten(data['nodes'][index]['id'])}'"
        case ("edges", int(index), _, *_) if problem.message.startswith(path):
            edge = data["edges"][index]
            owner = f"the edge from '{shorten(edge['from'])}' to '{shorten(edge['to'])}'"
        case _:
            return problem
    subject = f"The {field_path(problem.location[2:])} of {owner}"
    return replace(problem, message=subject + problem.message.removeprefix(path))


def _misplaced(drawing: Drawing) -> tuple[Notice, ...]:
    """Returns a notice for each setting that was put on a subgraph, where it does nothing."""
    attributes = dict(drawing.unused)
    for subgraph in drawing.subgraphs:
        attributes |= subgraph.attributes
    settings = (Settings.model_fields.keys() | Node.model_fields.keys()) - {"id"}
    return tuple(
        Notice(
            "unknown_key",
            f"'{shorten(key)}' is set on a subgraph, where it does nothing and is not stored. "
            "Set it on the graph, or in 'node [...]'.",
            field=key,
            line=value.line,
        )
        for key, value in attributes.items()
        if key in settings
    )
