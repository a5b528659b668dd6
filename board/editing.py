"""The transaction around every change to a card.

The lock is the board's, not the card's. So a step's limit cannot be passed by two cards at once,
and no card enters a step that an edit of the pipeline is deleting.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from board import flow
from board.models import Card, card_with_board
from board.placement import has_room
from kandev.database import is_on_a_server
from kandev.errors import Gone
from kandev.prepared import Prepared
from workflows.models import Workflow


def no_such_card(card_id: int) -> Gone:
    return Gone("not_found", f"There is no card {card_id}.")


def lock_board_of(card_id: int) -> None:
    if is_on_a_server():  # a transaction has all of SQLite already
        _lock_board_of(card_id)


@Prepared
def _lock_board_of(card_id: int) -> QuerySet[Workflow, tuple[str]]:
    board = Card.objects.filter(pk=card_id).values("workflow_id")
    return Workflow.objects.select_for_update().filter(pk__in=board).values_list("id")


@contextmanager
def editing(card_id: int) -> Iterator[Card]:
    with transaction.atomic():
        lock_board_of(card_id)
        if (card := card_with_board.first(card_id)) is None:
            raise no_such_card(card_id)
        yield card
        if card.pk is not None:
            flow.start_queued(card)
            card.save()
        admit_waiting(card.workflow)


def admit_waiting(board: Workflow) -> None:
    """Let in the cards that wait for room, longest first. Each one leaves room behind it."""
    while card := _next_with_room(board):
        flow.release_waiting(card)
        card.save()


def _next_with_room(board: Workflow) -> Card | None:
    full: set[str] = set()
    for card in _waiting_for_room(board.pk):
        card.workflow = board
        if card.wait["step"] not in full and has_room(card, flow.waiting_move(card).destination):
            return card
        full.add(card.wait["step"])
    return None


@Prepared
def _waiting_for_room(board_id: str) -> QuerySet[Card]:
    waiting = Card.objects.filter(workflow=board_id, waiting__isnull=False, waiting__reason="room")
    return waiting.order_by("waiting__since")
