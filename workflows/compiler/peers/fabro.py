"""Notices for a graph written for Fabro."""

from collections import defaultdict
from collections.abc import Iterator

from workflows.compiler.conditions import comparisons
from workflows.compiler.peers.failures import (
    DRAW_ONE,
    SILENCE,
    after_failure,
    failure_notice,
    nodes_that_fail,
)
from workflows.compiler.rule_context import Place, RuleContext, one_notice
from workflows.compiler.verdicts import RUNNER_KEYS
from workflows.definitions.graph import MAX_COUNT, SHAPE_KINDS, Node
from workflows.guard.components import cyclic_components
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

FABROS_RECURRENCES = 3
_DIFFERENCES = {
    "stops": "After a failure at {}, Kandev does not take the edge with no condition, and Fabro "
    f"does. {SILENCE}",
    "stops on error": "After a timeout or another error at {}, Kandev does not take the edge with "
    f"no condition, and Fabro does. {SILENCE}",
    "labels": "After a failure at {}, Kandev takes none of its labelled edges, and Fabro takes the "
    f"first. {DRAW_ONE}",
    "goes on": 'Despite on_failure="exit", a failure at {} takes the edge with no condition, since '
    "that leads to a condition, stands beside one or is labelled 'fail'. Give it a condition.",
    "no retry": "After a failure at {}, Fabro goes to a fallback_retry_target or the graph's "
    "retry_target. Kandev uses those only for goal gates: give each node a retry_target.",
}


def fabro_notices(review: RuleContext) -> Iterator[Notice]:
    found: dict[str, list[tuple[Place, Node]]] = defaultdict(list)
    failing = nodes_that_fail(review)
    for place, node in review.nodes:
        if node.id in failing:
            found[after_failure(review, node)].append((place, node))
        if node.role == "command" and node.shape in SHAPE_KINDS:
            message = (
                f"{place.opening} runs its script as a command. In Fabro, its shape "
                f"'{node.shape}' decides what it does, unless it has a type."
            )
            yield place.notice("differs_from_fabro", message, "script")
    for difference, message in _DIFFERENCES.items():
        yield from failure_notice("differs_from_fabro", message, found[difference])
    looping: set[str] = set().union(*cyclic_components(review.topology.successors))
    yield from _limit_notices(review, looping)
    yield from _recurrence_notices(review, failing & looping)
    yield from _list_notices(review)
    yield from _schema_notices(review)


def _schema_notices(review: RuleContext) -> Iterator[Notice]:
    lenient = [
        (place, node)
        for place, node in review.nodes
        if (node.model_extra or {}).get("output_schema") == "routing"
        and node.id not in review.must_give_verdict
    ]
    message = (
        "At {}, text with no verdict is a success. In Fabro, output_schema=routing makes it "
        "a failure."
    )
    yield from one_notice("differs_from_fabro", message, lenient)


def _recurrence_notices(review: RuleContext, looping: set[str]) -> Iterator[Notice]:
    for place, node in review.nodes:
        if (
            node.id in looping
            and (review.graph.visit_limit(node) or MAX_COUNT) > FABROS_RECURRENCES
            and (node.role == "command" or node.retry_target or _tests_outcome(review, node))
        ):
            message = (
                "Kandev limits a loop only by its visits. Fabro also ends a run in which the same "
                "failure recurs, by default at the third such failure, or in which a lasting "
                "failure takes a loop_restart edge."
            )
            yield place.notice("differs_from_fabro", message)
            return


def _tests_outcome(review: RuleContext, node: Node) -> bool:
    return any("outcome" in (edge.condition or "") for edge in review.topology.edges_from[node.id])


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
    yield from one_notice("differs_from_fabro", message, limited)
    if place := next((place for place, edge in review.edges if edge.max_visits), None):
        message = (
            f"Kandev keeps to the max_visits of an edge, as on {place.title}. Fabro has that "
            "limit only on nodes."
        )
        yield place.notice("differs_from_fabro", message, "max_visits")
