"""A workflow as text in an editor: reading it, and limiting its loops without losing a comment."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from workflows.draft import Draft
from workflows.formats import registry
from workflows.graph import Graph
from workflows.models import WorkflowVersion
from workflows.problems import Problem, UnreadableError

MOST_LINES_COMPARED = 5_000  # past this, finding the fewest changes takes too long
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_WRITTEN_LIMIT = re.compile(r"""(max_node_visits["']?\s*[=:]\s*["']?)\d+""")


class DiffLine(NamedTuple):
    kind: str  # added, removed, same or hunk
    old: int | None
    new: int | None
    text: str


def read_one(text: str, file_name: str = "") -> Draft:
    """Text that cannot be read is an empty draft with problems."""
    try:
        drafts = registry.read_text(text, name=file_name)
    except UnreadableError as error:
        return Draft({}, problems=error.problems)
    if len(drafts) == 1:
        return drafts[0]
    message = f"The text holds {len(drafts)} workflows, and this checks one at a time."
    return Draft({}, problems=(Problem("several_workflows", message),))


def source_of(version: WorkflowVersion) -> str:
    """As it was written, if it came from text."""
    return version.source_text or _written(version)


def with_visit_limit(draft: Draft, graph: Graph, limit: int) -> str:
    """The text with `max_node_visits` set: by one changed line where that reads back right."""
    wanted = draft.data | {"max_node_visits": limit}
    for text in _texts_with_limit(draft.source_text, draft.source_format, limit):
        if read_one(text).data == wanted:
            return text
    limited = graph.model_copy(update={"max_node_visits": limit})
    with suppress(registry.UnwritableError):
        return registry.write([limited], draft.source_format)
    return registry.write([limited], "json")


def changes_in(version: WorkflowVersion, previous: WorkflowVersion | None) -> list[DiffLine]:
    # Text beside a form that was written for it would differ in every line.
    is_as_written = version.source_text and (previous is None or previous.source_text)
    text_of = source_of if is_as_written else _written
    old, new = (text_of(each).splitlines() if each else [] for each in (previous, version))
    return list(_numbered(old[:MOST_LINES_COMPARED], new[:MOST_LINES_COMPARED]))


def _written(version: WorkflowVersion) -> str:
    with suppress(registry.UnwritableError):
        return registry.write(
            [version.parsed], "dot" if isinstance(version.parsed, Graph) else "yaml"
        )
    return registry.write([version.parsed], "json")


def _texts_with_limit(text: str, format: str, limit: int) -> Iterator[str]:
    yield _WRITTEN_LIMIT.sub(rf"\g<1>{limit}", text)
    if format == "dot":
        before, brace, after = text.rpartition("}")
        yield f"{before.rstrip()}\n\n    graph [max_node_visits={limit}]\n{brace}{after}"
    elif format == "toml":
        yield re.sub(r"(?m)^(?=name\s*=)", f"max_node_visits = {limit}\n", text, count=1)
    elif format == "yaml":
        yield f"{text.rstrip()}\nmax_node_visits: {limit}\n"


def _numbered(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    at_old = at_new = 0
    for line in list(difflib.unified_diff(old, new, lineterm=""))[2:]:
        if hunk := _HUNK.match(line):
            at_old, at_new = int(hunk[1]), int(hunk[2])
            yield DiffLine("hunk", None, None, line)
            continue
        kind = {"+": "added", "-": "removed"}.get(line[0], "same")
        yield DiffLine(
            kind, None if kind == "added" else at_old, None if kind == "removed" else at_new, line
        )
        at_old += kind != "added"
        at_new += kind != "removed"
