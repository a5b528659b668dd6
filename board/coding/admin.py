from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from board.coding.models import CodingRun, Repository, Worktree
from board.coding.repositories import deleting
from board.coding.repositories.forms import SETTINGS, RepositoryForm
from board.coding.repositories.models import latest_trial
from board.coding.repositories.saving import save_and_try
from board.coding.repositories.trials import start_trial
from board.coding.services import worktrees
from kandev.admin import CarriesSeen, DeletesOneByOne, Permanent
from kandev.api.authentication import actor_of
from kandev.exceptions import Refusal


@admin.register(Repository)
class RepositoryAdmin(CarriesSeen, DeletesOneByOne, admin.ModelAdmin[Repository]):
    form = RepositoryForm
    list_display = ["id", "name", "path", "trial"]
    actions = ["try_on_base"]

    def get_fields(self, request: HttpRequest, obj: Repository | None = None) -> list[Any]:
        return ["id", *SETTINGS, *["trial"] * bool(obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        """Makes the path read-only while any worktree depends on it."""
        if obj is None:
            return []
        return ["id", "trial", "path"] if obj.worktrees.exists() else ["id", "trial"]

    def save_model(self, request: HttpRequest, obj: Repository, form: Any, change: bool) -> None:
        save_and_try(obj, actor_of(request))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Names what holds each one. Django would ask for a right to delete its records."""
        if request.method == "POST":
            worktrees.remove_orphans()
        held = [line for each in objs for line in _ways_to_free(each)]
        return [str(each) for each in objs], {"repositories": len(objs)}, set(), held

    def delete_model(self, request: HttpRequest, obj: Repository) -> None:
        deleting.delete(obj, actor_of(request))

    @admin.action(description="Try selected repositories on their base", permissions=["change"])
    def try_on_base(self, request: HttpRequest, repositories: QuerySet[Repository]) -> None:
        for repository in repositories:
            try:
                start_trial(repository.pk, actor_of(request))
            except Refusal as refusal:
                messages.error(request, f"{repository}: {refusal.message}")
            else:
                link = '<a href="{}">{}</a> is being tried.'
                messages.success(request, format_html(link, _page_of(repository), repository))

    def trial(self, repository: Repository) -> str:
        last = latest_trial(repository)
        result = last.run.get_status_display().lower() if last and last.is_current else "not tried"
        return format_html('<a href="{}">{}</a>', _page_of(repository), result)


def _ways_to_free(repository: Repository) -> list[str]:
    if not (holders := deleting.holders_of(repository)):
        return []
    at_once = '{} is used by {}. <a href="{}#delete">Detach them and delete it</a>, in one press.'
    by_hand = 'The card <a href="{}">{}</a>. Remove its worktree there, and clear its repository.'
    return [
        format_html(at_once, repository, holders, _page_of(repository)),
        *(format_html(by_hand, card.get_absolute_url(), card) for card in holders.cards),
    ]


def _page_of(repository: Repository) -> str:
    return reverse("repository", args=[repository.pk])


@admin.register(Worktree)
class WorktreeAdmin(Permanent, admin.ModelAdmin[Worktree]):
    list_display = ["__str__", "repository", "card", "created_at"]
    list_select_related = ["repository", "card"]
    fields = ["folder", "repository", "card", "created_at"]


@admin.register(CodingRun)
class CodingRunAdmin(Permanent, admin.ModelAdmin[CodingRun]):
    list_display = ["__str__", "state", "executor", "root"]
    list_filter = ["executor", "vcs"]
    list_select_related = ["run"]
    # The executor's settings are left out, since their environment may hold an API key.
    fields = ["run", "state", "stop_reason", "executor", "model", "root", "vcs", "max_cycles"]
