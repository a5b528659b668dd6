from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.db import transaction
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from board.coding.models import Repository
from board.coding.repositories.deleting import holders_of
from board.coding.repositories.forms import NewRepositoryForm, PlaceForm, RepositoryForm
from board.coding.repositories.models import Trial, latest_trial
from board.coding.repositories.saving import save_and_try
from board.coding.repositories.suggestions import Suggestions, suggest
from board.coding.vcs.base import VcsError
from kandev.agents.models import Teammate
from kandev.api.authentication import actor_of
from kandev.exceptions import Refusal
from kandev.live.rendering import live_page

can_view = permission_required("board.view_repository", raise_exception=True)
shows_a_form = require_http_methods(["GET", "HEAD", "POST"])


@require_safe
@can_view
def repositories(request: HttpRequest) -> HttpResponse:
    rows = Repository.objects.annotate(card_count=Count("cards")).order_by("pk")
    newest = Trial.objects.order_by().values("repository").annotate(last=Max("run")).values("last")
    trials = Trial.objects.filter(run__in=newest).select_related("run", "repository")
    by_repository = {trial.repository_id: trial for trial in trials}
    context = {"rows": [(each, by_repository.get(each.pk)) for each in rows]}
    return live_page(request, "repositories/list.html", "repositories/_list.html", context)


@shows_a_form
@never_cache
@permission_required("board.add_repository", raise_exception=True)
def new_repository(request: HttpRequest) -> HttpResponse:
    """Asks for the path first, and then shows the form, filled in with suggestions."""
    place = PlaceForm(request.GET if "path" in request.GET else None)
    found = _suggestions(place)
    form = None
    if request.method == "POST":
        form = NewRepositoryForm(request.POST)
        if _save(request, form):
            return redirect("repository", form.instance.pk)
    elif found:
        folder = place.instance.folder
        name = f"{found.name} {folder.rpartition('/')[2]}".strip()[:100]
        chosen = {"name": name, "folder": folder, "base": place.instance.base}
        form = NewRepositoryForm(initial=asdict(found) | chosen)
    same = Repository.objects.filter(path=place.instance.path, folder=place.instance.folder)
    context = {"place": place, "found": found, "form": form, "same": found and same.first()}
    return render(request, "repositories/new.html", context)


@require_safe
@can_view
def repository_detail(request: HttpRequest, repository_id: str) -> HttpResponse:
    repository = get_object_or_404(Repository, pk=repository_id)
    context = {
        "repository": repository,
        "trial": latest_trial(repository),
        "holders": holders_of(repository),
        "has_coder": Teammate.objects.exclude(executor="").exists(),
    }
    page, part = "repositories/repository.html", "repositories/_repository.html"
    return live_page(request, page, part, context)


@shows_a_form
@never_cache
@permission_required("board.change_repository", raise_exception=True)
def edit_repository(request: HttpRequest, repository_id: str) -> HttpResponse:
    repository = get_object_or_404(Repository, pk=repository_id)
    context: dict[str, Any] = {"name": repository.name, "id": repository.pk}
    if request.method == "POST":
        with transaction.atomic():  # so that nobody saves between the check and the write
            form = RepositoryForm(request.POST, instance=repository)
            if _save(request, form):
                return redirect("repository", repository.pk)
    elif "suggest" in request.GET:
        place = PlaceForm({name: getattr(repository, name) for name in PlaceForm.Meta.fields})
        context["found"] = found = _suggestions(place)
        for faults in place.errors.values():
            messages.error(request, " ".join(map(str, faults)))
        fresh = {name: getattr(found, name, None) for name in ("setup", "verify", "copy")}
        form = RepositoryForm(instance=repository, initial={k: v for k, v in fresh.items() if v})
    else:
        form = RepositoryForm(instance=repository)
    return render(request, "repositories/edit.html", context | {"form": form})


def _suggestions(place: PlaceForm) -> Suggestions | None:
    try:
        return suggest(place.instance) if place.is_valid() else None
    except VcsError as error:
        place.add_error("path", error.message)
        return None


def _save(request: HttpRequest, form: RepositoryForm) -> bool:
    try:
        if form.is_valid():
            save_and_try(form.instance, actor_of(request))
    except Refusal as refusal:
        form.add_error(None, refusal.message)
    return not form.errors
