"""Picks each rehearsed step's outcome: the author's pick, a random one, or the happy path."""

import math
import random
from collections import ChainMap, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from workflows.compiler.choices import find_choice
from workflows.compiler.conditions import comparisons, number
from workflows.compiler.ir import (
    AgentStep,
    Comparison,
    ConditionStep,
    HumanStep,
    Jump,
    Step,
    ToolStep,
)
from workflows.compiler.spelling import (
    FAILED,
    NOTHING_NEW,
    SUCCEEDED,
    context_key,
    outcome_of,
    spellings,
)
from workflows.definitions.node_kinds import work_of
from workflows.runner.machine.changes import Attempt
from workflows.runner.machine.interpreter import Machine
from workflows.runner.machine.program import Program
from workflows.runner.machine.routing import Facts, SlowPatternError, route
from workflows.runner.machine.state import Cursor, Result
from workflows.runner.machine.verdicts import RETRY
from workflows.runner.replies import erred
from workflows.validation.problems import did_you_mean

ERROR, TIMEOUT = "error", "timeout"
AS_UNPICKED = "*"  # as if no outcome had been picked
FREE_TEXT = "(what the person wrote)"


class BadPickError(ValueError):
    pass


class OutcomePicker:
    """Picks outcomes. `picks` lists a word for each attempt at a node; the last one repeats."""

    def __init__(
        self, picks: Mapping[str, Sequence[str]] | None = None, seed: int | None = None
    ) -> None:
        self._picks = {node: deque(words) for node, words in (picks or {}).items() if words}
        self._random = None if seed is None else random.Random(seed)
        self._distances: dict[str, float] = {}

    def check_picks(self, program: Program) -> None:
        deciding = [
            s.id for s in program.ir.steps if work_of(s.kind) or s.kind in ("human", "workflow")
        ]
        if unknown := [node for node in self._picks if node not in deciding]:
            node = unknown[0]
            hint = did_you_mean(node, deciding)
            raise BadPickError(
                f"There is no agent, command, tool_call, workflow or human node '{node}'.{hint}"
            )

    def attempt(self, machine: Machine, cursor: Cursor) -> Attempt:
        step = machine.program.steps[cursor.node]
        if isinstance(step, ToolStep):
            return self._tool_attempt(step)
        routers = machine.program.routers(step)
        options = {
            word: _attempt(machine.program, routers, word)
            for word in _words(machine.program, routers)
        }
        if word := self._picked(step):
            attempt = _attempt(machine.program, routers, word)
        elif self._random and self._random.random() >= 0.5:
            # Only half the time, or few rehearsals would get past their first steps.
            attempt = self._random.choice([*options.values()])
        else:
            attempt = self._happy_path(machine, cursor, options)
        is_silent = getattr(step, "filter", False) and attempt.result.outcome == NOTHING_NEW
        if attempt.result.erred or is_silent:
            return attempt
        said = "reply" if isinstance(step, AgentStep) else "output"
        return replace(attempt, text=f"(the {said} of {step.name})")

    def answer(self, machine: Machine, cursor: Cursor) -> tuple[str, str] | None:
        """Returns a choice and a text for a human node, or None to let it time out."""
        step, edges = machine.program.steps[cursor.node], machine.program.edges[cursor.node]
        offered = [edge for edge in edges if edge.choice or edge.freeform]
        can_time_out = cursor.wake_at is not None
        if word := self._picked(step):
            return None if can_time_out and word == TIMEOUT else _answer(step, offered, word)
        if self._random is None:
            edge = min(offered, key=lambda edge: self._distance(machine.program, edge.jump_to))
        elif can_time_out and self._random.random() < 0.5:
            return None
        else:
            edge = self._random.choice(offered)
        return (edge.choice, "") if edge.choice else ("", FREE_TEXT)

    def result_of_child(self, step: Step) -> Result | None:
        """Returns the result picked for a workflow step, or None to walk its child."""
        if (word := self._picked(step)) is None:
            return None
        if word == ERROR:
            return erred("rehearsed_error", "It was told to err.")
        outcome = outcome_of(word)
        return Result(outcome=outcome, label="" if outcome in (SUCCEEDED, FAILED) else word)

    def _tool_attempt(self, step: ToolStep) -> Attempt:
        """Picks a tool step's outcome: success, an error, or nothing new."""
        words = [SUCCEEDED, ERROR, NOTHING_NEW]
        word = self._picked(step)
        if word is None:
            word = self._random.choices(words, [4, 1, 1])[0] if self._random else SUCCEEDED
        if outcome_of(word) in (ERROR, FAILED):
            return Attempt(erred("rehearsed_error", "It was told to err."))
        if outcome_of(word) not in words:
            raise BadPickError(f"'{step.id}' can end in: {', '.join(words)}. Not in '{word}'.")
        return Attempt(Result(outcome=outcome_of(word)))

    def _picked(self, step: Step) -> str | None:
        words = self._picks.get(step.id)
        word = None if words is None else words.popleft() if len(words) > 1 else words[0]
        return None if word == AS_UNPICKED else word

    def _happy_path(self, machine: Machine, cursor: Cursor, options: dict[str, Attempt]) -> Attempt:
        """Returns the happy path: a routable, successful attempt that is nearest an output."""

        def cost(attempt: Attempt) -> tuple[bool, bool, float]:
            target = _destination(machine, cursor, attempt)
            distance = self._distance(machine.program, target) if target else math.inf
            return target is None, attempt.result.failed, distance

        return min(options.values(), key=cost)

    def _distance(self, program: Program, node: str) -> float:
        if not self._distances:
            import networkx as nx

            back = nx.DiGraph([(jump.jump_to, jump.step) for jump in program.ir.control_flow])
            outputs = {step.id for step in program.ir.steps if step.kind == "output"}
            back.add_nodes_from(outputs)
            self._distances = nx.multi_source_dijkstra_path_length(back, outputs)
        return self._distances.get(node, math.inf)


def picks_by_step(program: Program) -> dict[str, list[str]]:
    """Returns, for each agent, command and gate, the picks that can change its path."""
    picks = {}
    for step in program.ir.steps:
        if isinstance(step, HumanStep):
            picks[step.id] = [*step.choices, *[TIMEOUT] * (step.timeout is not None)]
        elif work_of(step.kind) and not isinstance(step, ToolStep):
            words = dict.fromkeys(_words(program, program.routers(step)))
            picks[step.id] = [word for word in words if word != SUCCEEDED]
    return picks


def _fields(routers: list[Step]) -> list[str]:
    return [r.field for r in routers if isinstance(r, AgentStep | ConditionStep) and r.field]


def _tests(program: Program, routers: list[Step]) -> Iterator[Comparison]:
    for edge in (edge for router in routers for edge in program.edges[router.id]):
        yield from comparisons(edge.condition) if edge.condition else ()


def _labels(program: Program, routers: list[Step]) -> list[str]:
    edges = [edge for router in routers for edge in program.edges[router.id]]
    tested = [test.value for test in _tests(program, routers) if test.key == "preferred_label"]
    return [edge.label for edge in edges if edge.label and edge.condition is None] + tested


def _words(program: Program, routers: list[Step]) -> list[str]:
    """Returns the picks that can affect which edge is taken."""
    words = [SUCCEEDED, FAILED, ERROR, *_labels(program, routers)]
    words += [NOTHING_NEW] * getattr(routers[0], "filter", False)
    for test in _tests(program, routers):
        if test.key == "outcome":
            words.append(test.value)
        elif test.key != "preferred_label" and not test.key.startswith("internal."):
            beyond = {"<": -1, ">": 1}.get(test.op)
            value = f"{(number(test.value) or 0) + beyond:g}" if beyond else test.value or "true"
            words.append(f"{test.key}={value}")
    return [word for word in words if word]


def _attempt(program: Program, routers: list[Step], word: str) -> Attempt:
    if word == ERROR:
        return Attempt(erred("rehearsed_error", "It was told to err."))
    fields = _fields(routers)
    updates = dict.fromkeys(fields, "false" if word.casefold() in ("no", "false") else "true")
    if routers[0].kind == "command":
        updates["tool_stdout"] = ""
    labels = _labels(program, routers)
    if label := next((each for each in labels if spellings(word) & spellings(each)), None):
        outcome = FAILED if outcome_of(word) == FAILED else SUCCEEDED
        return Attempt(Result(outcome=outcome, label=label), updates=updates)
    if word == TIMEOUT and word not in program.own_outcomes:
        return Attempt(erred("rehearsed_error", "It was told to time out."))
    key, is_update, value = word.partition("=")
    if is_update:
        key = "tool_stdout" if context_key(key) == "tool.output" else context_key(key)
        return Attempt(updates=updates | {key: value})
    outcome = outcome_of(word)
    # As in a real run, this one is an error unless an edge names it.
    stated = outcome if outcome == RETRY else None
    return Attempt(Result(outcome=outcome), updates=updates, stated_outcome=stated)


def _destination(machine: Machine, cursor: Cursor, attempt: Attempt) -> str | None:
    """Returns the node that this attempt would lead to, past any conditions."""
    known = machine.facts(cursor, attempt.result)
    facts = Facts(attempt.result, ChainMap(attempt.updates, dict(known.context)), known.visit)
    step = machine.program.steps[cursor.node]
    with suppress(SlowPatternError):
        _, jump = route(machine.program, step, facts)[-1]
        return jump.jump_to if jump else None
    return step.id


def _answer(step: Step, offered: list[Jump], word: str) -> tuple[str, str]:
    options = [(edge.choice, edge.target, edge.choice) for edge in offered if edge.choice]
    if choice := find_choice(word, options):
        return choice, ""
    if any(edge.freeform for edge in offered):
        return "", word
    choices = ", ".join(choice for choice, _, _ in options)
    raise BadPickError(f"'{word}' is no choice at '{step.id}'. Its choices are: {choices}.")
