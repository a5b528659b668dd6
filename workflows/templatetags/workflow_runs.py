"""What the console says of a workflow's run, and asks before it starts one."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from django import template

from kandev.runs.models import Question, Run
from workflows.compiler.ir import HumanStep
from workflows.models import Workflow
from workflows.runner.pins import program_of
from workflows.runner.starting import restart_note
from workflows.services.run_inputs import inputs_of
from workflows.validation.checking import Report

register = template.Library()
register.filter(restart_note)


@dataclass(frozen=True)
class DefaultAnswer:
    at: datetime
    choice: str


@dataclass(frozen=True)
class Inputs:
    named: dict[str, dict[str, Any]]  # each `Input`, as the dialog's script reads it

    @property
    def are_needed(self) -> bool:
        return any(each["is_needed"] for each in self.named.values())


@register.filter
def default_answer(question: Question, run: Run) -> DefaultAnswer | None:
    """Returns when and how a gate will answer itself, or None if it waits for good."""
    for cursor in run.checkpoint.get("cursors", ()):
        if cursor.get("question") == question.number and cursor.get("wake_at") is not None:
            step = program_of(run).steps[question.node]
            if isinstance(step, HumanStep):
                at = datetime.fromtimestamp(cursor["wake_at"], UTC)
                return DefaultAnswer(at, step.default_choice or "")
    return None


@register.filter
def newer_version(run: Run) -> int | None:
    """Returns the workflow's present version, if that is not the one that the run began with."""
    if run.version is None:
        return None
    changed = Workflow.objects.filter(pk=run.workflow_id, latest__number__gt=run.version)
    return changed.values_list("latest__number", flat=True).first()


@register.filter
def named_inputs(report: Report) -> Inputs:
    """Returns the inputs that a graph's prompts, arguments and scripts name."""
    return Inputs({name: asdict(each) for name, each in inputs_of(report).items()})
