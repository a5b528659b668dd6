"""Takes one difference back. The result is not checked here, and may be no valid graph."""

from collections import defaultdict
from copy import deepcopy
from typing import Any

from workflows.compiler.traversal import post_order
from workflows.definitions.graph import Graph
from workflows.editing.comparison import ARGUMENT, Difference

Data = dict[str, Any]

# What makes no sense without the field, and so goes back with it.
_WITH = {"tool": ("args",), "question": ("prompt",)}


def without(difference: Difference, before: Graph, after: Graph) -> Data:
    old, new = deepcopy(before.to_json()), deepcopy(after.to_json())
    node_id, field = difference.node_id, difference.field
    was, now = _node(old, node_id), _node(new, node_id)
    if not node_id:
        _restore(old, new, field)
    elif was is None:
        _remove_step(old, new, node_id)
    elif now is None:
        _restore_step(old, new, node_id)
    elif field:
        _restore_field(was, now, field)
    else:
        new["edges"] = [e for e in new["edges"] if e["from"] != node_id] + _leaving(old, node_id)
    return new


def _node(graph: Data, node_id: str) -> Data | None:
    return next((node for node in graph["nodes"] if node["id"] == node_id), None)


def _leaving(graph: Data, node_id: str) -> list[Data]:
    return [edge for edge in graph["edges"] if edge["from"] == node_id]


def _restore(old: Data, new: Data, *keys: str) -> None:
    for key in keys:
        if key in old:
            new[key] = old[key]
        else:
            new.pop(key, None)


def _restore_field(was: Data, now: Data, field: str) -> None:
    if field == "kind":
        _restore(was, now, *was, *now)
    elif field.startswith(ARGUMENT):
        args = now.pop("args", None) or {}
        _restore(was.get("args") or {}, args, field.removeprefix(ARGUMENT))
        now |= {"args": args} if args else {}
    elif field == "schedule" and not (was.get(field) and now.get(field)):
        _restore(was, now, "schedule", "timezone", "missed")
    else:
        _restore(was, now, field, *_WITH.get(field, ()))


def _remove_step(old: Data, new: Data, node_id: str) -> None:
    """Joins what is before a new step to what is after it. New steps that it alone led to go."""
    onward = [edge["to"] for edge in _leaving(new, node_id) if edge["to"] != node_id]
    known, edges = [node["id"] for node in old["nodes"]], []
    for edge in new["edges"]:
        if edge["to"] != node_id:
            edges.append(edge)
            continue
        earlier = {each["to"] for each in _leaving(old, edge["from"])}
        ways = [to for to in onward if to != edge["from"]]
        # Of several ways on, take the one that the run took before the step was there.
        for goals in (set(known), earlier):
            ways = [to for to in ways if _is_ahead(new, to, goals, node_id)] or ways
        edges += [edge | {"to": to} for to in ways[:1]]
    new["edges"] = [edge for edge in edges if edge["from"] != node_id]
    kept = _reached(new, known)
    new["nodes"] = [node for node in new["nodes"] if node["id"] in kept]
    new["edges"] = [edge for edge in new["edges"] if edge["from"] in kept]


def _is_ahead(graph: Data, start: str, goals: set[str], avoiding: str) -> bool:
    edges = [edge for edge in graph["edges"] if edge["to"] != avoiding]
    return bool(goals & _reached({"edges": edges}, [start]))


def _reached(graph: Data, starts: list[str]) -> set[str]:
    targets = defaultdict(list)
    for edge in graph["edges"]:
        targets[edge["from"]].append(edge["to"])
    return set(post_order(starts, targets))


def _restore_step(old: Data, new: Data, node_id: str) -> None:
    """Puts a removed step back where it stood, with the removed steps that only it led to."""
    present = {node["id"] for node in new["nodes"]}
    entries = [
        edge
        for edge in old["edges"]
        if edge["from"] in present and node_id in _removed_line(old, edge["to"], present)
    ]
    taken_over = [_take_over(new, edge, node_id) for edge in entries]
    ways = _leaving(old, node_id)
    if len(ways) == 1:  # it goes on to what has followed since, which may be a new step
        onward = next(filter(None, taken_over), ways[0]["to"])
        ways = [ways[0] | {"to": onward}]
    rest = {"edges": [edge for edge in old["edges"] if edge["from"] not in {*present, node_id}]}
    back = _reached(rest, [edge["to"] for edge in ways]) - present | {node_id}
    new["edges"] += ways + [edge for edge in rest["edges"] if edge["from"] in back]
    for place, node in enumerate(old["nodes"]):
        if node["id"] in back:
            new["nodes"].insert(place, node)


def _removed_line(old: Data, start: str, present: set[str]) -> list[str]:
    """Returns the removed steps that stood in a row from `start` on."""
    line: list[str] = []
    while start not in present and start not in line:
        line.append(start)
        if len(ways := _leaving(old, start)) == 1:
            start = ways[0]["to"]
    return line


def _take_over(new: Data, old_edge: Data, node_id: str) -> str | None:
    """Points the edge that replaced `old_edge` at the step. Returns where it led until now."""
    for edge in _leaving(new, old_edge["from"]):
        if all(edge.get(key) == old_edge.get(key) for key in ("label", "condition")):
            target: str = edge["to"]
            edge["to"] = node_id
            return target
    new["edges"].append(old_edge | {"to": node_id})
    return None
