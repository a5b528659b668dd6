from datetime import timedelta
from typing import Any, cast

from django.contrib.auth.decorators import permission_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.views.decorators.http import require_safe

from board.coding.models import Repository
from board.flow.readiness import parents_of, standing_of
from board.flow.routing import missing_stages
from board.models import DEFAULT_BOARD, MAX_PARENTS, Card, Message
from board.permissions import has_quorum
from board.selectors.columns import (
    CARDS_OFFERED,
    Filter,
    columns_of,
    found_elsewhere,
    hidden_card,
    open_cards,
)
from board.selectors.conversation import with_turns
from board.selectors.morning import Morning
from board.selectors.needs_you import NeedsYou
from board.services.conflicts import seen_of
from board.services.proposals import proposed_report
from board.services.questions import with_last_reply
from board.services.visits import record_visit, start_of_report
from kandev.access.roles import Actor
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.live.excerpts import whole_text, with_starts
from kandev.live.rendering import live_page, newest_first, number_in, text_in
from kandev.runs.budgets.spending import totals
from kandev.runs.models import Kind, Run, Usage
from workflows.models import Workflow
from workflows.services.saving import find_by_name

RECENT_RUNS = 10
SPANS = {1: "24 hours", 7: "7 days"}  # by their days
MORNING_SHOWS = (
    "board.view_card",
    "runs.view_run",
    "runs.view_usage",
    "workflows.view_channelmessage",
)

can_view = permission_required("board.view_card", raise_exception=True)


@require_safe
@can_view
def board(request: HttpRequest) -> HttpResponse:
    boards = Workflow.objects.filter(kind=Workflow.Kind.PIPELINE)
    shown = get_object_or_404(
        boards.select_related("latest"), pk=text_in(request, "board") or DEFAULT_BOARD
    )
    words, assignee, show, step = (
        text_in(request, key) for key in ("q", "assignee", "show", "step")
    )
    wanted = Filter(words, assignee, show, step, number_in(request, "length"))
    columns, added = columns_of(shown, wanted), number_in(request, "added")
    context = {
        "board": shown,
        "boards": boards,
        "wanted": wanted,
        "columns": columns,
        "filled": (filled := [column for column in columns if column.count]),
        "is_empty": not filled,
        "elsewhere": wanted.words and found_elsewhere(shown, wanted),
        "added_but_hidden": added and hidden_card(shown, wanted, added),
        "takes_workflow_cards": not missing_stages(shown.pipeline),
        "work_step": shown.pipeline.first_of_stage("in_progress"),
        "teammates": Teammate.objects.all(),
        "default_teammate": DEFAULT_TEAMMATE,
        "repositories": Repository.objects.all(),
        "open_cards": open_cards()[:CARDS_OFFERED],
    }
    return live_page(request, "board/board.html", "board/_columns.html", context)


@require_safe
@can_view
def card_detail(request: HttpRequest, card_id: int) -> HttpResponse:
    card = get_object_or_404(with_last_reply(Card.objects.for_display()), pk=card_id)
    if "whole" in request.GET:
        return whole_text(request, message=(card.messages.all(), "text"))
    page = newest_first(request, with_starts(Message.objects.filter(card=card).in_order(), "text"))
    runs = Run.objects.defer("order", "checkpoint").filter(card_id=card.pk)
    reviewers = list(card.reviewers.all())
    context = {
        "card": card,
        "takes_workflow_cards": not missing_stages(card.pipeline),
        "may_vote": has_quorum(card) and request.user in reviewers,
        "reviewers": reviewers,
        "seen": seen_of(card),
        "decisions": card.decisions.select_related("reviewer"),
        "people": User.objects.filter(is_active=True).order_by("username"),
        "teammates": Teammate.objects.all(),
        "coders": Teammate.objects.exclude(executor=""),
        "repositories": Repository.objects.all(),
        "parents": [(parent, standing_of(parent)) for parent in parents_of(card)],
        "followers": card.followers.only("title").order_by("pk")[:MAX_PARENTS],
        "open_cards": open_cards().exclude(pk=card.pk).exclude(followers=card)[:CARDS_OFFERED],
        "coding_run": runs.filter(kind=Kind.CODING).first(),
        "page": page,
        "conversation": with_turns(page.rows),
        "runs": runs[:RECENT_RUNS],
        "live_run": card.live_run_id and runs.filter(pk=card.live_run_id).first(),
        "creating_run": card.created_by_run and Run.objects.filter(pk=card.created_by_run).first(),
        "spent": totals(Usage.objects.filter(run__card_id=card.pk)),
        **_proposal_context(card),
    }
    if card.output:
        made = Workflow.objects.filter(pk=card.output["workflow_id"]).first()
        context |= {
            "made": made,
            "last_run": made and Run.objects.filter(workflow_id=made.pk).first(),
        }
    return live_page(request, "board/card.html", "board/_card.html", context)


@require_safe
@permission_required(MORNING_SHOWS, raise_exception=True)
def morning(request: HttpRequest) -> HttpResponse:
    user, days = cast(User, request.user), number_in(request, "days")
    # A page that is left open keeps fetching itself, which is no sign that anyone is there.
    is_opened = request.method == "GET" and not getattr(request, "htmx", False)
    since = record_visit(Actor(user)) if is_opened else start_of_report(Actor(user))
    if days in SPANS:
        since = timezone.now().replace(second=0, microsecond=0) - timedelta(days=days)
    context = {"morning": Morning(user, since), "spans": SPANS, "span": SPANS.get(days or 0)}
    return live_page(request, "board/morning.html", "board/_morning.html", context)


@require_safe
@can_view
def needs_you(request: HttpRequest) -> HttpResponse:
    context = {"attention": NeedsYou(cast(User, request.user))}
    return live_page(request, "board/needs_you.html", "board/_needs_you.html", context)


@require_safe
@can_view
def needs_you_count(request: HttpRequest) -> HttpResponse:
    return HttpResponse(str(NeedsYou(cast(User, request.user)).count() or ""))


def _proposal_context(card: Card) -> dict[str, Any]:
    """Returns the proposal's report, and any existing workflow with the same name."""
    if not card.proposal:
        return {}
    proposed = proposed_report(card)
    return {"proposed": proposed, "namesake": find_by_name(proposed.name or "")}
