"""What a workflow will cost, read and write, in words for whoever reviews it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from django.conf import settings
from django.utils import timezone

from kandev.connections.registry import all_tools
from kandev.utils.durations import seconds
from kandev.utils.text import counted, listed
from workflows.compiler.schedules import (
    describe_schedule,
    firings_a_month,
    schedule_fault,
    zone_fault,
)
from workflows.compiler.templates import as_text
from workflows.compiler.tool_calls import Call, ToolCalls
from workflows.definitions.children import all_nodes
from workflows.definitions.draft import ToolFinder
from workflows.definitions.graph import Graph, is_word
from workflows.definitions.tool_call import LAST_RUN, MAX_ITEMS
from workflows.definitions.topology import Topology
from workflows.guard.write_ceiling import write_ceiling, writes_in_words
from workflows.triggers.cron import firings
from workflows.validation.checking import Report
from workflows.validation.shapes import shorten

FIRINGS_SHOWN = 3


@dataclass(frozen=True)
class Forecast:
    cron: str
    zone: str
    words: str
    ceiling_a_month: int | None
    skips_missed: bool = False

    @property
    def next_firings(self) -> list[str]:
        return [words for _, words in self.next_times]

    @property
    def next_times(self) -> list[tuple[datetime, str]]:
        """Each of the next firings, with how it reads in the schedule's zone."""
        times = islice(firings(self.cron, self.zone, timezone.now()), FIRINGS_SHOWN)
        return [(time, f"{time:%a} {time.day} {time:%b %Y, %H:%M}") for time in times]


def forecast_of(report: Report) -> Forecast | None:
    """Returns the forecast, or None if the workflow has no valid schedule."""
    trigger = report.definition.trigger if isinstance(report.definition, Graph) else None
    if trigger is None or not trigger.schedule:
        return None
    cron, zone = trigger.schedule, trigger.timezone or settings.KANDEV_TIMEZONE
    if schedule_fault(cron) or zone_fault(zone):
        return None
    a_month = None if report.ceiling is None else report.ceiling * firings_a_month(cron)
    return Forecast(cron, zone, describe_schedule(cron), a_month, is_word(trigger.missed, "skip"))


def writes_of(report: Report, find_tools: ToolFinder = all_tools) -> dict[str, int | None]:
    """Returns the write ceiling using the installed tools, which a report may have lacked."""
    graph = report.definition
    if not isinstance(graph, Graph) or all(node.role != "tool_call" for node in all_nodes(graph)):
        return dict(report.writes)
    topology = Topology(graph)
    return dict(write_ceiling(topology, ToolCalls(topology, find_tools)))


def writes_as_text(report: Report) -> str:
    """Returns text such as "10 cards and 1 email", or "" if nothing is written."""
    return listed(writes_in_words(writes_of(report)))


class Summary(NamedTuple):
    verb: str
    tool: str
    words: str


def tool_summaries(report: Report) -> list[Summary]:
    if not isinstance(report.definition, Graph):
        return []
    topology = Topology(report.definition)
    return _summaries(topology, ToolCalls(topology, all_tools))


def _summaries(topology: Topology, calls: ToolCalls) -> list[Summary]:
    of_children = [
        each._replace(words=f"{each.words}, in '{shorten(topology.nodes[node_id].title)}'")
        for node_id, child in topology.children.items()
        for each in _summaries(child, calls.children[node_id])
    ]
    return _own_summaries(topology.graph, calls) + of_children


def _own_summaries(graph: Graph, calls: ToolCalls) -> list[Summary]:
    reads = [
        Summary("Reads", call.written.tool, _read(call))
        for call in calls.calls.values()
        if not call.writes
    ]
    reads += [
        Summary("May read", tool, f"when '{shorten(node.title)}' asks for it")
        for node in graph.nodes
        for tool in node.tool_names
    ]
    return reads + [
        Summary("Writes", calls.calls[node].written.tool, _written(calls, node))
        for node in calls.writing
    ]


def _window(since: Any) -> str:
    if since == LAST_RUN:
        return "since its last run"
    length = seconds(str(since)) or 0
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if length and length % size == 0:
            return f"of the last {unit if length == size else counted(int(length // size), unit)}"
    return f"of the last {shorten(str(since))}"


def _read(call: Call) -> str:
    args, most = dict(call.args), call.written.max_items
    since = args.pop("since", None) if call.tool and call.tool.takes_since else None
    parts = (
        f"{call.tool.noun if call.tool else 'item'}s{_with(args)}",
        since is not None and _window(since),
        call.written.only_new and "only those that it has not handled",
        most and f"at most {most:,} a run",
    )
    return ", ".join(part for part in parts if part)


def _written(calls: ToolCalls, node: str) -> str:
    call = calls.calls[node]
    most = calls.most_writes(node)
    words = f"at most {counted(most, call.noun)}{_with(call.args)}"
    reads = (each.written for each in calls.calls.values() if not each.writes)
    can_overflow = any(read.only_new and (read.max_items or MAX_ITEMS) > most for read in reads)
    return f"{words}, dropping any more" if can_overflow else words


def _with(args: dict[str, Any]) -> str:
    named = (f"{shorten(name)}: {shorten(as_text(value), 200)}" for name, value in args.items())
    return f" ({'; '.join(named)})" if args else ""
