"""What a landing leaves on its card. Each function runs in a transaction with the board locked."""

from datetime import timedelta

from django.utils import timezone

from board.coding.landing.faults import Fault
from board.coding.landing.models import Landing
from board.coding.selectors import latest_run
from board.coding.services import automatic
from board.flow import moves
from board.flow.queued import withdraw_if_done
from board.models import Card, Message
from board.services.transactions import editing
from kandev.access.roles import Actor
from kandev.exceptions import Refusal
from kandev.runs import ledger
from kandev.runs.ledger import Failure
from kandev.utils.text import storable

FIRST_LOOK = timedelta(seconds=2)


def record_landed(landing: Landing) -> None:
    """Stores a delivery or its pull request's end, and finishes the card if that is due."""
    is_open = landing.pull_state == Landing.Pull.OPEN
    if not landing.landed_at or landing.pull_state == Landing.Pull.MERGED:
        landing.landed_at = timezone.now()  # a merge is news, however old its pull request is
    landing.follow_up_at = timezone.now() + FIRST_LOOK if is_open else None
    landing.message = storable(landing.message)
    landing.save()
    if landing.pull_number:
        earlier = Landing.objects.filter(card=landing.card, pull_number=landing.pull_number)
        earlier.filter(pk__lt=landing.pk).update(
            pull_state=Landing.Pull.REPLACED, follow_up_at=None
        )
    if landing.card_id is None:
        return
    with editing(landing.card_id) as card:
        _tell(card, f"{landing.message} {landing.url}".strip())
        if not landing.is_finished:
            return
        if has_newer_work(landing):
            _tell(card, "The card has been worked on since, so it stays where it is.")
        elif card.stage != "done" and (done := card.pipeline.first_of_stage("done")):
            withdraw_if_done(card, done.stage)
            moves.enter(card, done)


def refuse(landing: Landing, failure: Failure) -> None:
    """Fails the landing's run. A fault of the change begins a new run, in the same transaction."""
    message = storable(failure.message)
    this = Landing.objects.filter(pk=landing.pk)
    this.update(message=message)
    ledger.fail(landing.run, Failure(failure.code, message))
    assert landing.card_id is not None  # deleting a card cancels its run
    with editing(landing.card_id) as card:
        if isinstance(failure, Fault):
            message += f" {_send_back(card, failure)}"
        _tell(card, f"The card did not land. {message}")
    this.update(message=message)


def has_newer_work(landing: Landing) -> bool:
    if landing.card is None:
        return False
    run, latest = landing.card.live_run(), latest_run(landing.card)
    return latest != landing.coding or (run is not None and run.pk != landing.pk)


def _send_back(card: Card, fault: Fault) -> str:
    # As Kandev's own doing, so that unattended landings cannot get round the fuse.
    actor = Actor(is_agent=True)
    try:
        coding = automatic.begin_run(
            card, task=storable(fault.task), carry=fault.carry, actor=actor
        )
    except Refusal as refusal:
        return f"It could not go back to its agent. {refusal.message}"
    if coding is None:
        return "The fuse kept it from going back to its agent."
    return f"It went back to its agent, in run {coding.pk}."


def _tell(card: Card, text: str) -> None:
    card.messages.create(role=Message.Role.NOTICE, text=text)
