"""Reads Graphviz's DOT, with the leniencies that Attractor and Fabro files rely on."""

from dataclasses import replace
from functools import partial
from typing import Any

from workflows.definitions.draft import Draft
from workflows.definitions.graph import Node, Settings, read_switch
from workflows.formats.dot import harmonik
from workflows.formats.dot.attributes import Fields, edge_fields, graph_fields, node_fields
from workflows.formats.dot.dialects import KANDEV, WRITTEN_FOR, dialect_of, is_surely_foreign
from workflows.formats.dot.drawing import Drawing
from workflows.formats.dot.leniencies import tolerate
from workflows.formats.dot.loose_ends import draw_ends
from workflows.formats.dot.other_runners import INCLUDE, lacks_child
from workflows.formats.dot.parser import WRONG_QUOTE, parse
from workflows.formats.errors import syntax_error
from workflows.validation.problems import Location, Notice, Problem
from workflows.validation.shapes import field_path, shorten

_GRAPHS_CHILD = "stack.child_dotfile"


def read_dot(text: str, is_fabros: bool = False) -> list[Draft]:
    """Reads each digraph. `is_fabros` says that the file is named as Fabro's are."""
    return [_draft(drawing, is_fabros) for drawing in parse(text)]


def _draft(drawing: Drawing, is_fabros: bool) -> Draft:
    lines: dict[Location, int] = {}

    def placed(fields: Fields, location: Location, line: int) -> dict[str, Any]:
        lines[location] = line
        for key, field_line in fields.lines.items():
            lines[*location, key] = field_line
        return fields.values

    labels = drawing.subgraph_labels()
    nodes, edges = [], []
    for index, (node_id, node) in enumerate(drawing.nodes.items()):
        fields = node_fields(node_id, node.inherited, node.own, labels.get(node_id, []))
        nodes.append({"id": node_id, **placed(fields, ("nodes", index), node.line)})
    for index, (source, target, edge) in enumerate(drawing.edges):
        fields = edge_fields(edge.inherited, edge.own)
        edges.append({"from": source, "to": target, **placed(fields, ("edges", index), edge.line)})
    fields = graph_fields(drawing.name, drawing.root.attributes, drawing.line)
    data = {**placed(fields, (), drawing.line), "nodes": nodes, "edges": edges}
    _hand_down_child(data, lines)
    dialect = "fabro" if is_fabros else dialect_of(drawing, data)
    if data.get(WRITTEN_FOR) == KANDEV:
        del data[WRITTEN_FOR]
        dialect, is_fabros = "", False
    notices = _misplaced(drawing)
    # A slip in a graph of Kandev's own stays an error.
    if is_fabros or is_surely_foreign(drawing, data, dialect):
        if harmonik.is_harmoniks(data):
            harmonik.translate(data)
        notices += tuple(tolerate(drawing, data, is_fabros))
        if INCLUDE not in data:  # whose edges may go on from any node
            notices += tuple(draw_ends(data, dialect))
    elif drawing.single_quoted_line:
        raise syntax_error("DOT", WRONG_QUOTE.format("'"), drawing.single_quoted_line)
    return Draft(
        data,
        lines,
        notices=notices,
        dialect=dialect,
        reword=partial(_by_name, data),
    )


def _hand_down_child(data: dict[str, Any], lines: dict[Location, int]) -> None:
    """Attractor names the child on the graph, for each manager node that names none."""
    if not (path := data.get(_GRAPHS_CHILD)):
        return
    for index, node in enumerate(data["nodes"]):
        if lacks_child(node) and read_switch(node.get("stack.child_autostart")) is not False:
            node["workflow"], lines["nodes", index, "workflow"] = path, lines[_GRAPHS_CHILD,]
            data.pop(_GRAPHS_CHILD, None)


def _by_name(data: dict[str, Any], problem: Problem) -> Problem:
    """Names the node or edge in a problem, since `nodes[7].timeout` means nothing in DOT."""
    path = field_path(problem.location)
    match problem.location:
        case ("nodes", int(index), _, *_) if problem.message.startswith(path):
            owner = f"node '{shorten(data['nodes'][index]['id'])}'"
        case ("edges", int(index), _, *_) if problem.message.startswith(path):
            edge = data["edges"][index]
            owner = f"the edge from '{shorten(edge['from'])}' to '{shorten(edge['to'])}'"
        case _:
            return problem
    subject = f"The {field_path(problem.location[2:])} of {owner}"
    return replace(problem, message=subject + problem.message.removeprefix(path))


def _misplaced(drawing: Drawing) -> tuple[Notice, ...]:
    """Returns a notice for each setting that was put on a subgraph, where it does nothing."""
    attributes = dict(drawing.unused)
    for subgraph in drawing.subgraphs:
        attributes |= subgraph.attributes
    settings = (Settings.model_fields.keys() | Node.model_fields.keys()) - {"id"}
    return tuple(
        Notice(
            "unknown_key",
            f"'{shorten(key)}' is set on a subgraph, where it does nothing and is not stored. "
            "Set it on the graph, or in 'node [...]'.",
            field=key,
            line=value.line,
        )
        for key, value in attributes.items()
        if key in settings
    )
