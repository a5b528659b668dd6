"""A cycle that the guard found, in the one shape that pipelines and graphs share."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

Severity = Literal["blocking", "warning"]
PromptSource = Literal["task_description", "step_prompt_with_task_description", "step_prompt"]

TASK_PLACEHOLDER = "{{task_prompt}}"


def prompt_source_of(prompt: str) -> PromptSource:
    if not prompt.strip():
        return "task_description"
    return "step_prompt_with_task_description" if TASK_PLACEHOLDER in prompt else "step_prompt"


@dataclass(frozen=True, slots=True)
class Hop:
    source_id: str
    source_name: str
    trigger: str
    action: str
    destination_id: str
    destination_name: str
    requires_user: bool


@dataclass(frozen=True)
class Diagnostic:
    identity: str
    severity: Severity
    step_id: str
    step_name: str
    prompt_source: PromptSource
    runs_unattended: bool
    trace: tuple[Hop, ...]

    @property
    def affected_step_ids(self) -> list[str]:
        return [hop.source_id for hop in self.trace]

    def to_json(self) -> dict[str, Any]:
        return {
            "identity": self.identity,
            "severity": self.severity,
            "step_id": self.step_id,
            "step_name": self.step_name,
            "affected_step_ids": self.affected_step_ids,
            "prompt_source": self.prompt_source,
            "runs_unattended": self.runs_unattended,
            "trace": [asdict(hop) for hop in self.trace],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = {key: value for key, value in data.items() if key != "affected_step_ids"}
        return cls(**{**fields, "trace": tuple(Hop(**hop) for hop in data["trace"])})


@dataclass(frozen=True)
class Analysis:
    diagnostics: tuple[Diagnostic, ...]
    introduced: tuple[Diagnostic, ...]  # all of them, where there was no baseline
    ceiling: int | None
