"""An agent node's turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.utils import timezone

from kandev.agents.calls import CallFailed, ask, find_model, find_teammate, on_roster
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.agents.provider import current_provider
from kandev.agents.providers.base import Message, Prompt
from kandev.agents.providers.specs import parse_spec
from kandev.runs.claims import Claim
from workflows.compiler.ir import AgentStep
from workflows.runner import journal, prompts
from workflows.runner.changes import Attempt
from workflows.runner.program import Program
from workflows.runner.replies import erred, read_reply
from workflows.runner.state import Visit


def take_turn(claim: Claim, program: Program, step: AgentStep, trail: Sequence[Visit]) -> Attempt:
    """A call that fails is the node's error. A budget's refusal is raised, and fails the run."""
    order = claim.run.order
    teammate = find_teammate(step.agent or DEFAULT_TEAMMATE)
    model = find_model(order["model"] or own_model(step) or teammate.model)
    text = prompts.step_prompt(
        step,
        prompts.goal_of(program.ir.goal, order["inputs"]),
        order["inputs"],
        journal.earlier(claim.run, program, trail),
        prompts.ROOM_ON_A_LOCAL_MODEL if model.is_local else prompts.ROOM,
    )
    system = f"{teammate.introduction}\nToday is {timezone.localdate():%A, %Y-%m-%d}."
    # An effort was chosen for the step's own model, and another may refuse it.
    effort = None if order["model"] else step.reasoning_effort
    prompt = Prompt(system, (Message("user", text),), reasoning_effort=effort)
    deadline = step.timeout or settings.KANDEV_TURN_DEADLINE
    try:
        reply = ask(claim, model, prompt, charge=teammate.pk, deadline=deadline)
    except CallFailed as failure:
        return Attempt(erred(failure.code, failure.message), prompt=text)
    return replace(read_reply(reply, step.verdict), prompt=text)


def model_spec(step: AgentStep, order: Mapping[str, Any]) -> str:
    """The run's model, else the step's, else its teammate's. Empty stands for the default."""
    if spec := order["model"] or own_model(step):
        return str(spec)
    teammate = on_roster.first(step.agent or DEFAULT_TEAMMATE)
    return teammate.model if teammate else ""


def own_model(step: AgentStep) -> str:
    """A model with no provider is one of the provider that is set up."""
    if not step.model:
        return ""
    if step.provider:
        return f"{step.provider}:{step.model}"
    try:
        parse_spec(step.model)
    except ValueError:
        provider = parse_spec(current_provider().model).provider
        # A name meant for some hosted model must not set off a download.
        return f"{provider}:{step.model}" if provider not in ("local", "none") else step.model
    return step.model
