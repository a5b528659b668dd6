"""Checks a workflow node, and the child that it runs."""

from collections.abc import Iterator

from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.validator import validate_graph
from workflows.definitions.children import SEPARATOR, Child, nested_nodes
from workflows.definitions.graph import Graph, Node
from workflows.definitions.limits import MAX_ID_LENGTH
from workflows.validation.problems import Problem
from workflows.validation.shapes import parse, shorten


def workflow_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    written = node.model_extra or {}
    if written.get("workflow") is None:
        message = (
            f"{place.opening} is a child workflow ({node.kind}) that names no workflow to run. "
            "Set its workflow to a stored graph's id or a file's path."
        )
        message += " To ask a person, make it a human node (shape=hexagon)." if node.prompt else ""
        yield place.problem("unsupported_kind", message, "kind")
        return
    child, shape_problems = parse(Child, {"id": node.id, **written}, place.location)
    yield from shape_problems
    if child is None:
        return
    if child.pin is None:
        yield from _missing(review, place, child)
        return
    opening = f"{place.opening} runs '{shorten(child.workflow)}'"
    if "steps" in child.pin.graph:
        message = f"{opening}, which is a pipeline. Only a graph can be a child."
        yield place.problem("not_a_graph", message, "workflow")
        return
    topology, problems, notices = validate_graph(child.pin.graph, review.directory, review.dialect)
    if child.pin.version is None:  # a stored child shows its own
        review.child_notices.append((place, child.workflow, notices))
    for problem in problems:
        yield place.problem(problem.code, f"{opening}. In it: {problem.message}", "workflow")
    if topology:
        yield from _id_problems(review, place, node, topology.graph)


def _missing(review: RuleContext, place: Place, child: Child) -> Iterator[Problem]:
    name, directory = shorten(child.workflow), review.directory
    if child.is_path and child.version:
        message = f"{place.opening} runs the file '{name}', which has no versions. Remove that."
        yield place.problem("invalid_value", message, "version")
    elif child.is_path:
        message = (
            f"{place.opening} names the file '{name}', and uploaded text cannot name files. "
            "Import that workflow, and name it by its id."
        )
        yield place.problem("bad_include", message, "workflow")
    elif directory and directory.find_workflow:
        if child.version and (newest := directory.find_workflow(child.workflow, None)):
            fault = f"version {child.version} of '{name}', whose newest is {newest.number}."
        else:
            hint = review.suggest("workflow", child.workflow, directory.workflow_ids())
            fault = f"the workflow '{name}', which is not stored.{hint or ' Add that one first.'}"
        yield place.problem("unknown_workflow", f"{place.opening} runs {fault}", "workflow")


def _id_problems(review: RuleContext, place: Place, node: Node, child: Graph) -> Iterator[Problem]:
    for step_id, _ in nested_nodes(child, node.id + SEPARATOR):
        if len(step_id) > MAX_ID_LENGTH:
            code, fault = "invalid_value", f"is longer than {MAX_ID_LENGTH} characters"
        elif step_id in review.topology.nodes or step_id in review.child_step_ids:
            code, fault = "duplicate_id", "another step has too"
        else:
            review.child_step_ids.add(step_id)
            continue
        message = (
            f"A step in the child of {place.title} would get the id '{shorten(step_id)}', which "
            f"{fault}. Give one of the nodes another id."
        )
        yield place.problem(code, message, "id")
        return
