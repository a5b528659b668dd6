"""Adds an approval to a graph in the builder's shape, or takes one out."""

import re
from itertools import count
from typing import Any

Data = dict[str, Any]

_YES = r"(?:\[\w\] |\w\) )?(?:approved?|yes|ok|send(?: it)?|go ahead|continue)"


def add_approval(graph: Data, before: Data, question: str) -> None:
    gate, dropped = _free_id("approve", graph), _free_id("not_sent", graph)
    _lead_on(graph, before["id"], gate)
    asking = {"id": gate, "kind": "human", "name": "Approve", "prompt": question}
    graph["nodes"].insert(graph["nodes"].index(before), asking)
    graph["nodes"].append({"id": dropped, "kind": "output", "name": "Not sent"})
    graph["edges"] += [
        {"from": gate, "to": before["id"], "label": "Approve"},
        {"from": gate, "to": dropped, "label": "Reject"},
    ]


def remove_approval(graph: Data, gate: Data) -> bool:
    """Goes on as if the answer were yes. Returns False if the step is more than an approval."""
    answers = [edge for edge in graph["edges"] if edge["from"] == gate["id"]]
    yes = [edge for edge in answers if re.fullmatch(_YES, edge.get("label", ""), re.I)]
    if len(answers) != 1 and len(yes) != 1:
        return False
    onward = (yes or answers)[0]["to"]
    edges = [edge for edge in graph["edges"] if edge not in answers]
    unreached = {edge["to"] for edge in answers} - {onward, *(edge["to"] for edge in edges)}
    dropped = [node for node in graph["nodes"] if node["id"] in unreached]
    if any(node["kind"] != "output" or node.get("destination") for node in dropped):
        return False
    graph["nodes"] = [node for node in graph["nodes"] if node not in (gate, *dropped)]
    graph["edges"] = edges
    _lead_on(graph, gate["id"], onward)
    return True


def _lead_on(graph: Data, old_target: str, new_target: str) -> None:
    for edge in graph["edges"]:
        if edge["to"] == old_target:
            edge["to"] = new_target


def _free_id(stem: str, graph: Data) -> str:
    taken = {node["id"] for node in graph["nodes"]}
    candidates = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(each for each in candidates if each not in taken)
