"""Notices for a graph written for Attractor or Fabro, where the same text routes otherwise."""

import re
from collections import defaultdict
from collections.abc import Iterator

from workflows.compiler.conditions import comparisons, means_failure
from workflows.compiler.ir import Combination, Comparison, Condition
from workflows.compiler.lowering import DEFAULT_MAX_PARALLEL
from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.spelling import SUCCEEDED, fold
from workflows.compiler.traversal import post_order
from workflows.compiler.verdicts import RUNNER_KEYS, Verdicts
from workflows.definitions.graph import MAX_COUNT, SHAPE_KINDS, Node
from workflows.definitions.topology import Topology
from workflows.guard.components import cyclic_components
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

PEERS_MAX_PARALLEL = 4
FABROS_RECURRENCES = 3

_RETRY = re.compile(r"\bRETRY\b|\b(?:outcome|status)\W{1,5}retry\b")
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
    yield from _width_notices(review)
    if review.is_foreign:
        yield from _merge_notices(review)
        yield from _default_retry_notices(review)


def _attractor_notices(review: RuleContext) -> Iterator[Notice]:
    """Attractor's specification both takes a plain edge after a failure (3.3) and stops (3.7).

    The two differ at a goal gate, and wherever there is work after the node. In a graph that may
    be Kandev's own, an agent counts only at a branch's end, which a fan-in outlives (4.9).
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
            or ((review.is_foreign or node.role != "agent") and _has_work_after(topology, node))
            or any(edge.target in waiting for edge in topology.edges_from[node.id])
        )
    ]
    message = (
        "After a failure at {}, Kandev does not take the edge with no condition, and some "
        f"Attractor runners do. {_SILENCE}"
    )
    yield from _one_notice("differs_from_attractor", message, stopping)
    yield from _fan_in_notices(review)
    if review.is_foreign:
        yield from _any_edge_notices(review)
        yield from _retry_notices(review)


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
        "If no condition holds after {}, the run fails, and some Attractor runners take the "
        "heaviest edge. Draw an edge with no condition."
    )
    yield from _one_notice("differs_from_attractor", message, partial)


def _leaves_no_gap(conditions: list[Condition | None], has_way_back: bool) -> bool:
    """Whether there is an edge for a test and its opposite, or for success and for failure."""
    tests = {(test.key, test.op, test.value) for test in conditions if isinstance(test, Comparison)}
    if any((key, "!=", value) in tests for key, op, value in tests if op == "="):
        return True
    takes_failure = has_way_back or any(map(_takes_every_failure, conditions))
    return takes_failure and ("outcome", "=", SUCCEEDED) in tests


def _retry_notices(review: RuleContext) -> Iterator[Notice]:
    repeated = [
        (place, node)
        for place, node in review.nodes
        if review.graph.retries(node) and (node.max_retries or node.role == "command")
    ]
    message = (
        "Kandev retries {} after an error, such as a timeout, and some Attractor runners also "
        "after a failure. For that, give the node itself as its retry_target, and max_visits."
    )
    yield from _one_notice("differs_from_attractor", message, repeated)


def _default_retry_notices(review: RuleContext) -> Iterator[Notice]:
    """A node that speaks of retries, and is given no number of them, counts on a default."""
    counting = [
        (place, node)
        for place, node in review.nodes
        if node.role in ("agent", "command")
        and node.max_retries is None
        and review.graph.default_max_retries is None
        and ("allow_partial" in (node.model_extra or {}) or _RETRY.search(node.prompt or ""))
    ]
    message = (
        f"No max_retries is written for {{}}, so Kandev makes one attempt. "
        f"{review.dialect.title()} may make more by default."
    )
    yield from _one_notice(f"differs_from_{review.dialect}", message, counting)


def _merge_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    joins = {join for join in topology.joins.values() if join}
    tested = [
        test.key
        for node_id in post_order(sorted(joins), _onward(topology))
        for edge in topology.edges_from[node_id]
        if (condition := topology.condition_of(edge))
        for test in comparisons(condition)
        if test.key not in ("outcome", "preferred_label")
    ]
    if tested:
        place = next(place for place, node in review.nodes if node.id in joins)
        message = (
            f"A condition after a fork tests {named(tested)}. Kandev merges what the branches set "
            f"in the context, and {review.dialect.title()} keeps it apart."
        )
        yield place.notice(f"differs_from_{review.dialect}", message)


def _onward(topology: Topology) -> dict[str, list[str]]:
    onward: dict[str, list[str]] = defaultdict(list)
    for transition in topology.transitions:
        onward[transition.source].append(transition.target)
    return onward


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
        "At {}, Kandev passes on the text of every branch. Attractor's fan-in "
        "also picks the best one: for that, put an agent after the join and ask it to choose."
    )
    yield from _one_notice("differs_from_attractor", message, joins)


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
    looping = set().union(*cyclic_components(_onward(review.topology)))
    yield from _limit_notices(review, looping)
    yield from _recurrence_notices(review, looping & failing)
    yield from _list_notices(review)


def _recurrence_notices(review: RuleContext, failing: set[str]) -> Iterator[Notice]:
    recurring = [
        (place, node)
        for place, node in review.nodes
        if node.id in failing
        and (node.role == "command" or node.retry_target or _routes_failure(review.topology, node))
        and node.role != "condition"
        and (review.graph.visit_limit(node) or MAX_COUNT) > FABROS_RECURRENCES
        and (node.retry_target or _after_failure(review, node) not in ("stops", "labels"))
    ]
    message = (
        "If the same failure recurs at {}, Kandev goes on until a visit limit. By "
        "default Fabro ends the run at the third such failure. Set max_visits to stop sooner."
    )
    yield from _one_notice("differs_from_fabro", message, recurring)


def _routes_failure(topology: Topology, node: Node) -> bool:
    """Whether its edges test the outcome, or lead to a condition node, which may."""
    return any(
        topology.roles[edge.target] == "condition" or "outcome" in (edge.condition or "")
        for edge in topology.edges_from[node.id]
    )


def _list_notices(review: RuleContext) -> Iterator[Notice]:
    for place, edge in review.edges:
        condition = review.topology.condition_of(edge)
        tests = comparisons(condition) if condition else ()
        if keys := [t.key for t in tests if t.op == "contains" and t.key not in RUNNER_KEYS]:
            message = (
                f"If {named(keys)} is a list, 'contains' on {place.title} searches its JSON text, "
                "and in Fabro looks for a whole item. For that, put the item's own quotation "
                "marks in the value."
            )
            yield place.notice("differs_from_fabro", message, "condition")


def _limit_notices(review: RuleContext, looping: set[str]) -> Iterator[Notice]:
    """Fabro's documents allow `max_visits` visits, but its engine stops as the last one begins."""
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
