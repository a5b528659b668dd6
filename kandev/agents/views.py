from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from kandev.access.roles import RUN_PROGRAMS
from kandev.agents import grants
from kandev.agents.budget_targets import unpriced_models, unpriced_of
from kandev.agents.executors import EXECUTORS, settings
from kandev.agents.executors.registry import installed
from kandev.agents.models import DEFAULT_TEAMMATE, MOST_CALLS, NamedProvider, Price, Teammate
from kandev.agents.providers.default import current_provider
from kandev.agents.teammates import models_in_use
from kandev.agents.usage import uses_of_teammate
from kandev.live.rendering import live_page


@require_safe
@permission_required("agents.view_teammate", raise_exception=True)
def agents(request: HttpRequest) -> HttpResponse:
    readers, default = grants.reading_tools(), current_provider().model
    rows = [
        {
            "teammate": teammate,
            "tools": grants.choices_for(teammate, readers),
            "is_local": _is_local(teammate.model or default),
        }
        for teammate in Teammate.objects.all()
    ]
    context = {"rows": rows, "coding_agents": installed()}
    return live_page(request, "agents/agents.html", "agents/_agents.html", context)


@require_safe
@permission_required("agents.add_teammate", raise_exception=True)
def new_teammate(request: HttpRequest) -> HttpResponse:
    return _teammate_page(request, Teammate(tools=grants.board_tools()))


@require_safe
@permission_required("agents.view_teammate", raise_exception=True)
def teammate_detail(request: HttpRequest, teammate_id: str) -> HttpResponse:
    return _teammate_page(request, get_object_or_404(Teammate, pk=teammate_id))


def _teammate_page(request: HttpRequest, teammate: Teammate) -> HttpResponse:
    runs_programs = request.user.has_perm(RUN_PROGRAMS)
    may_change = not teammate.pk or request.user.has_perm("agents.change_teammate")
    known = {agent.name: agent for agent in installed()}
    listed = NamedProvider.objects.values_list("id", "models")
    context = {
        "teammate": teammate,
        "may_edit": may_change and (runs_programs or not teammate.executor),
        "is_default": teammate.pk == DEFAULT_TEAMMATE,
        "tools": grants.choices_for(teammate, grants.reading_tools()),
        "most_calls": MOST_CALLS,
        "models": sorted(
            models_in_use() | {f"{id}:{name}" for id, names in listed for name in names}
        ),
        "executors": [(name, known.get(name)) for name in EXECUTORS] if runs_programs else [],
        "config": settings.shown(teammate.executor_config) if runs_programs else {},
        "uses": uses_of_teammate(teammate.pk) if teammate.pk else [],
    }
    return render(request, "agents/teammate.html", context)


@require_safe
@permission_required("agents.view_price", raise_exception=True)
def prices(request: HttpRequest) -> HttpResponse:
    unpriced = unpriced_of(Teammate.objects.filter(executor="")) | unpriced_models([""])
    context = {"prices": Price.objects.all(), "unpriced": sorted(unpriced)}
    return live_page(request, "agents/prices.html", "agents/_prices.html", context)


def _is_local(spec: str) -> bool:
    return spec.partition(":")[0].strip().lower() == "local"
