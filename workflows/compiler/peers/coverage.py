"""Whether the conditions on a node's edges, taken together, leave an outcome no gap."""

from itertools import product

from workflows.compiler.conditions import comparisons
from workflows.compiler.ir import Comparison, Condition

# Each further test doubles the cases. Past this many, only the first are taken into account.
MAX_TESTS = 5

Test = tuple[str, str, str]


def covers(conditions: list[Condition], outcome: str) -> bool:
    """Whether one of them holds with this outcome, whatever the context."""
    tests: list[Test] = []
    counted = []
    for condition in conditions:
        own = [_test(each) for each in comparisons(condition) if not _is_outcome(each)]
        if len(more := list(dict.fromkeys([*tests, *own]))) <= MAX_TESTS:
            tests = more
            counted.append(condition)
    cases = (
        dict(zip(tests, truths, strict=True))
        for truths in product((False, True), repeat=len(tests))
    )
    return all(any(_holds(each, outcome, case) for each in counted) for case in cases)


def _holds(condition: Condition, outcome: str, case: dict[Test, bool]) -> bool:
    if isinstance(condition, Comparison):
        is_so = condition.value == outcome if _is_outcome(condition) else case[_test(condition)]
        return is_so != (condition.op == "!=")
    parts = (_holds(part, outcome, case) for part in condition.of)
    return all(parts) if condition.op == "and" else any(parts) != (condition.op == "not")


def _test(comparison: Comparison) -> Test:
    return comparison.key, comparison.op.removeprefix("!"), comparison.value


def _is_outcome(comparison: Comparison) -> bool:
    return comparison.key == "outcome" and comparison.op in ("=", "!=")
