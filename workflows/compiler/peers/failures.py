"""Where a failure leads, by Kandev's rules and by Fabro's."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.compiler.conditions import comparisons, means_failure
from workflows.compiler.last_steps import added_end
from workflows.compiler.peers.coverage import covers
from workflows.compiler.routing_notices import chooses_by_label
from workflows.compiler.rule_context import Place, RuleContext, one_notice
from workflows.compiler.spelling import FAILED, SUCCEEDED, outcome_of, split_label
from workflows.compiler.traversal import post_order
from workflows.definitions.graph import Edge, Node
from workflows.definitions.topology import Topology
from workflows.validation.problems import Notice

SILENCE = (
    'With on_failure="route", on the graph or a node, it takes that edge, and the run may succeed '
    'unless a goal gate is unmet; "exit" keeps Kandev\'s way.'
)
NO_LABEL = (
    "After a failure at {}, Kandev takes none of its labelled edges, unless a verdict names one."
)
DRAW_ONE = 'Draw an edge with condition="outcome=failed".'
UNTESTED = (
    "After an error at {}, such as a timeout, Kandev takes no edge whose test of the verdict would "
    f"also hold for a success. Other runners may. {DRAW_ONE}"
)


def nodes_that_fail(review: RuleContext) -> set[str]:
    """Returns the nodes whose work may fail, and the conditions that pass such a failure on."""
    topology = review.topology
    onward = {
        node_id: [
            edge.target
            for edge in edges
            if topology.roles[edge.target] == "condition"
            and (not edge.is_conditional or means_failure(topology.condition_of(edge)))
            and review.graph.failure_policy(topology.nodes[node_id]) != "exit"
            and topology.nodes[edge.target].on_failure != "exit"
        ]
        for node_id, edges in topology.edges_from.items()
    }
    workers = [
        node.id
        for node in topology.nodes.values()
        if node.role in ("agent", "command", "workflow") and not node.stops_on_error
    ]
    return set(post_order(workers, onward))


def failure_differences(review: RuleContext) -> defaultdict[str, list[tuple[Place, Node]]]:
    """Groups the nodes that may fail by how Kandev's way after a failure differs."""
    found: defaultdict[str, list[tuple[Place, Node]]] = defaultdict(list)
    failing = nodes_that_fail(review)
    for place, node in review.nodes:
        if node.id in failing:
            found[_after_failure(review, node)].append((place, node))
    return found


def _after_failure(review: RuleContext, node: Node) -> str:
    """Compares Kandev's way after a failure with Fabro's. Returns nothing if they are alike."""
    graph, topology = review.graph, review.topology
    edges = topology.edges_from[node.id]
    if _takes_every_failure(topology, edges):
        return ""
    plain = [edge for edge in edges if not edge.is_conditional]
    if [edge.target for edge in plain] == [added_end(node.id)]:  # which the file does not have
        return ""
    on_failure, on_error = (plain_way(topology, node, erred) for erred in (False, True))
    # In Fabro a diamond never fails, so the graph's policy does not stop the run there.
    if plain and (node.role == "condition" or graph.failure_policy(node) != "exit"):
        if on_error or node.retry_target == min(plain, key=lambda edge: edge.rank).target:
            return ""
        return "stops on error" if on_failure else "stops" if _defaults(node, plain) else "labels"
    if on_failure:
        return "goes on"
    if covers([test for edge in edges if (test := topology.condition_of(edge))], FAILED):
        return "untested"
    others = (node.fallback_retry_target, graph.retry_target, graph.fallback_retry_target)
    return "no retry" if any(others) and not node.retry_target else ""


def plain_way(topology: Topology, node: Node, erred: bool) -> Edge | None:
    """Returns the edge that `routing.choose` takes after a failure, if no condition holds."""
    edges = sorted(topology.edges_from[node.id], key=lambda edge: edge.rank)
    plain = [edge for edge in edges if not edge.is_conditional]
    for edge in plain:
        if outcome_of(split_label(edge.label or "")[1]) == FAILED:
            return edge
    may_fall_back = len(plain) < len(edges) and not erred
    for edge in _defaults(node, plain):
        target = topology.nodes[edge.target]
        if topology.graph.continues_on_failure(node) or target.declared_kind == "condition":
            return edge
        if target.goal_condition if target.role == "output" else may_fall_back:
            return edge
    return None


def _defaults(node: Node, plain: list[Edge]) -> list[Edge]:
    return [edge for edge in plain if not edge.label] if chooses_by_label(node, plain) else plain


def failure_notice(code: str, message: str, nodes: list[tuple[Place, Node]]) -> Iterator[Notice]:
    if any(node.role == "condition" for _, node in nodes):
        message += " A diamond has the outcome of the step before it, and needs its own on_failure."
    if any(node.retry_target for _, node in nodes):
        message += " A failure that takes no edge goes to the node's retry_target."
    return one_notice(code, message, nodes)


def _takes_every_failure(topology: Topology, edges: list[Edge]) -> bool:
    """After an error, a test of a verdict counts only if it tells failure from success."""
    conditions = [
        condition
        for edge in edges
        if (condition := topology.condition_of(edge))
        and (
            means_failure(condition)
            or not {"outcome", "preferred_label"} & {each.key for each in comparisons(condition)}
            or (covers([condition], FAILED) and not covers([condition], SUCCEEDED))
        )
    ]
    return covers(conditions, FAILED)
