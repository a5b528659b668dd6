"""Validates a pipeline's JSON form, reporting every problem and notice at once."""

from collections.abc import Iterator
from typing import Any

from workflows.definitions.draft import Directory
from workflows.definitions.limits import MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_STEPS
from workflows.definitions.pipeline import (
    MOVES,
    TURN_TRIGGERS,
    Action,
    Pipeline,
    Step,
)
from workflows.validation.pipeline_notices import pipeline_notices
from workflows.validation.pipeline_places import Place, placed_steps
from workflows.validation.problems import Location, Notice, Problem, Suggestions
from workflows.validation.shapes import field_path, parse, shorten


def validate_pipeline(
    data: dict[str, Any], directory: Directory | None = None, *, in_envelope: bool = False
) -> tuple[Pipeline | None, list[Problem], list[Notice]]:
    """Validates a pipeline. A well-formed draft is returned even if it has problems."""
    steps = data.get("steps") if isinstance(data, dict) else None
    if isinstance(steps, list) and len(steps) > MAX_STEPS:
        message = f"The pipeline has {len(steps)} steps, and the limit is {MAX_STEPS}. Split it."
        return None, [Place().problem("too_many_steps", message, "steps")], []
    pipeline, shape_problems = parse(Pipeline, data)
    if pipeline is None:
        return None, shape_problems + _problems_beside(shape_problems, data, directory), []
    problems = list(_Validator(pipeline, data, directory).problems())
    return pipeline, problems, pipeline_notices(pipeline, data, directory, in_envelope)


def teammate_for(step: Step, directory: Directory) -> str | None:
    """The id of the teammate that the step asks for; None leaves it to the card's assignee."""
    return step.agent or directory.teammate_named(step.profile_name)


class _Validator:
    def __init__(
        self, pipeline: Pipeline, data: dict[str, Any], directory: Directory | None
    ) -> None:
        self.steps = placed_steps(pipeline, data)
        self.pipeline = pipeline
        self.directory = directory
        self.suggest = Suggestions().suggest

    def problems(self) -> Iterator[Problem]:
        top = Place()
        if not self.pipeline.name.strip():
            yield top.problem("missing_name", "The pipeline has no name. Give it one.", "name")
        yield from _too_long(top, "name", self.pipeline.name, MAX_NAME_LENGTH)
        if not self.steps:
            yield top.problem("no_steps", "The pipeline has no steps. Add at least one.", "steps")
        yield from self._id_problems()
        starts = [place for place, step in self.steps if step.is_start_step]
        for place in starts[1:]:
            message = f"{starts[0].title} and {place.title} are both the start step. Mark only one."
            yield place.problem("several_start_steps", message, "is_start_step")
        for place, step in self.steps:
            if step.name != step.id:
                yield from _too_long(place, "name", step.name, MAX_NAME_LENGTH)
            yield from self._teammate_problems(place, step)
            for trigger in TURN_TRIGGERS:
                for index, action in enumerate(step.events.get(trigger, ())):
                    yield from self._move_problems(place.at("events", trigger, index), action)

    def _id_problems(self) -> Iterator[Problem]:
        first_use: dict[str, Place] = {}
        for place, step in self.steps:
            if not step.id.strip():
                message = f"Step {place.title} has a blank id. Give it one."
                yield place.problem("blank_id", message, "id")
            elif (first := first_use.setdefault(step.id, place)) is not place:
                message = (
                    f"The id '{shorten(step.id)}' is already used by {field_path(first.location)}. "
                    "Give each step its own."
                )
                yield place.problem("duplicate_id", message, "id")
            yield from _too_long(place, "id", step.id, MAX_ID_LENGTH)

    def _teammate_problems(self, place: Place, step: Step) -> Iterator[Problem]:
        if step.agent and self.directory and step.agent not in self.directory.teammates:
            hint = self.suggest("teammate", step.agent, self.directory.teammates)
            message = (
                f"Step {place.title} names the teammate '{shorten(step.agent)}', who is not on the "
                f"roster.{hint or ' Add that teammate, or choose another.'}"
            )
            yield place.problem("unknown_teammate", message, "agent")

    def _move_problems(self, place: Place, action: Action) -> Iterator[Problem]:
        if action.type not in MOVES:
            return
        if not isinstance(action.config.get("requires_approval"), bool | None):
            message = f"On a move of step {place.title}, requires_approval must be true or false."
            yield place.problem("wrong_type", message, "config", "requires_approval")
        if action.type != "move_to_step":
            return
        target, opening = action.config.get("step_id"), f"A move_to_step of step {place.title}"
        if target in (None, "") and (position := action.config.get("step_position")) is not None:
            message = (
                f"{opening} has the step_position {shorten(repr(position))}. Give the position of "
                "exactly one step, as a number, or set config.step_id."
            )
            yield place.problem("missing_target", message, "config", "step_position")
            return
        place = place.at("config", "step_id")
        if target in (None, ""):
            yield place.problem("missing_target", f"{opening} has no target. Set config.step_id.")
        elif not isinstance(target, str):
            yield place.problem("wrong_type", f"{opening} must have a step's id, as text.")
        elif self.pipeline.step(target) is None:
            hint = self.suggest("step", target, self.pipeline.index_by_id)
            message = f"{opening} leads to '{shorten(target)}', which is no step's id."
            yield place.problem("unknown_target", message + (hint or " Choose one that exists."))


def _too_long(place: Place, key: str, text: str, limit: int) -> Iterator[Problem]:
    if len(text) > limit:
        where = field_path((*place.location, key))
        message = f"{where} has {len(text)} characters, and the limit is {limit}. Shorten it."
        yield place.problem("too_long", message, key)


def _problems_beside(
    shape_problems: list[Problem], data: dict[str, Any], directory: Directory | None
) -> list[Problem]:
    """The other problems of a pipeline in which some values have the wrong shape."""
    faulty = {problem.location for problem in shape_problems}
    enclosing = {place[:length] for place in faulty for length in range(len(place))}

    def repaired(value: Any, place: Location) -> Any:
        if place in faulty:
            value = {} if place and isinstance(place[-1], int) else None
        elif place not in enclosing:
            return value
        if isinstance(value, list):
            return [repaired(item, (*place, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        kept = {k: repaired(v, (*place, k)) for k, v in value.items() if (*place, k) not in faulty}
        # A list item is a step or an action, so give it the one key that it requires.
        required = {"id" if len(place) == 2 else "type": ""}
        return required | kept if place and isinstance(place[-1], int) else kept

    remainder = repaired(data, ())
    pipeline, _ = parse(Pipeline, remainder)
    if pipeline is None:
        return []
    return [
        problem
        for problem in _Validator(pipeline, remainder, directory).problems()
        if not any(problem.location[:end] in faulty for end in range(len(problem.location) + 1))
    ]
