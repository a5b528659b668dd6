"""DOT's attributes, which are all text, as the typed fields of the JSON form."""

import re
from contextlib import suppress
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel

from workflows.definitions.agent_tools import names_a_tool, split_names
from workflows.definitions.graph import (
    KIND_ALIASES,
    KIND_SHAPES,
    OWN_TYPE,
    SHAPE_KINDS,
    Authored,
    Edge,
    Graph,
    Node,
)
from workflows.definitions.tool_call import ToolCall
from workflows.formats import json_text
from workflows.formats.children import INLINE_SOURCE
from workflows.formats.dot.drawing import Attributes, Value
from workflows.formats.dot.other_runners import is_likely_typo, kind_meant, renamed_script
from workflows.validation.problems import UnreadableError

# A JSON object of the fields that DOT's text cannot express, such as an unknown one's list.
OVERFLOW = "kandev_json"

_ALIASES: dict[type[Authored], dict[str, str]] = {
    Graph: {"default_max_retry": "default_max_retries"},
    Edge: {},
    Node: {
        "type": "kind",
        "node_type": "kind",
        "label": "name",
        "class": "classes",
        "llm_prompt": "prompt",
        "tool_command": "script",
        "llm_model": "model",
        "llm_provider": "provider",
        "human.default_choice": "default_choice",
    },
}
# DOT's statements supply these keys, so an attribute of the same name is stored as `dot.<name>`.
STRUCTURE: dict[type[Authored], tuple[str, ...]] = {
    Graph: ("nodes", "edges", "steps"),
    Edge: ("from", "to"),
    Node: ("id",),
}
_CHILD_KEYS = (
    "workflow",
    "stack.child_workflow",
    "stack.child_dotfile",
    "stack_child_dotfile",
    "manager.child_dotfile",
    "compose.dotfile",
    "subpipeline.dotfile",
    "import",
    "graph_ref",
    "dot_file",
)
ID_KINDS = {"start": "trigger", "exit": "output", "end": "output"}
_SHAPES = {shape.lower(): shape for shape in SHAPE_KINDS} | {"rect": "box", "rectangle": "box"}
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# Attractor's and Fabro's presets, as the attempts after the first.
_RETRY_POLICIES = {"none": 0, "standard": 4, "aggressive": 4, "linear": 2, "patient": 2}
# The kinds that do all their work from the shape alone, whatever a runner's type adds.
_PLAIN_KINDS = ("trigger", "output", "human", "fork", "join")
_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,18})(?:\.0*)?\s*")


class Fields:
    """The fields of a graph, a node or an edge, with the line of each."""

    def __init__(self, model: type[Authored], *layers: Attributes) -> None:
        """Merges the layers, later ones winning. As in Graphviz, empty text unsets a field."""
        self._model = model
        self.values: dict[str, Any] = {}
        self.lines: dict[str, int] = {}
        types = _field_types(model)
        for layer in layers:
            for key, (text, line) in self._renamed(layer).items():
                if text:
                    self.values[key] = _typed(text, types[key]) if key in types else text
                    self.lines[key] = line
                else:
                    self.values.pop(key, None)

    def finish(self) -> "Fields":
        if OVERFLOW in self.values:
            self._unpack_overflow()
        return self

    def rename(self, old: str, new: str) -> None:
        self.values[new], self.lines[new] = self.values.pop(old), self.lines[old]

    def _renamed(self, layer: Attributes) -> Attributes:
        """Renames aliases. If both spellings are set, the alias stays as an unknown attribute."""
        renamed = dict(layer)
        for alias, key in _ALIASES[self._model].items():
            if alias in renamed and not (key in renamed and renamed[key].text):
                renamed[key] = renamed.pop(alias)
        for key in STRUCTURE[self._model]:
            if key in renamed:
                renamed[f"dot.{key}"] = renamed.pop(key)
        return renamed

    def _unpack_overflow(self) -> None:
        with suppress(UnreadableError):  # left as it is, it is reported as unknown
            fields, _ = json_text.load(self.values[OVERFLOW])
            if isinstance(fields, dict) and not fields.keys() & STRUCTURE[self._model]:
                del self.values[OVERFLOW]
                self.lines |= dict.fromkeys(fields, self.lines[OVERFLOW])
                merged = self.values | fields
                self.values = {key: value for key, value in merged.items() if value is not None}


def graph_fields(name: str, attributes: Attributes, line: int) -> Fields:
    title = Value(name, line) if name else attributes.get("label", Value("", line))
    return Fields(Graph, {"name": title}, attributes).finish()


def edge_fields(inherited: Attributes, own: Attributes) -> Fields:
    return Fields(Edge, inherited, own).finish()


def node_fields(node_id: str, inherited: Attributes, own: Attributes, labels: list[str]) -> Fields:
    """Returns a node's fields. `labels` are those of the subgraphs that contain it."""
    fields = Fields(Node, inherited, own)
    values = fields.values
    if values.get("name") == r"\N":
        del values["name"]
    elif "name" in values:
        values["name"] = values["name"].replace(r"\N", node_id, 1)
    classes = [*re.split(r"[,\s]+", values.pop("classes", "")), *map(_class_name, labels)]
    if any(classes):
        values["classes"] = list(dict.fromkeys(filter(None, classes)))
    _type_shared(values)
    _gather_retries(fields)
    if values.get("join_policy") == "wait_any":  # one runner's name for it
        values["join_policy"] = "first_success"
    _gather_goal_condition(fields)
    _gather_destination(fields)
    _resolve_kind(node_id, fields, has_own_shape="shape" in own)
    if values["kind"] == "tool_call":
        _gather_tool_call(fields)
    elif values["kind"] == "workflow":
        _gather_child(fields)
    elif values["kind"] == "fork" and "max_concurrency" in values and "max_parallel" not in values:
        fields.rename("max_concurrency", "max_parallel")
        values["max_parallel"] = _typed(values["max_parallel"], int)
    return fields.finish()


def field_of(key: str) -> str:
    """Returns the field of a node that an attribute sets, such as `args` for `args.stage`."""
    if key in _CHILD_KEYS:
        return "workflow"
    if key.startswith(("args.", "inputs.", "destination.")):
        return key.partition(".")[0]
    others = {"shape": "kind", "target": "destination", "retry_policy": "max_retries"}
    return others.get(key) or _ALIASES[Node].get(key, key)


def _resolve_kind(node_id: str, fields: Fields, has_own_shape: bool) -> None:
    values = fields.values
    written = values.pop("shape", "")
    shape = _SHAPES.get(written.lower(), written)
    by_id = ID_KINDS.get(node_id.lower())
    names_child = bool(values.keys() & {*_CHILD_KEYS, INLINE_SOURCE})
    if key := renamed_script(values, shape):
        fields.rename(key, "script")
    _gather_type(fields, shape)
    if "kind" in values:
        if values["kind"] == "prompt":  # Fabro's name for a tab
            values.update(kind="agent", no_tools=True)
        is_child = values["kind"] == "subgraph" and "graph_ref" in values
        kind = "workflow" if is_child else KIND_ALIASES.get(values["kind"].lower(), values["kind"])
    elif "script" in values:
        kind = "command"
    elif shape in ("", "box") and "prompt" not in values and names_child:
        kind = "workflow"
    elif by_id and not (has_own_shape and shape in SHAPE_KINDS and _has_meaning(shape, values)):
        kind = by_id
    else:
        kind = SHAPE_KINDS.get(shape or "box", shape)
        if shape:
            fields.lines["kind"] = fields.lines["shape"]
    kind = kind_meant(kind, values, names_child)
    if kind == "join" and "prompt" in values and "join_policy" not in values:
        kind, shape = "agent", KIND_SHAPES["join"]  # the branches meet there, and it is asked
    values["kind"] = kind
    usual = KIND_SHAPES[KIND_ALIASES.get(kind, "agent")]
    if shape == "tab":
        values.setdefault("no_tools", True)
    if usual == "box" and values.get("no_tools"):
        usual = "tab"
    if shape and shape != usual:
        values["shape"] = shape


def _gather_type(fields: Fields, shape: str) -> None:
    values = fields.values
    if "kind" not in values and values.get("handler") in KIND_ALIASES:  # one runner's `type`
        fields.rename("handler", "kind")
    elif _falls_back(shape, values):
        fields.rename("kind", OWN_TYPE)


def _falls_back(shape: str, values: dict[str, Any]) -> bool:
    """Whether the type is a runner's own, and the shape or a script says what to do instead."""
    written = values.get("kind", "").lower()
    if written in ("", "prompt", "subgraph", *KIND_ALIASES):
        return False
    if "script" not in values and SHAPE_KINDS.get(shape) not in _PLAIN_KINDS:
        return False
    # A likely typo stays an error, unless a prompt would make an agent of it.
    return "prompt" in values or not is_likely_typo(written)


def _has_meaning(shape: str, values: dict[str, Any]) -> bool:
    """Returns whether the shape overrides the id's kind. A box with no prompt does not."""
    return shape != "box" or "prompt" in values


def _type_shared(values: dict[str, Any]) -> None:
    """Types the attributes that may hold anything. Another program's value stays text."""
    for key, kind in (("max_calls", int), ("filter", bool), ("sandbox", bool), ("network", bool)):
        if key in values:
            values[key] = _typed(values[key], kind)
    # People who know `args` write this list as JSON too.
    listed = re.sub(r"""[]["']""", " ", values.get("tools", ""))
    if names_a_tool(listed):
        values["tools"] = split_names(listed)


def _gather_retries(fields: Fields) -> None:
    """Reads a `retry_policy`, which counts before `max_retries`, as it does in Fabro."""
    values = fields.values
    if values.get("retry_policy") in _RETRY_POLICIES:
        values["max_retries"] = _RETRY_POLICIES[values.pop("retry_policy")]
        fields.lines["max_retries"] = fields.lines["retry_policy"]


def _gather_goal_condition(fields: Fields) -> None:
    """Reads `goal_gate="outcome = success"`. A lone word stays, since it may be a misspelt true."""
    values = fields.values
    written = values.get("goal_gate")
    is_condition = isinstance(written, str) and re.search(
        r"[=<>]|\s(?:contains|matches)\s", written
    )
    if is_condition and "goal_condition" not in values:
        values["goal_condition"] = values.pop("goal_gate")
        fields.lines["goal_condition"] = fields.lines["goal_gate"]


def _gather_destination(fields: Fields) -> None:
    """Builds the destination from `destination="channel:inbox"`, `target` or dotted keys."""
    values = fields.values
    first = next((key for key in ("destination", "destination.kind") if key in values), None)
    if first is None:
        return
    kind, _, target = values.pop(first).partition(":")
    target = target or values.pop("destination.target", "") or values.pop("target", "")
    values["destination"] = {"kind": kind.strip()} | ({"target": target.strip()} if target else {})
    fields.lines["destination"] = fields.lines[first]


def _gather_tool_call(fields: Fields) -> None:
    """Builds a tool call's arguments from `args` (JSON) and keys such as `args.stage`."""
    values = fields.values
    for key, kind in _field_types(ToolCall).items():
        if key in values:
            values[key] = _typed(values[key], kind)
    _gather_mapping(fields, "args")


def _gather_child(fields: Fields) -> None:
    values = fields.values
    if key := next((key for key in _CHILD_KEYS if key in values), None):
        fields.rename(key, "workflow")
    if "version" in values:
        values["version"] = _typed(values["version"], int)
    _gather_mapping(fields, "inputs")


def _gather_mapping(fields: Fields, name: str) -> None:
    values = fields.values
    if name in values:
        with suppress(UnreadableError):  # it then stays text, which the validator refuses
            values[name], _ = json_text.load(values[name])
    for key in [key for key in values if key.startswith(f"{name}.")]:
        if isinstance(mapping := values.setdefault(name, {}), dict):
            mapping[key.removeprefix(f"{name}.")] = values.pop(key)
            fields.lines.setdefault(name, fields.lines[key])


def _class_name(label: str) -> str:
    return re.sub(r"[^\w-]", "", re.sub(r"\s", "-", label.strip().lower()))


def _typed(text: str, kind: type) -> Any:
    if kind is bool:
        return _BOOLEANS.get(text.strip().lower(), text)
    number = _INTEGER.fullmatch(text)
    return int(number[1]) if number else text


@cache
def _field_types(model: type[BaseModel]) -> dict[str, type]:
    """The fields that take a number or a boolean, and no text."""
    found = {name: _leaves(field.annotation) for name, field in model.model_fields.items()}
    return {
        name: kind
        for name, leaves in found.items()
        for kind in (int, bool)
        if kind in leaves and str not in leaves
    }


def _leaves(annotation: Any) -> list[Any]:
    return [leaf for part in get_args(annotation) for leaf in _leaves(part)] or [annotation]
