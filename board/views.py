from collections import defaultdict
from typing import Any

from django.contrib.auth.decorators import permission_required
from django.db.models import Count, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from board.decisions import has_quorum
from board.models import DEFAULT_BOARD, Card
from board.routing import missing_stages
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.pages import live_page
from kandev.runs.models import Run
from workflows.checking import check
from workflows.draft import Draft
from workflows.models import Workflow

CARDS_A_COLUMN = 50
RECENT_RUNS = 10


@require_safe
@permission_required("board.view_card", raise_exception=True)
def board(request: HttpRequest) -> HttpResponse:
    boards = Workflow.objects.filter(kind=Workflow.Kind.PIPELINE)
    shown = get_object_or_404(boards, pk=request.GET.get("board", DEFAULT_BOARD))
    context = {
        "board": shown,
        "boards": boards,
        "columns": _columns(shown),
        "takes_workflow_cards": not missing_stages(shown.pipeline),
        "teammates": Teammate.objects.all(),
        "default_teammate": DEFAULT_TEAMMATE,
    }
    return live_page(request, "board/board.html", "board/_columns.html", context)


@require_safe
@permission_required("board.view_card", raise_exception=True)
def card_detail(request: HttpRequest, card_id: int) -> HttpResponse:
    card = get_object_or_404(Card.objects.for_display(), pk=card_id)
    runs = Run.objects.defer("order")
    context = {
        "card": card,
        "takes_workflow_cards": not missing_stages(card.pipeline),
        "waits_for_step": card.waiting and card.pipeline.step(card.waiting["step"]),
        "may_vote": has_quorum(card)
        and card.reviewers.filter(username=request.user.username).exists(),
        "proposed": card.proposal and check(Draft(card.proposal["workflow"])),
        "runs": runs.filter(card_id=card.pk)[:RECENT_RUNS],
    }
    if card.output:
        made = Workflow.objects.filter(pk=card.output["workflow_id"]).first()
        context["made"] = made
        context["last_run"] = made and runs.filter(workflow_id=made.pk).first()
    return live_page(request, "board/card.html", "board/_card.html", context)


def _columns(board: Workflow) -> list[dict[str, Any]]:
    """The newest cards of each step, in a number of queries that no board changes."""
    rank = Window(RowNumber(), partition_by="step", order_by="-id")
    newest = board.cards.annotate(rank=rank).filter(rank__lte=CARDS_A_COLUMN).values("pk")
    by_step = defaultdict(list)
    for card in Card.objects.filter(pk__in=newest).for_display():
        by_step[card.step].append(card)
    counts = dict(board.cards.order_by().values_list("step").annotate(Count("id")))
    steps = board.pipeline.steps
    return [
        {
            "step": step,
            "cards": by_step[step.id],
            "count": counts.get(step.id, 0),
            "following": steps[index + 1] if index + 1 < len(steps) else None,
        }
        for index, step in enumerate(steps)
    ]
