"""Writes a graph as DOT that Graphviz draws, and that reads back as the same graph."""

import json
from collections.abc import Callable
from typing import Any

from workflows.definitions.graph import Graph, Node
from workflows.definitions.node_kinds import NODE_KINDS
from workflows.formats.dot import attributes
from workflows.formats.dot.attributes import OVERFLOW, Fields
from workflows.formats.dot.dialects import KANDEV, WRITTEN_FOR
from workflows.formats.dot.drawing import Attributes, Value
from workflows.formats.dot.scanner import quote
from workflows.formats.errors import UnwritableError
from workflows.validation.shapes import shorten

INDENT = "    "
WIDTH = 100

# The spellings that Graphviz, Attractor and Fabro know.
_NODE_KEYS = {"name": "label", "classes": "class", "default_choice": "human.default_choice"}
_TYPES: dict[str, str] = {
    name: kind.spellings[0] for name, kind in NODE_KINDS.items() if kind.spellings
}


def write_dot(graph: Graph) -> str:
    data = graph.to_json()
    edges = data.pop("edges")
    nodes = [
        statement(id_text(node.id), node_texts(node, fields))
        for node, fields in zip(graph.nodes, data.pop("nodes"), strict=True)
    ]
    name = graph.name.replace("\r", " ")
    texts = graph_texts(data)
    # On a line of its own, so that it never shows in the differences between two versions.
    settings = [f"{INDENT}{WRITTEN_FOR}={KANDEV}\n", statement("graph", texts) if texts else ""]
    sections = [settings, nodes, list(map(_edge, edges))]
    body = "\n".join("".join(section) for section in sections if section)
    return f"digraph {quote(name) + ' ' if name else ''}{{\n{body}}}\n"


def graph_texts(data: dict[str, Any]) -> dict[str, str]:
    """Returns the attributes for a graph's own settings."""
    data = {key: value for key, value in data.items() if key not in ("nodes", "edges")}
    name = data.get("name", "").replace("\r", " ")
    texts = _texts({key: value for key, value in data.items() if key != "name"})
    return _completed(data, texts, lambda own: attributes.graph_fields(name, own, 0))


def node_texts(node: Node, data: dict[str, Any]) -> dict[str, str]:
    """Returns the attributes for a node, which is also given in the JSON form."""

    def read(own: Attributes) -> Fields:
        return attributes.node_fields(node.id, {}, own, [])

    # Normalise the kind and the shape as the reader would. The node's meaning is unchanged.
    kind = node.declared_kind or str(node.kind)
    data = {key: value for key, value in data.items() if key not in ("id", "shape")}
    data["kind"] = kind
    if node.shape and node.shape != node.default_shape:
        data["shape"] = node.shape

    spelt = {_NODE_KEYS.get(key, key): value for key, value in data.items() if key != "kind"}
    spelt = {"shape": node.default_shape, **spelt}
    if spelt["shape"] == "tab" and node.no_tools:
        del spelt["no_tools"]
    if node.classes:
        spelt["class"] = ",".join(node.classes)
    if node.tool_names:
        spelt["tools"] = ",".join(map(str, node.tools))
    if node.destination:
        spelt["destination"] = ":".join(
            filter(None, (node.destination.kind, node.destination.target))
        )
    key = "inputs" if kind == "workflow" else "args"
    if kind in ("tool_call", "workflow") and isinstance(args := spelt.get(key), dict):
        is_text = args and all(value and isinstance(value, str) for value in args.values())
        dotted = {f"{key}.{name}": value for name, value in args.items()}
        spelt |= dotted if is_text else {key: json.dumps(args, ensure_ascii=False)}
    texts = _texts(spelt)
    if _read_back(texts, read)["kind"] != kind:
        texts |= _texts({"type": _TYPES.get(kind, kind)})
    return _completed(data, texts, read)


def _edge(data: dict[str, Any]) -> str:
    return statement(f"{id_text(data['from'])} -> {id_text(data['to'])}", edge_texts(data))


def edge_texts(data: dict[str, Any]) -> dict[str, str]:
    data = {key: value for key, value in data.items() if key not in ("from", "to")}
    return _completed(data, _texts(data), lambda own: attributes.edge_fields({}, own))


def id_text(node_id: str) -> str:
    if "\r" in node_id:
        message = f"DOT cannot hold the carriage return in the id '{shorten(node_id)}'. Use json."
        raise UnwritableError(message)
    return quote(node_id)


def _texts(data: dict[str, Any]) -> dict[str, str]:
    texts = {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in data.items()
        if isinstance(value, str | int | float) and key not in ("", OVERFLOW)
    }
    return {key: text for key, text in texts.items() if "\r" not in key + text}


def _read_back(texts: dict[str, str], read: Callable[[Attributes], Fields]) -> dict[str, Any]:
    return read({key: Value(text, 0) for key, text in texts.items()}).values


def _completed(
    data: dict[str, Any], texts: dict[str, str], read: Callable[[Attributes], Fields]
) -> dict[str, str]:
    """Adds, as JSON, whatever would not read back from the texts as it is."""
    restored = _read_back(texts, read)
    missed = {
        key: data.get(key)
        for key in data | restored
        if not _is_same(key, data.get(key), restored.get(key))
    }
    return texts | {OVERFLOW: json.dumps(missed, ensure_ascii=False)} if missed else texts


def _is_same(key: str, value: Any, restored: Any) -> bool:
    is_seconds = key in ("timeout", "duration") and type(value) is int
    return bool(restored == value or (is_seconds and restored == str(value)))


def statement(subject: str, texts: dict[str, str]) -> str:
    pairs = [f"{quote(key)}={quote(text)}" for key, text in texts.items()]
    line = f"{INDENT}{subject} [{', '.join(pairs)}]" if pairs else INDENT + subject
    if len(line) <= WIDTH or len(pairs) < 2:
        return f"{line}\n"
    listed = ",\n".join(INDENT * 2 + pair for pair in pairs)
    return f"{INDENT}{subject} [\n{listed}\n{INDENT}]\n"
