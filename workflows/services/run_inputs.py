"""The inputs that a graph names, with the types that it tells, for the forms that start a run."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from kandev.connections.registry import all_tools
from workflows.compiler.ir import ToolStep
from workflows.compiler.templates import PLACEHOLDER, has_placeholder, placeholders, value_of
from workflows.definitions.graph import read_switch
from workflows.runner.readiness import as_installed
from workflows.validation.checking import Report

MAX_OFFERED = 30
MAX_OPTIONS = 100  # of a server's schema, whose references can form a ring or fan out
IN_A_SCRIPT = re.compile(r"\$\{?INPUT_([A-Z0-9_]+)")

Type = Literal["text", "number", "boolean", "list", "numbers"]
Schema = dict[str, Any]

OF_DEFAULTS: dict[type, Type] = {str: "text", int: "number", float: "number", bool: "boolean"}
OF_SCHEMAS: dict[str, Type] = {"integer": "number", "number": "number", "boolean": "boolean"}


@dataclass(frozen=True)
class Input:
    is_needed: bool = False  # some use of it has no default
    type: Type = "text"
    default: str | float | bool | None = None

    def read(self, text: str) -> Any:
        """Reads a value from one line, with commas in a list. Raises ValueError."""
        if self.type in ("list", "numbers"):
            parts = filter(None, map(str.strip, text.split(",")))
            return [_number(part) if self.type == "numbers" else part for part in parts]
        if self.type == "boolean":
            if (value := read_switch(text)) is None:
                raise ValueError("Enter yes or no.")
            return value
        return _number(text) if self.type == "number" else text


def inputs_of(report: Report) -> dict[str, Input]:
    """Returns the inputs by name. One whose uses disagree about its type is text."""
    if report.valid and report.ir is None:  # it names a stored child
        report = as_installed(report)
    if (ir := report.ir) is None:
        return {}
    # A child's steps get their inputs from the step that runs it.
    steps = [step for step in ir.steps if step.own_id == step.id]
    written = [ir.goal, *(step.model_dump(mode="json") for step in steps)]
    needed = {name.lower(): False for name in IN_A_SCRIPT.findall(json.dumps(written))}
    types: dict[str, set[Type]] = defaultdict(set)
    defaults = {}
    for placeholder in placeholders(written):
        if placeholder != "goal":
            name, has_default = _name_in(placeholder), "|" in placeholder
            needed[name] = needed.get(name, False) or not has_default
            if has_default:
                defaults[name] = value_of(placeholder, "", {})
                types[name].add(OF_DEFAULTS[type(defaults[name])])
    calls = [step for step in steps if isinstance(step, ToolStep) and has_placeholder(step.args)]
    tools = all_tools() if calls else {}
    for step in calls:
        if tool := tools.get(step.tool):
            for name, told in _told(step.args, [tool.parameters], tool.parameters):
                types[name].add(told)
    return {
        name: Input(is_needed, _agreed(types[name]), defaults.get(name))
        for name, is_needed in islice(needed.items(), MAX_OFFERED)
    }


def _name_in(placeholder: str) -> str:
    return placeholder.partition("|")[0].strip().removeprefix("inputs.")


def _agreed(types: set[Type]) -> Type:
    return next(iter(types)) if len(types) == 1 else "text"


def _number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError("Enter a number.")
    return int(text) if text.removeprefix("-").isdecimal() else value


def _told(value: Any, schemas: list[Any], root: Schema) -> Iterator[tuple[str, Type]]:
    """Yields the name and type of each input that is a whole value in a tool's arguments."""
    if not has_placeholder(value):
        return
    options = _options(schemas, root)
    if isinstance(value, dict):
        listed = [each["properties"] for each in options if type(each.get("properties")) is dict]
        for key, part in value.items():
            yield from _told(part, [each.get(key) for each in listed], root)
    elif isinstance(value, list):
        for part in value:
            yield from _told(part, [each.get("items") for each in options], root)
    elif whole := PLACEHOLDER.fullmatch(value):
        for name in _type_names(options):
            told = _list_type(options, root) if name == "array" else OF_SCHEMAS.get(name, "text")
            yield _name_in(whole[1]), told


def _list_type(options: list[Schema], root: Schema) -> Type:
    items = _type_names(_options([each.get("items") for each in options], root))
    if items <= {"string"}:
        return "list"
    return "numbers" if items <= {"integer", "number"} else "text"


def _type_names(options: list[Schema]) -> set[str]:
    written = (each.get("type") for each in options)
    names = (name for each in written for name in (each if isinstance(each, list) else [each]))
    return {name for name in names if isinstance(name, str) and name != "null"}


def _options(schemas: list[Any], root: Schema) -> list[Schema]:
    """Returns these schemas, and those that they combine or refer to."""
    found = list(schemas)
    for schema in islice(found, MAX_OPTIONS):  # the list grows as it is read
        if not isinstance(schema, dict):
            continue
        for key in ("anyOf", "oneOf", "allOf"):
            found += schema[key] if isinstance(schema.get(key), list) else []
        if "$ref" in schema:
            target: Any = root
            for key in str(schema["$ref"]).split("/")[1:]:
                target = target.get(key) if isinstance(target, dict) else None
            found.append(target)
    return [each for each in found[:MAX_OPTIONS] if isinstance(each, dict)]
