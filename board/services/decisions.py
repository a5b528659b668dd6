"""Records a person's decision on a move that needs approval, or a reviewer's vote in a quorum."""

from board.flow import fuse, moves
from board.flow.queued import withdraw_if_done
from board.models import Card, Message
from board.permissions import has_quorum
from board.services.questions import question_of
from board.services.transactions import editing
from kandev.access import audit
from kandev.access.roles import Actor
from kandev.exceptions import Conflict, Forbidden


def decide(card_id: int, approved: bool, actor: Actor, question: str | None = None) -> None:
    """`question` is the card's, as the person saw it. If it has changed, this is refused."""
    actor.require_person("approve or reject")
    with editing(card_id) as card:
        if question is not None and question != (current := question_of(card)):
            message = "The card has changed since you saw it, so your decision was not taken."
            place = f" It is in {card.current_step.name}, and waits for none now."
            advice = " Look at it again." if current else place
            raise Conflict("stale_question", message + advice, question=current)
        fuse.reset(card)
        step = card.step
        is_reviewer = card.reviewers.filter(username=actor.name).exists()
        if is_reviewer:
            card.decisions.update_or_create(reviewer=actor.user, defaults={"approved": approved})
        if card.awaits_approval:
            _record_decision(
                card, actor, approved, f"the move to {moves.waiting_move(card).destination.name}"
            )
            if not moves.fire_earlier_move(card):
                (moves.release_waiting if approved else moves.skip_waiting_move)(card)
        elif not has_quorum(card):
            raise Conflict("nothing_to_decide", "This card is not waiting for a decision.")
        elif not is_reviewer:
            raise Forbidden("not_a_reviewer", "Only the card's reviewers decide in this step.")
        else:
            _record_decision(card, actor, approved, card.current_step.name)
            _check_quorum(card)
        if card.step != step:
            withdraw_if_done(card, card.stage)


def _check_quorum(card: Card) -> None:
    if card.live_run():
        return  # the quorum is checked when the turn completes
    if card.waiting and moves.waiting_move(card).action.guard is not None:
        card.waiting = None  # this decision may have undone the waiting move's quorum
    moves.try_moves(card, moves.TURN_COMPLETE, quorum_only=True)


def _record_decision(card: Card, actor: Actor, approved: bool, subject: str) -> None:
    verb = "approved" if approved else "rejected"
    audit.record(actor, verb, f"{subject} on card {card.pk}")
    card.messages.create(role=Message.Role.NOTICE, text=f"{actor.name} {verb} {subject}.")
