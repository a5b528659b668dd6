"""Executing a turn: one prompt to a teammate, its reply, and the move that follows."""

from django.conf import settings

from board import flow
from board.editing import editing
from board.models import Card, Message
from board.placement import run_actions
from board.prompts import turn_prompt
from kandev.agents.calls import ask, find_model, find_teammate
from kandev.agents.replies import split_verdict
from kandev.runs import ledger
from kandev.runs.claims import Claim

SUCCESS = ("succeeded", "success")


def take_turn(claim: Claim) -> None:
    run = claim.run
    assert run.card_id is not None
    teammate = find_teammate(run.order["teammate"])
    with claim.writing():
        prompt = turn_prompt(Card.objects.get(pk=run.card_id), run, teammate)
    model = find_model(teammate.model)
    reply = ask(claim, model, prompt, charge=teammate.pk, deadline=settings.KANDEV_TURN_DEADLINE)
    with claim.writing(), editing(run.card_id) as card:
        ledger.succeed(run)
        card.messages.create(role=Message.Role.REPLY, author=teammate.pk, text=reply, run=run)
        _complete(card, reply)


def _complete(card: Card, reply: str) -> None:
    flow.end_turn(card)
    run_actions(card, flow.TURN_COMPLETE)
    if not card.current_step.auto_advance_requires_signal or _signals_success(reply):
        flow.try_moves(card, flow.TURN_COMPLETE)


def _signals_success(reply: str) -> bool:
    _, verdict = split_verdict(reply)
    return verdict is not None and verdict.get("outcome") in SUCCESS
