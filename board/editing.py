"""The transaction around every change to a card.

The lock is the board's, not the card's. So a step's limit cannot be passed by two cards at once,
and no card enters a step that an edit of the pipeline is deleting.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from board import flow
from board.models import Card
from board.placement import has_room
from kandev.errors import Gone
from workflows.models import Workflow
from workflows.saving import lock_workflow


def lock_board_of(card_id: int) -> Workflow | None:
    board_id = Card.objects.filter(pk=card_id).values_list("workflow_id", flat=True).first()
    return lock_workflow(board_id) if board_id else None


@contextmanager
def editing(card_id: int) -> Iterator[Card]:
    with transaction.atomic():
        board = lock_board_of(card_id)
        card = board.cards.filter(pk=card_id).first() if board else None
        if card is None:
            raise Gone("not_found", f"There is no card {card_id}.")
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
    waiting = board.cards.filter(waiting__isnull=False, waiting__reason="room")
    full: set[str] = set()
    for card in waiting.order_by("waiting__since"):
        if card.wait["step"] not in full and has_room(card, flow.waiting_move(card).destination):
            return card
        full.add(card.wait["step"])
    return None
