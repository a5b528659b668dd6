"""Tells from a DOT graph's words which tool it was written for."""

import re
from typing import Any

from workflows.compiler.graphviz_attributes import DRAWING_ATTRIBUTES
from workflows.definitions.draft import Dialect
from workflows.definitions.graph import KIND_ALIASES, QUESTION_KEYS, Edge, Graph, Node, is_word
from workflows.formats.children import INLINE_SOURCE
from workflows.formats.dot.drawing import Drawing
from workflows.formats.dot.harmonik import is_harmoniks
from workflows.formats.dot.other_runners import is_likely_typo

# Exports have Attractor's shapes, so they say with this attribute that they are Kandev's own.
WRITTEN_FOR, KANDEV = "written_for", "kandev"

# Attributes that Kandev lacks: Fabro's own, and those that it has from Attractor.
_FABROS_ATTRIBUTES = frozenset({"backend", "stall_timeout", "output_schema"})
_SHARED_ATTRIBUTES = frozenset(
    {"fidelity", "default_fidelity", "thread_id", "loop_restart", "auto_status", "allow_partial"}
    | {"retry_policy"}
)
# Fabro spells these otherwise.
_ATTRACTORS_SPELLINGS = frozenset(
    {"tool_command", "llm_model", "llm_provider", "llm_prompt", "node_type"}
)
_FABROS_TYPES = frozenset({*KIND_ALIASES, "prompt", "agent_loop", "one_shot", ""})
_ATTRACTORS_TYPES = frozenset(
    {("type", "codergen"), ("type", "wait.human"), ("type", "parallel.fan_in")}
)
# Both tools' files have one of these, which Kandev's own files need not.
_ATTRACTORS_MARKS = frozenset(
    {("shape", "Mdiamond"), ("type", "start"), ("type", "codergen"), ("handler", "codergen")}
)
_OUTCOME_LABELS = frozenset({"success", "failure"})
_ROUND_ENDS = frozenset({("shape", "circle"), ("shape", "doublecircle")})
_OTHER_NAMES = frozenset({"default_max_retry", "dot_file", "stack.child_dotfile", "command"})
_NODES_ATTRIBUTES = frozenset({*Node.model_fields, *QUESTION_KEYS, "language", "question"})
_ATTRACTORS_OUTCOME = re.compile(r"outcome\W+(?:success|fail)\b")


def is_surely_foreign(drawing: Drawing, data: dict[str, Any], guess: Dialect) -> bool:
    """Whether more than its look says that it is another runner's, and nothing that it is ours."""
    if not guess or any(map(_is_kandevs, data["nodes"])):
        return False
    written, keys = _words(drawing, data)
    return bool(
        guess == "fabro"
        or keys.union(drawing.root.attributes) & (_ATTRACTORS_SPELLINGS | _OTHER_NAMES)
        or written & (_ATTRACTORS_TYPES | _ROUND_ENDS)
        or _has_strange_words(data)
    )


def dialect_of(drawing: Drawing, data: dict[str, Any]) -> Dialect:
    written, keys = _words(drawing, data)
    is_attractors = bool(keys & _ATTRACTORS_SPELLINGS or written & _ATTRACTORS_TYPES)
    if not written & _ATTRACTORS_MARKS:
        has_their_words = keys & (_FABROS_ATTRIBUTES | _SHARED_ATTRIBUTES) - {"retry_policy"}
        is_theirs = has_their_words or is_attractors or written >= _ROUND_ENDS or is_harmoniks(data)
        labels = {str(edge.get("label")) for edge in data["edges"]}
        if not (is_theirs or labels >= _OUTCOME_LABELS) or any(map(_is_kandevs, data["nodes"])):
            return ""
    signs = _FABROS_ATTRIBUTES
    if any(key == "script" for key, _ in written):  # Fabro's spelling
        signs |= _SHARED_ATTRIBUTES
    # Fabro has no node types but its own, and no outcome `failure`.
    has_own_type = any(key == "type" and kind not in _FABROS_TYPES for key, kind in written)
    has_own_outcome = any("=failure" in str(edge.get("condition")) for edge in data["edges"])
    is_fabros = keys & signs and not (is_attractors or has_own_type or has_own_outcome)
    return "fabro" if is_fabros else "attractor"


def _words(drawing: Drawing, data: dict[str, Any]) -> tuple[set[tuple[str, str]], set[str]]:
    """Returns the nodes' attributes as written, and the names of all attributes."""
    written = {
        (key, value.text)
        for node in drawing.nodes.values()
        for key, value in (node.inherited | node.own).items()
    }
    return written, {key for key, _ in written}.union(data, *data["nodes"], *data["edges"])


def _has_strange_words(data: dict[str, Any]) -> bool:
    """Whether it has an attribute that Kandev lacks, three kinds, or Attractor's outcomes."""
    nodes = [node for node in data["nodes"] if not node.keys() & {"workflow", INLINE_SOURCE}]
    attributes = (
        (data.keys() - {*Graph.model_fields, "on_failure"})
        | (set().union(*nodes) - _NODES_ATTRIBUTES)
        | (set().union(*data["edges"]) - {*Edge.model_fields, "from", "to"})
    )
    own_kinds = {str(node.get("kind")) for node in nodes} - KIND_ALIASES.keys()
    return bool(
        attributes - DRAWING_ATTRIBUTES
        or sum(not is_likely_typo(kind) for kind in own_kinds) > 2
        or any(_ATTRACTORS_OUTCOME.search(str(edge.get("condition"))) for edge in data["edges"])
    )


def _is_kandevs(node: dict[str, Any]) -> bool:
    is_tool_call = node.get("kind") == "tool_call"
    return is_tool_call or "destination" in node or is_word(node.get("on_error"), "stop")
