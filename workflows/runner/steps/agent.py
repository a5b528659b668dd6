import threading

from kandev.runs.claims import Claim
from workflows.compiler.ir import AgentStep
from workflows.runner.machine.changes import Attempt, Started
from workflows.runner.machine.program import Program
from workflows.runner.steps.coding_turn import take_coding_turn
from workflows.runner.steps.model_turn import take_turn


def run(claim: Claim, program: Program, started: Started, stop: threading.Event) -> Attempt:
    step = started.step
    assert isinstance(step, AgentStep)
    if step.id in claim.run.order.get("coding_steps", ()):
        return take_coding_turn(claim, program, step, started.trail, stop, started.values)
    return take_turn(claim, program, step, started.trail, started.values)
