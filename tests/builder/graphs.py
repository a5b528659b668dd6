"""Graphs that a model might propose."""

from tests.factories import digest, line


def with_node(node):
    start, write, send = digest()["nodes"]
    return {"name": "Weekly digest", **line(start, write, node, send)}


def checked_loop(**limit):
    graph = with_node({"id": "check", "kind": "condition"})
    graph["nodes"][1] |= limit
    graph["edges"][-1]["condition"] = "outcome=succeeded"
    graph["edges"].append({"from": "check", "to": "write", "condition": "outcome=failed"})
    return graph


def reviewed_loop(**gate):
    graph = with_node({"id": "gate", "kind": "human", "prompt": "Send it?", **gate})
    graph["edges"][-1]["label"] = "Approve"
    graph["edges"].append({"from": "gate", "to": "write", "label": "Revise"})
    return graph
