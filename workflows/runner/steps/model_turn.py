"""An agent node's turn when its teammate is a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.utils import timezone

from kandev.agents import tool_loop
from kandev.agents.calls import (
    CallFailed,
    FinalFailure,
    find_model,
    find_teammate,
    on_roster,
    prompt_room,
)
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.agents.patience import Request
from kandev.agents.providers.base import Message, Model, Prompt
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.specs import parse_spec
from kandev.runs.claims import Claim
from kandev.runs.models import Run
from kandev.utils.text import listed
from workflows.compiler.ir import AgentStep
from workflows.runner import journal, prompts
from workflows.runner.child_inputs import given_to
from workflows.runner.cuts import Cuts
from workflows.runner.machine.changes import Attempt, Warned
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Visit
from workflows.runner.replies import erred, read_reply, read_reply_with_items
from workflows.runner.tools.items_request import items_request

MAX_INPUTS_NAMED = 5
MAX_TITLES_NAMED = 30


def take_turn(
    claim: Claim,
    program: Program,
    step: AgentStep,
    trail: Sequence[Visit],
    values: Mapping[str, str] | None = None,
) -> Attempt:
    """Calls the model. A failed call is the node's error; a budget refusal fails the run."""
    order = claim.run.order
    teammate = find_teammate(step.agent or DEFAULT_TEAMMATE)
    own = find_model(order["model"] or own_model(step) or teammate.model)
    request = items_request(program, step, claim.run)
    system = f"{teammate.introduction}\n{prompts.briefing(program.ir, timezone.localtime())}"
    has_data = any(node in program.reads for node, _ in trail)
    texts: dict[str, tuple[str, Sequence[Warned]]] = {}  # by model, since each has its own room

    def prompt_of(model: Model) -> Prompt:
        if model.spec not in texts:
            texts[model.spec] = prompt_for(
                claim.run, program, step, trail, _room(model), request, values
            )
        # The effort was chosen for the step's own model, and another may reject it.
        effort = step.reasoning_effort if model is own and not order["model"] else None
        messages = (Message("user", texts[model.spec][0]),)
        prompt = Prompt(system, messages, reasoning_effort=effort, has_data=has_data)
        if request and model.is_local and not step.verdict:  # else its JSON is rarely valid
            return replace(prompt, schema=request.reply_schema)
        return prompt

    deadline = step.timeout or settings.KANDEV_TURN_DEADLINE
    fallback = "" if order["model"] else teammate.fallback_model
    asked = Request(own, prompt_of, teammate.pk, deadline, fallback)
    try:
        answer = tool_loop.take_turn(claim, asked, step.tools, step.max_calls)
    except CallFailed as failure:
        result, is_final = erred(failure.code, failure.message), isinstance(failure, FinalFailure)
        return Attempt(result, prompt=texts[own.spec][0], is_final=is_final)
    model, reply = answer.model, answer.reply.text
    text, cuts = texts[model.spec]
    attempt = attempt_of(claim.run, step, reply, request, program)
    attempt = replace(attempt, prompt=text, warnings=(*cuts, *attempt.warnings))
    is_last = all(program.steps[edge.jump_to].kind == "output" for edge in program.edges[step.id])
    if model.is_local and program.reads and is_last and not request:
        return replace(attempt, warnings=(*attempt.warnings, *_unnamed(claim.run, step, reply)))
    return attempt


def _room(model: Model) -> int:
    """Returns the room for one part of a prompt. The parts and the items have 9 such shares."""
    if model.is_local:
        return prompts.ROOM_ON_A_LOCAL_MODEL
    return prompt_room(model, 9 * prompts.ROOM) // 9


def _unnamed(run: Run, step: AgentStep, reply: str) -> Iterator[Warned]:
    """Warns of the items that a reply does not name, since a small model often drops some."""
    said = " ".join(reply.casefold().split())
    titles = (item["title"] for source in run.sources.all() for item in source.items)
    missing = [
        f"“{t}”" for t in dict.fromkeys(titles) if " ".join(t.casefold().split()) not in said
    ]
    if more := len(missing[MAX_TITLES_NAMED:]):
        missing[MAX_TITLES_NAMED:] = [f"{more:,} more"]
    if missing:
        message = f"'{step.name}' ran on the local model, and does not name {listed(missing)}."
        yield Warned("items_not_named", message)


def prompt_for(
    run: Run,
    program: Program,
    step: AgentStep,
    trail: Sequence[Visit],
    room: int,
    request: prompts.ItemsRequest | None,
    values: Mapping[str, str] | None = None,
) -> prompts.StepPrompt:
    written, inputs = given_to(program.ir, step, run.order["inputs"])
    cuts = Cuts(step.name)
    goal = prompts.goal_of(written, inputs, cuts)
    earlier = journal.earlier(run, program, trail)
    failed = run.warnings.filter(code="step_failed").values_list("message", flat=True)
    failures = list(failed) if trail else []  # a first step needs no query
    return prompts.build_prompt(step, goal, inputs, earlier, room, request, failures, cuts, values)


def attempt_of(
    run: Run,
    step: AgentStep,
    reply: str,
    request: prompts.ItemsRequest | None,
    program: Program | None = None,
) -> Attempt:
    goal, inputs = "", run.order["inputs"]
    if program:
        goal, inputs = given_to(program.ir, step, inputs)
    # Every agent is shown the goal, unless an input replaces it.
    shown = step.prompt if inputs.get("goal") else f"{goal}\n{step.prompt}"
    if request:
        attempt = read_reply_with_items(reply, step.verdict, request.is_required, request.fewest)
    else:
        attempt = read_reply(reply, step.verdict)
    warnings = [
        Warned("missing_input", f"'{step.name}' uses the input '{name}', which was not given.")
        for name in prompts.missing_inputs(shown, inputs)[:MAX_INPUTS_NAMED]
    ]
    return replace(attempt, warnings=(*attempt.warnings, *warnings))


def model_spec(step: AgentStep, order: Mapping[str, Any]) -> str:
    """Returns the run's model, else the step's, else its teammate's. Empty means the default."""
    if spec := order["model"] or own_model(step):
        return str(spec)
    teammate = on_roster(step.agent or DEFAULT_TEAMMATE)
    return teammate.model if teammate else ""


def own_model(step: AgentStep) -> str:
    """Returns the step's model spec. A bare model name gets the configured provider."""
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
