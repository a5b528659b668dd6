"""Notices for a graph written for Attractor or Fabro, where the same text routes otherwise."""

import re
from collections.abc import Iterator

from workflows.compiler.peers.attractor import attractor_notices
from workflows.compiler.peers.defaults import default_notices
from workflows.compiler.peers.endings import ending_notices
from workflows.compiler.peers.expectations import expectation_notices
from workflows.compiler.peers.fabro import fabro_notices
from workflows.compiler.peers.forks import fork_notices
from workflows.compiler.peers.loops import loop_notices
from workflows.compiler.peers.model_names import model_notices
from workflows.compiler.rule_context import MAX_NAMED, RuleContext, one_notice
from workflows.compiler.spelling import fold
from workflows.compiler.verdicts import is_set_by_kandev
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

_WORD = re.compile(r"\w+")


def peer_notices(review: RuleContext) -> Iterator[Notice]:
    if not review.dialect:
        return
    yield from fabro_notices(review) if review.dialect == "fabro" else attractor_notices(review)
    yield from loop_notices(review)
    yield from _verdict_notices(review)
    yield from fork_notices(review)
    yield from default_notices(review)
    yield from expectation_notices(review)
    yield from model_notices(review)
    yield from ending_notices(review)
    yield from _unsteered_notices(review)
    yield from _unset_key_notices(review)
    yield from _kept_label_notices(review)
    yield from _child_notices(review)


def _verdict_notices(review: RuleContext) -> Iterator[Notice]:
    deciding = [each for each in review.nodes if each[1].id in review.must_give_verdict]
    message = (
        "Kandev asks for a verdict at {}. A reply without one, or with a word that it was not "
        "offered, can be an error even beside an edge with no condition. Attractor and Fabro may "
        "instead follow the heaviest edge that fits."
    )
    yield from one_notice("verdict_required", message, deciding)


def _unsteered_notices(review: RuleContext) -> Iterator[Notice]:
    """Finds the labelled choices for which no agent is asked, and which so go one way."""
    topology = review.topology
    unasked = {
        edge.target
        for node_id, edges in topology.edges_from.items()
        for edge in edges
        if topology.roles[node_id] not in ("agent", "condition")
    }
    unsteered = [
        (place, node)
        for place, node in review.nodes
        if (node.role == "command" or (node.role == "condition" and node.id in unasked))
        and not (node.field or node.lacks_work)
        and len({fold(e.label or "") for e in topology.edges_from[node.id] if not e.condition}) > 1
    ]
    message = (
        "At {}, labelled edges follow a step that is no agent. Kandev takes one that its verdict, "
        "answer or outcome names, and after any other success always the same one. Other runners "
        "may match no outcome to a label. Conditions are surer."
    )
    yield from one_notice("doubtful_condition", message, unsteered)


def _unset_key_notices(review: RuleContext) -> Iterator[Notice]:
    """A key that no step speaks of is an input, or its own runner's. A dotted one has a notice."""
    if review.is_sketch:
        return
    spoken = {word for _, n in review.nodes for word in _WORD.findall(n.script or n.prompt or "")}
    unset = [
        (place, test.key)
        for place, edge in review.edges
        for test in review.topology.comparisons_of(edge)
        if _WORD.fullmatch(test.key) and not (test.key in spoken or is_set_by_kandev(test.key))
    ]
    if unset:
        message = (
            f"Conditions test {named((key for _, key in unset), MAX_NAMED)}, which Kandev does not "
            "set, and no prompt or script names. Such a key is empty unless an input or a verdict "
            "gives it."
        )
        yield unset[0][0].notice("doubtful_condition", message, "condition")


def _kept_label_notices(review: RuleContext) -> Iterator[Notice]:
    testing = [
        (place, node)
        for place, node in review.nodes
        if node.role == "command"
        and "preferred_" not in (node.script or "")
        and any(
            "preferred_label" in (edge.condition or "")
            for edge in review.topology.edges_from[node.id]
        )
    ]
    message = (
        "After {}, preferred_label is that command's own, and empty unless it prints a verdict. "
        "Other runners may keep an earlier step's: for that, have the step set a context key."
    )
    yield from one_notice("doubtful_condition", message, testing)


def _child_notices(review: RuleContext) -> Iterator[Notice]:
    message = (
        "At {}, the child runs once a visit, as a workflow of its own: with its own goal if it has "
        "one, and its own retries and visit limits. If the child's run fails, so does the node."
    )
    callers = [each for each in review.nodes if each[1].id in review.topology.children]
    yield from one_notice(f"differs_from_{review.dialect}", message, callers)
