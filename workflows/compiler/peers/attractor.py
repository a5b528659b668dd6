"""Notices for a graph written for an Attractor runner."""

from collections.abc import Iterator

from workflows.compiler.ir import Condition
from workflows.compiler.peers.coverage import covers
from workflows.compiler.peers.failures import (
    DRAW_ONE,
    NO_LABEL,
    SILENCE,
    UNTESTED,
    failure_differences,
    failure_notice,
)
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.compiler.spelling import FAILED, SUCCEEDED
from workflows.definitions.graph import Node
from workflows.validation.problems import Notice

# The specification both takes a plain edge after a failure (3.3) and stops (3.7).
_DIFFERENCES = {
    "stops": "After a failure at {}, Kandev does not take the edge with no condition, and some "
    f"Attractor runners do. {SILENCE}",
    "stops on error": "After an error at {}, such as a timeout or an outcome of retry that no edge "
    "names, if no condition holds, Kandev does not take the edge with none, and some Attractor "
    f"runners do. {SILENCE}",
    "labels": f"{NO_LABEL} Some Attractor runners take the heaviest. {DRAW_ONE}",
    "untested": UNTESTED,
}


def attractor_notices(review: RuleContext) -> Iterator[Notice]:
    found = failure_differences(review)
    for difference, message in _DIFFERENCES.items():
        stopping = [each for each in found[difference] if _stop_matters(review, each[1])]
        yield from failure_notice("differs_from_attractor", message, stopping)
    yield from _any_edge_notices(review)
    yield from _tab_notices(review)
    graph = review.graph
    if not any(node.is_goal_gate for node in graph.nodes):
        for key in sorted(graph.model_fields_set & {"retry_target", "fallback_retry_target"}):
            message = f"The graph's {key} is ignored: only a goal gate uses it, and there is none."
            yield review.top.notice("ignored_attribute", message, key)


def _stop_matters(review: RuleContext, node: Node) -> bool:
    """In a sketch, a last step just ends the run, and a retry_target is meant to come first."""
    edges, roles = review.topology.edges_from[node.id], review.topology.roles
    if not review.is_sketch or any(edge.is_conditional for edge in edges):
        return True
    has_more = node.is_goal_gate or any(roles[edge.target] != "output" for edge in edges)
    return has_more and not node.retry_target


def _any_edge_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    partial = [
        (place, node)
        for place, node in review.nodes
        if node.role in ("agent", "command", "condition", "workflow", "join")
        and (conditions := [topology.condition_of(each) for each in topology.edges_from[node.id]])
        and all(conditions)
        and not _leaves_no_gap(conditions, has_way_back=bool(node.retry_target))
    ]
    message = (
        "If no condition holds after {}, the run fails, unless the node failed and has a "
        "retry_target. Some Attractor runners take the heaviest edge. "
        'For that, draw one with no condition, and for a failure set on_failure="route".'
    )
    yield from one_notice("differs_from_attractor", message, partial)


def _leaves_no_gap(conditions: list[Condition | None], has_way_back: bool) -> bool:
    tests = [each for each in conditions if each]
    return covers(tests, SUCCEEDED) and (has_way_back or covers(tests, FAILED))


def _tab_notices(review: RuleContext) -> Iterator[Notice]:
    tabs = [each for each in review.nodes if each[1].role == "agent" and each[1].no_tools]
    message = (
        "At {}, a turn is one model call with no tools, even for a coding agent, since that is "
        "what the shape tab means in Fabro. For tools, make it a box."
    )
    yield from one_notice("missing_tool", message, tabs)
