"""Notices for what a prompt expects of another runner, and Kandev does not give."""

import re
from collections.abc import Iterator

from workflows.compiler.choices import free_text_edges
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

_FAILURE_MARKER = re.compile(
    r"<abort>|\babort`? (?:with|tool)\b|\bSTATUS: ?(?i:fail)|\breport_outcome\b"
    r"""|"status" ?: ?"(?:success|fail)"""
)
_BUILT_IN_TOOL = re.compile(
    r"\b(?:web_(?:search|fetch)|(?:read|write|edit)_file|apply_patch|spawn_agent|ask_user"
    r"|mcp__\w++)\b"
)
_ASKS_FOR_TEXT = re.compile(
    r"\b(?:describe|enter|type|paste|provide|specify|explain|reply|answer|notes?|feedback|what"
    r"|which)\b",
    re.IGNORECASE,
)


def prompt_notices(review: RuleContext) -> Iterator[Notice]:
    yield from _marker_notices(review)
    yield from _tool_notices(review)
    yield from _unasked_notices(review)
    yield from _typed_answer_notices(review)


def _marker_notices(review: RuleContext) -> Iterator[Notice]:
    marking = [each for each in review.nodes if _FAILURE_MARKER.search(each[1].prompt or "")]
    message = (
        "The prompt of {} asks for another runner's sign of its outcome, such as <abort>, a status "
        "or a call of report_outcome. Kandev does not read it: an agent says that it failed by "
        'ending with {{"outcome": "failed"}}.'
    )
    yield from one_notice("status_marker", message, marking)


def _tool_notices(review: RuleContext) -> Iterator[Notice]:
    agents = [(place, node) for place, node in review.nodes if node.role == "agent"]
    tools = {node.id: _BUILT_IN_TOOL.findall(node.prompt or "") for _, node in agents}
    message = (
        f"The prompt of {{}} names {named(name for found in tools.values() for name in found)}, "
        "which Kandev does not supply. The step has only its teammate's tools: for files, a shell "
        "or the web, give it to a coding agent."
    )
    yield from one_notice("missing_tool", message, [each for each in agents if tools[each[1].id]])


def _unasked_notices(review: RuleContext) -> Iterator[Notice]:
    """Some runners make a human node by its class, and an agent must not approve in silence."""
    agents = [
        (place, node)
        for place, node in review.nodes
        if node.role == "agent" and any("human" in each.lower() for each in node.classes or ())
    ]
    message = (
        "The class of {} speaks of a human, but an agent does the step, and nobody is asked. To "
        "ask, give it shape=hexagon."
    )
    yield from one_notice("unknown_kind", message, agents)


def _typed_answer_notices(review: RuleContext) -> Iterator[Notice]:
    asking = [
        (place, node)
        for place, node in review.nodes
        if node.role == "human"
        and not free_text_edges(node, edges := review.topology.edges_from[node.id])
        and (
            _ASKS_FOR_TEXT.search(node.prompt or node.question or "")
            or (len(edges) == 1 and _ASKS_FOR_TEXT.search(node.title))
        )
    ]
    message = (
        "At {}, a person can only pick an edge. For a typed answer, set freeform=true on one; "
        "conditions then find it in human.gate.text."
    )
    yield from one_notice("no_free_text", message, asking)
