"""Analysing an editor's draft, which may be unfinished, against what it started from."""

from dataclasses import replace
from typing import Any

from workflows.checking import Report, check
from workflows.directory import current_directory
from workflows.draft import Draft
from workflows.errors import WorkflowInvalid
from workflows.problems import Problem

UNNAMED = {"name": "Draft"}


def analyze_draft(data: dict[str, Any]) -> Report:
    """Only a draft whose shape cannot be read is refused; a dangling move is merely a problem."""
    draft = {key: value for key, value in data.items() if key != "baseline"}
    baseline = None
    if (earlier := data.get("baseline")) not in (None, []):
        form = earlier if isinstance(earlier, dict) else {"steps": earlier}
        report = check(Draft(UNNAMED | form))
        baseline = report.definition
        if baseline is None:
            raise WorkflowInvalid([_in_baseline(problem) for problem in report.problems])
    report = check(Draft(UNNAMED | draft), directory=current_directory(), baseline=baseline)
    if report.definition is None:
        raise WorkflowInvalid(report.problems)
    return report


def _in_baseline(problem: Problem) -> Problem:
    field = f"baseline.{problem.field}" if problem.field else "baseline"
    return replace(problem, message=f"In the baseline: {problem.message}", field=field)
