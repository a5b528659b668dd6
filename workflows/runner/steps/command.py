import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from django.conf import settings

from kandev.runs.claims import Claim
from kandev.runs.folders import working_folder
from kandev.runs.models import Run
from kandev.runs.processes.groups import plain_environment, started
from kandev.runs.processes.policy import sandbox_for
from kandev.runs.processes.sandbox import Sandbox
from kandev.utils.masking import secrets_in
from workflows.compiler.ir import CommandStep
from workflows.deliveries.text import deliverable
from workflows.runner import journal
from workflows.runner.child_inputs import given_to
from workflows.runner.cuts import STDERR_CUT, TEXT_CUT, VARIABLE_CUT, Cuts
from workflows.runner.machine.changes import Attempt, Started, Warned
from workflows.runner.machine.program import Program
from workflows.runner.machine.state import Result, Visit
from workflows.runner.prompts import goal_of
from workflows.runner.replies import NO_SCRIPT, erred, read_command
from workflows.runner.state_file import write_inputs_file
from workflows.runner.steps.command_output import (
    KEPT_AT_EACH_END,
    Output,
    ends_of,
    exact,
    keep_exact,
)
from workflows.runner.steps.command_variables import MAX_VARIABLE_BYTES, fitted, input_variables


def run(claim: Claim, program: Program, started: Started, stop: threading.Event) -> Attempt:
    assert isinstance(started.step, CommandStep)
    return run_command(claim, program, started.step, started.texts, stop, started.visit)


def run_command(
    claim: Claim,
    program: Program,
    step: CommandStep,
    texts: Sequence[Visit],
    stop: threading.Event,
    visit: int = 0,
) -> Attempt:
    if not step.script:
        return Attempt(NO_SCRIPT)
    run, cuts, plain = claim.run, Cuts(step.name), plain_environment()
    output = Output(step.timeout or settings.KANDEV_COMMAND_DEADLINE, stop, secrets_in(plain))
    try:
        text, piped = _previous(run, program, texts)
        goal, inputs = given_to(program.ir, step, run.order["inputs"])
        cwd, inputs_file = working_folder(run), write_inputs_file(run, step.within, inputs)
        sandbox = _sandbox(run, step, cwd, inputs_file)
        given = {
            "goal": goal_of(goal, inputs, cuts),
            "previous_output": text,
            "run_id": run.pk,
            "run_folder": run.folder,
            "inputs_file": inputs_file,
        }
        env, cut_names = fitted(input_variables(inputs, step.script) | given)
        with tempfile.TemporaryFile(buffering=0) as stdin:
            stdin.write(piped)
            stdin.seek(0)
            argv, env = ["/bin/sh", "-c", "--", step.script], plain | env
            with started(claim, argv, cwd=cwd, env=env, stdin=stdin, sandbox=sandbox) as process:
                fault = output.collect(process)
            has_read_stdin = stdin.tell() > 0  # the command shares the file's position
    except OSError as error:
        return Attempt(erred("command_failed", f"It could not start: {error}."), prompt=step.script)
    attempt = _attempt_of(run, program, (step.id, visit), process.returncode, output, fault)
    warnings = (*cuts.warnings, *_cut_variables(step, cut_names, has_read_stdin), *attempt.warnings)
    return replace(attempt, prompt=step.script, warnings=warnings)


def _sandbox(run: Run, step: CommandStep, cwd: Path, inputs_file: Path) -> Sandbox | None:
    sandbox = sandbox_for(run, cwd, asked=step.sandbox, network=step.network)
    return sandbox and replace(sandbox, readable=(inputs_file,), writable=(run.folder,))


def _previous(run: Run, program: Program, texts: Sequence[Visit]) -> tuple[str, bytes]:
    """Returns the latest text, and the same for standard input: a command's as it was printed."""
    previous = [each for each in journal.earlier(run, program, texts) if each.text.strip()]
    text = deliverable("", previous) if previous else ""
    if not text or not isinstance(program.steps[texts[-1][0]], CommandStep):
        return text, text.encode()
    return text, exact(run, texts[-1], text) if len(texts) == 1 else f"{text}\n".encode()


def _attempt_of(
    run: Run, program: Program, visit: Visit, status: int, output: Output, fault: Result | None
) -> Attempt:
    # What a command printed before it was ended is incomplete anyway, and may be a flood.
    stdout, stderr = ends_of(output.stdout) if fault else output.stdout, ends_of(output.stderr)
    streams = stdout.decode(errors="replace"), stderr.decode(errors="replace")
    attempt = read_command(status, *streams, program.own_outcomes)
    try:
        keep_exact(run, visit, stdout, attempt.text)
    except OSError as error:
        fault = fault or erred("command_failed", f"Its output could not be kept: {error}.")
    warnings = list(attempt.warnings)
    kept = f"Only the first and the last {KEPT_AT_EACH_END >> 10} kB are kept"
    name = program.steps[visit[0]].name
    if stdout is not output.stdout:
        warnings.append(Warned(TEXT_CUT, f"The output of '{name}' was cut. {kept}."))
    if stderr is not output.stderr:
        warnings.append(Warned(STDERR_CUT, f"The standard error of '{name}' was cut. {kept}."))
    return replace(attempt, result=fault or attempt.result, warnings=tuple(warnings))


def _cut_variables(step: CommandStep, names: list[str], has_read_stdin: bool) -> Iterator[Warned]:
    """Warns of each cut variable, unless the command took the whole text from standard input."""
    for name in names:
        is_previous = name == "previous_output"
        limit = f"{MAX_VARIABLE_BYTES >> 10} kB"
        message = f"'{step.name}' got ${name} cut to {limit}, the most that a variable holds."
        message += " Its standard input has the whole text." if is_previous else ""
        if re.search(rf"\b{name}\b", step.script):
            yield Warned(TEXT_CUT, message)
        elif not (is_previous and has_read_stdin):  # a program that it calls may have used it
            yield Warned(VARIABLE_CUT, message)
