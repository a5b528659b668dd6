"""Validates a pipeline's JSON form, reporting every problem and notice at once."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from workflows.definitions.draft import Directory
from workflows.definitions.limits import MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_STEPS
from workflows.definitions.pipeline import (
    ACTION_TYPES,
    ACTIONS_BY_TRIGGER,
    CARD_PLACEHOLDER,
    COUNTED_THRESHOLD,
    MOVES,
    THRESHOLDS,
    TRIGGERS,
    TURN_TRIGGERS,
    Action,
    Pipeline,
    Step,
)
from workflows.definitions.stages import COMPLETES_KEY, is_named_done
from workflows.validation.problems import Location, Notice, Problem, Remark, Suggestions
from workflows.validation.shapes import field_path, parse, shorten

R = TypeVar("R", bound=Remark)

_SAVED_PROMPT = re.compile(r"(?<![^\s(])@\w[\w-]*+(?![/(])")
_PLACEHOLDER = re.compile(r"\{\{ ?[a-z_]\w*+ ?\}\}|\{(?:task|step|workflow|session)_\w++\}")
_BOARD_TOOL = re.compile(r"\b[a-z]\w*_kandev\b", re.ASCII)  # Chinese puts no space around it
_PROFILE_NAMES = ("agent_name", "name")
_MOVE_SETTINGS = ("requires_approval", "if", "wait_for_quorum")


def validate_pipeline(
    data: dict[str, Any], directory: Directory | None = None, *, in_envelope: bool = False
) -> tuple[Pipeline | None, list[Problem], list[Notice]]:
    """Validates a pipeline. A well-formed draft is returned even if it has problems."""
    steps = data.get("steps") if isinstance(data, dict) else None
    if isinstance(steps, list) and len(steps) > MAX_STEPS:
        message = f"The pipeline has {len(steps)} steps, and the limit is {MAX_STEPS}. Split it."
        return None, [_Place().problem("too_many_steps", message, "steps")], []
    pipeline, shape_problems = parse(Pipeline, data)
    if pipeline is None:
        return None, shape_problems + _problems_beside(shape_problems, data, directory), []
    validator = _Validator(pipeline, data, directory)
    notices = _grouped(validator.notices())
    if in_envelope:
        notices += validator.guessed_stages()
    return pipeline, list(validator.problems()), notices


def teammate_for(step: Step, directory: Directory) -> str | None:
    """The id of the teammate that the step asks for; None leaves it to the card's assignee."""
    if step.agent:
        return step.agent
    wanted = _profile_name(step).casefold()
    by_name = {name.casefold(): teammate for teammate, name in directory.teammates.items()}
    by_id = {teammate.casefold(): teammate for teammate in directory.teammates}
    return (by_name | by_id).get(wanted) if wanted else None


def _profile_name(step: Step) -> str:
    profile = step.agent_profile
    name = (
        (profile.get("agent_name") or profile.get("name")) if isinstance(profile, dict) else profile
    )
    return name.strip() if isinstance(name, str) else ""


@dataclass(frozen=True)
class _Place:
    location: Location = ()
    step: Step | None = None

    def at(self, *keys: str | int) -> "_Place":
        return _Place(self.location + keys, self.step)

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


class _Validator:
    def __init__(
        self, pipeline: Pipeline, data: dict[str, Any], directory: Directory | None
    ) -> None:
        self.pipeline = pipeline
        self.written_steps = data.get("steps") or ()
        self.directory = directory
        self.suggest = Suggestions().suggest
        # Locations count steps as they were written, and the pipeline has sorted them.
        written = [step.get("position") for step in self.written_steps]
        indexes = sorted(range(len(written)), key=lambda i: i if written[i] is None else written[i])
        self.steps = [
            (_Place(("steps", index), step), step)
            for index, step in sorted(zip(indexes, pipeline.steps, strict=True))
        ]

    def problems(self) -> Iterator[Problem]:
        top = _Place()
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
        first_use: dict[str, _Place] = {}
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

    def _teammate_problems(self, place: _Place, step: Step) -> Iterator[Problem]:
        if step.agent and self.directory and step.agent not in self.directory.teammates:
            hint = self.suggest("teammate", step.agent, self.directory.teammates)
            message = (
                f"Step {place.title} names the teammate '{shorten(step.agent)}', who is not on the "
                f"roster.{hint or ' Add that teammate, or choose another.'}"
            )
            yield place.problem("unknown_teammate", message, "agent")

    def _move_problems(self, place: _Place, action: Action) -> Iterator[Problem]:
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

    def notices(self) -> Iterator[Notice]:
        yield from self._unknown_keys(
            _Place(), "pipeline", self.pipeline.model_extra, (*Pipeline.model_fields, "id")
        )
        yield from _saved_prompts(_Place(), self.pipeline.prompt)
        yield from _foreign_words(_Place(), self.pipeline.prompt)
        for place, step in self.steps:
            yield from self._step_notices(place, step)
            for trigger in step.events:
                yield from self._trigger_notices(place.at("events", trigger), step, trigger)

    def guessed_stages(self) -> Iterator[Notice]:
        """Points out a step that finishes cards only because it comes last."""
        for place, step in self.steps:
            written = self.written_steps[int(place.location[1])]
            is_given = written.get("stage") or written.get(COMPLETES_KEY) is True
            if step.stage == "done" and not is_given and not is_named_done(step.column):
                message = (
                    f"Step {place.title} comes last in the flow, so its cards count as finished. "
                    "If they are not, give it the stage in_review; if they are, the stage done."
                )
                yield place.notice("guessed_stage", message, "stage")

    def _step_notices(self, place: _Place, step: Step) -> Iterator[Notice]:
        yield from self._unknown_keys(
            place, "step", step.model_extra, (*Step.model_fields, "color", COMPLETES_KEY)
        )
        yield from _saved_prompts(place, step.prompt)
        if step.auto_starts:
            yield from _foreign_words(place, step.prompt, bool(self.pipeline.exits(step)))
        elif step.prompt.strip():
            message = (
                f"Step {place.title} does not auto-start, so its prompt is never sent: not on "
                "entry, and not with a person's message. If an agent should start work here, add "
                "auto_start_agent to on_enter."
            )
            yield place.notice("unused_prompt", message, "prompt")
        yield from _profile_settings(place, step)
        if step.agent_profile and self.directory and not teammate_for(step, self.directory):
            message = (
                f"No teammate matches the agent profile '{shorten(_profile_name(step))}', so the "
                "card's assignee takes the turn. Add a teammate of that name, or set agent."
            )
            yield place.notice("unmatched_agent_profile", message, "agent_profile")

    def _trigger_notices(self, place: _Place, step: Step, trigger: str) -> Iterator[Notice]:
        if trigger not in TRIGGERS:
            yield self._unknown(place, "unknown_trigger", "trigger", trigger, TRIGGERS)
            return
        is_dead = False
        for index, action in enumerate(step.events[trigger]):
            yield from self._action_notices(place.at(index), trigger, action)
            if action.type not in MOVES or trigger not in TURN_TRIGGERS:
                continue
            opening = f"A {action.type} on {trigger} of step {place.title}"
            if is_dead:
                message = f"{opening} never fires, because a move before it always does."
                yield place.notice("dead_move", message, index)
            elif self.pipeline.destination(step, action):
                is_dead = action.always_fires
            elif action.type != "move_to_step":
                message = f"{opening} is ignored, because there is no step on that side."
                yield place.notice("unresolved_move", message, index)

    def _action_notices(self, place: _Place, trigger: str, action: Action) -> Iterator[Notice]:
        if action.type not in ACTION_TYPES:
            yield self._unknown(
                place.at("type"), "unknown_action", "action", action.type, ACTION_TYPES
            )
            return
        if action.type not in ACTIONS_BY_TRIGGER[trigger]:
            proper = " or ".join(t for t in TRIGGERS if action.type in ACTIONS_BY_TRIGGER[t])
            message = f"{action.type} does nothing on {trigger}. It works on {proper}."
            yield place.notice("misplaced_action", message, "type")
            return
        settings = list(_MOVE_SETTINGS) if action.type in MOVES else []
        if action.type == "move_to_step":  # with no id, a position is reported as a problem
            settings += (
                ["step_id"] if action.config.get("step_id") else ["step_id", "step_position"]
            )
        yield from self._unknown_keys(place, "action", action.model_extra, Action.model_fields)
        yield from self._unknown_keys(place.at("config"), action.type, action.config, settings)
        if action.type in MOVES and action.guard is not None:
            yield from self._guard_notices(place, action)

    def _guard_notices(self, place: _Place, action: Action) -> Iterator[Notice]:
        key = "wait_for_quorum" if action.config.get("if") is None else "if"
        threshold = action.quorum_threshold
        if threshold is None:
            message = (
                f"This '{key}' is not a wait_for_quorum with a threshold, the only guard that "
                "Kandev knows. It is kept, but never holds."
            )
            yield place.notice("unknown_guard", message, "config", key)
        elif threshold not in THRESHOLDS and not COUNTED_THRESHOLD.fullmatch(threshold):
            message = (
                f"The threshold '{shorten(threshold)}' is not known, so it never holds. "
                f"Use {', '.join(THRESHOLDS)} or n_approve:N."
            )
            yield place.notice("unknown_threshold", message, "config", key)

    def _unknown_keys(
        self, place: _Place, owner: str, keys: Collection[str] | None, known: Collection[str]
    ) -> Iterator[Notice]:
        for key in keys or ():
            if key not in known:
                yield self._unknown(place.at(key), "unknown_key", f"{owner} key", key, known)

    def _unknown(
        self, place: _Place, code: str, noun: str, word: str, known: Collection[str]
    ) -> Notice:
        hint = self.suggest(noun, word, known, close=0.8)  # triggers all begin alike
        return place.notice(code, f"The {noun} '{shorten(word)}' is kept, but has no effect.{hint}")


def _too_long(place: _Place, key: str, text: str, limit: int) -> Iterator[Problem]:
    if len(text) > limit:
        where = field_path((*place.location, key))
        message = f"{where} has {len(text)} characters, and the limit is {limit}. Shorten it."
        yield place.problem("too_long", message, key)


def _saved_prompts(place: _Place, prompt: str) -> Iterator[Notice]:
    for reference in dict.fromkeys(_SAVED_PROMPT.findall(prompt)):
        message = (
            f"'{shorten(reference)}' looks like a saved prompt, and stays plain text. "
            "To use the saved prompt, paste its text in."
        )
        yield place.notice("saved_prompt", message, "prompt")


def _profile_settings(place: _Place, step: Step) -> Iterator[Notice]:
    """A profile only picks a teammate, whose own model and tools then hold."""
    if step.agent or not isinstance(step.agent_profile, dict):
        return
    unused = [
        f"{shorten(key)} '{shorten(value)}'" if isinstance(value, str) else shorten(key)
        for key, value in sorted(step.agent_profile.items())
        if value and key not in _PROFILE_NAMES
    ]
    if unused:
        message = (
            "An agent profile only names a teammate, so this has no effect: "
            f"{shorten(', '.join(unused), 300)}. "
            "To choose the step's model, set agent to a teammate who has it."
        )
        yield place.notice("unused_profile_setting", message, "agent_profile")


def _foreign_words(place: _Place, prompt: str, has_moves: bool = True) -> Iterator[Notice]:
    """Points out the placeholders and tools that a prompt counts on, and a turn does not have."""
    for written in dict.fromkeys(_PLACEHOLDER.findall(CARD_PLACEHOLDER.sub("", prompt))):
        message = (
            f"'{shorten(written)}' is sent as written. Kandev fills in {{{{task_prompt}}}}, "
            "{task_id} and {task_title}."
        )
        yield place.notice("template_not_filled", message, "prompt")
    step = place.step
    for tool in dict.fromkeys(_BOARD_TOOL.findall(prompt)):
        message = f"A board's turn has no tool {shorten(tool)}"
        if tool.startswith(("move_task", "step_complete")) and not has_moves:
            message += (
                f". No move that Kandev fires leaves {place.title}, so only a person moves a card "
                "out of it. If each turn should, add a move to on_turn_complete"
            )
        elif tool.startswith("move_task"):
            message += ", so an agent cannot send a card back, or choose its next step"
        elif tool.startswith("step_complete") and step and step.auto_advance_requires_signal:
            message += '. The agent is asked to end its reply with {"outcome": "succeeded"} instead'
        yield place.notice("missing_tool", f"{message}.", "prompt")


def _grouped(notices: Iterator[Notice]) -> list[Notice]:
    """One notice for each message, at its first place, saying how often it recurs."""
    repeats = defaultdict(list)
    for notice in notices:
        repeats[notice.message].append(notice)
    return [
        replace(same[0], message=f"{message} ({len(same)} places)") if same[1:] else same[0]
        for message, same in repeats.items()
    ]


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
