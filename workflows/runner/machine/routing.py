import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace

from workflows.compiler.conditions import comparisons, number
from workflows.compiler.ir import (
    AgentStep,
    CommandStep,
    Comparison,
    Condition,
    ConditionStep,
    Jump,
    Step,
    ToolStep,
    WorkflowStep,
    WorkStep,
)
from workflows.compiler.spelling import fold, outcome_of, says_nothing_new, spellings, split_label
from workflows.compiler.verdicts import MAX_CONDITIONS_AHEAD
from workflows.runner.machine.context import is_true
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Result
from workflows.validation.shapes import shorten

PATTERN_SECONDS = 1.0
FREE_TEXT = "freeform"  # the key of an answer that is none of the choices

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOOLEAN_LABELS = {True: ("yes", "true"), False: ("no", "false")}


class SlowPatternError(Exception):
    pass


@dataclass(frozen=True)
class Facts:
    result: Result
    context: Mapping[str, str]
    visit: int

    def __getitem__(self, key: str) -> str:
        match key:
            case "outcome":
                return self.result.outcome
            case "preferred_label":
                return self.result.label
            case "internal.node_visit_count":
                return str(self.visit)
            case "tool.output" | "command.output":
                key = "tool_stdout"
            case "tool.last_line" if key not in self.context:
                return self["tool_stdout"].rpartition("\n")[2].strip()
        return self.context.get(key, "")


def choose(program: Program, step: Step, facts: Facts) -> Jump | None:
    edges = program.edges[step.id]
    plain = [edge for edge in edges if edge.condition is None]
    fitting = next((e for e in edges if e.condition and _fits(step, e.condition, facts)), None)
    if jump := fitting or named_edge(step, plain, facts):
        return jump
    # Where labels tell the edges apart, each is a decision, and none is a default.
    decides = isinstance(step, AgentStep | CommandStep | ConditionStep)
    is_choice = decides and len(program.plain_labels(step) - {""}) > 1
    defaults = [edge for edge in plain if not (is_choice and edge.label)]
    if not facts.result.failed:
        return next(iter(_fallbacks(step, defaults or plain)), None)
    may_fall_back = len(plain) < len(edges) and not facts.result.erred
    for edge in defaults:
        target = program.steps[edge.jump_to]
        if step.continues_on_failure or _routes(target) or _turns_back(target, facts):
            return edge
        if may_fall_back and target.kind != "output":
            return edge
    return program.retries.get(step.id)


def route(program: Program, step: Step, facts: Facts) -> list[tuple[Step, Jump | None]]:
    """Returns the jump that a result would take at the step, and at each condition after it."""
    hops = [(step, jump := choose(program, step, facts))]
    while jump and len(hops) <= MAX_CONDITIONS_AHEAD:
        if not isinstance(step := program.steps[jump.jump_to], ConditionStep):
            break
        hops.append((step, jump := choose(program, step, facts)))
    return hops


def holds(condition: Condition, facts: Facts) -> bool:
    if isinstance(condition, Comparison):
        return _compare(condition, facts[condition.key])
    parts = (holds(part, facts) for part in condition.of)
    return all(parts) if condition.op == "and" else any(parts) != (condition.op == "not")


def _fits(step: Step, condition: Condition, facts: Facts) -> bool:
    """Whether the condition holds. After an error, a test of the verdict must be for a failure.

    `preferred_label!=Reject` holds where there is no verdict at all, and must not approve.
    """
    if not holds(condition, facts):
        return False
    if not facts.result.erred or isinstance(step, ToolStep):
        return True
    tests = [test for test in comparisons(condition) if test.key in ("outcome", "preferred_label")]
    success = replace(facts, result=Result())
    return not tests or any(holds(test, facts) != holds(test, success) for test in tests)


def _compare(test: Comparison, actual: str) -> bool:
    match test.op:
        case "is_true":
            return is_true(actual)
        case "=" | "!=":
            return _equals(test.key, actual, test.value) == (test.op == "=")
        case "contains":
            return test.value in actual
        case "matches":
            return _matches(test.value, actual)
    left, right = number(actual), number(test.value)
    return left is not None and right is not None and bool(_ORDERINGS[test.op](left, right))


def _equals(key: str, actual: str, wanted: str) -> bool:
    if actual == wanted:
        return True
    if key == "preferred_label":
        return bool(spellings(actual) & spellings(wanted))
    # In Attractor, a choice that was given no key has its initial for one.
    if key == "human.gate.selected" and len(wanted) == 1 and wanted.isalpha():
        return actual != FREE_TEXT and actual[:1].upper() == wanted.upper()
    # Long runs of digits are ids, which floats would confuse.
    is_short = len(actual) < 16 and len(wanted) < 16
    return is_short and number(actual) is not None and number(actual) == number(wanted)


def _matches(pattern: str, text: str) -> bool:
    import regex

    try:
        return regex.search(pattern, text, timeout=PATTERN_SECONDS) is not None
    except (TimeoutError, MemoryError) as error:
        raise SlowPatternError(shorten(pattern)) from error


def named_edge(step: Step, plain: list[Jump], facts: Facts) -> Jump | None:
    """Returns the edge that a field, a label, a suggested node or an outcome names."""
    result, labelled = facts.result, [(edge.label, edge) for edge in plain if edge.label]
    wanted = [fold(result.label), fold(split_label(result.label)[1])]
    if (field := _field_of(step)) and not result.erred:
        wanted[:0] = _BOOLEAN_LABELS[is_true(facts[field])]
    for word in filter(None, wanted):
        if found := next((edge for label, edge in labelled if word in spellings(label)), None):
            return found
    unlabelled = (edge.target for edge in plain if not edge.label)
    for node in (
        *(each for each in unlabelled if fold(each) == fold(result.label)),
        *result.suggested,
    ):
        if found := next((edge for edge in plain if edge.target == node), None):
            return found
    by_outcome = (e for label, e in labelled if outcome_of(split_label(label)[1]) == result.outcome)
    return next(by_outcome, None)


def _fallbacks(step: Step, plain: list[Jump]) -> list[Jump]:
    """Returns the edges usable as a default: not those labelled yes, no or nothing new."""
    if isinstance(step, ToolStep | WorkflowStep) or (isinstance(step, WorkStep) and step.filter):
        return [edge for edge in plain if not says_nothing_new(edge.label)]
    if not _field_of(step):
        return plain
    answers = {word for words in _BOOLEAN_LABELS.values() for word in words}
    return [edge for edge in plain if not spellings(edge.label or "") & answers]


def _field_of(step: Step) -> str | None:
    return step.field if isinstance(step, AgentStep | ConditionStep) else None


def _routes(step: Step) -> bool:
    return isinstance(step, ConditionStep) or (isinstance(step, AgentStep) and step.routes)


def _turns_back(step: Step, facts: Facts) -> bool:
    """Whether the step is an output whose goal condition would not let the run end."""
    goal = step.goal_condition if step.kind == "output" else None
    return goal is not None and not holds(goal, facts)
