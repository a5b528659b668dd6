"""Notices for a graph written for Fabro."""

from collections.abc import Iterator

from workflows.compiler.peers.failures import (
    DRAW_ONE,
    NO_LABEL,
    SILENCE,
    UNTESTED,
    failure_differences,
    failure_notice,
)
from workflows.compiler.rule_context import RuleContext, one_notice
from workflows.compiler.verdicts import RUNNER_KEYS
from workflows.definitions.graph import SHAPE_KINDS
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

_DIFFERENCES = {
    "stops": "After a failure at {}, Kandev does not take the edge with no condition, and Fabro "
    f"and some other runners do. {SILENCE}",
    "stops on error": "After a timeout or another error at {}, if no condition holds, Kandev does "
    f"not take the edge with none, and Fabro and some other runners do. {SILENCE}",
    "labels": f"{NO_LABEL} Fabro and some other runners take the heaviest. {DRAW_ONE}",
    "untested": UNTESTED,
    "goes on": 'Despite on_failure="exit", a failure at {} can take the edge with no condition, '
    "since that leads to a condition, stands beside one or is labelled 'fail'. To keep a "
    'failure off it, give it condition="outcome=succeeded".',
    "no retry": "After a failure at {}, Fabro goes to a fallback_retry_target or the graph's "
    "retry_target. Kandev uses those only for goal gates: give each node a retry_target.",
}


def fabro_notices(review: RuleContext) -> Iterator[Notice]:
    for place, node in review.nodes:
        if node.role == "command" and node.shape in SHAPE_KINDS:
            message = (
                f"{place.opening} runs its script as a command. In Fabro, its shape "
                f"'{node.shape}' decides what it does, unless it has a type."
            )
            yield place.notice("differs_from_fabro", message, "script")
    found = failure_differences(review)
    for difference, message in _DIFFERENCES.items():
        yield from failure_notice("differs_from_fabro", message, found[difference])
    yield from _list_notices(review)
    yield from _schema_notices(review)
    yield from _stream_notices(review)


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


def _stream_notices(review: RuleContext) -> Iterator[Notice]:
    for place, edge in review.edges:
        if "command.output" in (edge.condition or ""):
            message = (
                "command.output is a command's standard output, and in Fabro also its standard "
                "error. For that, end the command with 2>&1."
            )
            yield place.notice("differs_from_fabro", message, "condition")
            return


def _list_notices(review: RuleContext) -> Iterator[Notice]:
    for place, edge in review.edges:
        tests = review.topology.comparisons_of(edge)
        if keys := [t.key for t in tests if t.op == "contains" and t.key not in RUNNER_KEYS]:
            message = (
                f"If {named(keys)} is a list, 'contains' on {place.title} searches its JSON text, "
                "and in Fabro looks for a whole item. For that, put the item's own quotation "
                "marks in the value."
            )
            yield place.notice("differs_from_fabro", message, "condition")
