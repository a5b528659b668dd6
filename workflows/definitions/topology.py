"""Where a run can go in a graph: drawn edges, hidden jumps, and where branches meet.

It takes any graph that has the right shape. Of nodes that share an id the first counts, and a
transition from or to an unknown node is left out.
"""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from workflows.compiler.conditions import (
    ConditionError,
    comparisons,
    means_failure,
    parse_condition,
)
from workflows.compiler.ir import Action, Comparison, Condition
from workflows.compiler.join_points import find_join_points
from workflows.compiler.traversal import Sweeps, bits, post_order
from workflows.definitions.children import graph_of
from workflows.definitions.graph import KIND_SHAPES, Edge, Graph, JoinPolicy, Kind, Node
from workflows.definitions.limits import MAX_EDGES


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
        self._conditions: dict[str, Condition | str] = {}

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
    def successors(self) -> dict[str, list[str]]:
        """For each node, where its edges and jumps lead."""
        onward: dict[str, list[str]] = {each: [] for each in self.nodes}
        for transition in self.transitions:
            onward[transition.source].append(transition.target)
        return onward

    @cached_property
    def reachable(self) -> list[str]:
        """Returns the reachable nodes, in topological order apart from loops.

        The order depends on ids alone, not on the order in which anything was written.
        """
        trigger = self.graph.trigger
        if trigger is None:
            return []
        drawn: dict[str, list[str]] = defaultdict(list)
        hidden: dict[str, list[str]] = defaultdict(list)
        for step in self.transitions:
            (drawn if step.edge else hidden)[step.source].append(step.target)
        successors = {
            each: [*sorted(hidden[each]), *sorted(drawn[each])][::-1] for each in self.nodes
        }
        return post_order([trigger.id], successors)[::-1]

    @cached_property
    def joins(self) -> dict[str, str | None]:
        """For each fork, the node at which its branches meet; None if they never do."""
        joins: dict[str, str | None] = dict.fromkeys(self._having("fork"))
        # Ignore failure edges at first, so that a shared error handler is the join only if nothing
        # else is.
        for with_failures in (False, True):
            starts = {
                fork: list({edge.target for edge in self.edges_from[fork]})
                for fork, join in joins.items()
                if join is None and self.edges_from[fork]
            }
            if starts:
                joins |= self._join_points(starts, with_failures)
        return joins

    @cached_property
    def children(self) -> dict[str, "Topology"]:
        """The graph that each workflow node runs, where that is known."""
        graphs = {node_id: graph_of(self.nodes[node_id]) for node_id in self._having("workflow")}
        return {node_id: Topology(graph) for node_id, graph in graphs.items() if graph}

    @cached_property
    def is_whole(self) -> bool:
        """Whether every child is known, at every depth."""
        known = sum(child.is_whole for child in self.children.values())
        return known == len(self._having("workflow"))

    def join_policy(self, fork: str) -> JoinPolicy:
        """Returns the fork's own policy, or else its join's."""
        meeting = self.nodes.get(self.joins[fork] or "")
        of_join = meeting.join_policy if meeting and meeting.role == "join" else None
        return self.nodes[fork].join_policy or of_join or "wait_all"

    def condition_of(self, edge: Edge) -> Condition | None:
        """Returns the edge's parsed condition, or None if it is missing or invalid."""
        # Some dialects name the command whose output they test. On its own edge it is the latest.
        own = f"tool.{edge.source}.output"
        parsed = self._parsed(edge.condition and edge.condition.replace(own, "tool.output"))
        return None if isinstance(parsed, str) else parsed

    def comparisons_of(self, edge: Edge) -> list[Comparison]:
        condition = self.condition_of(edge)
        return list(comparisons(condition)) if condition else []

    def goal_condition_of(self, node: Node) -> Condition | None:
        parsed = self._parsed(node.goal_condition if node.is_goal_gate else None)
        return None if isinstance(parsed, str) else parsed

    def condition_fault(self, edge: Edge | Node) -> str:
        parsed = self._parsed(edge.condition if isinstance(edge, Edge) else edge.goal_condition)
        return parsed if isinstance(parsed, str) else ""

    def gate_target(self, gate: Node) -> str | None:
        """Returns where a run goes if it reaches an output with this goal gate unmet.

        Outputs are skipped as targets, since they would only send the run back again.
        """
        graph = self.graph
        targets = (
            gate.retry_target,
            graph.retry_target,
            gate.fallback_retry_target,
            graph.fallback_retry_target,
        )
        return next((each for each in targets if each and self.roles.get(each) != "output"), None)

    def _parsed(self, text: str | None) -> Condition | str:
        if not text or text.isspace():
            return ""
        if text not in self._conditions:
            try:
                self._conditions[text] = parse_condition(text)
            except ConditionError as error:
                self._conditions[text] = str(error)
        return self._conditions[text]

    def _having(self, role: Kind) -> list[str]:
        return [node_id for node_id, each in self.roles.items() if each == role]

    def _join_points(self, starts: dict[str, list[str]], with_failures: bool) -> dict[str, str]:
        ways = {
            node_id: [
                edge.target
                for edge in edges
                if with_failures or not means_failure(self.condition_of(edge))
            ]
            for node_id, edges in self.edges_from.items()
        }
        order = list(dict.fromkeys([*self.reachable, *sorted(self.nodes)]))
        joins, outputs = set(self._having("join")), set(self._having("output"))
        # A fan-in with a prompt is an agent that keeps a join's shape.
        joins |= {node.id for node in self.nodes.values() if node.shape == KIND_SHAPES["join"]}
        return find_join_points(starts, ways, order, joins, outputs)

    def _gate_jumps(self, direct: list[Transition]) -> list[tuple[str, str]]:
        """Returns a jump from each output that can follow a goal gate to that gate's target.

        The search stops once there are more than `MAX_EDGES`, which the validator refuses.
        """
        targets = {
            node.id: target
            for node in self.nodes.values()
            if node.is_goal_gate and (target := self.gate_target(node)) in self.nodes
        }
        if not targets:
            return []
        predecessors = defaultdict(list)
        for step in direct:
            predecessors[step.target].append(step.source)
        outputs = self._having("output")
        # Each node holds a bit for every output ahead of it. A jump puts more outputs ahead.
        ahead = defaultdict(int, {output: 1 << bit for bit, output in enumerate(outputs)})
        leaving: dict[str, int] = defaultdict(int)
        jumps: list[tuple[str, str]] = []
        work = Sweeps(post_order([*outputs, *self.nodes], predecessors)[::-1])
        for output in outputs:
            work.add(output)
        for node_id in work:
            if (target := targets.get(node_id)) and (new := ahead[node_id] & ~leaving[target]):
                leaving[target] |= new
                predecessors[target] += [outputs[bit] for bit in bits(new)]
                jumps += [(outputs[bit], target) for bit in bits(new)]
                work.add(target)
            if len(jumps) > MAX_EDGES:
                break
            for source in predecessors[node_id]:
                if ahead[node_id] & ~ahead[source]:
                    ahead[source] |= ahead[node_id]
                    work.add(source)
        return sorted(jumps)
