from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from board import permissions
from board.coding.models import CodingRun, Worktree
from board.coding.selectors import latest_run
from board.coding.services import automatic
from board.flow import fuse, moves
from board.flow.notifications import notify_reviewers
from board.flow.placement import has_room, leave_for, run_actions, set_step
from board.flow.queued import withdraw_if_done
from board.flow.readiness import must_wait
from board.flow.routing import missing_stages, require_builder
from board.models import DEFAULT_BOARD, Card, Message
from board.permissions import require_may_instruct_card
from board.services import wording
from board.services.conflicts import check_card
from board.services.dependencies import change_parents, lock_dependencies, set_parents
from board.services.following import settle
from board.services.spots import Spot
from board.services.transactions import admit_waiting, editing, finish_edit, locked_card
from board.turns.prompts import automatic_prompt, task_description
from kandev.access import audit
from kandev.access.roles import COMMAND_LINE, Actor
from kandev.exceptions import Conflict, Refusal
from kandev.runs.ledger import supersede
from kandev.runs.models import Kind, Run
from kandev.runs.start_limit import count_start
from workflows.compiler.schedules import known_zone
from workflows.definitions.pipeline import Step
from workflows.locks import lock_workflow
from workflows.models import Workflow
from workflows.validation.problems import did_you_mean
from workflows.validation.shapes import shorten

MAX_CHAT_TITLE_LENGTH = 80
_KANDEV = Actor(is_agent=True)  # what Kandev does unasked passes no gate and no limit


@transaction.atomic
def create_card(
    actor: Actor,
    *,
    workflow: Workflow | None = None,
    step: str | None = None,
    reviewers: Iterable[User] = (),
    after: Iterable[int] = (),
    **fields: Any,
) -> Card:
    board = _lock_board(workflow.pk if workflow else DEFAULT_BOARD)
    card = Card(workflow=board, created_by=actor.user, zone=known_zone(actor.timezone), **fields)
    require_may_instruct_card(card, actor)
    start = board.pipeline.start_step
    first = start if step in (None, start.id) else _destination(card, step or "")
    if actor.is_agent:
        # The card has no step yet, so it counts as being in the start step.
        permissions.check_no_gate_before(card, first, actor)
    _check_room(card, first, actor)
    _check_deliverable(card)
    set_step(card, first)
    card.save()
    card.reviewers.set(reviewers)
    if after:
        set_parents(card, after, actor)
    with _counting_starts(card, actor):
        moves.arrive(card, came_from=None)
    card.save()
    admit_waiting(board)
    return card


@transaction.atomic
def create_idle_card(run: Run, board_id: str, **fields: Any) -> Card:
    """Adds a workflow run's card to a board's first step, and starts no work on it."""
    card = Card(workflow=_lock_board(board_id), created_by_run=run.pk, **fields)
    first = card.pipeline.start_step
    _check_room(card, first, _KANDEV)
    set_step(card, first)
    card.save()
    run_actions(card, "on_enter")
    card.save()
    return card


def start_for_workflow(card: Card, turns: int) -> None:
    """Sets a new, locked card to work, for at most `turns`. A refusal changes nothing."""
    step = first_working_step(card)
    _check_room(card, step, _KANDEV)
    card.turn_limit = turns
    if step.id == card.step:
        moves.start_automatically(card)
    else:
        moves.enter(card, step)
    card.save()
    admit_waiting(card.workflow)


def first_working_step(card: Card) -> Step:
    """Returns the first step that starts an agent, unless only a person may put a card there."""
    pipeline = card.pipeline
    onward = pipeline.steps[pipeline.index_by_id[pipeline.start_step.id] :]
    step = next((each for each in onward if each.auto_starts), None)
    if step is None:
        raise Refusal("nothing_to_start", f"{card.workflow} has no step that starts an agent.")
    if step != pipeline.start_step:
        try:
            permissions.check_move_skips_no_gate(card, _destination(card, step.id), _KANDEV)
        except Refusal:
            message = f"On {card.workflow}, a gate stands before {step.name}, where work starts."
            raise Refusal("start_is_gated", message) from None
    return step


def open_chat(actor: Actor, text: str, **fields: Any) -> Card:
    """The first line becomes the title, and the rest the note. If it is cut, the note has all."""
    title, note = wording.split_first_line(text)
    if len(title) > MAX_CHAT_TITLE_LENGTH:
        title, note = f"{title[: MAX_CHAT_TITLE_LENGTH - 1].rstrip()}…", text
    return create_card(actor, title=title, note=note, **fields)


def edit_card(
    card_id: int,
    actor: Actor,
    *,
    workflow: Workflow | None = None,
    step: str | None = None,
    reviewers: Iterable[User] | None = None,
    after: Iterable[int] | None = None,
    seen: Mapping[str, Any] | None = None,
    **fields: Any,
) -> None:
    """Updates a card. Only a new `step` cancels a run, and only that or `after` starts one.

    `seen` has the values from which the edit began, so that it overwrites no other edit.
    """
    with editing(card_id) as card:
        if workflow not in (None, card.workflow):
            raise Refusal("board_is_fixed", "workflow: A card stays on the board it was added to.")
        if fields.get("repository", card.repository) != card.repository:
            _check_no_worktree(card)
        if fields:
            require_may_instruct_card(card, actor, fields.get("assignee"))
        if seen:
            check_card(card, seen, fields, reviewers)
        old_title = card.title
        for name, value in fields.items():
            setattr(card, name, value)
        wording.drop_old_title(card, old_title)
        if fields.keys() & {"title", "note", "deliverable"}:
            card.zone = card.zone or known_zone(actor.timezone)
        if "deliverable" in fields:
            _check_deliverable(card)
        if reviewers is not None and set(reviewers) != set(card.reviewers.all()):
            actor.require_person("change who approves a card")
            notify_reviewers(card, only=set(reviewers) - set(card.reviewers.all()))
            card.reviewers.set(reviewers)
        if after is not None:
            set_parents(card, after, actor)
        if step is not None:
            _move(card, step, actor)
        if after is not None:
            _settle(card, actor)


def add_parent(card_id: int, parent_id: int, actor: Actor) -> None:
    with editing(card_id) as card:
        change_parents(card, actor, add=[parent_id])
        _settle(card, actor)


def remove_parent(card_id: int, parent_id: int, actor: Actor) -> None:
    """Lets the card go on without this parent, which may have been deleted."""
    with editing(card_id) as card:
        change_parents(card, actor, remove=[parent_id])
        _settle(card, actor)


@transaction.atomic
def move_card(
    card_id: int,
    step: str | None,
    actor: Actor,
    *,
    spot: Spot | None = None,
    from_step: str | None = None,
) -> None:
    """Moves a card to a step, at its top or at `spot`. Within its step, only the order changes.

    `from_step` is where the card was seen. If it has left since, the move is refused.
    """
    card = locked_card(card_id)
    step = step or card.step
    if from_step not in (None, card.step) and step != card.step:
        message = (
            f"#{card.pk} has gone to {card.current_step.name} since you saw it, so it was not "
            "moved. Move it again if you still want to."
        )
        raise Conflict("card_moved", message, step=card.step)
    if step == card.step:
        if spot:
            spot.take(card, step)
            card.save(update_fields=["position"])
        return
    _move(card, step, actor)
    if spot:
        spot.take(card, step)
    finish_edit(card)


def delete_card(card_id: int, actor: Actor = COMMAND_LINE) -> None:
    actor.require("board.delete_card", "delete a card")
    with editing(card_id) as card:
        audit.record(actor, "deleted", f"card {card_id}", card.title)
        if run := _live_runs(card).first():
            supersede(run, "Its card was deleted.")
        lock_dependencies()
        card.delete()


def send_message(card_id: int, text: str, actor: Actor) -> Message:
    """Adds a message. A person's starts a turn once the card is free; an agent's is a comment."""
    with editing(card_id) as card:
        if not actor.is_agent:
            require_may_instruct_card(card, actor)
        fuse.note_who_acts(card, actor)
        message = card.messages.create(
            role=Message.Role.COMMENT if actor.is_agent else Message.Role.PERSON,
            author=actor.name,
            text=text,
            queued=not actor.is_agent,
        )
    message.refresh_from_db()
    return message


def retry_card(card_id: int, actor: Actor) -> None:
    """Start again what failed, was cancelled, or was paused by the fuse."""
    with editing(card_id) as card, _counting_starts(card, actor):
        stop = card.paused or card.error
        if card.live_run():
            raise Conflict("nothing_to_retry", "This card is at work already. Wait for it to end.")
        if stop is None:
            raise Conflict("nothing_to_retry", "This card has not failed and is not paused.")
        require_may_instruct_card(card, actor)
        coding = latest_run(card) if stop["kind"] == Kind.CODING else None
        if stop["kind"] == Kind.CODING and not (coding and coding.is_automatic):
            message = "A coding run goes on from its own page, or start a new one."
            raise Conflict("nothing_to_retry", message, run_id=stop.get("run_id"))
        if must_wait(card) and card.blocked:
            raise Conflict("card_blocked", card.blocked["message"])
        if card.paused:
            actor.require_person("reset the fuse")
        fuse.note_who_acts(card, actor)
        request, card.error = card.failed_request, None
        if coding:
            task = _request_to_repeat(card, coding)
            automatic.begin_run(card, task=task, actor=actor, keeps_worktree=True)
        elif stop["kind"] == Kind.BUILD:
            _repeat_build(card, actor, request)
        elif "run_id" in stop:
            _repeat_turn(card, Run.objects.get(pk=stop["run_id"]))
        else:
            moves.start_automatically(card)


def build_now(card: Card, actor: Actor, request: str = "") -> None:
    """Builds a locked, idle card, though it holds a proposal or is in progress already."""
    leave_for(card, _step_to_build_in(card, actor))
    moves.open_build(card, request)


def _repeat_build(card: Card, actor: Actor, request: str) -> None:
    is_marked = card.deliverable == Card.Deliverable.WORKFLOW
    if card.proposal or (is_marked and card.stage == "in_progress"):
        require_builder()
        build_now(card, actor, request)
    else:
        moves.enter(card, _step_to_build_in(card, actor))


def _step_to_build_in(card: Card, actor: Actor) -> Step:
    """Returns where the card is while it is built. Refuses if that step has no room."""
    step = card.pipeline.first_of_stage("in_progress") or card.current_step
    _check_room(card, step, actor)
    return step


def stop_work(card: Card, reason: str) -> None:
    """Cancels the live run, unless it is a coding run that belongs to no step."""
    if (run := _live_runs(card).first()) and not _outlasts_moves(run):
        supersede(run, reason)


def _outlasts_moves(run: Run) -> bool:
    """Whether it is a coding run that a reviewer drives. An automatic one is a step's turn."""
    return (
        run.kind == Kind.CODING and CodingRun.objects.filter(run=run, is_automatic=False).exists()
    )


@contextmanager
def _counting_starts(card: Card, actor: Actor) -> Iterator[None]:
    """Counts a run that an agent starts or defers within the block, or refuses the change."""
    before, was_deferred = card.live_run() if actor.is_agent else None, card.deferred
    yield
    is_put_off = card.deferred and not was_deferred
    if actor.is_agent and (is_put_off or card.live_run() not in (None, before)):
        count_start(actor)


def _settle(card: Card, actor: Actor) -> None:
    if card.awaited is not None:
        with _counting_starts(card, actor):
            settle(card)


def _lock_board(board_id: str) -> Workflow:
    board = lock_workflow(board_id)
    if board.kind != Workflow.Kind.PIPELINE:
        raise Refusal("not_a_board", f"workflow: '{board.pk}' is a graph. Name a pipeline.")
    return board


def _live_runs(card: Card) -> QuerySet[Run]:
    return Run.objects.live().select_for_update().filter(card_id=card.pk)


def _repeat_turn(card: Card, run: Run) -> None:
    """Retries a turn in the card's present words, without firing `on_turn_start` moves again."""
    opening = run.messages.filter(role__in=[Message.Role.PERSON, Message.Role.AUTOMATIC]).get()
    if fuse.admit(card, Kind.TURN):
        if card.waiting and card.wait["trigger"] == moves.TURN_COMPLETE:
            card.waiting = None
        step = card.pipeline.step(run.order["step"]) or card.current_step
        if opening.role == Message.Role.AUTOMATIC:
            opening.text = automatic_prompt(card, step)
        moves.open_turn(card, opening, step)


def _request_to_repeat(card: Card, coding: CodingRun) -> str:
    """Returns what a stopped coding run was asked. A step's prompt is filled in afresh."""
    request = "" if coding.cycle.has_passed else coding.cycle.request
    if request and coding.run.messages.filter(role=Message.Role.AUTOMATIC, text=request).exists():
        prompt = automatic_prompt(card)
        return "" if prompt == task_description(card) else prompt
    return request


def _move(card: Card, step_id: str, actor: Actor) -> None:
    if step_id == card.step:
        return
    step = _destination(card, step_id)
    require_may_instruct_card(card, actor)
    run = card.live_run()
    if run and _outlasts_moves(run):
        message = f"{run}, a coding run, is still active on this card. Finish it or abort it first."
        raise Conflict("coding_run_active", message, run_id=run.pk)
    _check_room(card, step, actor)
    if actor.is_agent:
        permissions.check_move_skips_no_gate(card, step, actor)
        fuse.record_hop(card, "agent_token", "move", step)
    fuse.note_who_acts(card, actor)
    withdraw_if_done(card, step.stage)
    if run:
        stop_work(card, f"{actor.name} moved the card to {step.name}.")
    with _counting_starts(card, actor):
        moves.enter(card, step)


def _destination(card: Card, step_id: str) -> Step:
    step = card.pipeline.step(step_id)
    if step is None:
        hint = did_you_mean(step_id, card.pipeline.index_by_id)
        message = f"step: {card.workflow} has no step '{shorten(step_id)}'.{hint}"
        raise Refusal("unknown_step", message)
    if not step.allow_manual_move:
        raise Conflict(
            "manual_move_not_allowed", f"Only the pipeline's own moves lead to {step.name}."
        )
    return step


def _check_room(card: Card, step: Step, actor: Actor) -> None:
    """Refuses an agent's move into a full step. A person may exceed the limit."""
    if actor.is_agent and not has_room(card, step):
        raise Conflict("step_full", f"{step.name} is at its limit of {step.wip_limit} cards.")


def _check_no_worktree(card: Card) -> None:
    if Worktree.objects.filter(card=card).exists():
        message = f"repository: This card has a worktree of {card.repository}. Remove that first."
        raise Conflict("worktree_exists", message)


def _check_deliverable(card: Card) -> None:
    if card.deliverable == Card.Deliverable.WORKFLOW and (missing := missing_stages(card.pipeline)):
        raise Refusal(
            "missing_stages",
            f"deliverable: A workflow card needs a step of each stage, and {card.workflow} has "
            f"none for {', '.join(missing)}. Add one, or leave the card a one-off.",
        )
