"""Runs the real state machine with simulated calls, commands, people, clock and deliveries."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from workflows.compiler.ir import IR, AgentStep, CommandStep, Step, ToolStep
from workflows.compiler.spelling import NOTHING_NEW
from workflows.definitions.node_kinds import function, work_for
from workflows.deliveries.text import deliverable, for_people
from workflows.runner.child_inputs import context_of_child, given_to
from workflows.runner.machine.changes import (
    Asked,
    Attempt,
    Change,
    Delivered,
    Finished,
    FoundNothing,
    Started,
    Warned,
)
from workflows.runner.machine.context import of_inputs
from workflows.runner.machine.interpreter import Machine
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Checkpoint, Tally, Visit
from workflows.runner.prompts import Earlier, ItemsRequest, goal_of, step_prompt, with_goal
from workflows.runner.rehearsal.outcomes import OutcomePicker
from workflows.runner.replies import NO_SCRIPT, read_items

MAX_STEPS = 5_000
MAX_PROMPT_LENGTH = 2_000_000


class Tools(Protocol):
    def items_request(self, program: Program, agent: AgentStep) -> ItemsRequest | None: ...

    def read(self, program: Program, step: ToolStep) -> Attempt | None:
        """Returns a real read, or None to use a simulated one."""


@dataclass
class Rehearsal:
    ceiling: int | None
    status: str = "succeeded"
    error: dict[str, str] | None = None
    turns: int = 0
    most_turns_unattended: int = 0
    steps: list[dict[str, Any]] = field(default_factory=list)
    deliveries: list[dict[str, Any]] = field(default_factory=list)

    sources: list[dict[str, Any]] = field(default_factory=list)  # of the real reads
    warnings: list[dict[str, str]] = field(default_factory=list)
    nothing_new: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def rehearse(
    ir: IR,
    ceiling: int | None,
    inputs: Mapping[str, Any],
    director: OutcomePicker,
    tools: Tools | None = None,
) -> Rehearsal:
    return Stage(ir, ceiling, inputs, director, tools).play()


class Stage:
    def __init__(
        self,
        ir: IR,
        ceiling: int | None,
        inputs: Mapping[str, Any],
        director: OutcomePicker,
        tools: Tools | None,
    ) -> None:
        self.program = Program(ir)
        # Pass no ceiling: a rehearsal is compared with the ceiling, not limited by it.
        start = Checkpoint.at(ir.steps[0].id)
        of_child = partial(context_of_child, ir, inputs)
        self.machine = Machine(self.program, start, Tally(), of_inputs(inputs), None, of_child)
        self.inputs = inputs
        self.director, self.tools = director, tools
        self.rehearsal = Rehearsal(ceiling)
        self.now = 0.0
        self.started_children: set[int] = set()  # by their first cursor
        self.prompt_room = MAX_PROMPT_LENGTH
        self.outputs: dict[Visit, Earlier] = {}
        self.pending: list[Started | Asked] = []

    def play(self) -> Rehearsal:
        machine, rehearsal = self.machine, self.rehearsal
        self.director.check_picks(self.program)
        while machine.ending is None:
            if max(len(rehearsal.steps), rehearsal.turns) >= MAX_STEPS:
                machine.abort("too_long", f"The rehearsal was stopped after {MAX_STEPS:,} steps.")
            elif not machine.advance(self.now, lambda _: True):
                self._simulate_next_event()
            self._end_picked_children()
            most = max(rehearsal.most_turns_unattended, machine.checkpoint.turns)
            rehearsal.most_turns_unattended = most
            for change in machine.drain():
                self._observe(change)
        if machine.ending.code:
            rehearsal.status, rehearsal.error = "failed", machine.ending._asdict()
        return rehearsal

    def given(self, step: Step) -> tuple[str, Mapping[str, Any]]:
        """Returns the goal and the inputs that the step sees."""
        goal, inputs = given_to(self.program.ir, step, self.inputs)
        return goal_of(goal, inputs), inputs

    def _end_picked_children(self) -> None:
        """Ends a child that has just started, if an outcome was picked for its workflow step."""
        cursor = self.machine.checkpoint.cursors[-1]
        caller = self.machine.branches.caller_of(cursor)
        if caller is None or caller.child is None or cursor.id in self.started_children:
            return
        if cursor.parent is None:
            self.started_children.add(cursor.id)
            if result := self.director.result_of_child(self.program.steps[caller.node]):
                caller.child.found_nothing = True if result.outcome == NOTHING_NEW else None
                self.machine.children.end(cursor, result)

    def _simulate_next_event(self) -> None:
        """Simulates the next event. People answer last, which maximises unattended turns."""
        machine = self.machine
        work = next((each for each in self.pending if isinstance(each, Started)), None)
        if work:
            self.pending.remove(work)
            self._work(work)
        elif wake_times := [cursor.wake_at or 0.0 for cursor in machine.in_phase("sleeping")]:
            self.now = min(wake_times)
        elif isinstance(asked := self.pending.pop(0), Asked):
            cursor = next(
                (c for c in machine.in_phase("asking") if c.question == asked.number), None
            )
            if cursor and (answer := self.director.answer(machine, cursor)):
                machine.answer(asked.number, *answer)
            elif cursor:
                self.now = cursor.wake_at or self.now

    def _work(self, started: Started) -> None:
        if (cursor := self.machine.branches.by_id.get(started.cursor)) is None:
            return
        stand_in = function(work_for(started.step.kind).rehearse)
        attempt = stand_in(self, started, self.director.attempt(self.machine, cursor))
        self.machine.complete(cursor.id, attempt, self.now)

    def _observe(self, change: Change) -> None:
        match change:
            case Started() | Asked():
                self.pending.append(change)
                if isinstance(change, Started):
                    self.rehearsal.turns += work_for(change.step.kind).turns
            case Finished():
                self._record_step(change)
            case Delivered(step=step) if step.destination:
                texts = [for_people(self.outputs[visit]) for visit in change.texts]
                text = deliverable(self.program.ir.name, texts)
                destination = step.destination.model_dump()
                self.rehearsal.deliveries.append({"node": step.id, **destination, "text": text})
            case Warned() if asdict(change) not in self.rehearsal.warnings:
                self.rehearsal.warnings.append(asdict(change))
            case FoundNothing():
                self.rehearsal.nothing_new = True

    def _record_step(self, finished: Finished) -> None:
        step, attempt = self.program.steps[finished.node], finished.attempt
        outcome = attempt.result.outcome
        self.outputs[step.id, finished.visit] = Earlier.of(
            step, outcome, attempt.text, attempt.detail
        )
        prompt = attempt.prompt
        if step.kind == "human":
            prompt = with_goal(prompt, *self.given(step))
        self.prompt_room -= len(prompt)
        self.rehearsal.steps.append(
            {
                "node": step.id,
                "name": " / ".join(self.program.names_of(step)),
                "kind": step.kind,
                "visit": finished.visit,
                "outcome": outcome,
                "label": attempt.result.label,
                "prompt": prompt if self.prompt_room > 0 else "",
            }
        )


def rehearse_agent(stage: Stage, started: Started, attempt: Attempt) -> Attempt:
    assert isinstance(started.step, AgentStep)
    if stage.prompt_room <= 0:
        return attempt
    earlier = [stage.outputs[visit] for visit in started.trail]
    items = stage.tools.items_request(stage.program, started.step) if stage.tools else None
    prompt = step_prompt(
        started.step, *stage.given(started.step), earlier, items=items, values=started.values
    )
    return replace(attempt, prompt=prompt)


def rehearse_command(stage: Stage, started: Started, attempt: Attempt) -> Attempt:
    assert isinstance(started.step, CommandStep)
    if not started.step.script:
        return Attempt(NO_SCRIPT)
    return replace(attempt, prompt=started.step.script)


def rehearse_tool_call(stage: Stage, started: Started, attempt: Attempt) -> Attempt:
    step = started.step
    assert isinstance(step, ToolStep)
    call = f"{step.tool} {json.dumps(step.args, ensure_ascii=False)}"
    if attempt.result.failed:
        return replace(attempt, prompt=call, text="")
    if step.writes:
        text = f"(what {step.tool} made, at most {step.max_items or 1:,})"
        return Attempt(text=text, prompt=call)
    if attempt.result.outcome == NOTHING_NEW:
        return replace(read_items(step, 0, "[]", "no items"), prompt=call)
    if (real := stage.tools.read(stage.program, step) if stage.tools else None) is None:
        text = json.dumps([{"title": f"(an item of {step.tool})"}])
        return replace(read_items(step, 1, text, "1 item"), prompt=call)
    if real.found is not None and all(each["node"] != step.id for each in stage.rehearsal.sources):
        source = {"node": step.id, "tool": step.tool, "items": real.found}
        stage.rehearsal.sources.append(source | {"words": real.detail, "titles": real.titles})
    return replace(real, prompt=call)
