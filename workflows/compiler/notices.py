"""What a graph holds that is kept or ignored, and that its author should know of."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from workflows.compiler.drawing import DRAWING_ATTRIBUTES
from workflows.compiler.review import Place, Review
from workflows.compiler.stylesheet import PROPERTIES
from workflows.compiler.words import fold
from workflows.graph import SHAPE_KINDS, Edge, Kind, Node
from workflows.problems import Notice
from workflows.shapes import shorten

MOST_NAMED = 5

_USED_BY: dict[str, tuple[Kind, ...]] = {
    "agent": ("agent",),
    "default_choice": ("human",),
    "duration": ("wait",),
    "idempotent": ("command",),
    "join_policy": ("fork", "join"),
    "max_parallel": ("fork",),
    "prompt": ("agent", "human"),
    "recursion_limit": ("trigger",),
    "script": ("command",),
    "timezone": ("trigger",),
}


def notices(review: Review) -> Iterator[Notice]:
    yield from _unknown_attributes(review)
    yield from _stylesheet_notices(review)
    for place, node in review.nodes:
        if node.role is None:
            continue
        if node.declared_kind is None:
            message = (
                f"{place.opening} is of the unknown kind '{shorten(node.kind or '')}'. "
                "It has a prompt, so it runs as an agent."
            )
            yield place.notice("unknown_kind", message, "kind")
        for key, reason in _ignored(node):
            message = f"The {key} of {place.title} is ignored: {reason}."
            yield place.notice("ignored_attribute", message, key)
        if node.role not in ("fork", "human", "output"):
            yield from _shadowed_branches(review, place, node)


def _unknown_attributes(review: Review) -> Iterator[Notice]:
    """One notice for each name, at its first place."""
    uses: dict[str, list[Place]] = defaultdict(list)
    for place in (review.top, *(place for place, _ in (*review.nodes, *review.edges))):
        for key in place.subject.model_extra or ():
            if key not in DRAWING_ATTRIBUTES:
                uses[key].append(place)
    for key, (first, *others) in uses.items():
        hint = review.suggest("attribute", key, type(first.subject).model_fields, close=0.8)
        message = f"The attribute '{shorten(key)}' of {first.title} is kept, and has no effect"
        notice = first.notice("unknown_attribute", f"{message}.{hint}", key)
        counted = f"{message} ({len(others) + 1} places).{hint}"
        yield replace(notice, message=counted) if others else notice


def _stylesheet_notices(review: Review) -> Iterator[Notice]:
    sheet, nodes = review.stylesheet, review.topology.nodes
    for name in sorted(sheet.unknown_properties):
        hint = review.suggest("property", name, PROPERTIES)
        message = f"The stylesheet's property '{shorten(name)}' has no effect.{hint}"
        yield review.top.notice("unknown_attribute", message, "model_stylesheet")
    if not sheet.rules:
        return
    known = {"*", *SHAPE_KINDS, *(f"#{node_id}" for node_id in nodes)}
    for node in nodes.values():
        known.update([node.shape or "*"], (f".{name}" for name in node.classes or ()))
    for selector in sheet.rules:
        if selector not in known:
            hint = review.suggest("selector", selector, sorted(known))
            message = f"The stylesheet's selector '{shorten(selector)}' matches no node.{hint}"
            yield review.top.notice("unused_selector", message, "model_stylesheet")


def _ignored(node: Node) -> Iterator[tuple[str, str]]:
    for key in sorted(node.model_fields_set & _USED_BY.keys()):
        if getattr(node, key) and node.role not in _USED_BY[key]:
            yield key, f"only {' and '.join(_USED_BY[key])} nodes use it"
    if node.field and node.declared_kind != "condition":
        yield "field", "only condition nodes use it"
    if node.on_failure not in (None, "continue"):
        yield "on_failure", "the only value with an effect is 'continue'"
    if node.role == "human" and node.needs_person:
        if node.default_choice:
            yield "default_choice", "there is no timeout after which to take it"
        elif node.timeout is not None:
            yield "timeout", "there is no default choice to take, so it waits for a person"


def _shadowed_branches(review: Review, place: Place, node: Node) -> Iterator[Notice]:
    edges = review.topology.edges_from[node.id]
    if len(edges) < 2:
        return
    # A label tells edges apart only where something can name it.
    reads_labels = node.role not in ("trigger", "wait")
    winners: dict[tuple[str, str], Edge] = {}
    for edge in sorted(edges, key=lambda edge: edge.rank):
        label = fold(edge.label or "") if reads_labels and not edge.is_conditional else ""
        winners.setdefault(("".join((edge.condition or "").split()), label), edge)
    taken = {edge.target for edge in winners.values()}
    if lost := sorted({edge.target for edge in edges} - taken):
        names = ", ".join(f"'{shorten(target)}'" for target in lost[:MOST_NAMED])
        more = f" and {len(lost) - MOST_NAMED} more" if lost[MOST_NAMED:] else ""
        message = (
            f"The edges of {place.title} cannot be told apart, so it never goes to {names}{more}. "
            "Give them conditions or labels, or put a fork there to run them all."
        )
        yield place.notice("branch_never_runs", message)
