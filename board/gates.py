"""Keeping an agent's token from putting a card where only a decision may: that would approve it."""

from collections.abc import Iterator

from board.models import Card
from kandev.roles import Actor
from workflows.pipeline import TURN_TRIGGERS, Move, Pipeline, Step


def has_quorum(card: Card) -> bool:
    return any(move.action.quorum_threshold for move in _moves(card.pipeline, card.current_step))


def check_move_skips_no_gate(card: Card, step: Step, actor: Actor) -> None:
    if card.awaits_approval:
        actor.require_person("move a card that waits for approval")
    if has_quorum(card):
        actor.require_person("move a card out of a step in which reviewers decide")
    moves = _moves(card.pipeline, card.current_step)
    if any(move.action.requires_approval and move.destination.id == step.id for move in moves):
        actor.require_person("make a move that needs approval")
    check_no_gate_between(card.pipeline, card.current_step, step, actor)


def check_no_gate_between(pipeline: Pipeline, origin: Step, step: Step, actor: Actor) -> None:
    """Behind a gate lie the step that it leads forward to, and those that follow from there."""
    unreached = _leading_to(pipeline, step) - _leading_to(pipeline, origin)
    for source in pipeline.steps:
        for action, destination in _forward_moves(pipeline, source):
            is_gate = action.requires_approval or action.quorum_threshold
            if is_gate and destination.id in unreached:
                actor.require_person(f"put a card in {step.name}, past the gate at {source.name}")


def _leading_to(pipeline: Pipeline, step: Step) -> set[str]:
    found = {step.id}
    for source in reversed(pipeline.steps):
        if any(move.destination.id in found for move in _forward_moves(pipeline, source)):
            found.add(source.id)
    return found


def _forward_moves(pipeline: Pipeline, step: Step) -> Iterator[Move]:
    place = pipeline.index_by_id
    return (move for move in _moves(pipeline, step) if place[move.destination.id] > place[step.id])


def _moves(pipeline: Pipeline, step: Step) -> Iterator[Move]:
    return (move for trigger in TURN_TRIGGERS for move in pipeline.moves(step, trigger))
