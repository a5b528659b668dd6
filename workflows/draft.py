"""A workflow as it was read or sent, before anything has judged it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from workflows.problems import Location, Notice, Problem


@dataclass(frozen=True)
class Draft:
    data: dict[str, Any]  # the JSON form: `steps`, or `nodes` and `edges`
    lines: Mapping[Location, int] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()  # those that only the reader could see
    notices: tuple[Notice, ...] = ()
    source_format: str = ""
    source_text: str = ""  # set when the file holds this workflow alone and stands by itself
    # Puts a problem in the file's own terms, where they are not the JSON form's.
    reword: Callable[[Problem], Problem] = field(default=lambda problem: problem, compare=False)

    def line_of(self, location: Location) -> int | None:
        """The line of that place, else of the nearest one that encloses it."""
        for length in range(len(location), -1, -1):
            if line := self.lines.get(location[:length]):
                return line
        return None


@dataclass(frozen=True)
class Directory:
    """The teammates and channels that a workflow may name, as names by id."""

    teammates: Mapping[str, str]
    channels: Mapping[str, str]
