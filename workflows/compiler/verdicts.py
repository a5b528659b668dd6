"""What each agent must say at the end of its reply, for the edges after it to be told apart."""

from collections.abc import Iterator

from workflows.compiler.conditions import comparisons, parse_condition
from workflows.compiler.ir import Comparison, Verdict
from workflows.compiler.words import FAILED, SUCCEEDED, field_key, fold
from workflows.graph import Node
from workflows.topology import Topology

# The runner sets these, so no agent is asked for them.
HOST_KEYS = ("outcome", "preferred_label", "tool_stdout", "tool.", "internal.", "human.")
MOST_CONDITIONS_AHEAD = 20


def verdict_of(agent: Node, topology: Topology) -> Verdict | None:
    tests: list[Comparison] = []
    labels: set[str] = set()
    fields: set[str] = set()
    minds_failure = False
    for router in _routers(agent, topology):
        edges = topology.edges_from[router.id]
        for edge in edges:
            if edge.condition and edge.is_conditional:
                tests += comparisons(parse_condition(edge.condition))
        offered = {edge.label for edge in edges if edge.label and not edge.is_conditional}
        if router.field and router.declared_kind == "condition":
            fields.add(field_key(router.field))
        elif len(set(map(fold, offered))) > 1:
            labels |= offered
        minds_failure = minds_failure or bool(router.goal_gate or router.retry_target)

    tested = {test.key for test in tests}
    labels |= _values("preferred_label", tests)
    required = bool(labels or fields or tested & {"outcome", "preferred_label"})
    keys = {key for key in tested - fields if not key.startswith(HOST_KEYS)}
    outcomes: tuple[str, ...] = ()
    if "outcome" in tested or minds_failure:
        outcomes = (SUCCEEDED, FAILED, *sorted(_values("outcome", tests) - {SUCCEEDED, FAILED}))
    if not (required or outcomes or keys):
        return None
    return Verdict(
        required=required,
        outcomes=outcomes,
        labels=tuple(sorted(labels)),
        fields=tuple(sorted(fields)),
        keys=tuple(sorted(keys)),
    )


def _routers(agent: Node, topology: Topology) -> Iterator[Node]:
    """The agent, and the conditions to which its outcome is passed on."""
    found = [agent.id]
    for node_id in found:
        yield topology.nodes[node_id]
        edges = topology.edges_from[node_id]
        ahead = {edge.target for edge in edges if topology.roles[edge.target] == "condition"}
        found += sorted(ahead - set(found))[: MOST_CONDITIONS_AHEAD + 1 - len(found)]


def _values(key: str, tests: list[Comparison]) -> set[str]:
    return {test.value for test in tests if test.key == key and test.op in ("=", "!=")} - {""}
