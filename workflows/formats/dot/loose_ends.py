"""In other runners a run or a branch ends at a node with no edge. Kandev needs that end drawn."""

from collections.abc import Iterator
from typing import Any

from workflows.compiler.last_steps import added_end, last_steps
from workflows.definitions.draft import Dialect
from workflows.definitions.graph import Graph
from workflows.definitions.topology import Topology
from workflows.formats.dot.attributes import ID_KINDS
from workflows.validation.problems import Notice
from workflows.validation.shapes import parse, shorten

Data = dict[str, Any]


def draw_ends(data: Data, dialect: Dialect) -> Iterator[Notice]:
    """Draws an edge from each such node that is no last step. What is added comes last."""
    loose = {edge["to"] for edge in data["edges"]} - {edge["from"] for edge in data["edges"]}
    loose -= {node["id"] for node in data["nodes"] if node.get("kind") in ("output", "fork")}
    if not loose or (graph := parse(Graph, data)[0]) is None:
        return
    topology = Topology(graph)
    # In the specification these ids end a run, whatever their shape.
    exits = {node_id for node_id in loose if ID_KINDS.get(node_id.lower()) == "output"}
    if not exits and "output" not in topology.roles.values():  # which no runner accepts
        return
    loose -= last_steps(topology) - exits
    joins = _joins_beside(topology)
    for index, node in enumerate(list(data["nodes"])):
        node_id, end = node["id"], added_end(node["id"])
        if node_id not in loose or end in topology.nodes:
            continue
        if join := joins.get(node_id):
            data["edges"].append({"from": node_id, "to": join})
            added = f"one to its fork's join, '{shorten(join)}'"
        elif node.get("kind") == "human" and node_id in exits:
            node["kind"] = "output"
            message = f"Node '{shorten(node_id)}' ends the run by its id, so nobody is asked there."
            yield Notice("last_step", message, node_id, location=("nodes", index))
            continue
        elif node.get("kind") == "human":
            # A question with no choices fails in the specification.
            data["nodes"].append({"id": end, "kind": "command", "script": "exit 1"})
            data["edges"].append({"from": node_id, "to": end, "label": "End"})
            added = "the choice End, which fails the run"
        else:
            data["nodes"].append({"id": end, "kind": "output"})
            data["edges"].append({"from": node_id, "to": end})
            if dialect == "fabro" or "on_failure" in data or "on_failure" in node:
                node["on_failure"] = "exit"  # a failure must not take the new edge
            added = f"the output '{shorten(end)}': the run then succeeds if the node does"
        message = f"Node '{shorten(node_id)}' has no edge, so Kandev adds {added}."
        yield Notice("last_step", message, node_id, location=("nodes", index))


def _joins_beside(topology: Topology) -> dict[str, str]:
    """Maps each branch of a fork that also has an edge straight to a join to that join."""
    found: dict[str, str] = {}
    for node_id, edges in topology.edges_from.items():
        joins = [edge.target for edge in edges if topology.roles[edge.target] == "join"]
        if topology.roles[node_id] == "fork" and joins:
            found |= {edge.target: joins[0] for edge in edges if edge.target not in joins}
    return found
