"""Notices for what a pipeline says, and Kandev keeps without acting on it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from workflows.definitions.draft import Directory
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
from workflows.validation.pipeline_places import Place, placed_steps
from workflows.validation.problems import Notice, Suggestions
from workflows.validation.shapes import shorten

_SAVED_PROMPT = re.compile(r"(?<![^\s(])@\w[\w-]*+(?![/(])")
_PLACEHOLDER = re.compile(r"\{\{ ?[a-z_]\w*+ ?\}\}|\{(?:task|step|workflow|session)_\w++\}")
_BOARD_TOOL = re.compile(r"\b[a-z]\w*_kandev\b", re.ASCII)  # Chinese puts no space around it
_PROFILE_NAMES = ("agent_name", "name")
_MOVE_SETTINGS = ("requires_approval", "if", "wait_for_quorum")


def pipeline_notices(
    pipeline: Pipeline, data: dict[str, Any], directory: Directory | None, in_envelope: bool
) -> list[Notice]:
    review = _Review(pipeline, data, directory)
    notices = _grouped(review.notices())
    if in_envelope:  # in which other tools write their boards
        notices += [*review.guessed_stages(), *review.soft_limits()]
    return notices


class _Review:
    def __init__(
        self, pipeline: Pipeline, data: dict[str, Any], directory: Directory | None
    ) -> None:
        self.pipeline = pipeline
        self.steps = placed_steps(pipeline, data)
        self.written_steps = data.get("steps") or ()
        self.directory = directory
        self.suggest = Suggestions().suggest

    def notices(self) -> Iterator[Notice]:
        yield from self._unknown_keys(
            Place(), "pipeline", self.pipeline.model_extra, (*Pipeline.model_fields, "id")
        )
        yield from _saved_prompts(Place(), self.pipeline.prompt)
        yield from _foreign_words(Place(), self.pipeline.prompt)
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

    def soft_limits(self) -> Iterator[Notice]:
        """Points out a limit that holds back no move of the pipeline's own."""
        pipeline = self.pipeline
        entered = {move.destination.id for step in pipeline.steps for move in pipeline.exits(step)}
        for place, step in self.steps:
            if step.wip_limit and step.id not in entered:
                message = (
                    f"No automatic move leads to {place.title}, and a person may pass its "
                    "wip_limit, so that holds back only agents and workflows. To limit all work, "
                    "let a step before it move cards in."
                )
                yield place.notice("soft_limit", message, "wip_limit")

    def _step_notices(self, place: Place, step: Step) -> Iterator[Notice]:
        yield from self._unknown_keys(
            place, "step", step.model_extra, (*Step.model_fields, "color", COMPLETES_KEY)
        )
        if step.auto_starts:
            yield from _saved_prompts(place, step.prompt)
            yield from _foreign_words(place, step.prompt, bool(self.pipeline.exits(step)))
        elif step.prompt.strip():
            message = (
                f"Step {place.title} does not auto-start, so its prompt is never sent: not on "
                "entry, and not with a person's message. If an agent should start work here, add "
                "auto_start_agent to on_enter."
            )
            yield place.notice("unused_prompt", message, "prompt")
        yield from _profile_settings(place, step)
        is_by_profile = step.agent_profile and not step.agent
        if (
            is_by_profile
            and self.directory
            and not self.directory.teammate_named(step.profile_name)
        ):
            message = (
                f"No teammate matches the agent profile '{shorten(step.profile_name)}', so the "
                "card's assignee takes the turn. Add a teammate of that name, or set agent."
            )
            yield place.notice("unmatched_agent_profile", message, "agent_profile")

    def _trigger_notices(self, place: Place, step: Step, trigger: str) -> Iterator[Notice]:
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

    def _action_notices(self, place: Place, trigger: str, action: Action) -> Iterator[Notice]:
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

    def _guard_notices(self, place: Place, action: Action) -> Iterator[Notice]:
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
        self, place: Place, owner: str, keys: Collection[str] | None, known: Collection[str]
    ) -> Iterator[Notice]:
        for key in keys or ():
            if key not in known:
                yield self._unknown(place.at(key), "unknown_key", f"{owner} key", key, known)

    def _unknown(
        self, place: Place, code: str, noun: str, word: str, known: Collection[str]
    ) -> Notice:
        hint = self.suggest(noun, word, known, close=0.8)  # triggers all begin alike
        return place.notice(code, f"The {noun} '{shorten(word)}' is kept, but has no effect.{hint}")


def _saved_prompts(place: Place, prompt: str) -> Iterator[Notice]:
    for reference in dict.fromkeys(_SAVED_PROMPT.findall(prompt)):
        message = (
            f"'{shorten(reference)}' looks like a saved prompt, and stays plain text. "
            "To use the saved prompt, paste its text in."
        )
        yield place.notice("saved_prompt", message, "prompt")


def _profile_settings(place: Place, step: Step) -> Iterator[Notice]:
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


def _foreign_words(place: Place, prompt: str, has_moves: bool = True) -> Iterator[Notice]:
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
