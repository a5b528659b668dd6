"""Reads Harmonik's DOT, which names its ends on the graph and has node types of its own."""

import re
from typing import Any

from workflows.compiler.last_steps import ENDS_IN_FAILURE, added_end
from workflows.definitions.graph import OWN_TYPE

_START, _ENDS = "start_node", "terminal_node_ids"
_KINDS = {"agentic": "agent", "sub-workflow": "workflow"}
_NODE_KEYS = {"role": "summary", "effort": "reasoning_effort", "sub_workflow_ref": "workflow"}
_OUTCOME_KEY = re.compile(r"\boutcome\.(?:status|(preferred_label))\b")


def is_harmoniks(data: dict[str, Any]) -> bool:
    return all(isinstance(data.get(key), str) for key in (_START, _ENDS))


def translate(data: dict[str, Any]) -> None:
    """Rewrites the graph in Kandev's words. Nodes and edges are added only after the last."""
    ends = dict.fromkeys(map(str.strip, data.pop(_ENDS).split(",")), "output")
    ends[data.pop(_START)] = "trigger"
    for node in data["nodes"]:
        if "role" in node and "prompt" in node:  # either may be the brief
            node["prompt"] = f"{node.pop('role')}\n\n{node['prompt']}"
        _rename(node, _NODE_KEYS)
        if node.get("handler_ref") == "noop" and "script" not in node:
            del node["handler_ref"]
            node["kind"] = ends.get(node["id"], "condition")
        elif node.get(OWN_TYPE) == "non-agentic":  # whose script is all that it does
            del node[OWN_TYPE]
        else:
            node["kind"] = _KINDS.get(str(node.get("kind")), node.get("kind"))
    for edge in data["edges"]:
        _rename(edge, {"preferred_label": "label"})
        if re.fullmatch(r"[0-9]{1,6}", str(edge.get("traversal_cap"))):
            edge.setdefault("max_visits", int(edge.pop("traversal_cap")))
        if isinstance(written := edge.get("condition"), str):
            edge["condition"] = _OUTCOME_KEY.sub(lambda found: found[1] or "outcome", written)
    _add_ends(data, ends)


def _add_ends(data: dict[str, Any], ends: dict[str, str]) -> None:
    """Puts a trigger before a start that does work, and an output after such an end."""
    for node in [each for each in data["nodes"] if each["id"] in ends]:
        kind = ends[node["id"]]
        gives_up = kind == "output" and ENDS_IN_FAILURE.search(str(node.get("script")))
        if kind != node.get("kind") and not gives_up:
            added = added_end(node["id"]) if kind == "output" else f"{node['id']}_{kind}"
            source, target = (added, node["id"]) if kind == "trigger" else (node["id"], added)
            data["nodes"].append({"id": added, "kind": kind})
            data["edges"].append({"from": source, "to": target})


def _rename(values: dict[str, Any], names: dict[str, str]) -> None:
    for old, new in names.items():
        if old in values and new not in values:
            values[new] = values.pop(old)
