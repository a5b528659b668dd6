from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from kandev.pages import live_page
from kandev.runs.models import Run

PAGE_SIZE = 50


@require_safe
@permission_required("runs.view_run", raise_exception=True)
def run_list(request: HttpRequest) -> HttpResponse:
    runs = Run.objects.defer("order", "checkpoint")
    page = Paginator(runs, PAGE_SIZE).get_page(request.GET.get("page"))
    return live_page(request, "runs/list.html", "runs/_list.html", {"page": page})


@require_safe
@permission_required("runs.view_run", raise_exception=True)
def run_detail(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    return live_page(request, "runs/run.html", "runs/_run.html", {"run": run})
