"""Writes a changed graph into its author's source, and keeps the rest of the text as it is."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.patching import documents, dot, toml, yaml
from workflows.editing.patching.changes import Data, comparable, without_added_pins
from workflows.editing.patching.splices import CannotPatch
from workflows.formats import includes, registry
from workflows.formats.documents import normalize
from workflows.formats.dot.dialects import KANDEV, WRITTEN_FOR
from workflows.formats.errors import unreadable
from workflows.validation.problems import UnreadableError
from workflows.validation.shapes import parse

# One change can cause another, through DOT's defaults or YAML's aliases. A later pass undoes that.
MAX_PASSES = 3

Patcher = Callable[[str, Data, Data], str]  # (the text, its graph, the wanted graph) -> new text


class Patched(NamedTuple):
    text: str
    format: str
    is_rewritten: bool = False  # written afresh, with its comments gathered at the top


def patch_source(text: str, graph: Graph, format: str = "") -> Patched:
    """Returns the text, changed only where `graph` differs from it, with every comment kept.

    The result reads back as `graph`, apart from the order of nodes and edges. `format` is a hint,
    for a text that does not show its own. Raises UnreadableError unless the text holds one graph,
    or if no text would read back as `graph`.
    """
    text = normalize(text)
    draft = _read(text, format)
    format, before = draft.source_format, _graph_in(draft)
    wanted = without_added_pins(graph.to_json(), before)
    if comparable(before) == comparable(wanted):
        return Patched(text, format)
    for patcher in _patchers(format):
        with suppress(CannotPatch, UnreadableError, registry.UnwritableError):
            return Patched(_patched(text, format, wanted, patcher), format)
    return _rewritten(comments_in(text, format), format, wanted)


def comments_in(text: str, format: str) -> list[str]:
    find = {"dot": dot.comments, "toml": toml.comments, "yaml": yaml.comments}.get(format)
    return [text[start:end] for start, end in find(text)] if find else []


def _patchers(format: str) -> Iterator[Patcher]:
    if format == "dot":
        yield dot.patch
        # In another runner's file the reader would add an end to a node that has lost its edge.
        yield lambda text, present, wanted: dot.patch(text, present, wanted | {WRITTEN_FOR: KANDEV})
        return
    syntax = {"toml": toml.SYNTAX, "yaml": yaml.SYNTAX, "json": yaml.JSON_SYNTAX}[format]
    yield partial(documents.patch, syntax, keep_linear=True)
    yield partial(documents.patch, syntax, keep_linear=False)


def _patched(text: str, format: str, wanted: Data, patcher: Patcher) -> str:
    spelt = (lambda data: data) if format == "json" else includes.escape
    text = text if text.endswith("\n") else text + "\n"
    written, goal = sorted(comments_in(text, format)), comparable(wanted)
    present = _graph_in(_read(text, format))
    for _ in range(MAX_PASSES):
        text = patcher(text, spelt(present), spelt(wanted))
        present = _graph_in(_read(text, format))
        if comparable(present) == goal and sorted(comments_in(text, format)) == written:
            return text
    raise CannotPatch


def _rewritten(comments: list[str], format: str, wanted: Data) -> Patched:
    graph = Graph.model_validate(wanted)
    lines = [line for comment in comments for line in comment.splitlines()]
    hashed = [line if line.startswith("#") else f"# {line}" for line in lines]
    # YAML is the last resort, since it holds more than DOT and TOML, and comments too.
    for written_as, heading in ((format, comments), ("yaml", hashed)):
        with suppress(UnreadableError, registry.UnwritableError):
            text = "\n".join([*heading, registry.write([graph], written_as)])
            if comparable(_graph_in(_read(text, written_as))) == comparable(wanted):
                return Patched(text, written_as, is_rewritten=True)
    raise unreadable("cannot_export", "The changed graph cannot be written as text. Undo it.")


def _read(text: str, format: str) -> Draft:
    # A file's name would become that of an unnamed digraph.
    name = f"workflow{registry.FORMATS[format]}" if format in ("json", "yaml", "toml") else ""
    first, *others = registry.read_text(text, name=name)
    if others:
        raise unreadable("several_workflows", "The text holds several workflows. Keep one here.")
    return first


def _graph_in(draft: Draft) -> Data:
    graph, _ = parse(Graph, draft.data)
    if graph is None:
        raise unreadable("not_a_graph", "The text does not hold a graph that can be read.")
    return graph.to_json()
