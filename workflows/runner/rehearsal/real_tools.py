"""Rehearses with this installation's tools: their real schemas and, optionally, real reads."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from kandev.connections.tools import ToolError
from kandev.runs.ledger import Failure
from kandev.runs.models import Run
from kandev.utils.text import listed
from workflows.compiler.ir import AgentStep, ToolStep
from workflows.runner.machine.changes import Attempt
from workflows.runner.machine.program import Program
from workflows.runner.prompts import ItemsRequest
from workflows.runner.readiness import MEND, as_installed
from workflows.runner.rehearsal.outcomes import OutcomePicker
from workflows.runner.rehearsal.walk import Rehearsal, rehearse
from workflows.runner.replies import erred
from workflows.runner.starting import runnable_ir
from workflows.runner.tools.items_request import items_request
from workflows.runner.tools.reading import preview
from workflows.services.directory import current_directory, missing_from
from workflows.validation.checking import Report


class InstalledTools:
    def __init__(self, run: Run, reads: bool) -> None:
        self._run, self._reads = run, reads
        self._read: dict[str, Attempt] = {}

    def items_request(self, program: Program, agent: AgentStep) -> ItemsRequest | None:
        with suppress(Failure):
            return items_request(program, agent)
        return None

    def read(self, program: Program, step: ToolStep) -> Attempt | None:
        """Returns a real read, cached for each node, or None if real reads are off."""
        if self._reads and step.id not in self._read:
            try:
                self._read[step.id] = preview(self._run, program, step)
            except ToolError as error:
                self._read[step.id] = Attempt(erred(error.code, error.message))
        return self._read.get(step.id)


def rehearse_here(
    report: Report,
    inputs: Mapping[str, Any],
    director: OutcomePicker,
    workflow_id: str = "",
    real_reads: bool = False,
) -> Rehearsal:
    """Rehearses with the installed tools. It writes nothing and marks nothing as handled."""
    if report.valid and report.ir is None:  # it names a stored child
        report = as_installed(report)
    ir = runnable_ir(report)
    if any(isinstance(step, ToolStep) for step in ir.steps):
        ir = as_installed(report).ir or ir
    run = Run(workflow_id=workflow_id, order={"name": ir.name, "inputs": inputs, "model": ""})
    rehearsal = rehearse(ir, report.ceiling, inputs, director, InstalledTools(run, real_reads))
    stored = report.definition if workflow_id else None
    if stored and (missing := missing_from(current_directory(), stored)):
        message = f"A real run would fail for want of {listed(missing)}. {MEND}"
        rehearsal.status, rehearsal.deliveries = "failed", []
        rehearsal.error = {"code": "workflow_invalid", "message": message}
    return rehearsal
