"""Finds the nodes that have no edge on purpose: each reports a failure, and the run then fails."""

import re
from collections import defaultdict

from workflows.compiler.conditions import means_failure
from workflows.compiler.ir import Combination
from workflows.compiler.traversal import post_order
from workflows.definitions.graph import Edge
from workflows.definitions.topology import Topology

ENDS_IN_FAILURE = re.compile(r"(?:^|[\s;&])(?:exit [1-9]\d*|false)[\s;]*+\Z")


def added_end(node_id: str) -> str:
    """Returns the id of the end that another runner's file gets after a node with no edge."""
    return f"{node_id}_end"


def last_steps(topology: Topology) -> set[str]:
    """Returns the edgeless nodes with work to do that only a failure reaches, or that exit 1."""
    has_edges = {edge.source for edge in topology.graph.edges}
    ends = [
        node
        for node in topology.nodes.values()
        if node.id not in has_edges
        and node.role in ("agent", "command")
        and (node.script or node.prompt)
    ]
    if not ends or (trigger := topology.graph.trigger) is None:
        return set()
    onward: dict[str, list[str]] = defaultdict(list)
    for source, edges in topology.edges_from.items():
        has_way_for_success = any(_means_success(topology, edge) for edge in edges)
        onward[source] = [
            edge.target
            for edge in edges
            if not means_failure(topology.condition_of(edge))
            and (edge.is_conditional or not has_way_for_success)
        ]
    without_failure = set(post_order([trigger.id], onward))
    return {
        node.id
        for node in ends
        if node.id not in without_failure or ENDS_IN_FAILURE.search(node.script or "")
    }


def _means_success(topology: Topology, edge: Edge) -> bool:
    match condition := topology.condition_of(edge):
        case Combination(op="and" | "or"):
            return any(means_failure(Combination(op="not", of=(each,))) for each in condition.of)
        case None:
            return False
    return means_failure(Combination(op="not", of=(condition,)))
