"""Edges that will not be taken as their author expects."""

from collections.abc import Iterator

from workflows.compiler.conditions import means_failure
from workflows.compiler.ir import Comparison
from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.spelling import NOTHING_NEW, OUTCOME_WORDS, fold, spellings
from workflows.definitions.graph import Edge, Node
from workflows.validation.problems import Notice, did_you_mean
from workflows.validation.shapes import shorten

MAX_NAMED = 5
MAX_WORDS_COMPARED = 500

_ANSWERS = {"yes", "no", "true", "false"}


def routing_notices(review: RuleContext) -> Iterator[Notice]:
    yield from _doubtful_conditions(review)
    for place, node in review.nodes:
        if review.topology.nodes[node.id] is not node:
            continue
        edges = review.topology.edges_from[node.id]
        if len(edges) > 1 and node.role not in ("fork", "human", "output", None):
            yield from _shadowed_branches(review, place, node, edges)
        if node.field and node.declared_kind == "condition" and not any(map(_reads_field, edges)):
            message = f"The field of {place.title} is ignored: no edge is labelled yes or no."
            yield place.notice("ignored_attribute", message, "field")
        elif edges and (unrouted := _unrouted(review, node, edges)):
            message = (
                f"{place.opening} has no edge for {unrouted}, so the run then fails. Draw one."
            )
            yield place.notice("no_route", message)


def _unrouted(review: RuleContext, node: Node, edges: list[Edge]) -> str:
    """Names an ordinary result that no edge takes. Other tools end the run there, or go on."""
    if node.field and node.declared_kind == "condition":
        answers = [spellings(edge.label or "") & _ANSWERS for edge in edges]
        if all(answers) and not any(edge.is_conditional for edge in edges):
            given = set().union(*answers)
            lacking = (
                pair[0] for pair in (("yes", "true"), ("no", "false")) if given.isdisjoint(pair)
            )
            return next((f"the answer {word}" for word in lacking), "")
    is_work = node.role in ("agent", "command", "workflow")
    only_failures = all(means_failure(review.topology.condition_of(edge)) for edge in edges)
    return "a success" if is_work and only_failures else ""


def _reads_field(edge: Edge) -> bool:
    return edge.is_conditional or bool(spellings(edge.label or "") & _ANSWERS)


def _shadowed_branches(
    review: RuleContext, place: Place, node: Node, edges: list[Edge]
) -> Iterator[Notice]:
    live = _live_edges(review, node, edges)
    taken = {edge.target for edge in live}
    if lost := sorted({edge.target for edge in edges} - taken):
        names = ", ".join(f"'{shorten(target)}'" for target in lost[:MAX_NAMED])
        more = f" and {len(lost) - MAX_NAMED} more" if lost[MAX_NAMED:] else ""
        message = (
            f"The edges of {place.title} cannot be told apart, so it never goes to {names}{more}. "
            "Give each a condition or a label of its own, or put a fork there to run them all."
        )
        yield place.notice("branch_never_runs", message)
    winners = {review.topology.condition_of(edge): edge for edge in live if edge.is_conditional}
    for edge in edges:
        condition = review.topology.condition_of(edge)
        if condition and edge.target in taken and winners[condition].target != edge.target:
            lost_place = review.place_of(edge)
            message = (
                f"{lost_place.opening} is never taken: the one to "
                f"'{shorten(winners[condition].target)}' has the same condition, and wins. "
                "To choose by label, test preferred_label in both."
            )
            yield lost_place.notice("branch_never_runs", message, "condition")


def chooses_by_label(node: Node, plain: list[Edge]) -> bool:
    """Whether labels tell its plain edges apart, so that each is a decision and none a default."""
    decides = node.role in ("agent", "command", "condition")
    return decides and len({fold(edge.label) for edge in plain if edge.label}) > 1


def _live_edges(review: RuleContext, node: Node, edges: list[Edge]) -> list[Edge]:
    """Returns the edges that some rule of `runner.machine.routing` can choose."""
    winners: dict[object, Edge] = {}
    plain = []
    for edge in sorted(edges, key=lambda edge: edge.rank):
        if edge.is_conditional:
            winners.setdefault(review.topology.condition_of(edge) or id(edge), edge)
            continue
        plain.append(edge)
        if edge.label and node.can_fail:  # nothing names a label at a trigger or a wait
            winners.setdefault(fold(edge.label), edge)
    fallbacks = [edge for edge in plain if not (node.field and _reads_field(edge))]
    if chooses_by_label(node, plain):
        fallbacks = [edge for edge in fallbacks if not edge.label] or fallbacks
    after_failure = []
    if node.can_fail and len(plain) > 1:
        kinds = [(review.topology.nodes[edge.target].declared_kind, edge) for edge in plain]
        after_failure += [edge for kind, edge in kinds if kind == "condition"][:1]
        if len(plain) < len(edges):
            after_failure += [edge for kind, edge in kinds if kind != "output"][:1]
    return [*winners.values(), *fallbacks[:1], *after_failure]


def _doubtful_conditions(review: RuleContext) -> Iterator[Notice]:
    """Yields one notice for each doubtful test, at its first use."""
    seen: set[tuple[str, str]] = set()
    for place, edge in review.edges:
        for test in review.topology.comparisons_of(edge):
            subject = (test.key, test.value if test.key == "outcome" else test.op)
            if subject in seen or len(seen) >= MAX_WORDS_COMPARED:
                continue
            seen.add(subject)
            if doubt := _doubt(test):
                message = f"The condition on {place.title} {doubt}"
                yield place.notice("doubtful_condition", message, "condition")


def _doubt(test: Comparison) -> str:
    key, value = shorten(test.key), shorten(test.value)
    if test.op == "is_true" and test.key.casefold() in OUTCOME_WORDS:
        return f"tests the context key '{key}'. Did you mean 'outcome={key}'?"
    if test.key not in ("outcome", "preferred_label"):
        hint = did_you_mean(test.key, ("outcome", "preferred_label"), close=0.85)
        return hint and f"tests the context key '{key}'.{hint}"
    outcomes = (*OUTCOME_WORDS, NOTHING_NEW)
    if test.key == "outcome" and test.op in ("=", "!=") and test.value not in outcomes:
        hint = did_you_mean(test.value, outcomes, close=0.72)
        return hint and f"tests for '{value}', an outcome that only a verdict can give.{hint}"
    return ""
