from collections import defaultdict
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import permission_required
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from kandev.live.excerpts import whole_text, with_starts
from kandev.live.rendering import live_page, newest_first, text_in
from kandev.runs.budgets.checks import budget_warnings
from kandev.runs.budgets.spending import MEASURES, spending, totals
from kandev.runs.models import Kind, Run, RunStep, Status

LATEST_EVENTS = 100
MAX_TOOL_CALLS = 200
STEP_TEXTS = ("prompt", "output", "detail")


@require_safe
@permission_required("runs.view_run", raise_exception=True)
def run_list(request: HttpRequest) -> HttpResponse:
    wanted = {
        name: text for name in ("status", "kind", "workflow_id") if (text := text_in(request, name))
    }
    runs = Run.objects.for_lists().filter(**wanted)
    context = {
        "page": newest_first(request, runs),
        "wanted": wanted,
        "statuses": Status.choices,
        "kinds": Kind.values,
    }
    return live_page(request, "runs/list.html", "runs/_list.html", context)


@require_safe
@permission_required("runs.view_run", raise_exception=True)
def run_detail(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.with_titles().defer(None), pk=run_id)
    if "whole" in request.GET:
        return _whole_text(request, run)
    page = newest_first(request, with_starts(run.steps.all(), *STEP_TEXTS))
    calls: dict[tuple[str, int | None], list[Any]] = defaultdict(list)
    for call in run.calls.filter(node__in={step.node for step in page.rows}):
        calls[call.node, call.visit].append(call)
    uses = run.tool_calls.defer("transcript", "result")
    tool_calls = defaultdict(list)
    if page.rows:
        for use in uses.filter(Exists(_step_of_call(run).filter(pk__in=[s.pk for s in page.rows]))):
            tool_calls[use.node, use.visit].append(use)
    # Those of a card's turn, or of a step that is still under way.
    unfinished = uses.exclude(Exists(_step_of_call(run)))
    steps = [
        (step, calls[step.node, step.visit], tool_calls[step.node, step.visit])
        for step in reversed(page.rows)
    ]
    context = {
        "run": run,
        "page": page,
        "steps": steps,
        "other_tool_calls": list(unfinished[:MAX_TOOL_CALLS]),
        "events": list(run.events.reverse()[:LATEST_EVENTS])[::-1],
        "spent": totals(run.calls.all()),
    }
    return live_page(request, "runs/run.html", "runs/_run.html", context)


def _step_of_call(run: Run) -> QuerySet[RunStep]:
    return run.steps.filter(node=OuterRef("node"), visit=OuterRef("visit"))


def _whole_text(request: HttpRequest, run: Run) -> HttpResponse:
    return whole_text(
        request,
        question=(run.questions.all(), "prompt"),
        subject=(run.questions.all(), "subject"),
        delivered=(run.channel_messages.all(), "text"),
        result=(run.notifications.filter(is_result=True), "text"),
        message=(run.messages.all(), "text"),
        **{field: (run.steps.all(), field) for field in STEP_TEXTS},
    )


@require_safe
@permission_required("runs.view_usage", raise_exception=True)
def spend(request: HttpRequest) -> HttpResponse:
    measure = asked if (asked := text_in(request, "measure")) in MEASURES else "turns"
    context = {
        "measure": measure,
        "measures": list(MEASURES),
        "zone": settings.TIME_ZONE,
        "budget_warnings": budget_warnings(),
        **spending(measure),
    }
    return live_page(request, "runs/spend.html", "runs/_spend.html", context)
