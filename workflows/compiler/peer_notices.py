"""Notices for a graph written for Attractor or Fabro, where the same text routes otherwise."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.compiler.conditions import means_failure
from workflows.compiler.ir import Combination, Condition
from workflows.compiler.lowering import DEFAULT_MAX_PARALLEL
from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.spelling import fold
from workflows.compiler.traversal import post_order
from workflows.compiler.verdicts import Verdicts
from workflows.definitions.graph import SHAPE_KINDS, Node
from workflows.definitions.topology import Topology
from workflows.guard.components import cyclic_components
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

PEERS_MAX_PARALLEL = 4

_SILENCE = 'Set on_failure="route" to go on, or "exit" to stop, on the graph or a node.'
_DIFFERENCES = {
    "stops": "After a failure at {}, Kandev does not take the edge with no condition, and Fabro "
    f"does. {_SILENCE}",
    "stops on error": "After a timeout or another error at {}, Kandev does not take the edge with "
    f"no condition, and Fabro does. {_SILENCE}",
    "labels": "After a failure at {}, Kandev takes none of its labelled edges, and Fabro takes the "
    'first. Draw an edge with condition="outcome=failed".',
    "goes on": 'Despite on_failure="exit", a failure at {} takes the edge with no condition, since '
    "that leads to a condition or stands beside one. Give that edge a condition.",
    "no retry": "After a failure at {}, Fabro goes to a fallback_retry_target or the graph's "
    "retry_target. Kandev uses those only for goal gates: give each node a retry_target.",
}


def peer_notices(review: RuleContext) -> Iterator[Notice]:
    if not review.dialect:
        return
    yield from _fabro_notices(review) if review.dialect == "fabro" else _attractor_notices(review)
    yield from _verdict_notices(review)
    yield from _fan_in_notices(review)
    yield from _width_notices(review)


def _attractor_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor's specification both takes a plain edge after a failure (3.3) and stops (3.7).

    Only a failure that an author plans for is worth a notice: a command's, a goal gate's, one
    that was led into a condition, or a branch's, which a fan-in outlives (4.9).
    """
    topology, failing = review.topology, _failing(review)
    waiting = {
        join
        for fork, join in topology.joins.items()
        if join
        and "first_success" not in (topology.nodes[each].join_policy for each in (fork, join))
    }
    stopping = [
        (place, node)
        for place, node in review.nodes
        if node.id in failing
        and not node.retry_target
        and _after_failure(review, node) == "stops"
        and (
            node.is_goal_gate
            or (node.role != "agent" and _has_work_after(topology, node))
            or any(edge.target in waiting for edge in topology.edges_from[node.id])
        )
    ]
    message = (
        "After a failure at {}, Kandev does not take the edge with no condition, and some "
        f"Attractor runners do. {_SILENCE}"
    )
    yield from _one_notice("differs_from_attractor", message, stopping)


def _has_work_after(topology: Topology, node: Node) -> bool:
    return any(topology.roles[edge.target] != "output" for edge in topology.edges_from[node.id])


def _verdict_notices(review: RuleContext) -> Iterator[Notice]:
    verdicts = Verdicts(review.topology)
    deciding = [
        (place, node)
        for place, node in review.nodes
        if node.role == "agent" and (verdict := verdicts.of(node)) and verdict.required
    ]
    message = (
        "Kandev asks for a verdict at {}, and a reply without one is an error. Attractor and Fabro "
        "take such a reply for a success, and follow the heaviest edge that fits."
    )
    yield from _one_notice("verdict_required", message, deciding)


def _fan_in_notices(review: RuleContext) -> Iterator[Notice]:
    joins = [(place, node) for place, node in review.nodes if node.role == "join"]
    message = (
        f"At {{}}, Kandev passes on the text of every branch. {review.dialect.title()}'s fan-in "
        "also picks the best one: for that, put an agent after the join and ask it to choose."
    )
    yield from _one_notice(f"differs_from_{review.dialect}", message, joins)


def _width_notices(review: RuleContext) -> Iterator[Notice]:
    wide = [
        (place, node)
        for place, node in review.nodes
        if node.role == "fork"
        and not node.max_parallel
        and len(review.topology.edges_from[node.id]) > PEERS_MAX_PARALLEL
    ]
    message = (
        f"At {{}}, Kandev runs up to {DEFAULT_MAX_PARALLEL} branches at once, and "
        f"{review.dialect.title()} {PEERS_MAX_PARALLEL}. Set max_parallel to choose."
    )
    yield from _one_notice(f"differs_from_{review.dialect}", message, wide)


def _one_notice(code: str, message: str, nodes: list[tuple[Place, Node]]) -> Iterator[Notice]:
    """Yields a notice at the first of the nodes, which names them all."""
    if nodes:
        yield nodes[0][0].notice(code, message.format(named(node.id for _, node in nodes)))


def _fabro_notices(review: RuleContext) -> Iterator[Notice]:
    found: dict[str, list[tuple[Place, Node]]] = defaultdict(list)
    failing = _failing(review)
    for place, node in review.nodes:
        if node.id in failing:
            found[_after_failure(review, node)].append((place, node))
        if node.role == "command" and node.shape in SHAPE_KINDS:
            message = (
                f"{place.opening} runs its script as a command. In Fabro, its shape "
                f"'{node.shape}' decides what it does, unless it has a type."
            )
            yield place.notice("differs_from_fabro", message, "script")
    for difference, message in _DIFFERENCES.items():
        yield from _one_notice("differs_from_fabro", message, found[difference])
    yield from _limit_notices(review)


def _limit_notices(review: RuleContext) -> Iterator[Notice]:
    """Fabro's documents allow `max_visits` visits, but its engine stops as the last one begins."""
    onward: dict[str, list[str]] = defaultdict(list)
    for transition in review.topology.transitions:
        onward[transition.source].append(transition.target)
    looping = set().union(*cyclic_components(onward))
    limited = [
        (place, node)
        for place, node in review.nodes
        if node.id in looping and (node.max_visits or review.graph.max_node_visits)
    ]
    message = (
        "At {}, Kandev allows as many visits as the limit says. Fabro stops as the last of them "
        "begins, so it makes one fewer."
    )
    yield from _one_notice("differs_from_fabro", message, limited)
    if place := next((place for place, edge in review.edges if edge.max_visits), None):
        message = (
            f"Kandev keeps to the max_visits of an edge, as on {place.title}. Fabro has that "
            "limit only on nodes."
        )
        yield place.notice("differs_from_fabro", message, "max_visits")


def _failing(review: RuleContext) -> set[str]:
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


def _after_failure(review: RuleContext, node: Node) -> str:
    """Compares `runner.machine.routing.choose` with Fabro's rules. Returns nothing if alike."""
    graph, topology = review.graph, review.topology
    edges, policy = topology.edges_from[node.id], graph.failure_policy(node)
    if any(_takes_every_failure(topology.condition_of(edge)) for edge in edges):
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


def _takes_every_failure(condition: Condition | None) -> bool:
    match condition:
        case Combination(op="and"):
            return all(map(_takes_every_failure, condition.of))
        case Combination(op="or"):
            return any(map(_takes_every_failure, condition.of))
    return means_failure(condition)
