"""The messages that pass between the state machine and the code that drives it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from workflows.compiler.ir import OutputStep, WorkStep
from workflows.runner.machine.state import Result, Visit


@dataclass(frozen=True)
class Warned:
    """Something was left out or could not be done, and the run goes on."""

    code: str
    message: str


@dataclass(frozen=True)
class Attempt:
    """The result of a step's work, as reported to the machine."""

    result: Result = field(default_factory=Result)
    text: str = ""
    updates: dict[str, str] = field(default_factory=dict)
    prompt: str = ""
    detail: str = ""  # such as a command's standard error
    warnings: tuple[Warned, ...] = ()
    found: int | None = None  # how many items a reading step passed on
    titles: tuple[str, ...] = ()  # of those items, for a rehearsal to show
    stated_outcome: str | None = None  # a verdict's, perhaps empty; None if there was no verdict
    # How a command's output reads if its edges ask for a verdict, where that differs.
    if_asked: "Attempt | None" = None
    is_final: bool = False  # it erred, and a retry cannot help
    # If either of these is set, the step has not finished.
    resume_at: float | None = None  # when to resume it
    doubt: str = ""  # the question for a person, about a write whose outcome is unknown


@dataclass(frozen=True)
class Started:
    """Work to begin, once this has been committed."""

    cursor: int
    step: WorkStep
    visit: int
    trail: list[Visit]
    texts: list[Visit]
    values: dict[str, str] = field(default_factory=dict)  # of the context, to show an agent


@dataclass(frozen=True)
class Finished:
    node: str
    visit: int
    attempt: Attempt
    texts: list[Visit] = field(default_factory=list)  # of a workflow step: its child's last


@dataclass(frozen=True)
class Asked:
    number: int
    node: str
    kind: Literal["gate", "interruption"]
    prompt: str
    choices: list[str]
    takes_text: bool = False
    texts: list[Visit] = field(default_factory=list)  # what the person is deciding on


@dataclass(frozen=True)
class Dropped:
    """The cursor's work or question was cancelled."""

    cursor: int
    question: int | None


@dataclass(frozen=True)
class Delivered:
    step: OutputStep
    visit: int
    texts: list[Visit]


@dataclass(frozen=True)
class Noted:
    kind: str
    text: str


@dataclass(frozen=True)
class Resolved:
    """A person said whether a write with an unknown outcome went through."""

    node: str
    was_made: bool


@dataclass(frozen=True)
class FoundNothing:
    """The run ends early, since no reading step found an item or a filter passed nothing on."""

    filter: str = ""  # that filter's id


class Ending(NamedTuple):
    code: str = ""  # empty if the run succeeded
    message: str = ""


Change = Started | Finished | Asked | Dropped | Delivered | Noted | Warned | Resolved | FoundNothing
