"""The board's part in what the apps below it do."""

from collections.abc import Mapping
from typing import Any

from django.contrib.auth.models import User
from django.dispatch import receiver

from board import flow, notes
from board.coding_access import require_leave_for_board
from board.editing import editing, lock_board_of
from board.models import Message
from board.placement import land
from board.revisions import check_board_can_go, follow_revision
from board.seed import seed_board
from kandev.home import seeding
from kandev.roles import Actor
from kandev.runs import signals as run_signals
from kandev.runs.models import Kind, Run
from workflows import signals as workflow_signals
from workflows.graph import Graph
from workflows.models import Workflow
from workflows.pipeline import Pipeline

CANCELLED = {"code": "cancelled", "message": "It was cancelled."}


@receiver(seeding)
def seed(operator: User, **_: Any) -> None:
    seed_board(operator)


@receiver(run_signals.locking)
def lock_board_first(run: Run, **_: Any) -> None:
    if run.card_id:
        lock_board_of(run.card_id)


@receiver(run_signals.stopped)
def show_why_it_stopped(run: Run, **_: Any) -> None:
    """A turn moves nothing. A build returns its card, still marked, so that it can be retried."""
    if run.card_id is None:
        return
    with editing(run.card_id) as card:
        card.error = {**(run.error or CANCELLED), "run_id": run.pk, "kind": run.kind}
        if run.kind == Kind.BUILD:
            notes.append(card, f"No workflow was built. {card.error['message']}")
            land(card, "todo")
            return
        flow.end_turn(card)
        if card.messages.filter(queued=True).exists():  # its turn starts now, and clears the error
            text = f"The turn stopped. {card.error['message']}"
            card.messages.create(role=Message.Role.NOTICE, text=text)


@receiver(workflow_signals.vetting)
def protect_coding_agents(workflow: Workflow, actor: Actor, **_: Any) -> None:
    require_leave_for_board(workflow, actor)


@receiver(workflow_signals.revised)
def keep_cards_whole(
    workflow: Workflow, previous: Pipeline | Graph, move_cards: Mapping[str, str], **_: Any
) -> None:
    if not isinstance(previous, Pipeline):
        return
    if workflow.kind == Workflow.Kind.PIPELINE:
        follow_revision(workflow, previous, move_cards)
    else:
        check_board_can_go(workflow)


@receiver(workflow_signals.deleting)
def protect_cards(workflow: Workflow, **_: Any) -> None:
    check_board_can_go(workflow)
