"""Notices for the ends at which another runner's run may fail where Kandev's succeeds."""

import re
from collections.abc import Iterator

from workflows.compiler.conditions import means_failure
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.compiler.traversal import post_order
from workflows.definitions.graph import Node
from workflows.definitions.topology import Topology
from workflows.validation.problems import Notice

MAX_GATES = 20

_UNHAPPY_END = re.compile(
    r"fail(?!ure_?recover)|error|abort|attention|reject|blocked|escalat|halt", re.IGNORECASE
)


def ending_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    has_gates = any(node.is_goal_gate for _, node in review.nodes)
    giving_up = [
        (place, node)
        for place, node in review.nodes
        if not (node.is_goal_gate or node.role == "human")
        and any(
            topology.roles[edge.target] == "output" and means_failure(topology.condition_of(edge))
            for edge in topology.edges_from[node.id]
        )
    ]
    message = "A failure at {} has an edge to the end" + (
        ". If a goal gate has not run, the run then fails. An unmet one sends it to its retry "
        "target, or with none fails it. Else it succeeds. Other runners may judge it otherwise."
        if has_gates
        else ", so the run then succeeds, and in some other runners it fails. For that, lead the "
        "edge to a command such as 'exit 1', with no edge of its own."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, giving_up)
    yield from _skipped_gate_notices(review)
    unhappy = [
        (place, node)
        for place, node in review.nodes
        if _UNHAPPY_END.search(node.id) and not node.is_goal_gate and _is_an_end(topology, node)
    ]
    unless = " unless a goal gate is unmet, or was skipped after a failure" if has_gates else ""
    message = (
        f"A run that ends with {{}} counts as a success{unless}, as at any output. To fail it, end "
        "in a command such as 'exit 1', with no edge."
    )
    yield from one_notice("output_succeeds", message, unhappy)


def _is_an_end(topology: Topology, node: Node) -> bool:
    """Whether it is an output, or an agent that leads only to one."""
    after = {topology.roles[edge.target] for edge in topology.edges_from[node.id]}
    return node.role == "output" or (node.role == "agent" and after == {"output"})


def _skipped_gate_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    # A fork runs every branch, so one branch is no way round a gate in another.
    joins: dict[str, list[str]] = {join: [] for join in topology.joins.values() if join}
    in_branches = set(post_order(topology.joins, topology.successors | joins)) - joins.keys()
    gates = [
        (place, node)
        for place, node in review.nodes
        if node.is_goal_gate and node.role != "output" and node.id not in in_branches
    ]
    skipped = [each for each in gates[:MAX_GATES] if _has_way_round(topology, each[1].id)]
    message = (
        "A run that ends without having visited the goal gate {} fails if some step's last outcome "
        "is a failure, and else succeeds. Some runners fail every such run, and some none."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, skipped)


def _has_way_round(topology: Topology, gate: str) -> bool:
    reached = post_order(topology.reachable[:1], topology.successors | {gate: []})
    return any(topology.roles[each] == "output" for each in reached)
