"""What each agent must say at the end of its reply, for the edges after it to be told apart."""

from collections.abc import Iterable
from typing import NamedTuple

from workflows.compiler.conditions import comparisons
from workflows.compiler.ir import Comparison, Verdict
from workflows.compiler.spelling import FAILED, SUCCEEDED, field_key, fold
from workflows.definitions.graph import Edge, Node
from workflows.definitions.topology import Topology

# The runner sets these, so no agent is asked for them.
RUNNER_KEYS = ("outcome", "preferred_label", "tool_stdout", "command.output")
RUNNER_PREFIXES = ("tool.", "internal.", "human.")
# Every agent before a condition gets its own copy of that condition's words.
MAX_CONDITIONS_AHEAD = 20
MAX_WORDS = 100


def is_set_by_kandev(key: str) -> bool:
    return key in RUNNER_KEYS or key.startswith(RUNNER_PREFIXES)


class _Needs(NamedTuple):
    """What one node's edges need from a verdict."""

    required: bool
    minds_outcome: bool
    outcomes: list[str]
    labels: list[str]
    lone_labels: list[str]  # beside an edge with no label, which is taken if none is named
    fields: list[str]
    keys: list[str]
    conditions_ahead: list[str]


class Verdicts:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._needs: dict[str, _Needs] = {}

    def of(self, agent: Node) -> Verdict | None:
        needs = self._from_here(agent)
        required = any(each.required for each in needs)
        fields = _merged(each.fields for each in needs)
        keys = tuple(key for key in _merged(each.keys for each in needs) if key not in fields)
        labels = _merged(each.labels if required else each.lone_labels for each in needs)
        outcomes: tuple[str, ...] = ()
        if any(each.minds_outcome for each in needs):
            outcomes = (SUCCEEDED, FAILED, *_merged(each.outcomes for each in needs))
        if not (required or outcomes or labels or keys):
            return None
        return Verdict(
            required=required, outcomes=outcomes, labels=labels, fields=fields, keys=keys
        )

    def _from_here(self, agent: Node) -> list[_Needs]:
        """Returns the needs of the agent and of the conditions that route on its outcome."""
        found = [agent.id]
        for node_id in found:
            if node_id not in self._needs:
                self._needs[node_id] = _needs_of(self._topology.nodes[node_id], self._topology)
            if room := MAX_CONDITIONS_AHEAD + 1 - len(found):
                found += [c for c in self._needs[node_id].conditions_ahead if c not in found][:room]
        return [self._needs[node_id] for node_id in found]


def _needs_of(node: Node, topology: Topology) -> _Needs:
    edges = topology.edges_from[node.id]
    tests: list[Comparison] = []
    plain: set[str] = set()
    for edge in edges:
        if condition := topology.condition_of(edge):
            tests += comparisons(condition)
        else:
            plain.add((edge.label or "").strip())
    fields = [field_key(node.field)] if node.field and node.declared_kind == "condition" else []
    offered = set() if fields else plain - {""}
    has_several = len(set(map(fold, offered))) > 1
    tested = {test.key for test in tests}
    labels = _values("preferred_label", tests)
    if labels and not fields:  # the agent must be able to name the other ways too
        labels |= {name for edge in edges if (name := _other_way(edge, topology))}
    ahead = {edge.target for edge in edges if topology.roles[edge.target] == "condition"}
    ends = (
        topology.nodes[edge.target] for edge in edges if topology.roles[edge.target] == "output"
    )
    goals = [topology.goal_condition_of(each) for each in (node, *ends)]
    goal_keys = {test.key for goal in goals if goal for test in comparisons(goal)}
    return _Needs(
        required=bool(has_several or fields or tested & {"outcome", "preferred_label"}),
        minds_outcome=bool("outcome" in tested | goal_keys or node.goal_gate or node.retry_target),
        outcomes=_first(_values("outcome", tests) - {SUCCEEDED, FAILED}),
        labels=_first(labels | (offered if has_several else set())),
        lone_labels=_first(offered) if "" in plain else [],
        fields=fields,
        keys=_first(key for key in tested | goal_keys if not is_set_by_kandev(key)),
        conditions_ahead=sorted(ahead)[: MAX_CONDITIONS_AHEAD + 1],
    )


def _other_way(edge: Edge, topology: Topology) -> str:
    """Returns the name of an edge that is taken for any label but those that are tested."""
    if condition := topology.condition_of(edge):
        signs = {test.op for test in comparisons(condition) if test.key == "preferred_label"}
        if signs != {"!="}:
            return ""
    only_routes = topology.roles[edge.target] == "condition"
    return (edge.label or "").strip() or ("" if only_routes else edge.target)


def _values(key: str, tests: list[Comparison]) -> set[str]:
    return {test.value for test in tests if test.key == key and test.op in ("=", "!=")} - {""}


def _first(words: Iterable[str]) -> list[str]:
    return sorted(words)[:MAX_WORDS]


def _merged(lists: Iterable[list[str]]) -> tuple[str, ...]:
    """Merges the lists up to `MAX_WORDS`, preferring those of the nearest nodes."""
    words: set[str] = set()
    for each in lists:
        words.update(each[: MAX_WORDS - len(words)])
    return tuple(sorted(words))
