"""What a connection offers: tools that read items, and tools that write."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from kandev.exceptions import Refusal
from kandev.utils.text import cut_middle

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

    from kandev.access.roles import Actor
    from kandev.runs.models import Run

Arguments = Mapping[str, Any]
MAX_FAULT_LENGTH = 300
MAX_TITLE_LENGTH = 200
PATTERN_SECONDS = 0.5

# The `since` parameter of a tool that can limit its items in time.
SINCE = {
    "type": "string",
    "description": "last_run, or a length of time such as 7d. Default: no limit.",
}


class ToolError(Exception):
    """A call that failed. The message names the connection, and holds no secret."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        is_passing: bool = False,
        may_have_written: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.is_passing = is_passing  # a later attempt may succeed
        self.may_have_written = may_have_written  # the request was sent, with no clear answer
        self.retry_after = retry_after  # in seconds, if the service said


@dataclass(frozen=True)
class Item:
    key: str  # the same at every read, and unique among all that its tool can return
    data: dict[str, Any]  # what agents and commands are given, as JSON
    title: str = ""
    url: str = ""
    time: datetime | None = None  # the moment that `since` tests

    @property
    def reference(self) -> dict[str, str]:
        """What a run keeps of it among its sources."""
        return {"key": self.key, "title": self.title[:MAX_TITLE_LENGTH], "url": self.url}


@dataclass(frozen=True)
class Reading:
    items: list[Item]
    noun: str = "item"  # in the singular, such as "finished card"
    is_partial: bool = False  # there were more items than the tool's limit


@dataclass(frozen=True)
class WriteRequest:
    args: Arguments
    key: str  # the same at each attempt
    run: "Run"
    fixed: Collection[str] = ()  # the arguments that came from no model and no input


@dataclass(frozen=True)
class Receipt:
    """What a write did."""

    title: str
    url: str = ""


@dataclass(frozen=True)
class OfferedTool:
    """A tool that a server has, and that an operator may tick."""

    name: str  # the server's own, without the connection's id
    description: str
    parameters: dict[str, Any]
    suggests_reading: bool = False  # the server's claim, which nothing checks
    has_changed: bool = False  # it was ticked with other parameters, so it is off
    fault: str = ""  # why it cannot be ticked, if so


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str  # <connection>.<tool>
    description: str
    parameters: dict[str, Any]  # a JSON Schema of an object
    noun: str = "item"  # what it reads, or what one write makes
    takes_since: bool = False
    origin: str = ""  # a digest of its connection's path; keys from two origins are unrelated
    authors_only: Collection[str] = ()  # the parameters that a model may never set
    # By parameter: finds the board, teammate or the like that it names, or raises a `Refusal`.
    references: Mapping[str, Callable[[str], object]] = field(default_factory=dict, repr=False)
    # Raises a `Refusal` if the actor may not use the tool with these fixed arguments.
    authorize: Callable[[Arguments, "Actor"], None] = lambda args, actor: None

    @property
    def connection_id(self) -> str:
        return self.name.partition(".")[0]

    @property
    def writes(self) -> bool:
        return isinstance(self, WritingTool)

    def typed(self, args: Arguments) -> dict[str, Any]:
        """Converts text to the type that its parameter has, since DOT and templates give text."""
        properties = self.parameters.get("properties", {})
        return {name: _typed(value, properties.get(name)) for name, value in args.items()}

    def open_parameters(self, fixed: Collection[str]) -> dict[str, Any]:
        """Returns the schema of the parameters that a model may set, given the fixed ones."""
        closed = {*fixed, *self.authors_only}
        properties = self.parameters.get("properties", {})
        return self.parameters | {
            "properties": {name: each for name, each in properties.items() if name not in closed},
            "required": [
                name for name in self.parameters.get("required", ()) if name not in closed
            ],
        }

    def broken_references(self, args: Arguments) -> Iterator[tuple[str, str, str]]:
        """Yields (argument, code, message) for each argument that names what does not exist."""
        for name, find in self.references.items():
            try:
                if args.get(name):
                    find(str(args[name]))
            except Refusal as refusal:
                yield name, refusal.code, refusal.message

    def faults(self, args: Arguments, later: Collection[str] = ()) -> Iterator[tuple[str, str]]:
        """Each wrong or missing argument, and what is wrong. Those in `later` may be missing."""
        for name in self.parameters.get("required", ()):
            if name not in args and name not in later:
                yield name, f"'{name}' is missing"
        try:
            errors = list(_validator(self.parameters | {"required": []}).iter_errors(dict(args)))
        except Exception as failure:  # a server's schema can be wrong in any way
            cause = type(failure).__name__
            yield "", f"The arguments cannot be checked against the schema of {self.name} ({cause})"
            return
        for error in errors:
            name = str(error.path[0]) if error.path else ""
            message = cut_middle(error.message, MAX_FAULT_LENGTH).replace("\n", "")
            place = ", ".join(
                f"item {key + 1}" if isinstance(key, int) else f"'{cut_middle(key, 100)}'"
                for key in error.path
            )
            yield name, f"{place}: {message}" if place else message


@dataclass(frozen=True, kw_only=True)
class ReadingTool(Tool):
    # Given valid arguments without `since`, and the earliest time wanted, which is included.
    read: Callable[[Arguments, datetime | None], Reading] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class WritingTool(Tool):
    # One attempt, with no retry.
    write: Callable[[WriteRequest], Receipt] = field(repr=False)
    # Whether it writes only to Kandev's database, and so can commit with the record of it.
    is_local: bool = False
    # Finds what an earlier attempt wrote. If it finds nothing, writing again does no harm.
    look_up: Callable[[WriteRequest], Receipt | None] | None = field(default=None, repr=False)
    # The parameter whose value must be the key of an item that the run read from this connection.
    target: str | None = None
    # Asks the service which values a parameter can take today, so that a model need not guess.
    choices: Mapping[str, Callable[[], Sequence[Any]]] = field(default_factory=dict, repr=False)


def parameters(required: Collection[str] = (), **properties: Any) -> dict[str, Any]:
    """The schema of a tool that takes these arguments and no others."""
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _validator(schema: dict[str, Any]) -> "Validator":
    from jsonschema import Draft202012Validator
    from jsonschema.validators import extend, validator_for
    from referencing import Registry

    dialect = validator_for(schema, Draft202012Validator)
    limited: type[Validator] = extend(dialect, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # With an empty registry, a server's schema cannot make Kandev fetch a URL.
    return limited(schema, registry=Registry())


def _pattern(validator: object, pattern: str, value: Any, schema: object) -> Iterator[Exception]:
    """The `pattern` keyword with a time limit, since a server's pattern may backtrack for ever."""
    import regex
    from jsonschema import ValidationError

    if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _typed(value: Any, schema: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    choices = schema["anyOf"] if isinstance(schema.get("anyOf"), list) else []
    options = [each for each in (schema, *choices) if isinstance(each, dict)]
    types = {each["type"] for each in options if isinstance(each.get("type"), str)}
    if not isinstance(value, str):
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return str(value) if is_number and types == {"string"} else value
    if not types or "string" in types:
        return value
    if "array" in types and not value.lstrip().startswith("["):
        return [part.strip() for part in value.split(",") if part.strip()]
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    return value
