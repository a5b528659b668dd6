"""Notices for the forks and joins of a graph written for Attractor or Fabro."""

from collections.abc import Callable, Iterator

from workflows.compiler.lowering import DEFAULT_MAX_PARALLEL
from workflows.compiler.rule_context import Place, RuleContext, one_notice
from workflows.compiler.traversal import post_order
from workflows.compiler.verdicts import is_set_by_kandev
from workflows.definitions.graph import Node
from workflows.definitions.topology import Topology
from workflows.validation.problems import Notice
from workflows.validation.shapes import named

PEERS_MAX_PARALLEL = 4
MAX_FORKS = 20  # that are searched for a way back


def fork_notices(review: RuleContext) -> Iterator[Notice]:
    yield from _width_notices(review)
    if review.dialect == "attractor":
        yield from _fan_in_notices(review)
    yield from _merge_notices(review)
    yield from _folder_notices(review)
    yield from _order_notices(review)
    yield from _lone_branch_notices(review)
    yield from _lone_join_notices(review)
    yield from _way_back_notices(review)


def _forks(review: RuleContext, fits: Callable[[Node, int], bool]) -> list[tuple[Place, Node]]:
    """Returns the forks that fit. `fits` is also given the number of a fork's edges."""
    return [
        (place, node)
        for place, node in review.nodes
        if node.role == "fork" and fits(node, len(review.topology.edges_from[node.id]))
    ]


def _width_notices(review: RuleContext) -> Iterator[Notice]:
    wide = _forks(review, lambda fork, count: not fork.max_parallel and count > PEERS_MAX_PARALLEL)
    message = (
        f"At {{}}, Kandev runs up to {DEFAULT_MAX_PARALLEL} branches at once, and "
        f"{review.dialect.title()} {PEERS_MAX_PARALLEL}. Set max_parallel to choose."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, wide)


def _fan_in_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    waiting = {j for fork, j in topology.joins.items() if topology.join_policy(fork) == "wait_all"}
    joins = [each for each in review.nodes if each[1].role == "join" and each[1].id in waiting]
    message = (
        "At {}, Kandev passes on the text of every branch. Some Attractor runners "
        "pick the best one: for that, put an agent after the join and ask it to choose."
    )
    yield from one_notice("differs_from_attractor", message, joins)


def _merge_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    joins = {j for fork, j in topology.joins.items() if j and topology.edges_from[fork][1:]}
    tested = [
        test.key
        for node_id in post_order(sorted(joins), topology.successors)
        for edge in topology.edges_from[node_id]
        for test in topology.comparisons_of(edge)
        if not is_set_by_kandev(test.key)
    ]
    if tested:
        place = next(place for place, node in review.nodes if node.id in joins)
        message = (
            f"Kandev merges what a fork's branches set in the context, and "
            f"{review.dialect.title()} keeps it apart. That matters if a branch sets "
            f"{named(tested)}, which a later condition tests."
        )
        yield place.notice(f"differs_from_{review.dialect}", message)


def _folder_notices(review: RuleContext) -> Iterator[Notice]:
    forks = _forks(review, lambda fork, count: count > 1)
    message = (
        "The branches of {} work in the same folder, where coding agents take turns. One that "
        "fails with no edge to take fails a fork that waits for all. Some runners give each a "
        "copy, and go on with the rest."
    )
    yield from one_notice("shared_folder", message, forks)


def _order_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    queued = [
        (place, node)
        for place, node in review.nodes
        if node.id in topology.joins
        and topology.join_policy(node.id) == "first_success"
        and (node.max_parallel or DEFAULT_MAX_PARALLEL) < len(topology.edges_from[node.id])
    ]
    message = (
        "The first branch of {} that succeeds ends the fork, and not all start at once. They start "
        "by weight and then by id, whatever their order in the file or their labels."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, queued)


def _lone_branch_notices(review: RuleContext) -> Iterator[Notice]:
    lone = _forks(review, lambda fork, count: count == 1)
    message = "The fork {} has one branch, which runs once. Kandev makes no more from data."
    yield from one_notice(f"differs_from_{review.dialect}", message, lone)


def _lone_join_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    after_forks = set(post_order(topology.joins, topology.successors))
    lone = [
        each for each in review.nodes if each[1].role == "join" and each[1].id not in after_forks
    ]
    message = (
        "No fork comes before the join {}, so it only passes on the step before it. In other "
        "runners it may fail for want of branches."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, lone)


def _way_back_notices(review: RuleContext) -> Iterator[Notice]:
    topology = review.topology
    forks = [each for each in review.nodes if topology.joins.get(each[1].id)][:MAX_FORKS]
    returning = [each for each in forks if _leads_back(topology, each[1].id)]
    message = (
        "A branch of {} can lead back to that fork without passing its join. It then leaves at "
        "once, while the others still run. To wait for them, draw the way back from the join."
    )
    yield from one_notice(f"differs_from_{review.dialect}", message, returning)


def _leads_back(topology: Topology, fork: str) -> bool:
    onward = topology.successors | {topology.joins[fork] or "": []}
    return fork in post_order(onward[fork], onward)
