"""Writes "Limit loops to" into an author's text, so that the text can be stored as it stands."""

from workflows.definitions.graph import Graph
from workflows.editing.drafts import read_one, with_visit_limit
from workflows.services.saving import Change, examine


def with_loops_limited(text: str, file_name: str, limit: int | None) -> str:
    """Returns the text unchanged, unless it holds one graph with a loop that needs the limit."""
    if not limit:
        return text
    draft = read_one(text, file_name)
    report = examine(Change(draft))
    # A draft has no text of its own if the file holds more than that workflow.
    if draft.source_text and isinstance(report.definition, Graph) and report.diagnostics:
        return with_visit_limit(draft, report.definition, limit)
    return text
