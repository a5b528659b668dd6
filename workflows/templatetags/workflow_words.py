"""Pipelines, graphs and diagnostics in words for people."""

from django import template

from workflows.checking import Report
from workflows.compiler.schedules import describe_schedule
from workflows.graph import Graph, Node
from workflows.guard.diagnostics import Diagnostic
from workflows.guard.explain import explain
from workflows.pipeline import Action, Pipeline, Step

register = template.Library()
register.filter("explain", explain)
register.filter("schedule_in_words", describe_schedule)


@register.filter
def in_words(name: str) -> str:
    """`on_turn_complete` as `on turn complete`."""
    return name.replace("_", " ")


@register.filter
def affects(diagnostics: list[Diagnostic], step_id: str) -> bool:
    return any(hop.source_id == step_id for cycle in diagnostics for hop in cycle.trace)


@register.simple_tag
def describe_action(pipeline: Pipeline, step: Step, action: Action) -> str:
    destination = pipeline.destination(step, action)
    words = f"move to {destination.name}" if destination else in_words(action.type)
    if action.guard is not None:
        words += f", if {in_words(action.quorum_threshold or 'an unknown guard holds')}"
    return f"{words}, with approval" if action.requires_approval else words


@register.filter
def actions(step: Step) -> list[tuple[str, Action]]:
    return [(trigger, action) for trigger, listed in step.events.items() for action in listed]


@register.filter
def nodes_in_order(report: Report) -> list[Node]:
    """In the order in which they run, which need not be the one they were written in."""
    assert isinstance(report.definition, Graph)
    rank = {step.id: index for index, step in enumerate(report.ir.steps if report.ir else ())}
    return sorted(report.definition.nodes, key=lambda node: rank.get(node.id, 0))
