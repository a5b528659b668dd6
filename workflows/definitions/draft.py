"""A workflow as it was read or sent, before validation."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from workflows.validation.problems import Location, Notice, Problem

# The tool that a graph seems to have been written for. It changes only the notices.
Dialect = Literal["", "attractor", "fabro"]


@dataclass(frozen=True)
class Draft:
    data: dict[str, Any]  # the JSON form: `steps`, or `nodes` and `edges`
    lines: Mapping[Location, int] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()  # those that only the reader could see
    notices: tuple[Notice, ...] = ()
    source_format: str = ""
    dialect: Dialect = ""
    in_envelope: bool = False  # so perhaps written for a tool that has no stages
    source_text: str = ""  # set if the file holds only this workflow and has no includes
    file_text: str = ""  # set on the first workflow of a file that holds several
    # Rewords a problem in the source format's terms, where they differ from the JSON form's.
    reword: Callable[[Problem], Problem] = field(default=lambda problem: problem, compare=False)

    def line_of(self, location: Location) -> int | None:
        """Returns the location's line, or else that of the nearest enclosing location."""
        for length in range(len(location), -1, -1):
            if line := self.lines.get(location[:length]):
                return line
        return None


class KnownTool(Protocol):
    """What the validator asks of a connection's tool."""

    @property
    def parameters(self) -> dict[str, Any]: ...
    @property
    def noun(self) -> str: ...
    @property
    def takes_since(self) -> bool: ...
    @property
    def writes(self) -> bool: ...
    def typed(self, args: Mapping[str, Any]) -> dict[str, Any]: ...
    def open_parameters(self, fixed: Collection[str]) -> dict[str, Any]: ...
    def broken_references(self, args: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]: ...
    def faults(
        self, args: Mapping[str, Any], later: Collection[str] = ()
    ) -> Iterator[tuple[str, str]]: ...


ToolFinder = Callable[[], Mapping[str, KnownTool]]


class StoredVersion(NamedTuple):
    number: int
    definition: dict[str, Any]


@dataclass(frozen=True)
class Directory:
    """The teammates and channels that a workflow may name, as names by id, and its tools."""

    teammates: Mapping[str, str]
    channels: Mapping[str, str]
    find_tools: ToolFinder | None = None  # called only for a graph that names a tool
    is_coding_agent: Callable[[str | None], bool] = lambda teammate: False  # None is the default
    # Takes a workflow's id, and a version's number or None for the newest.
    find_workflow: Callable[[str, int | None], StoredVersion | None] | None = None
    workflow_ids: Callable[[], Collection[str]] = tuple

    def teammate_named(self, name: str) -> str | None:
        """Returns the id of the teammate with that id, or else that name, in any letter case."""
        by_name = {each.casefold(): teammate for teammate, each in self.teammates.items()}
        by_id = {teammate.casefold(): teammate for teammate in self.teammates}
        return (by_name | by_id).get(name.casefold()) if name else None
