"""What Kandev lets pass in a graph that is surely another runner's, and refuses in its own."""

import re
from collections.abc import Collection, Container, Iterator
from typing import Any, get_args

from workflows.compiler.graphviz_attributes import DRAWING_ATTRIBUTES
from workflows.compiler.spelling import fold, spellings
from workflows.compiler.stylesheet import parse_stylesheet
from workflows.definitions.graph import (
    KIND_ALIASES,
    LOOP_MARKERS,
    OWN_TYPE,
    SHAPE_KINDS,
    JoinPolicy,
    Node,
    is_word,
)
from workflows.formats.dot.attributes import field_of
from workflows.formats.dot.drawing import Drawing
from workflows.formats.dot.other_conditions import respelt
from workflows.formats.dot.other_runners import INCLUDE, is_likely_typo, lacks_child
from workflows.validation.problems import Location, Notice, did_you_mean
from workflows.validation.shapes import field_path, named, shorten

Data = dict[str, Any]

_TYPE_KEYS = frozenset({"type", "node_type"})
_JOIN_POLICIES = get_args(JoinPolicy)
_EDGE_TESTS = {"outcome": "outcome", "route": "preferred_label"}
_ANSWER = re.compile(r"outcome|preferred_label|human\.")
_TEMPLATE = re.compile(r"\$[{A-Za-z_]|\{\{")
# Limits on loops are not among these: without one, the graph would mean something else.
_AMOUNTS = ("timeout", "max_retries", "max_parallel")


def tolerate(drawing: Drawing, data: Data, is_fabros: bool) -> Iterator[Notice]:
    """Rewrites the graph in Kandev's words, and yields a notice of each value that is left out."""
    edges_from: dict[str, list[Data]] = {}
    for edge in data["edges"]:
        edges_from.setdefault(edge["from"], []).append(edge)
    has_exit = any(node.get("kind") == "output" and "shape" not in node for node in data["nodes"])
    # The ends that were added to Harmonik's graph come last, and need nothing.
    for index, (node, drawn) in enumerate(zip(data["nodes"], drawing.nodes.values(), strict=False)):
        edges = edges_from.get(node["id"], [])
        has_type = not _TYPE_KEYS.isdisjoint(drawn.inherited | drawn.own)
        if not has_type:
            _default_to_agent(node, is_midway=has_exit and bool(edges))
        if not (is_fabros and lacks_child(node)):  # which Fabro cannot run either
            _keep_own_work(node, has_type)
        if str(node.get("failure_target")) in drawing.nodes and "retry_target" not in node:
            node["retry_target"] = node.pop("failure_target")
        _read_edges(node, edges)
        for key, reason in list(_unusable(node, edges)):
            del node[key]
            yield _dropped(("nodes", index, key), node["id"], reason)
    for key, reason in list(_unusable_settings(data, drawing.nodes)):
        del data[key]
        yield _dropped((key,), None, reason)
    yield from _empty_notices(drawing)


def _default_to_agent(node: Data, is_midway: bool) -> None:
    """In Attractor's specification, a shape that it does not list is an agent's."""
    shape = str(node.get("shape", ""))
    is_unknown = shape and str(node.get("kind")) not in KIND_ALIASES and "prompt" not in node
    if shape == "doublecircle" and is_midway:
        node["kind"] = "agent"
    elif is_unknown and shape not in LOOP_MARKERS and not _is_slip(shape, SHAPE_KINDS):
        node.update({"kind": "agent", OWN_TYPE: shape})


def _is_slip(word: str, known: Collection[str]) -> bool:
    return bool(did_you_mean(word, known, close=0.85))


def _read_edges(node: Data, edges: list[Data]) -> None:
    for edge in edges:
        if isinstance(written := edge.get("condition"), str):
            edge["condition"] = respelt(written, node["id"] if "script" in node else None)
        if (
            "condition" not in edge
            and node.get("kind") != "human"
            and is_word(edge.get("label"), "failure")
        ):
            edge["label"] = "failed"  # which a failure takes
        for attribute, key in _EDGE_TESTS.items():
            if "condition" not in edge and re.fullmatch(r"[\w-]+", str(edge.get(attribute, ""))):
                edge["condition"] = f"{key}={edge.pop(attribute)}"
    tests_context = (
        "label" not in edge and not _ANSWER.search(str(edge.get("condition", "outcome")))
        for edge in edges
    )
    if node.get("kind") == "human" and all(tests_context):  # which would leave nothing to choose
        for edge in edges:
            edge["label"] = edge["to"]


def _unusable_settings(data: Data, node_ids: Container[str]) -> Iterator[tuple[str, str]]:
    # Only the graph's: a node's own target was meant to be reached, so it stays an error.
    for key in ("retry_target", "fallback_retry_target"):
        if isinstance(data.get(key), str) and not (data[key] in node_ids or INCLUDE in data):
            yield key, f"there is no node '{shorten(data[key])}'"
    sheet = data.get("model_stylesheet")
    if isinstance(sheet, str) and re.search(r"\{[{%]", sheet) and parse_stylesheet(sheet).faults:
        yield "model_stylesheet", "it is a template, so it chooses no agent's model"


def _keep_own_work(node: Data, has_type: bool) -> None:
    """Makes a command with no script of a node whose work is built into another runner.

    The graph can then be checked, stored and edited, but no run of it starts.
    """
    kind = node.get("kind")
    if kind == "workflow" and _TEMPLATE.search(str(node.get("workflow"))):
        own_type = f"child {node.pop('workflow')}"  # which is named only when the run starts
    elif lacks_child(node):
        own_type = "stack.manager_loop"
        if "prompt" in node:  # which would make an agent of it
            node.setdefault("summary", node.pop("prompt"))
    elif node.keys() & {"prompt", "script"} or not isinstance(kind, str):
        return
    elif kind == "command":
        own_type = node.get("tool") or node.get("tool_name") or ("tool" if has_type else "")
    else:
        is_own = has_type and kind not in KIND_ALIASES
        own_type = kind if is_own and not is_likely_typo(kind) else ""
    if own_type:
        node.update({"kind": "command", OWN_TYPE: own_type})


def _unusable(node: Data, edges: list[Data]) -> Iterator[tuple[str, str]]:
    """Yields each of a node's attributes that Kandev cannot use, and why."""
    texts = {key: value for key, value in node.items() if isinstance(value, str)}
    policy = texts.get("join_policy")
    if policy and policy not in _JOIN_POLICIES and not _is_slip(policy, _JOIN_POLICIES):
        yield "join_policy", f"Kandev has no '{shorten(policy)}', and waits for every branch"
    if len(texts.get("goal_gate", "").split()) > 1:
        yield "goal_gate", "it is neither true nor a condition, so nothing checks it"
    for key in _AMOUNTS:
        if _TEMPLATE.search(texts.get(key, "")):
            yield key, "Kandev fills in no template there, and uses its default"
    if "default_choice" in texts and edges and not _is_offered(node, edges):
        yield "default_choice", "no edge leads there, so Kandev waits for a person"


def _is_offered(node: Data, edges: list[Data]) -> bool:
    """Whether a human node's default may be one of its choices. The validator looks closer."""
    wanted = fold(node["default_choice"])
    return any(
        wanted in {fold(edge["to"]), *spellings(str(edge.get("label", "")))}
        or wanted in fold(str(edge.get("condition", "")))
        for edge in edges
    )


def _empty_notices(drawing: Drawing) -> Iterator[Notice]:
    """To some runners, such as `allowed_tools=""` means none. To Graphviz it means unset."""
    users: dict[str, list[tuple[str, int]]] = {}
    for node_id, node in drawing.nodes.items():
        for key, (text, line) in (node.inherited | node.own).items():
            is_known = key in DRAWING_ATTRIBUTES or field_of(key) in Node.model_fields
            if not text and (key == "tools" or not is_known):
                users.setdefault(key, []).append((node_id, line))
    for key, found in users.items():
        message = (
            f"The attribute '{shorten(key)}' of {named(node_id for node_id, _ in found)} is empty, "
            "so it is not stored, and limits nothing here."
        )
        yield Notice("unknown_attribute", message, found[0][0], line=found[0][1])


def _dropped(place: Location, node_id: str | None, reason: str) -> Notice:
    owner = "the graph" if node_id is None else f"node '{shorten(node_id)}'"
    message = f"The {place[-1]} of {owner} is ignored, and not stored: {reason}."
    return Notice("ignored_attribute", message, node_id, field_path(place), location=place)
