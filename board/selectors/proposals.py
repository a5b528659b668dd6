"""What a card's page says of its proposal, beside the graph itself."""

from dataclasses import dataclass
from typing import Any

from board.flow.routing import has_outdated_proposal
from board.models import Card
from board.services.proposals import is_behind, report_before, revised_workflow, revision_of
from kandev.access.roles import Actor
from kandev.exceptions import Forbidden
from kandev.utils.text import counted
from workflows.compiler.schedules import zone_in_words
from workflows.definitions.graph import Graph
from workflows.models import Workflow
from workflows.services.saving import require_program_permission
from workflows.summaries import forecast_of, writes_as_text
from workflows.validation.checking import Report


@dataclass(frozen=True)
class Limit:
    what: str
    before: str
    after: str


@dataclass(frozen=True)
class Review:
    revision: dict[str, Any] | None
    limits: list[Limit]  # the ceiling and the writes, before and after a revision
    stored: Workflow | None  # the workflow that applying changes
    is_deleted: bool
    is_behind: bool
    is_outdated: bool
    changes_schedule: bool
    zone: str  # its schedule's, in words
    why_not_mine: str  # why this reader may not apply it


def review_of(card: Card, proposed: Report, actor: Actor) -> Review:
    assert card.proposal is not None
    revision, workflow_id = revision_of(card.proposal), revised_workflow(card.proposal)
    stored = Workflow.objects.filter(pk=workflow_id).first() if workflow_id else None
    trigger = proposed.definition.trigger if isinstance(proposed.definition, Graph) else None
    schedule = (trigger.schedule, trigger.timezone) if trigger and trigger.schedule else None
    return Review(
        revision=revision,
        limits=_limits(report_before(card.proposal), proposed) if revision else [],
        stored=stored,
        is_deleted=bool(workflow_id) and stored is None,
        is_behind=stored is not None and is_behind(card.proposal, stored),
        is_outdated=has_outdated_proposal(card),
        changes_schedule=stored is not None and stored.schedule != schedule,
        zone=zone_in_words(schedule[1]) if schedule and schedule[1] else "",
        why_not_mine=_why_not(proposed, actor),
    )


def _limits(before: Report, after: Report) -> list[Limit]:
    return [
        Limit("Ceiling", _turns(before), _turns(after)),
        Limit("Writes at most", _writes(before), _writes(after)),
    ]


def _turns(report: Report) -> str:
    if report.ceiling is None:
        return "No limit"
    forecast = forecast_of(report)
    a_month = f", so at most {forecast.ceiling_a_month:,} a month" if forecast else ""
    return counted(report.ceiling, "agent turn") + a_month


def _writes(report: Report) -> str:
    return writes_as_text(report) or "Nothing"


def _why_not(proposed: Report, actor: Actor) -> str:
    try:
        require_program_permission(proposed.definition, actor, "save")
    except Forbidden as refusal:
        return refusal.message
    return ""
