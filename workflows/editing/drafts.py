"""Reads and analyses an editor's draft, and limits its loops without losing comments."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline
from workflows.editing.diffs import DiffLine, differences
from workflows.editing.patching.source import patch_source
from workflows.exceptions import WorkflowInvalid
from workflows.formats import registry
from workflows.models import WorkflowVersion
from workflows.services.directory import current_directory
from workflows.validation.checking import Report, check
from workflows.validation.problems import Problem, UnreadableError
from workflows.validation.shapes import parse


def read_or_refuse(text: str, file_name: str = "") -> Draft:
    drafts = registry.read_text(text, name=file_name)
    if len(drafts) != 1:
        message = f"The text holds {len(drafts)} workflows. Keep one here, or import the file."
        raise UnreadableError(Problem("several_workflows", message))
    return drafts[0]


def read_one(text: str, file_name: str = "") -> Draft:
    """Reads one workflow. Unreadable text gives an empty draft with problems."""
    try:
        return read_or_refuse(text, file_name)
    except UnreadableError as error:
        return Draft({}, problems=error.problems)


def source_of(version: WorkflowVersion) -> str:
    """Returns the author's source if stored, else a generated one."""
    return version.source_text or _written(version)


def with_visit_limit(draft: Draft, graph: Graph, limit: int) -> str:
    """Returns the draft's text with `max_node_visits` set, and its comments kept."""
    # The draft comes first, since a checked graph also has the defaults that saving adds.
    written = parse(Graph, draft.data)[0] or graph
    limited = written.model_copy(update={"max_node_visits": limit})
    with suppress(UnreadableError):  # a draft may have no text of its own
        return patch_source(draft.source_text, limited, draft.source_format).text
    return _as_text(limited, draft.source_format)


def changes_in(version: WorkflowVersion, previous: WorkflowVersion | None) -> list[DiffLine]:
    # Compare like with like: an author's text and a generated one differ in every line.
    is_as_written = version.source_text and (previous is None or previous.source_text)
    text_of = source_of if is_as_written else _written
    return differences(text_of(previous) if previous else "", text_of(version))


def _written(version: WorkflowVersion) -> str:
    return _as_text(version.parsed, "dot" if isinstance(version.parsed, Graph) else "yaml")


def _as_text(definition: Pipeline | Graph, format: str) -> str:
    with suppress(registry.UnwritableError):
        return registry.write([definition], format)
    return registry.write([definition], "json")


UNNAMED = {"name": "Draft"}


def analyze_draft(data: dict[str, Any]) -> Report:
    """Analyses a draft. A malformed one raises; other faults are reported as problems."""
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
