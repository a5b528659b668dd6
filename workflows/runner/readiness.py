"""What would stop a graph in mid-run on this installation, found before it starts."""

from collections.abc import Iterator

from django.conf import settings

from kandev.agents.provider import current_provider
from kandev.agents.providers.base import ModelError
from kandev.agents.providers.registry import get_model
from kandev.agents.providers.specs import parse_spec
from kandev.agents.roster import models_in_use
from workflows.compiler.ir import IR, AgentStep, OutputStep
from workflows.problems import Problem
from workflows.runner.agent_steps import model_spec
from workflows.runner.coding_steps import coding_steps
from workflows.shapes import shorten


def obstacles(ir: IR, model: str, serves_local_models: bool) -> Iterator[Problem]:
    """`model` overrides every step's. `serves_local_models` says that the caller starts them."""
    wanted: dict[str, str | None] = {model: None} if model else {}
    by_programs = coding_steps(ir)
    for step in (step for step in ir.steps if step.id not in by_programs):
        if isinstance(step, AgentStep) and not model and (spec := model_spec(step, {"model": ""})):
            wanted.setdefault(spec, step.id)
        destination = step.destination if isinstance(step, OutputStep) else None
        if destination and destination.kind == "email" and not settings.EMAIL_HOST:
            message = f"Node '{step.id}' sends email, and no server is set up. Set EMAIL_HOST."
            yield Problem("email_not_configured", message, step.id, "destination")
    for spec, node in wanted.items():
        if fault := _model_fault(spec, serves_local_models):
            who = f"Node '{node}'" if node else "The run"
            message = (
                f"{who} asks for the model '{shorten(spec)}', {fault} "
                "To run every step on one model, give --model (in the API, `model`)."
            )
            yield Problem("model_not_configured", message, node, "model")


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
    if (
        model.is_local
        and not serves_local_models
        and parsed not in map(parse_spec, models_in_use())
    ):
        return "which is not being served. Give it to a teammate, or make it KANDEV_MODEL."
    return None
