"""The one way on that no file draws: a branch that fails still leads to its fork's meeting node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet

from workflows.topology import Topology, Transition


def in_play(topology: Topology) -> list[str]:
    """The nodes that a run can come to. In a draft with no trigger, all of them."""
    return topology.reachable or sorted(topology.nodes)


def branch_starts(topology: Topology, node_id: str) -> list[str]:
    if topology.roles[node_id] != "fork":
        return []
    return list(dict.fromkeys(edge.target for edge in topology.edges_from[node_id]))


def can_end_branch(topology: Topology, node_id: str) -> bool:
    """It can fail, or be left with no edge to take."""
    edges = topology.edges_from[node_id]
    if topology.roles[node_id] == "fork":
        return not edges
    return topology.nodes[node_id].can_fail or all(edge.condition for edge in edges)


def failure_jumps(topology: Topology) -> list[Transition]:
    """From each node at which a branch can fail, to the meeting node. They have no `edge`."""
    if not any(topology.joins.values()):
        return []
    onward: dict[str, list[str]] = {node_id: [] for node_id in topology.nodes}
    for step in topology.transitions:
        # A walk steps over a fork to its meeting node: the branches have walks of their own.
        meeting = topology.joins.get(step.source) if step.edge else None
        onward[step.source].append(meeting or step.target)
    outputs = {node_id for node_id, role in topology.roles.items() if role == "output"}
    playing = in_play(topology)
    roots = [playing[0], *outputs.intersection(playing)] if topology.reachable else playing

    # For each fork, the nodes at which a branch leaves it however the run came there.
    exits: dict[str, AbstractSet[str]] = {
        fork: outputs for fork in _walk(onward, roots, set()) if topology.joins.get(fork)
    }
    waiting = dict.fromkeys(exits)
    jumps = set()
    while waiting:
        fork, _ = waiting.popitem()
        meeting = topology.joins[fork] or fork
        stops = exits[fork] | {fork, meeting}
        for node_id in _walk(onward, branch_starts(topology, fork), stops):
            if can_end_branch(topology, node_id):
                jumps.add((node_id, meeting))
            elif topology.joins.get(node_id) and not (node_id in exits and exits[node_id] <= stops):
                exits[node_id] = exits.get(node_id, stops) & stops
                waiting[node_id] = None
    return [Transition(source, target, "edge") for source, target in sorted(jumps)]


def _walk(
    onward: Mapping[str, Sequence[str]], roots: Iterable[str], stops: AbstractSet[str]
) -> Iterator[str]:
    seen = set(stops)
    stack = list(roots)
    while stack:
        if (node_id := stack.pop()) not in seen:
            seen.add(node_id)
            yield node_id
            stack += onward[node_id]
