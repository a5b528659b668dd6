"""`{{ goal }}` and `{{ inputs.a.b | default("c") }}`, in prompts and in a tool's arguments."""

import json
import re
from collections.abc import Mapping
from typing import Any

_LITERAL = r""""[^"\\]*+"|'[^'\\]*+'|-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]++)?|true|false"""
_DEFAULT = rf"\s*+\|\s*+default\(\s*+(?:{_LITERAL})\s*+\)"
PLACEHOLDER = re.compile(rf"\{{\{{\s*+(goal|inputs(?:\.[\w-]++)++(?:{_DEFAULT})?)\s*+\}}\}}")
# An input with such a name is also a variable of that name in a script.
PLAIN_INPUT_NAME = re.compile(r"[a-z][a-z0-9_]*")
SCRIPT_INPUTS = "A script's environment has goal, and INPUT_<NAME> for each input of the run."


class MissingInput(LookupError):
    pass


def has_placeholder(value: Any) -> bool:
    return bool(placeholders(value))


def placeholders(value: Any) -> list[str]:
    """The names that a text, or any text inside a list or a mapping, refers to."""
    if isinstance(value, str):
        return PLACEHOLDER.findall(value)
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [name for part in parts for name in placeholders(part)]


def value_of(name: str, goal: str, inputs: Mapping[str, Any]) -> Any:
    """Raises `MissingInput` for an input that the run was not given, unless it has a default."""
    name, _, default = map(str.strip, name.partition("|"))
    if default:
        try:
            return value_of(name, goal, inputs)
        except MissingInput:
            written = default.removeprefix("default(").removesuffix(")").strip()
            return written[1:-1] if written[0] in "'\"" else json.loads(written)
    if name == "goal":
        return goal
    path = name.removeprefix("inputs.")
    if path in inputs:  # as `--input a.b=…` gives it
        return inputs[path]
    value: Any = inputs
    keys = path.split(".")
    while keys:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, Mapping):
            raise MissingInput(path)
        key = keys.pop(0)
        while key not in value and keys:  # a key may hold dots, as a container's labels do
            key += f".{keys.pop(0)}"
        if key not in value:
            raise MissingInput(path)
        value = value[key]
    return value


def filled(value: Any, goal: str, inputs: Mapping[str, Any]) -> Any:
    """Fills in placeholders. A text that is a single placeholder takes its input's type."""
    if isinstance(value, dict):
        return {key: filled(part, goal, inputs) for key, part in value.items()}
    if isinstance(value, list):
        return [filled(part, goal, inputs) for part in value]
    if not isinstance(value, str):
        return value
    if whole := PLACEHOLDER.fullmatch(value):
        return value_of(whole[1], goal, inputs)
    return PLACEHOLDER.sub(lambda found: as_text(value_of(found[1], goal, inputs)), value)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
