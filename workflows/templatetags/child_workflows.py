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
def with_newest_children(workflow: Workflow) -> Report | None:
    """Returns the workflow as it would be with them, or None if no child is newer."""
    graph = workflow.current.report.definition
    nodes = child_usage.nodes_with_newest_children(graph) if isinstance(graph, Graph) else None
    return (
        examine(Change(Draft(workflow.current.definition | {"nodes": nodes})), workflow)
        if nodes
        else None
    )


@register.filter
def pinned_nodes(report: Report) -> str:
    """Returns the nodes with their children pinned, so that saving takes the versions shown."""
    assert isinstance(report.definition, Graph)
    return json.dumps(report.definition.to_json()["nodes"])


register.filter(ceilings_in_words)


@register.filter
def workflow_steps(run: Run) -> list[WorkflowStep]:
    steps = program_of(run).ir.steps if run.kind == Kind.WORKFLOW else []
    return [step for step in steps if isinstance(step, WorkflowStep)]
