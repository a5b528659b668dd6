"""An agent node's turn when its teammate is a coding agent. Each visit is a new conversation."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from django.utils import timezone

from kandev.agents.calls import find_teammate
from kandev.agents.executors import unsupervised
from kandev.agents.executors.base import ExecutorMissing, Job
from kandev.agents.executors.progress import MAX_REPLY_LENGTH
from kandev.agents.executors.registry import find_program
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.runs.claims import Claim
from kandev.runs.folders import working_folder
from kandev.runs.ledger import Failure
from workflows.compiler.ir import IR, AgentStep
from workflows.runner import prompts
from workflows.runner.cuts import TEXT_CUT
from workflows.runner.machine.changes import Attempt, Warned
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Visit
from workflows.runner.replies import erred
from workflows.runner.steps.model_turn import attempt_of, prompt_for, take_turn
from workflows.runner.tools.items_request import items_request
from workflows.validation.problems import Problem


def coding_steps(ir: IR) -> dict[str, str]:
    """Maps each step that a coding agent would take now to its teammate."""
    asked = {
        step.id: step.agent or DEFAULT_TEAMMATE
        for step in ir.steps
        if isinstance(step, AgentStep) and not step.no_tools
    }
    agents = unsupervised.coding_agents_among(asked.values())
    return {step: teammate for step, teammate in asked.items() if teammate in agents}


def missing_programs(steps: dict[str, str], folder: Path) -> Iterator[Problem]:
    for teammate_id, step in {each: step for step, each in reversed(steps.items())}.items():
        teammate = find_teammate(teammate_id)
        try:
            find_program(teammate.executor, unsupervised.config_of(teammate), folder)
        except ExecutorMissing as missing:
            message = f"Node '{step}' is for '{teammate_id}', a coding agent. {missing}"
            yield Problem("executor_missing", message, step, "agent")


def take_coding_turn(
    claim: Claim,
    program: Program,
    step: AgentStep,
    trail: Sequence[Visit],
    stop: threading.Event,
    values: Mapping[str, str] | None = None,
) -> Attempt:
    """Runs a coding agent. Its failure is the node's error; an exceeded budget fails the run."""
    run, teammate = claim.run, find_teammate(step.agent or DEFAULT_TEAMMATE)
    if not teammate.executor:
        return take_turn(claim, program, step, trail, values)
    request = items_request(program, step, claim.run)
    text, cuts = prompt_for(run, program, step, trail, prompts.ROOM, request, values)
    briefing = prompts.briefing(program.ir, timezone.localtime())
    job = Job(
        prompt=f"{teammate.introduction}\n{briefing}\n\n{text}",
        folder=working_folder(run),
        log_path=unsupervised.log_of(run),
        charge=teammate.pk,
        max_seconds=step.timeout,
        sandbox=step.sandbox,
        network=step.network,
        stop=stop,
    )
    outcome = unsupervised.work(claim, teammate, job)
    if outcome.error_code == "budget_exceeded":
        raise Failure(outcome.error_code, outcome.error_message)
    if outcome.error_code:
        attempt = Attempt(erred(outcome.error_code, outcome.error_message))
    else:
        attempt = attempt_of(run, step, outcome.text, request, program)
    detail = "\n".join(
        filter(None, (attempt.detail, unsupervised.unverified(teammate, job.folder)))
    )
    warnings = [*cuts, *attempt.warnings]
    if len(outcome.text) >= MAX_REPLY_LENGTH:
        message = f"The reply of '{step.name}' was cut to its last {MAX_REPLY_LENGTH:,} characters."
        warnings.append(Warned(TEXT_CUT, message))
    return replace(attempt, prompt=text, detail=detail, warnings=tuple(warnings))
