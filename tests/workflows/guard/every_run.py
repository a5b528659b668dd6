"""The reference for a graph's ceiling: every run, move by move, in every order of its branches."""

from itertools import product
from typing import NamedTuple

FINISHED, FAILED = ("finished",), ("failed",)


class Forked(NamedTuple):
    fork: str
    branches: tuple  # each the id of the node that it has come to, a Forked, FINISHED or FAILED


class Left(NamedTuple):
    """A branch is on its way out of its fork."""

    target: str


def longest_run(topology, give_up_at):
    """The most turns between two actions of a person, or `give_up_at` if a run gets that far."""
    rules = Rules(topology)
    first = (topology.graph.trigger.id, (0,) * len(rules.limits))
    best, waiting, longest = {first: 0}, [first], 0
    while waiting and longest < give_up_at:
        token, used = state = waiting.pop()
        before = best[state]
        for visited, taken, onward in rules.moves(token, ()):
            count, now_used = before, used
            if visited:
                if (now_used := rules.spend(used, ["step", visited])) is None:
                    continue
                node = topology.nodes[visited]
                count = 0 if node.needs_person else before + topology.graph.turns(node)
                longest = max(longest, count)
            now_used = rules.spend(now_used, map(id, taken))
            if (
                now_used is not None
                and onward != FAILED
                and count > best.get((onward, now_used), -1)
            ):
                best[onward, now_used] = count
                waiting.append((onward, now_used))
    return min(longest, give_up_at)


class Rules:
    def __init__(self, topology):
        self.topology = topology
        graph = topology.graph
        limits = {
            "step": graph.step_limit,
            **{node.id: graph.visit_limit(node) for node in graph.nodes},
            **{id(step): step.max_visits for step in topology.transitions},
        }
        self.limits = {key: limit for key, limit in limits.items() if limit}
        self.slots = {key: slot for slot, key in enumerate(self.limits)}

    def spend(self, used, keys):
        used = list(used)
        for key in keys:
            if key in self.limits:
                used[self.slots[key]] += 1
                if used[self.slots[key]] > self.limits[key]:
                    return None
        return tuple(used)

    def moves(self, token, inside):
        """Each as the node visited if any, the transitions taken, and what the token becomes."""
        if isinstance(token, Forked):
            yield from self.moves_of_branches(token, inside)
        elif isinstance(token, str):
            if inside and token == self.topology.joins[inside[-1]]:
                yield None, (), FINISHED
            elif inside and (
                self.topology.roles[token] == "output"
                or token in inside
                or token in map(self.topology.joins.get, inside)
            ):
                yield None, (), Left(token)
            else:
                yield from self.visits(token, inside)

    def visits(self, node_id, inside):
        steps = [step for step in self.topology.transitions if step.source == node_id]
        if self.topology.roles[node_id] == "fork":
            edges = [step for step in steps if step.edge]
            options = ([step, None] if step.edge.condition else [step] for step in edges)
            for chosen in product(*options):
                taken = list(filter(None, chosen))
                starts = tuple(step.target for step in taken)
                yield node_id, taken, Forked(node_id, starts) if starts else FAILED
            steps = [step for step in steps if not step.edge]
        elif self.topology.nodes[node_id].can_fail or not inside:
            yield node_id, (), FAILED
        for step in steps:
            yield node_id, [step], step.target

    def moves_of_branches(self, token, inside):
        fork, branches = token
        meeting = self.topology.joins[fork]
        is_race = self.topology.nodes[fork].join_policy == "first_success"
        if set(branches) <= {FINISHED, FAILED} or (is_race and FINISHED in branches):
            yield None, (), meeting or FAILED
            return
        for index, branch in enumerate(branches):
            for visited, taken, onward in self.moves(branch, (*inside, fork)):
                if isinstance(onward, Left):
                    yield visited, taken, onward.target
                else:
                    changed = (*branches[:index], onward, *branches[index + 1 :])
                    yield visited, taken, Forked(fork, changed)
