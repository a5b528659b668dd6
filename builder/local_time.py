"""Gives a new schedule the time zone of the person who asked for it."""

from typing import Any

from builder.reading.request import Request

# What a model writes when it was told of no zone.
_BY_DEFAULT = (None, "", "UTC", "Etc/UTC")


def in_askers_zone(graph: Any, request: Request, zone: str) -> Any:
    """Returns the graph with `zone` on its schedule, unless the words gave it another."""
    if not (zone and isinstance(graph, dict) and isinstance(graph.get("nodes"), list)):
        return graph
    unasked = (None, "") if request.zones else _BY_DEFAULT

    def lacks_zone(node: Any) -> bool:
        has_schedule = isinstance(node, dict) and bool(node.get("schedule"))
        return has_schedule and node.get("timezone") in unasked

    nodes = [node | {"timezone": zone} if lacks_zone(node) else node for node in graph["nodes"]]
    return graph | {"nodes": nodes}
