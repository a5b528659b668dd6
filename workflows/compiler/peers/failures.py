"""Where a failure leads, by Kandev's rules and by Fabro's."""

from workflows.compiler.conditions import means_failure
from workflows.compiler.ir import Combination, Comparison, Condition
from workflows.compiler.rule_context import RuleContext
from workflows.compiler.spelling import FAILED, fold
from workflows.compiler.traversal import post_order
from workflows.definitions.graph import Node
from workflows.definitions.topology import Topology

SILENCE = 'Set on_failure="route" to go on, or "exit" to stop, on the graph or a node.'


def nodes_that_fail(review: RuleContext) -> set[str]:
    """Returns the nodes whose work may fail, and the conditions that pass such a failure on."""
    topology = review.topology
    onward = {
        node_id: [
            edge.target
            for edge in edges
            if topology.roles[edge.target] == "condition"
            and (not edge.is_conditional or means_failure(topology.condition_of(edge)))
            and review.graph.failure_policy(topology.nodes[edge.target]) != "exit"
        ]
        for node_id, edges in topology.edges_from.items()
    }
    workers = [
        node.id
        for node in topology.nodes.values()
        if node.role in ("agent", "command", "workflow") and not node.stops_on_error
    ]
    return set(post_order(workers, onward))


def after_failure(review: RuleContext, node: Node) -> str:
    """Compares `runner.machine.routing.choose` with Fabro's rules. Returns nothing if alike."""
    graph, topology = review.graph, review.topology
    edges, policy = topology.edges_from[node.id], graph.failure_policy(node)
    if any(takes_every_failure(topology.condition_of(edge)) for edge in edges):
        return ""
    plain = defaults = [edge for edge in edges if not edge.is_conditional]
    if len({fold(edge.label) for edge in plain if edge.label}) > 1:
        defaults = [edge for edge in plain if not edge.label]
    kinds = {topology.nodes[edge.target].declared_kind for edge in defaults}
    goes_on = "condition" in kinds or (bool(kinds) and graph.continues_on_failure(node))
    falls_back = len(plain) < len(edges) and bool(kinds - {"output"})
    if plain and policy != "exit":
        if goes_on:
            return ""
        return "labels" if policy else "stops on error" if falls_back else "stops"
    if goes_on or falls_back:
        return "goes on"
    others = (node.fallback_retry_target, graph.retry_target, graph.fallback_retry_target)
    return "no retry" if any(others) and not node.retry_target else ""


def failing_in_circles(topology: Topology, loops: list[set[str]]) -> set[str]:
    """Returns the nodes whose failure may lead to another visit."""
    found = set()
    for loop in loops:
        ways = {each: _failure_targets(topology, topology.nodes[each]) & loop for each in loop}
        # A condition node passes a failure on, so the way back must go on from it too.
        dead_ends = {
            each for each in loop if topology.roles[each] == "condition" and not ways[each]
        }
        found |= {each for each in loop if ways[each] - dead_ends}
    return found


def _failure_targets(topology: Topology, node: Node) -> set[str]:
    edges = [(edge.target, topology.condition_of(edge)) for edge in topology.edges_from[node.id]]
    if sure := {target for target, condition in edges if takes_every_failure(condition)}:
        return sure
    possible = {target for target, condition in edges if not _needs_success(condition)}
    return possible | {node.retry_target or ""}


def routes_failure(topology: Topology, node: Node) -> bool:
    """Whether its edges test the outcome, or lead to a condition node, which may."""
    return any(
        topology.roles[edge.target] == "condition" or "outcome" in (edge.condition or "")
        for edge in topology.edges_from[node.id]
    )


def takes_every_failure(condition: Condition | None) -> bool:
    match condition:
        case Combination(op="and"):
            return all(map(takes_every_failure, condition.of))
        case Combination(op="or"):
            return any(map(takes_every_failure, condition.of))
    return means_failure(condition)


def _needs_success(condition: Condition | None) -> bool:
    match condition:
        case Combination(op="and"):
            return any(map(_needs_success, condition.of))
        case Combination(op="or"):
            return all(map(_needs_success, condition.of))
        case Comparison(key="outcome", op="=" | "!="):
            return (condition.op == "=") != (condition.value == FAILED)
    return False
