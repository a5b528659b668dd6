"""Checks, before a graph starts, for what would make it fail on this installation."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from kandev.access.roles import Actor
from kandev.agents.calls import find_model
from kandev.agents.providers.base import ModelError
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.registry import get_model
from kandev.agents.providers.specs import parse_spec
from kandev.agents.teammates import models_in_use
from kandev.exceptions import Refusal
from kandev.runs.ledger import Failure
from workflows.compiler.ir import IR, AgentStep, CommandStep, OutputStep
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline
from workflows.models import Workflow
from workflows.runner.replies import NO_SCRIPT
from workflows.runner.steps.coding_turn import coding_steps, missing_programs
from workflows.runner.steps.model_turn import model_spec, own_model
from workflows.runner.tools.arguments import authorize_tools
from workflows.services.directory import current_directory, missing_from
from workflows.validation.checking import Report, check
from workflows.validation.problems import Problem
from workflows.validation.shapes import shorten

ADVICE = "To run every step on one model, give --model (in the API, `model`)."
CONSOLE_ADVICE = "Connect it on the Agents page, or give the step another."
MEND = "Add it again, or edit the workflow."


def as_installed(report: Report) -> Report:
    """Checks the workflow again, against the current teammates, channels and tools."""
    if not isinstance(report.definition, Graph):
        return report
    return check(Draft(report.definition.to_json()), directory=current_directory())


def why_it_cannot_run(report: Report) -> list[Problem]:
    """Returns the problems that would stop a valid graph now, worded for the console."""
    if isinstance(report.definition, Pipeline):
        return [
            Problem("unknown_teammate", f"A step names {what}, which does not exist. {MEND}")
            for what in missing_from(current_directory(), report.definition)
        ]
    if report.ir is None:
        return []
    today = as_installed(report)
    if today.ir is None:
        return list(today.problems)
    problems = list(obstacles(today.ir, "", serves_local_models=False, in_console=True))
    coding = coding_steps(today.ir)
    agents = (s for s in today.ir.steps if isinstance(s, AgentStep) and s.id not in coding)
    try:
        if any(not model_spec(step, {"model": ""}) for step in agents):
            find_model()
        authorize_tools(today.ir, Actor())
    except (Failure, Refusal) as error:
        problems.append(Problem(error.code, error.message))
    return problems + list(missing_programs(coding, Path()))


def obstacles(
    ir: IR, model: str, serves_local_models: bool, in_console: bool = False
) -> Iterator[Problem]:
    """Yields a problem for each model, mail server or script that the graph needs and lacks.

    `model` overrides every step's. `serves_local_models` says that the caller starts them.
    The console's messages name no setting and no flag.
    """
    advice = CONSOLE_ADVICE if in_console else ADVICE
    mail_advice = "Ask whoever runs Kandev to set one up." if in_console else "Set EMAIL_HOST."
    wanted: dict[str, str | None] = {model: None} if model else {}
    coding = coding_steps(ir)
    for step in (step for step in ir.steps if step.id not in coding):
        if isinstance(step, AgentStep) and not model and (spec := model_spec(step, {"model": ""})):
            wanted.setdefault(spec, step.id)
        if isinstance(step, CommandStep) and not step.script:
            yield Problem(
                NO_SCRIPT.code, f"Node '{step.id}' cannot run. {NO_SCRIPT.reason}", step.id
            )
        destination = step.destination if isinstance(step, OutputStep) else None
        if destination and destination.kind == "email" and not settings.EMAIL_HOST:
            message = f"Node '{step.id}' sends email, and no server is set up. {mail_advice}"
            yield Problem("email_not_configured", message, step.id, "destination")
    for spec, node in wanted.items():
        if fault := _model_fault(spec, serves_local_models):
            who = f"Node '{node}'" if node else "The run"
            message = f"{who} asks for the model '{shorten(spec)}', {fault} {advice}"
            yield Problem("model_not_configured", message, node, "model")


def models_by_workflow() -> Iterator[tuple[str, set[str]]]:
    """Yields each saved graph's name, and the models that its steps name themselves."""
    for workflow in Workflow.objects.filter(kind=Workflow.Kind.GRAPH).select_related("latest"):
        definition = workflow.current.definition
        # Compiling is slow, so skip the graphs that cannot name a model.
        may_name_one = any("model" in node or "pinned" in node for node in definition["nodes"])
        if may_name_one or any("stylesheet" in key for key in definition):
            ir = check(Draft(definition)).ir
            steps = [step for step in (ir.steps if ir else ()) if isinstance(step, AgentStep)]
            yield workflow.name, {own_model(step) for step in steps}


def _model_fault(spec: str, serves_local_models: bool) -> str | None:
    try:
        parsed = parse_spec(spec)
    except ValueError:
        return f"whose provider is not set up: the default model is {current_provider().model}."
    try:
        model = get_model(spec)
    except ModelError as error:
        return f"which is not set up. {error.message}"
    if model is None:
        return "which is no model."
    needs_server = model.is_local and not serves_local_models
    if needs_server and parsed not in map(parse_spec, models_in_use()):
        return "which is not being served. Give it to a teammate, or make it the default."
    return None
