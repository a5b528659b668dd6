"""Holds a verdict against the edges that it chooses among. One that names none is missing."""

from dataclasses import replace

from workflows.compiler.conditions import comparisons
from workflows.compiler.ir import AgentStep, Comparison, Jump, Step
from workflows.compiler.spelling import (
    FAILED,
    OUTCOME_WORDS,
    fold,
    outcome_of,
    spellings,
    split_label,
)
from workflows.compiler.verdicts import RUNNER_KEYS, RUNNER_PREFIXES
from workflows.runner.machine.changes import Attempt
from workflows.runner.machine.program import Program
from workflows.runner.machine.routing import Facts, holds, named_edge, route
from workflows.runner.machine.state import Result
from workflows.validation.shapes import shorten

OUTCOME, LABEL = "outcome", "preferred_label"
RETRY = "retry"  # Attractor's outcome for work that is not done, so it never passes for a success


def as_asked(program: Program, step: Step, attempt: Attempt) -> Attempt:
    """Reads a command's last object as a verdict, despite its other keys, if its edges ask."""
    other = attempt.if_asked
    if other is None or attempt.result.erred or not _asks(program, step, other):
        return attempt
    return replace(
        attempt,
        result=other.result,
        text=other.text,
        updates=other.updates,
        stated_outcome=other.stated_outcome,
    )


def checked(program: Program, step: Step, attempt: Attempt, facts: Facts) -> Attempt:
    """Returns the attempt, or an error if its verdict names no way that the edges offer."""
    result, outcome = attempt.result, attempt.stated_outcome
    if outcome is None or result.failed:
        return attempt
    if outcome and not _is_offered(program, step, facts):
        said = f"the outcome '{shorten(outcome)}'"
    elif all(_names_its_route(program, step, each, outcome) for each in _readings(facts)):
        return attempt
    elif words := result.label or ", ".join(result.suggested):
        said = f"'{shorten(words)}'"
    else:
        said = "no preferred label"
    reason = f"Its verdict gives {said}, and so names none of the ways that its edges offer."
    missing = Result(outcome=FAILED, erred=True, code="verdict_missing", reason=reason)
    return replace(attempt, result=missing, updates={})


def _asks(program: Program, step: Step, reading: Attempt) -> bool:
    routers = program.routers(step)
    keys = {key for router in routers for key in program.keys_read_by(router)}
    ends = (program.steps[edge.jump_to] for each in routers for edge in program.edges[each.id])
    goals = (each.goal_condition for each in (step, *(end for end in ends if end.kind == "output")))
    keys |= {test.key for goal in goals if goal for test in comparisons(goal)}
    own_keys = {k for k in keys if k not in RUNNER_KEYS and not k.startswith(RUNNER_PREFIXES)}
    if keys & {OUTCOME, LABEL} or own_keys & reading.updates.keys():
        return True
    if any(len(program.plain_labels(router)) > 1 for router in routers):
        return True
    return reading.result.failed and (step.goal_gate or step.id in program.retries)


def _is_offered(program: Program, step: Step, facts: Facts) -> bool:
    """Whether the outcome is a usual one, one that an edge names, or one that nothing minds."""
    outcome, routers = facts.result.outcome, program.routers(step)
    tests = [test for each in routers for test in program.tests_of(each) if test.key == OUTCOME]
    # An unmet goal gate has its own way back.
    is_minded = tests or outcome == RETRY or (step.id in program.retries and not step.goal_gate)
    if outcome in OUTCOME_WORDS or not is_minded:
        return True
    labels = (edge.label for each in routers for edge in program.edges[each.id] if edge.label)
    return any(_mentions(test, facts) for test in tests) or any(
        outcome_of(split_label(label)[1]) == outcome for label in labels
    )


def _readings(facts: Facts) -> list[Facts]:
    """Adds the verdict without its suggested nodes, which must not excuse an unmatched label."""
    result = facts.result
    if not (result.label and result.suggested) or fold(result.label) in map(fold, result.suggested):
        return [facts]
    return [facts, replace(facts, result=result.model_copy(update={"suggested": ()}))]


def _names_its_route(program: Program, step: Step, facts: Facts, outcome: str) -> bool:
    """Whether the verdict itself picks each edge that it would take, where there is a choice."""
    prefers = bool(facts.result.label or facts.result.suggested)
    if not (prefers or outcome or isinstance(step, AgentStep)):
        return True  # a command that only sets keys
    hops = [(router, jump) for router, jump in route(program, step, facts) if jump]
    if any(_is_a_guess(program, router, jump, facts, outcome) for router, jump in hops):
        return False
    if not prefers or any(_is_preferred(jump, facts) for _, jump in hops):
        return True
    # It prefers a way that it would not take, so something else that it said must decide.
    conditions = [jump.condition for _, jump in hops if jump.condition]
    tested = {test.key for condition in conditions for test in comparisons(condition)}
    if OUTCOME in tested and not outcome:
        return False
    tests = (test for router, _ in hops for test in program.tests_of(router) if test.key == LABEL)
    if any(_mentions(test, facts) for test in tests):
        return True
    return LABEL not in tested and not any(
        _is_default_among_labels(program, router, jump, facts) for router, jump in hops
    )


def _is_a_guess(program: Program, router: Step, jump: Jump, facts: Facts, outcome: str) -> bool:
    """Whether the jump is one of several labelled edges, and nothing in the verdict names it."""
    if jump.condition or not jump.label or len(program.plain_labels(router) - {""}) < 2:
        return False
    unsaid = replace(facts, result=facts.result.model_copy(update={"outcome": outcome}))
    return named_edge(router, [jump], unsaid) is None


def _is_default_among_labels(program: Program, router: Step, jump: Jump, facts: Facts) -> bool:
    has_labels = len(program.plain_labels(router)) > 1 or LABEL in program.keys_read_by(router)
    return has_labels and not jump.condition and named_edge(router, [jump], facts) is None


def _is_preferred(jump: Jump, facts: Facts) -> bool:
    """Whether the verdict's label or suggested nodes name this jump."""
    result = facts.result
    if jump.target in result.suggested or fold(result.label) == fold(jump.target):
        return True
    tests = comparisons(jump.condition) if jump.condition else ()
    return bool(spellings(result.label) & spellings(jump.label or "")) or any(
        test.key == LABEL and test.op != "!=" and holds(test, facts) for test in tests
    )


def _mentions(test: Comparison, facts: Facts) -> bool:
    return holds(test, facts) != (test.op == "!=")
