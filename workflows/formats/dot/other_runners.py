"""What other runners' DOT says in words of their own, where Kandev would otherwise refuse it."""

import re
from typing import Any

from workflows.definitions.graph import KIND_ALIASES, SHAPE_KINDS
from workflows.formats.children import INLINE_SOURCE
from workflows.validation.problems import did_you_mean

INCLUDE = "include"

_SCRIPT_KEY = re.compile(r"(?:\w++\.|[a-z]++_)?(?:command|cmd|script)|run|shell|exec")
_FORK_OR_JOIN = re.compile(
    r"(?:parallel[._])?(?:(?P<fork>fan[_-]?out|(?<=parallel.)split)|fan[_-]?in|join)"
)
_KILROYS_SHAPES = {"pentagon": "fork", "cylinder": "join"}
_WIDTH_KEYS = ("max_concurrency", "max_parallel")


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
    if names_child and (kind not in KIND_ALIASES or "compose.dotfile" in values):
        return "workflow"
    if kind == "command" and values.keys() & _WIDTH_KEYS:
        return "fork"
    if "concurrent_id" in values and kind in _KILROYS_SHAPES:
        return _KILROYS_SHAPES[kind]
    if found := _FORK_OR_JOIN.fullmatch(kind):
        return "fork" if found["fork"] else "join"
    return "condition" if kind == "point" else kind


def is_likely_typo(kind: str) -> bool:
    return bool(did_you_mean(kind, KIND_ALIASES, close=0.75))


def lacks_child(node: dict[str, Any]) -> bool:
    return node.get("kind") == "workflow" and not node.keys() & {"workflow", INLINE_SOURCE}
