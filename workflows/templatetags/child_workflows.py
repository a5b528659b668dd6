import json

from django import template

from kandev.runs.models import Kind, Run
from kandev.utils.text import listed
from workflows.compiler.ir import WorkflowStep
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.models import Workflow
from workflows.runner.pins import program_of
from workflows.services import child_usage
from workflows.services.child_usage import ChildUse, Parent
from workflows.services.import_changes import ceilings_in_words
from workflows.services.saving import Change, examine
from workflows.validation.checking import Report

register = template.Library()


@register.filter
def children(report: Report) -> list[ChildUse]:
    graph = report.definition
    return child_usage.children_of(graph) if isinstance(graph, Graph) else []


@register.filter
def parents(workflow: Workflow) -> list[Parent]:
    return child_usage.parents_of(workflow) if workflow.kind == Workflow.Kind.GRAPH else []


@register.filter
def warning_for_parents(workflow: Workflow) -> str:
    """Returns what to add to the question that is asked before the workflow is deleted."""
    names = [f"“{parent.workflow.name}”" for parent in parents(workflow)]
    return f" It is used by {listed(names)}, which will go on running a copy." if names else ""


@register.filter
def nodes_with_newest_children(report: Report) -> str:
    graph = report.definition
    nodes = child_usage.nodes_with_newest_children(graph) if isinstance(graph, Graph) else None
    return json.dumps(nodes) if nodes else ""


@register.filter
def ceiling_with_newest_children(workflow: Workflow) -> str:
    graph = workflow.current.parsed
    assert isinstance(graph, Graph)
    data = graph.to_json() | {"nodes": child_usage.nodes_with_newest_children(graph)}
    report = examine(Change(Draft(data)), workflow)
    if not report.valid:
        return f"With it, this workflow would not be valid. {report.problems[0].message}"
    before, after = map(ceilings_in_words, (workflow.current.report, report))
    if before == after:
        return "With it, the ceiling stays the same."
    return f"With it, the ceiling would be {after}. It is now {before}."


@register.filter
def workflow_steps(run: Run) -> list[WorkflowStep]:
    steps = program_of(run).ir.steps if run.kind == Kind.WORKFLOW else []
    return [step for step in steps if isinstance(step, WorkflowStep)]
