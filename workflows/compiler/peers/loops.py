"""Notices for the ways in which Attractor runners and Fabro end a loop."""

from collections.abc import Iterator

from workflows.compiler.peers.failures import nodes_that_fail
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.definitions.graph import MAX_COUNT, Node
from workflows.guard.components import cyclic_components
from workflows.validation.problems import Notice

FABROS_RECURRENCES = 3


def loop_notices(review: RuleContext) -> Iterator[Notice]:
    looping: set[str] = set().union(*cyclic_components(review.topology.successors))
    yield from _limit_notices(review, looping)
    yield from _recurrence_notices(review, looping & nodes_that_fail(review))


def _limit_notices(review: RuleContext, looping: set[str]) -> Iterator[Notice]:
    """Fabro's documents allow `max_visits` visits, but its engine stops as the last one begins."""
    code = f"differs_from_{review.dialect}"
    limited = [
        (place, node)
        for place, node in review.nodes
        if node.id in looping and node.role != "output" and review.graph.visit_limit(node)
    ]
    message = (
        "At {}, Kandev allows as many visits as the limit says, and then fails the run. Some "
        "versions of Fabro, and some Attractor runners, make one fewer."
    )
    yield from one_notice(code, message, limited)
    if place := next((place for place, edge in review.edges if edge.max_visits), None):
        message = (
            f"Past the limit of an edge, as on {place.title}, the run fails. Some runners take "
            "another edge instead, and Fabro has that limit only on nodes."
        )
        yield place.notice(code, message, "max_visits")


def _recurrence_notices(review: RuleContext, failing: set[str]) -> Iterator[Notice]:
    recurring = [
        (place, node)
        for place, node in review.nodes
        if node.id in failing
        and (review.graph.visit_limit(node) or MAX_COUNT) > FABROS_RECURRENCES
        and (node.role == "command" or node.retry_target or _tests_outcome(review, node))
    ]
    message = (
        "Kandev limits a loop only by its visits. Fabro and some Attractor runners also end a run "
        "in which the same failure recurs, by default at the third such failure, or in which a "
        "lasting failure takes a loop_restart edge."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, recurring)


def _tests_outcome(review: RuleContext, node: Node) -> bool:
    return any("outcome" in (edge.condition or "") for edge in review.topology.edges_from[node.id])
