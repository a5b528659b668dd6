"""Asks the builder to change a proposal or a stored workflow, or to build a card again."""

from django.db import transaction
from django.db.models import Q, QuerySet

from board.flow import fuse
from board.flow.routing import missing_stages, require_builder
from board.models import DEFAULT_BOARD, Card
from board.permissions import check_move_skips_no_gate, require_may_instruct_card
from board.services import notes
from board.services.cards import build_now, create_card
from board.services.proposals import held_proposal
from board.services.transactions import editing
from kandev.access.roles import Actor
from kandev.exceptions import Conflict, Gone, Refusal
from kandev.runs.models import Kind, Run
from kandev.runs.start_limit import count_start
from workflows.compiler.schedules import known_zone
from workflows.locks import lock_workflow
from workflows.models import Workflow

MAX_REQUEST_LENGTH = 4_000
TITLE_START = "Revise “"


def revise_proposal(card_id: int, text: str, actor: Actor, run_id: int | None = None) -> None:
    """The proposal stays until there is a new one, so a revision that fails loses nothing."""
    actor.require("board.change_card", "revise a proposal")
    with editing(card_id) as card:
        if card.revises and card.proposal is None and card.output is None:
            _reword(card, text, actor)
        else:
            held_proposal(card, run_id)
            _build(card, actor, text)
        card.zone = known_zone(actor.timezone)


def rebuild_proposal(card_id: int, actor: Actor, run_id: int | None = None) -> None:
    actor.require("board.change_card", "build a card again")
    with editing(card_id) as card:
        held_proposal(card, run_id)
        _build(card, actor)


@transaction.atomic
def revise_workflow(workflow_id: str, text: str, actor: Actor) -> Card:
    """Returns the card that will hold the proposal. A second click gets the first one's card."""
    actor.require("workflows.change_workflow", "change a workflow")
    actor.require("board.add_card", "add a card")
    workflow = Workflow.objects.filter(pk=workflow_id).first()
    if workflow is None:
        raise Gone("not_found", f"There is no workflow '{workflow_id}'.")
    if workflow.kind != Workflow.Kind.GRAPH:
        raise Refusal("not_a_graph", f"“{workflow}” is a board. Change its steps under Edit.")
    require_builder()
    board = lock_workflow(_board_for_builds().pk)
    for card in open_revisions(workflow).filter(note=text):
        if card.proposal is None or _proposes_just(card, text, workflow):
            return card
    step = board.pipeline.first_of_stage("in_progress")
    assert step is not None
    return create_card(
        actor,
        workflow=board,
        step=step.id,
        title=f"{TITLE_START}{workflow}”",
        note=text,
        deliverable=Card.Deliverable.WORKFLOW,
        revises=workflow.pk,
    )


def open_revisions(workflow: Workflow) -> QuerySet[Card]:
    """Returns the cards on which a change to the workflow is being built, or waits for review."""
    building = Run.objects.live().filter(kind=Kind.BUILD).values("card_id")
    return Card.objects.filter(Q(proposal__isnull=False) | Q(pk__in=building), revises=workflow.pk)


def request_on(card: Card) -> str:
    """Returns the change that a card asks of its workflow. Kandev's own title is no part of it."""
    title = "" if card.title.startswith(TITLE_START) else card.title
    return "\n".join(filter(None, (title, notes.as_written(card))))


def _proposes_just(card: Card, text: str, workflow: Workflow) -> bool:
    revision = (card.proposal or {})["revision"]
    return (revision["requests"], revision["version"]) == ([text], workflow.current.number)


def _board_for_builds() -> Workflow:
    boards = Workflow.objects.filter(kind=Workflow.Kind.PIPELINE).select_related("latest")
    for board in sorted(boards, key=lambda each: each.pk != DEFAULT_BOARD):
        if not missing_stages(board.pipeline):
            return board
    message = (
        "The proposal needs a card, and no board has a step of each stage: to do, in progress, "
        "in review and done. Add the missing steps to one."
    )
    raise Conflict("missing_stages", message)


def _reword(card: Card, text: str, actor: Actor) -> None:
    """Replaces the request of a card whose revision failed or was rejected."""
    if card.live_run() is None:
        card.note = text
    elif notes.as_written(card) != text:
        raise _busy()
    _build(card, actor)


def _build(card: Card, actor: Actor, request: str = "") -> None:
    require_builder()
    require_may_instruct_card(card, actor)
    if run := card.live_run():
        if run.kind == Kind.BUILD and run.order.get("request", "") == request:
            return  # a second click
        raise _busy()
    if actor.is_agent and (step := card.pipeline.first_of_stage("in_progress")):
        check_move_skips_no_gate(card, step, actor)
    fuse.note_who_acts(card, actor)
    build_now(card, actor, request)
    count_start(actor)


def _busy() -> Conflict:
    message = "This card is being worked on. Wait until that ends, or cancel it, and ask again."
    return Conflict("card_busy", message)
