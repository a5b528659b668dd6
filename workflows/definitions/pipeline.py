"""A pipeline: the ordered steps of a board, and the actions that move a card between them."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from workflows.definitions.stages import COMPLETES_KEY, Column, inferred_stages
from workflows.definitions.stages import Stage as Stage
from workflows.guard.diagnostics import PromptSource

STAGES: tuple[Stage, ...] = get_args(Stage)

MOVES = ("move_to_next", "move_to_previous", "move_to_step")
ACTIONS_BY_TRIGGER: Mapping[str, tuple[str, ...]] = {
    "on_enter": (
        "auto_start_agent",
        "reset_agent_context",
        "enable_plan_mode",
        "disable_plan_mode",
        "clear_decisions",
    ),
    "on_turn_start": MOVES,
    "on_turn_complete": (*MOVES, "disable_plan_mode"),
    "on_exit": ("disable_plan_mode",),
}
TRIGGERS = tuple(ACTIONS_BY_TRIGGER)
TURN_TRIGGERS = ("on_turn_start", "on_turn_complete")  # the only ones that move a card
ACTION_TYPES = tuple(dict.fromkeys(kind for kinds in ACTIONS_BY_TRIGGER.values() for kind in kinds))

TASK_PLACEHOLDER = "{{task_prompt}}"
CARD_PLACEHOLDER = re.compile(r"\{\{task_prompt\}\}|(?<!\{)\{task_(?:id|title)\}")

THRESHOLDS = ("all_approve", "all_decide", "any_reject", "majority_approve")
COUNTED_THRESHOLD = re.compile(r"n_approve:([1-9][0-9]{0,8})")


class Authored(BaseModel):
    """Types are strict, unknown keys are kept, and a known key that is null is absent."""

    model_config = ConfigDict(strict=True, extra="allow")

    @model_validator(mode="before")
    @classmethod
    def drop_nulls(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = cls.model_fields
        return {key: value for key, value in data.items() if value is not None or key not in known}


class Action(Authored):
    type: str
    config: dict[str, Any] = Field(default_factory=dict)

    @property
    def requires_approval(self) -> bool:
        return self.config.get("requires_approval") is True

    @property
    def guard(self) -> Any:
        """Returns the move's condition in the form of `config.if`, or None."""
        if (guard := self.config.get("if")) is not None:
            return guard
        if (quorum := self.config.get("wait_for_quorum")) is not None:
            return {"wait_for_quorum": quorum}
        return None

    @property
    def quorum_threshold(self) -> str | None:
        """Returns the quorum's threshold, or None unless the guard is exactly a quorum."""
        match self.guard:
            case {"wait_for_quorum": {"threshold": str(threshold)}, **others} if not others:
                return threshold
        return None

    @property
    def always_fires(self) -> bool:
        return not self.requires_approval and self.guard is None


class Step(Authored):
    id: str
    # Where the author leaves out these three, the pipeline fills them in.
    name: str = ""
    position: int = 0
    stage: Stage = "todo"

    prompt: str = ""
    events: dict[str, list[Action]] = Field(default_factory=dict)
    is_start_step: bool = False
    allow_manual_move: bool = True
    wip_limit: int | None = Field(default=None, ge=0)  # 0 also means no limit
    agent: str | None = None
    agent_profile: dict[str, Any] | str | None = None
    auto_advance_requires_signal: bool = False

    @field_validator("events", mode="before")
    @classmethod
    def drop_null_triggers(cls, events: Any) -> Any:
        if not isinstance(events, dict):
            return events
        return {trigger: actions for trigger, actions in events.items() if actions is not None}

    @property
    def auto_starts(self) -> bool:
        return self.has_action("on_enter", "auto_start_agent")

    @property
    def profile_name(self) -> str:
        name: Any = self.agent_profile
        if isinstance(name, dict):
            name = name.get("agent_name") or name.get("name")
        return name.strip() if isinstance(name, str) else ""

    @property
    def column(self) -> Column:
        if "stage" in self.model_fields_set:
            return Column(self.name, self.auto_starts, self.stage)
        completes = (self.model_extra or {}).get(COMPLETES_KEY) is True
        return Column(self.name, self.auto_starts, "done" if completes else None)

    @property
    def prompt_source(self) -> PromptSource:
        if not self.prompt.strip():
            return "task_description"
        if TASK_PLACEHOLDER in self.prompt:
            return "step_prompt_with_task_description"
        return "step_prompt"

    def has_action(self, trigger: str, action_type: str) -> bool:
        return any(action.type == action_type for action in self.events.get(trigger, ()))

    def to_json(self) -> dict[str, Any]:
        always = {"id": self.id, "name": self.name, "position": self.position, "stage": self.stage}
        return {**always, "prompt": "", "events": {}, **self.model_dump(exclude_unset=True)}


class Move(NamedTuple):
    action: Action
    destination: Step


class Gate(NamedTuple):
    """A move that waits for a decision, or with no source, a step closed to manual moves."""

    source: Step | None
    destination: Step


class Pipeline(Authored):
    """Its steps are in board order. Read it, and parse a new one rather than change it."""

    name: str = ""
    description: str = ""
    prompt: str = ""
    steps: list[Step] = Field(default_factory=list)

    @model_validator(mode="after")
    def complete_steps(self) -> Self:
        for index, step in enumerate(self.steps):
            if not step.name.strip():
                step.name = step.id
            if "position" not in step.model_fields_set:
                step.position = index
        self.steps.sort(key=lambda step: step.position)
        if any("stage" not in step.model_fields_set for step in self.steps):
            stages = inferred_stages([step.column for step in self.steps])
            for step, stage in zip(self.steps, stages, strict=True):
                step.stage = stage
        return self

    @cached_property
    def index_by_id(self) -> dict[str, int]:
        """Maps step ids to indexes. If a draft repeats an id, the first step wins."""
        return {step.id: index for index, step in reversed(list(enumerate(self.steps)))}

    def step(self, step_id: str) -> Step | None:
        index = self.index_by_id.get(step_id)
        return None if index is None else self.steps[index]

    @property
    def start_step(self) -> Step:
        return next((step for step in self.steps if step.is_start_step), self.steps[0])

    def first_of_stage(self, stage: str) -> Step | None:
        return next((step for step in self.steps if step.stage == stage), None)

    def destination(self, step: Step, action: Action) -> Step | None:
        """Returns the step that the action moves to, or None if there is none."""
        if action.type == "move_to_step":
            target = action.config.get("step_id")
            return self.step(target) if isinstance(target, str) else None
        if action.type not in MOVES:
            return None
        index = self.index_by_id[step.id] + (1 if action.type == "move_to_next" else -1)
        return self.steps[index] if 0 <= index < len(self.steps) else None

    def moves(self, step: Step, trigger: str) -> list[Move]:
        """The moves that can fire, in order: those up to the first that always does."""
        live = []
        for action in step.events.get(trigger, ()) if trigger in TURN_TRIGGERS else ():
            if (destination := self.destination(step, action)) is not None:
                live.append(Move(action, destination))
                if action.always_fires:
                    break
        return live

    def has_quorum(self, step: Step) -> bool:
        """Whether reviewers' votes can move a card out of the step."""
        return any(move.action.quorum_threshold for move in self.exits(step))

    def exits(self, step: Step) -> list[Move]:
        return [move for trigger in TURN_TRIGGERS for move in self.moves(step, trigger)]

    @cached_property
    def gates(self) -> list[Gate]:
        closed = [Gate(None, step) for step in self.steps if not step.allow_manual_move]
        return closed + [
            Gate(step, destination)
            for step in self.steps
            for action, destination in self.exits(step)
            if not action.always_fires
        ]

    def to_json(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True, exclude={"steps"})
        return {"name": self.name, **given, "steps": [step.to_json() for step in self.steps]}


def quorum_holds(
    threshold: str | None, reviewers: Collection[str], decisions: Mapping[str, bool]
) -> bool:
    """Whether the reviewers' decisions (True approves) meet a threshold that is known."""
    panel = set(reviewers)
    if not panel or threshold is None:
        return False
    votes = [decisions[reviewer] for reviewer in panel if reviewer in decisions]
    approvals = sum(votes)
    if counted := COUNTED_THRESHOLD.fullmatch(threshold):
        return approvals >= int(counted[1])
    return {
        "all_approve": approvals == len(panel),
        "all_decide": len(votes) == len(panel),
        "any_reject": approvals < len(votes),
        "majority_approve": 2 * approvals > len(panel),
    }.get(threshold, False)
