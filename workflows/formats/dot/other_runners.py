"""What other runners' DOT says in words of their own, where Kandev would otherwise refuse it."""

import re
from collections.abc import Iterator
from typing import Any

from workflows.definitions.graph import KIND_ALIASES, OWN_TYPE, SHAPE_KINDS
from workflows.formats.children import INLINE_SOURCE
from workflows.validation.problems import Location, Notice, did_you_mean
from workflows.validation.shapes import field_path, shorten

INCLUDE = "include"

_SCRIPT_KEY = re.compile(r"(?:\w++\.|[a-z]++_)?(?:command|cmd|script)|run|shell|exec")
_FORK_OR_JOIN = re.compile(
    r"(?:parallel[._])?(?:(?P<fork>fan[_-]?out|(?<=parallel.)split)|fan[_-]?in|join)"
)
_WIDTH_KEYS = ("max_concurrency", "max_parallel")
_COUNTING_POLICIES = ("k_of_n", "quorum")


def renamed_script(values: dict[str, Any], shape: str) -> str | None:
    """Returns the attribute that holds the script of a tool, or of a runner's own type."""
    kind = values.get("kind", "").lower()
    is_tool = (KIND_ALIASES.get(kind) if kind else SHAPE_KINDS.get(shape)) == "command"
    is_own_type = kind not in ("", "prompt", *KIND_ALIASES) and "prompt" not in values
    keys = [key for key in values if _SCRIPT_KEY.fullmatch(key)]
    return keys[0] if len(keys) == 1 and keys != ["script"] and (is_tool or is_own_type) else None


def kind_meant(kind: str, values: dict[str, Any], names_child: bool) -> str:
    """Returns what a node is by its other attributes, if it could not run as its shape or type."""
    if kind == "workflow" and values.get("question") and not names_child:
        return "human"
    if "prompt" in values or "script" in values:
        return kind
    if names_child and kind not in KIND_ALIASES:
        return "workflow"
    if kind == "command" and values.keys() & _WIDTH_KEYS:
        return "fork"
    if found := _FORK_OR_JOIN.fullmatch(kind):
        return "fork" if found["fork"] else "join"
    return "condition" if kind == "point" else kind


def is_likely_typo(kind: str) -> bool:
    return bool(did_you_mean(kind, KIND_ALIASES, close=0.75))


def lacks_child(node: dict[str, Any]) -> bool:
    return node.get("kind") == "workflow" and not node.keys() & {"workflow", INLINE_SOURCE}


def keep_own_work(node: dict[str, Any], has_type: bool) -> None:
    """Makes a command with no script of a node whose work is built into another runner.

    The graph can then be checked, stored and edited, but no run of it starts.
    """
    kind = node.get("kind")
    if lacks_child(node):
        own_type = "stack.manager_loop"
        if "prompt" in node:  # which would make an agent of it
            node.setdefault("summary", node.pop("prompt"))
    elif node.keys() & {"prompt", "script"} or not isinstance(kind, str):
        return
    elif kind == "command":
        own_type = node.get("tool") or node.get("tool_name") or ""
    else:
        is_own = has_type and kind not in KIND_ALIASES
        own_type = kind if is_own and not is_likely_typo(kind) else ""
    if own_type:
        node.update({"kind": "command", OWN_TYPE: own_type})


def drop_unusable(data: dict[str, Any]) -> Iterator[Notice]:
    """Removes the values that another runner lets pass, and yields a notice of each."""
    ids = {node["id"] for node in data["nodes"]}
    # Only the graph's: a node's own target was meant to be reached, so it stays an error.
    for key in ("retry_target", "fallback_retry_target"):
        if isinstance(data.get(key), str) and data[key] not in ids and INCLUDE not in data:
            yield _dropped((key,), None, f"there is no node '{shorten(data.pop(key))}'")
    for index, node in enumerate(data["nodes"]):
        if node.get("join_policy") in _COUNTING_POLICIES:
            del node["join_policy"]
            reason = "Kandev waits for every branch, and counts none"
            yield _dropped(("nodes", index, "join_policy"), node["id"], reason)


def _dropped(place: Location, node_id: str | None, reason: str) -> Notice:
    owner = "the graph" if node_id is None else f"node '{shorten(node_id)}'"
    message = f"The {place[-1]} of {owner} is ignored, and not stored: {reason}."
    return Notice("ignored_attribute", message, node_id, field_path(place), location=place)
