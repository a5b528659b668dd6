"""A graph's ceiling: the least of some upper bounds, which docs/guard.md proves."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from math import prod
from typing import NamedTuple

from workflows.definitions.topology import Topology
from workflows.guard.branches import (
    branch_starts,
    bypasses,
    can_end_branch,
    certain_starts,
    reachable_nodes,
)
from workflows.guard.components import components
from workflows.guard.started_cards import started_turns
from workflows.guard.step_limit import highest_count_within
from workflows.guard.walks import (
    ENDLESS,
    NEVER,
    NO_LIMIT,
    Arc,
    Pieces,
    Place,
    Places,
    highest_counts,
    merged,
)

# Virtual places: where a draft with no trigger starts, and where a branch or a fork ends.
ANYWHERE, FAILED, CUT_SHORT = -1, -2, -3
END = Place(0, NO_LIMIT, [])

# Forks that overlap can be entered in exponentially many states. The budget counts arcs.
MAX_FORK_DEPTH = 50
FOLDING_BUDGET = 20_000


def graph_ceiling(topology: Topology, costs: Mapping[str, int] | None = None) -> int | None:
    """The most agent turns between two actions of a person; None if there is no bound.

    With `costs`, it counts those for each visit to a node, in place of turns.
    """
    if costs is None:
        return nested_ceiling(topology, _turns)
    run = _Run(topology, costs)
    step_limit = topology.graph.step_limit
    bounds = [run.without_meetings()] if run.starts else []
    if step_limit:
        bounds.append(step_limit * max(place.turns for place in run.places.values()))
    with suppress(_TooComplexError):
        places = _Folder(run).level(run.start, frozenset(), 0) if run.starts else run.places
        bounds.append(max(highest_counts(places, run.start, restarts=True).values()))
        if step_limit:
            bounds.append(highest_count_within(places, run.start, step_limit))
    return min(bounds) if min(bounds) < ENDLESS else None


def nested_ceiling(
    topology: Topology, costs_in: Callable[[Topology], Mapping[str, int]]
) -> int | None:
    """The ceiling of a nest: a visit to a workflow node also costs the ceiling of its child."""
    if not topology.is_whole:
        return None
    costs = dict(costs_in(topology))
    for node_id, child in topology.children.items():
        if (most := nested_ceiling(child, costs_in)) is None:
            return None
        costs[node_id] = min(costs.get(node_id, 0) + most, ENDLESS)
    return graph_ceiling(topology, costs)


def _turns(topology: Topology) -> dict[str, int]:
    turns, started = topology.graph.turns, started_turns(topology)
    return {node.id: turns(node) + started[node.id] for node in topology.nodes.values()}


class _TooComplexError(Exception):
    pass


class _Run:
    """The reachable nodes, as numbered places."""

    def __init__(self, topology: Topology, costs: Mapping[str, int]) -> None:
        self.topology, graph = topology, topology.graph
        self.ids = reachable_nodes(topology)
        self.number = number = {node_id: at for at, node_id in enumerate(self.ids)}
        nodes = [topology.nodes[node_id] for node_id in self.ids]
        self.people = {at for at, node in enumerate(nodes) if node.needs_person}
        self.outputs = {at for node_id, at in number.items() if topology.roles[node_id] == "output"}
        self.starts = {
            at: [number[start] for start in starts]
            for node_id, at in number.items()
            if (starts := branch_starts(topology, node_id))
        }
        arcs: list[list[Arc]] = [[] for _ in nodes]
        self.fork_jumps: dict[int, Arc] = {}
        for step in topology.transitions:
            if (at := number.get(step.source)) is not None:
                arcs[at].append(self.arc(at, number[step.target], step.max_visits))
                if at in self.starts and not step.edge:
                    self.fork_jumps[at] = arcs[at][-1]
        self.places = {
            at: Place(
                costs.get(node.id, 0),
                graph.visit_limit(node) or NO_LIMIT,
                merged(arcs[at]),
            )
            for at, node in enumerate(nodes)
        }
        self.start = 0 if topology.reachable else ANYWHERE
        if self.start == ANYWHERE:
            self.places[ANYWHERE] = Place(0, NO_LIMIT, [Arc(at) for at in self.places])

    def arc(self, source: int, target: int, limit: int | None = None) -> Arc:
        if source in self.people:
            return Arc(target, limit or NO_LIMIT, NEVER, 0)
        return Arc(target, limit or NO_LIMIT)

    def without_meetings(self) -> int:
        """Returns a bound that ignores joins: each branch runs on as far as the limits allow."""
        limited = {at for at, place in self.places.items() if place.limit < NO_LIMIT}
        if len(limited) == len(self.places):
            return sum(place.limit * place.turns for place in self.places.values())
        arcs = {at: list(place.arcs) for at, place in self.places.items()}
        for fork, meeting, limit in bypasses(self.topology):
            bypass = Arc(self.number[meeting], NO_LIMIT if limit is None else limit)
            arcs[self.number[fork]].append(bypass)
        arcs |= {at: [] for at in self.people}
        pieces = Pieces(self.places, arcs, limited, NO_LIMIT - 1, self.starts)
        if not self.people:
            return pieces.repeated + pieces.first({self.start: 0})
        # A person may act while many branches are under way, and many forks wait for them.
        under_way = prod(len(starts) + 1 for starts in self.starts.values())
        return pieces.repeated + under_way * pieces.first(dict.fromkeys(self.places, 0))


class _Branch(NamedTuple):
    limit: int  # how often it can begin
    ends: dict[int, int]  # the highest count at each place where it can end
    most: int  # the highest count anywhere
    is_certain: bool


class _Folder:
    """Collapses each fork and its branches into arcs to the places where the run continues."""

    def __init__(self, run: _Run) -> None:
        self.run = run
        self.folded: dict[tuple[int, frozenset[int]], list[Arc]] = {}
        self.budget = FOLDING_BUDGET + 2 * len(run.topology.transitions)

    @cached_property
    def rank(self) -> dict[int, int]:
        """Returns each place's topological rank. No place leads to one of a lower rank."""
        onward = {at: [arc.target for arc in place.arcs] for at, place in self.run.places.items()}
        return {at: rank for rank, part in enumerate(components(onward)) for at in part}

    def level(self, start: int, stops: frozenset[int], depth: int) -> Places:
        """Returns the places that a branch (at depth 0, the run) can reach before a stop."""
        run, places = self.run, {}
        waiting = [start]
        while waiting:
            if (at := waiting.pop()) in places:
                continue
            if at in (FAILED, CUT_SHORT) or at in stops or (depth and at in run.outputs):
                places[at] = END
                continue
            place = run.places[at]
            if at in run.starts:
                place = place._replace(arcs=self._fork(at, stops, depth + 1))
            if depth and can_end_branch(run.topology, run.ids[at]):
                place = place._replace(arcs=merged([*place.arcs, run.arc(at, FAILED)]))
            places[at] = place
            waiting += [arc.target for arc in place.arcs]
            self.budget -= len(place.arcs)
            if self.budget < 0:
                raise _TooComplexError
        return places

    def _fork(self, fork: int, outer_stops: frozenset[int], depth: int) -> list[Arc]:
        if depth > MAX_FORK_DEPTH:
            raise _TooComplexError
        stops = frozenset(at for at in outer_stops if self.rank[at] >= self.rank[fork])
        if (fork, stops) not in self.folded:
            self.folded[fork, stops] = self._fold(fork, stops, depth)
        return self.folded[fork, stops]

    def _fold(self, fork: int, stops: frozenset[int], depth: int) -> list[Arc]:
        run, topology = self.run, self.run.topology
        meeting_id = topology.joins[run.ids[fork]]
        meeting = run.number[meeting_id] if meeting_id else FAILED
        stops |= {fork, meeting} - {FAILED}
        is_race = topology.join_policy(run.ids[fork]) == "first_success"
        limits = {arc.target: arc.limit for arc in run.places[fork].arcs}
        certain = certain_starts(topology, run.ids[fork])
        levels = {start: self.level(start, stops, depth) for start in run.starts[fork]}

        def ways_on(*, restarts: bool) -> list[Arc]:
            branches = []
            for start, places in levels.items():
                counts = highest_counts(places, start, restarts=restarts)
                ends = {at: counts[at] for at in places if places[at] is END and at != CUT_SHORT}
                limit = min(limits[start], places[start].limit)
                is_certain = run.ids[start] in certain
                if not is_certain:
                    ends[FAILED] = max(ends.get(FAILED, 0), 0)
                branches.append(_Branch(limit, ends, max(counts.values()), is_certain))
            return merged(_ways_on(branches, meeting, is_race))

        arcs = ways_on(restarts=False)
        if _restarts_in(levels.values()):
            pairs = zip(arcs, ways_on(restarts=True), strict=True)
            arcs = [arc._replace(restart=restarted.turns) for arc, restarted in pairs]
        # Each visit takes every edge that has no condition, whichever way the run goes on.
        visits = min((limits[run.number[start]] for start in certain), default=NO_LIMIT)
        arcs = [arc._replace(limit=min(arc.limit, visits)) for arc in arcs]
        return merged([*arcs, run.fork_jumps[fork]]) if fork in run.fork_jumps else arcs


def _restarts_in(levels: Iterable[Places]) -> bool:
    return any(
        arc.restart >= 0 for places in levels for place in places.values() for arc in place.arcs
    )


def _ways_on(branches: list[_Branch], meeting: int, is_race: bool) -> Iterator[Arc]:
    def arc(target: int, limit: int, turns: int) -> Arc:
        return Arc(target, limit, min(turns, ENDLESS) if turns >= 0 else NEVER)

    most = sum(branch.most for branch in branches)
    yield arc(CUT_SHORT, NO_LIMIT, most)
    finishes = [[each.ends[at] for at in (meeting, FAILED) if at in each.ends] for each in branches]
    if all(finishes):
        limit = min((each.limit for each in branches if each.is_certain), default=NO_LIMIT)
        yield arc(meeting, limit, sum(map(max, finishes)))
    for branch in branches:
        for at, count in branch.ends.items():
            if at != FAILED and (at != meeting or is_race):
                yield arc(at, branch.limit, count + most - branch.most)
