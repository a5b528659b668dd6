"""Points at a place in a pipeline as it was written."""

from dataclasses import dataclass
from typing import Any, TypeVar

from workflows.definitions.pipeline import Pipeline, Step
from workflows.validation.problems import Location, Notice, Problem, Remark
from workflows.validation.shapes import field_path, shorten

R = TypeVar("R", bound=Remark)


@dataclass(frozen=True)
class Place:
    location: Location = ()
    step: Step | None = None

    def at(self, *keys: str | int) -> "Place":
        return Place(self.location + keys, self.step)

    def problem(self, code: str, message: str, *keys: str | int) -> Problem:
        return self._remark(Problem, code, message, self.location + keys)

    def notice(self, code: str, message: str, *keys: str | int) -> Notice:
        return self._remark(Notice, code, message, self.location + keys)

    def _remark(self, kind: type[R], code: str, message: str, location: Location) -> R:
        step_id = self.step.id if self.step else None
        return kind(code, message, step_id or None, field_path(location), location=location)

    @property
    def title(self) -> str:
        if self.step and self.step.name.strip():
            return f"'{shorten(self.step.name)}'"
        return field_path(self.location[:2])


def placed_steps(pipeline: Pipeline, data: dict[str, Any]) -> list[tuple[Place, Step]]:
    """Returns the steps in the order in which they were written. The pipeline has sorted them."""
    written = [step.get("position") for step in data.get("steps") or ()]
    indexes = sorted(range(len(written)), key=lambda i: i if written[i] is None else written[i])
    return [
        (Place(("steps", index), step), step)
        for index, step in sorted(zip(indexes, pipeline.steps, strict=True))
    ]
