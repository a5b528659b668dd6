"""Where a run can go in a graph: drawn edges, hidden jumps, and where branches meet.

It takes any graph that has the right shape. Of nodes that share an id the first counts, and a
transition from or to an unknown node is left out.
"""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from workflows.graph import Edge, Graph, Node

Action = Literal["edge", "retry_target", "goal_gate"]


class Transition(NamedTuple):
    """One way to the next node.

    A `goal_gate` jump leaves the output at which the run is turned back, and that arrival counts
    as a visit to the output.
    """

    source: str
    target: str
    action: Action
    edge: Edge | None = None

    @property
    def trigger(self) -> str:
        if self.edge:
            return self.edge.condition or self.edge.label or ""
        return "outcome=failed" if self.action == "retry_target" else "unmet"

    @property
    def max_visits(self) -> int | None:
        return self.edge.max_visits if self.edge else None


class Topology:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: dict[str, Node] = {}
        for node in graph.nodes:
            self.nodes.setdefault(node.id, node)
        self.roles = {node_id: node.role for node_id, node in self.nodes.items()}
        self.edges_from: dict[str, list[Edge]] = {node_id: [] for node_id in self.nodes}
        for edge in graph.edges:
            if edge.source in self.nodes and edge.target in self.nodes:
                self.edges_from[edge.source].append(edge)

    @cached_property
    def transitions(self) -> list[Transition]:
        """The drawn edges, then the jumps of `retry_target`, then those of goal gates."""
        direct = [
            Transition(source, edge.target, "edge", edge)
            for source, edges in self.edges_from.items()
            for edge in edges
        ]
        direct += [
            Transition(node.id, node.retry_target, "retry_target")
            for node in self.nodes.values()
            if node.retry_target in self.nodes and node.can_fail
        ]
        return direct + [Transition(*jump, "goal_gate") for jump in self._gate_jumps(direct)]

    @cached_property
    def reachable(self) -> list[str]:
        """The nodes that a run can come to, each before those it leads to, loops aside.

        The order depends on ids alone, not on the order in which anything was written.
        """
        trigger = self.graph.trigger
        if trigger is None:
            return []
        successors = defaultdict(list)
        for step in self.transitions:
            successors[step.source].append((step.action == "edge", step.target))
        finished, seen = [], {trigger.id}
        stack = [(trigger.id, _drawn_first(successors[trigger.id]))]
        while stack:
            target = next((each for each in stack[-1][1] if each not in seen), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(target)
                stack.append((target, _drawn_first(successors[target])))
        return finished[::-1]

    @cached_property
    def joins(self) -> dict[str, str | None]:
        """For each fork, the node at which its branches meet; None if they never do."""
        forks = [node_id for node_id, role in self.roles.items() if role == "fork"]
        if not forks:
            return {}
        order = dict.fromkeys([*self.reachable, *self.nodes])
        ranks = {node_id: rank for rank, node_id in enumerate(order)}
        return {fork: self._join_of(fork, ranks) for fork in forks}

    def gate_target(self, gate: Node) -> str | None:
        """Where the run goes when it comes to an output with this goal gate unmet.

        Never to an output, which would only turn it back again.
        """
        graph = self.graph
        targets = (
            gate.retry_target,
            graph.retry_target,
            gate.fallback_retry_target,
            graph.fallback_retry_target,
        )
        return next((each for each in targets if each and self.roles.get(each) != "output"), None)

    def _join_of(self, fork: str, ranks: dict[str, int]) -> str | None:
        """Carries a bit for each branch forward, and stops wherever all the bits are."""
        starts = dict.fromkeys(edge.target for edge in self.edges_from[fork])
        everyone = (1 << len(starts)) - 1
        arrived: dict[str, int] = defaultdict(int)
        queue: list[tuple[int, str]] = []
        queued: set[str] = set()

        def arrive(node_id: str, branches: int) -> None:
            if node_id != fork and branches & ~arrived[node_id]:
                arrived[node_id] |= branches
                if node_id not in queued:
                    queued.add(node_id)
                    # What lies before the fork is reached by a loop, so it comes last.
                    heapq.heappush(queue, ((ranks[node_id] - ranks[fork]) % len(ranks), node_id))

        for bit, start in enumerate(starts):
            arrive(start, 1 << bit)
        first = None
        while queue:
            _, node_id = heapq.heappop(queue)
            queued.remove(node_id)
            if arrived[node_id] != everyone:
                for edge in self.edges_from[node_id]:
                    arrive(edge.target, arrived[node_id])
            elif self.roles[node_id] == "join":
                return node_id
            else:
                first = first or node_id
        return first

    def _gate_jumps(self, direct: list[Transition]) -> list[tuple[str, str]]:
        """From each output that can follow a goal gate, to that gate's target."""
        targets = {
            node.id: target
            for node in self.nodes.values()
            if node.goal_gate and node.can_fail and (target := self.gate_target(node)) in self.nodes
        }
        if not targets:
            return []
        predecessors = defaultdict(set)
        for step in direct:
            predecessors[step.target].add(step.source)
        outputs = [node_id for node_id, role in self.roles.items() if role == "output"]
        # Each node holds a bit for every output ahead of it. A jump puts more outputs ahead.
        ahead = defaultdict(int, {output: 1 << bit for bit, output in enumerate(outputs)})
        jumps: dict[str, int] = defaultdict(int)
        queue = deque(outputs)
        while queue:
            node_id = queue.popleft()
            if (target := targets.get(node_id)) and (new := ahead[node_id] & ~jumps[target]):
                jumps[target] |= new
                predecessors[target].update(outputs[bit] for bit in _bits(new))
                queue.append(target)
            for source in predecessors[node_id]:
                if ahead[node_id] & ~ahead[source]:
                    ahead[source] |= ahead[node_id]
                    queue.append(source)
        return sorted((outputs[bit], to) for to, mask in jumps.items() for bit in _bits(mask))


def _drawn_first(successors: list[tuple[bool, str]]) -> Iterator[str]:
    return (target for _, target in sorted(successors, reverse=True))


def _bits(mask: int) -> Iterator[int]:
    while mask:
        bit = mask.bit_length() - 1
        yield bit
        mask ^= 1 << bit
