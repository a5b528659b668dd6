"""How one graph differs from another, in words for someone who reads no source."""

import hashlib
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from typing import Any

from kandev.utils.text import listed
from workflows.compiler.schedules import describe_schedule, schedule_fault
from workflows.definitions.draft import Directory
from workflows.definitions.graph import Edge, Graph, Node

NOTHING = "None"
ARGUMENT = "args."  # how the field of a tool's argument begins
_KINDS = {
    "trigger": "the start",
    "agent": "a teammate's turn",
    "tool_call": "a tool",
    "condition": "a check",
    "human": "a question to a person",
    "output": "an end",
}
_LABELS = {
    "prompt": "Instructions",
    "agent": "Teammate",
    "timezone": "Time zone",
    "max_visits": "Most rounds",
    "min_items": "Fewest writes",
    "max_items": "Most items",
    "only_new": "Only new items",
}
_OUTCOMES = {"outcome=succeeded": "if it succeeded", "outcome=failed": "if it failed"}


@dataclass(frozen=True)
class Difference:
    what: str
    before: str  # empty for something added
    after: str  # empty for something removed
    node_id: str = ""  # empty for a setting of the whole graph
    field: str = ""  # empty for a whole step, and for the edges that leave one
    is_consequence: bool = False  # of another, as an edge to a new step is

    @property
    def id(self) -> str | None:
        """Names a difference that can be taken back by itself."""
        digest = hashlib.sha256(ascii(astuple(self)).encode()).hexdigest()[:12]
        return None if self.is_consequence else digest


def compare(before: Graph, after: Graph, directory: Directory) -> list[Difference]:
    old, new = _by_id(before), _by_id(after)
    found = list(_differing(_settings(before), _settings(after)))
    for node in after.nodes:
        facts = _facts(node, directory)
        if node.id not in old:
            found.append(Difference(f"New step “{node.title}”", "", _in_brief(facts), node.id))
            continue
        found += _differing(_facts(old[node.id], directory), facts, old[node.id])
    found += [
        Difference(f"Removed step “{node.title}”", _in_brief(_facts(node, directory)), "", node.id)
        for node in before.nodes
        if node.id not in new
    ]
    return found + list(_ways(before, after))


def _by_id(graph: Graph) -> dict[str, Node]:
    return {node.id: node for node in graph.nodes}


def _label(key: str) -> str:
    if key.startswith(ARGUMENT):
        key = f"the setting “{key.removeprefix(ARGUMENT)}”"
    return _LABELS.get(key) or key.replace("_", " ").capitalize()


def _differing(
    before: dict[str, str], after: dict[str, str], step: Node | None = None
) -> Iterator[Difference]:
    for key in before | after:
        if before.get(key) != after.get(key):
            of = f" of “{step.title}”" if step and key not in ("schedule", "timezone") else ""
            sides = before.get(key, NOTHING), after.get(key, NOTHING)
            is_implied = key in ("timezone", "missed") and NOTHING in sides
            yield Difference(_label(key) + of, *sides, step.id if step else "", key, is_implied)


def _settings(graph: Graph) -> dict[str, str]:
    data = graph.to_json()
    return {key: _plain(data[key]) for key in data if key not in ("nodes", "edges") and data[key]}


def _facts(node: Node, directory: Directory) -> dict[str, str]:
    """Returns each of a node's attributes in words. A tool's arguments count one by one."""
    data = node.model_dump(exclude_none=True, exclude={"id", "pinned", "on_error"})
    args = data.pop("args") if isinstance(data.get("args"), dict) else {}
    facts = {key: _plain(value) for key, value in data.items()}
    facts |= {ARGUMENT + key: _plain(value) for key, value in args.items()}
    facts |= {"name": node.title, "kind": _KINDS.get(node.role or "", f"a {node.role} step")}
    if node.role == "trigger":
        facts["schedule"] = _schedule(node.schedule)
    if node.role == "human" and node.prompt:
        facts["question"] = facts.pop("prompt")
    if node.agent:
        facts["agent"] = directory.teammates.get(node.agent, node.agent)
    if to := node.destination:
        channel = f"The channel {directory.channels.get(to.target or '', to.target)}"
        places = {"channel": channel, "email": f"An email to {to.target}", "owner": "Its owner"}
        facts["destination"] = places[to.kind]
    return facts


def _schedule(cron: str | None) -> str:
    if not cron:
        return "On demand"
    return "A schedule that is not valid" if schedule_fault(cron) else describe_schedule(cron)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return listed([_plain(each) for each in value]) or NOTHING
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_plain(each)}" for key, each in value.items()) or NOTHING
    return NOTHING if value is None else str(value)


def _in_brief(facts: dict[str, str]) -> str:
    details = (f"{_label(key)}: {facts[key]}" for key in facts if key not in ("name", "kind"))
    return "\n".join([facts["kind"].capitalize(), *details])


def _ways(before: Graph, after: Graph) -> Iterator[Difference]:
    titles = {node.id: node.title for node in (*before.nodes, *after.nodes)}
    old, new = _leaving(before), _leaving(after)
    for node_id, edges in new.items():
        earlier = old.get(node_id, [])
        if sorted(each.rank for each in earlier) != sorted(each.rank for each in edges):
            was = _onward(earlier, titles) if node_id in old else ""
            steps = {node_id, *(edge.target for edge in (*earlier, *edges))}
            is_consequence = not steps <= old.keys() & new.keys()
            what, now = f"After “{titles[node_id]}”", _onward(edges, titles)
            yield Difference(what, was, now, node_id, is_consequence=is_consequence)


def _leaving(graph: Graph) -> dict[str, list[Edge]]:
    leaving: dict[str, list[Edge]] = {node.id: [] for node in graph.nodes}
    for edge in graph.edges:
        leaving.setdefault(edge.source, []).append(edge)
    return leaving


def _onward(edges: list[Edge], titles: dict[str, str]) -> str:
    return "\n".join(_way(edge, titles) for edge in edges) or "The run ends"


def _way(edge: Edge, titles: dict[str, str]) -> str:
    condition = (edge.condition or "").strip()
    parts = (
        f"“{titles.get(edge.target, edge.target)}”",
        edge.label and f"on “{edge.label}”",
        condition and _OUTCOMES.get(condition.replace(" ", ""), f"if {condition}"),
        edge.max_visits and f"at most {edge.max_visits} times",
    )
    return ", ".join(part for part in parts if part)
