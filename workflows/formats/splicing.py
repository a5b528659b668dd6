"""A DOT graph's `include`, which adds another file's nodes and edges to its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from workflows.definitions.draft import Draft
from workflows.formats.dot.other_runners import INCLUDE
from workflows.formats.errors import unreadable
from workflows.validation.problems import Problem, UnreadableError
from workflows.validation.shapes import shorten


def with_included(draft: Draft, read: Callable[[str], list[Draft]]) -> Draft:
    """Adds the included graph. Where both describe a node, the including one's attributes win."""
    written = draft.data.get(INCLUDE)
    if not (draft.dialect and isinstance(written, str)):
        return draft
    try:
        part = _only_graph(read(written.removeprefix("@")))
    except UnreadableError as error:
        message = f"The include '{shorten(written)}' was not read. {error}"
        problem = Problem("bad_include", message, field=INCLUDE, location=(INCLUDE,))
        return replace(draft, problems=(*draft.problems, problem))
    data, lines = draft.data, dict(draft.lines)
    own = {node["id"]: node for node in data["nodes"]}
    for node in part.data["nodes"]:
        if mine := own.get(node["id"]):
            is_default = mine["kind"] == "agent" and "prompt" not in mine
            mine.update(node | mine | ({"kind": node["kind"]} if is_default else {}))
    added = [node for node in _written(part, "nodes") if node["id"] not in own]
    for key, items in (("nodes", added), ("edges", _written(part, "edges"))):
        for item in items:
            lines[key, len(data[key])] = lines[INCLUDE,]
            data[key].append(item)
    del data[INCLUDE]
    return replace(draft, lines=lines, source_text="")


def _written(part: Draft, key: str) -> list[dict[str, Any]]:
    """Leaves out the ends that the reader drew, since the including graph may go on from there."""
    return [item for index, item in enumerate(part.data[key]) if (key, index) in part.lines]


def _only_graph(drafts: list[Draft]) -> Draft:
    if len(drafts) != 1 or drafts[0].source_format != "dot":
        raise unreadable("bad_include", "It must hold one digraph.")
    if drafts[0].problems:
        raise UnreadableError(drafts[0].problems[0])
    return drafts[0]
