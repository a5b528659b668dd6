"""The one interface that every coding agent has: a prompt, a folder, and a handle that resumes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

EXECUTORS = ("reasonix", "claude", "agy", "codex", "acp", "command")


class ExecutorConfig(BaseModel):
    """As `agent-workflow.json` and a teammate give it."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, extra="forbid", strict=True, frozen=True
    )

    argv: list[str] = Field(default=[], description="The program. Default: the executor's own.")
    model: str | None = None
    timeout_seconds: float = Field(default=1800, gt=0, description="Of silence, not in all.")
    env: dict[str, str] = Field(default={}, description="Added to the allow-listed environment.")
    pass_env: list[str] = Field(default=[], description="Names to take from Kandev's environment.")


@dataclass(frozen=True)
class Job:
    prompt: str
    folder: Path
    log_path: Path  # all that the program prints is appended here
    charge: str  # the teammate whose budget pays
    handle: str | None = None  # the conversation to resume
    changes_nothing: bool = False  # plan mode
    stop: threading.Event = field(default_factory=threading.Event)
    on_handle: Callable[[str], None] = lambda handle: None  # as soon as it is known
    on_activity: Callable[[str], None] = lambda summary: None  # one line, for a person
    on_text: Callable[[str], None] = lambda text: None  # the reply so far


@dataclass(frozen=True)
class Outcome:
    text: str
    handle: str | None
    error_code: str = ""  # empty if it succeeded
    error_message: str = ""
