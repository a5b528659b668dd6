"""What Django's stock admin pages need in order to keep Kandev's rules."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from kandev.admin import DeletesOneByOne
from kandev.exceptions import Refusal
from workflows.locks import lock_several_workflows

M = TypeVar("M", bound=Model)


class RefusableDeletion(DeletesOneByOne, admin.ModelAdmin[M]):
    """An admin whose `delete_model` may refuse. It deletes all of a selection or none."""

    def get_deleted_objects(self, objs: Iterable[M], request: HttpRequest) -> Any:
        """Lists only the objects: no role may delete the related records that Django would add."""
        names = [str(each) for each in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._unless_refused(request, partial(super().delete_view, request, *args, **kwargs))

    def response_action(self, request: HttpRequest, queryset: QuerySet[M]) -> HttpResponse:
        act = partial(super().response_action, request, queryset)

        def act_on_whole_selection() -> Any:
            selected = set(request.POST.getlist(ACTION_CHECKBOX_NAME))
            if queryset.filter(pk__in=selected).count() < len(selected):
                message = "Part of what you selected has left this list meanwhile. Select again."
                raise Refusal("stale_selection", message)
            return act()

        return self._unless_refused(request, act_on_whole_selection)

    def _unless_refused(self, request: HttpRequest, view: Callable[[], Any]) -> HttpResponse:
        try:
            with transaction.atomic():
                lock_several_workflows()  # a selection of cards, too, may lie on several boards
                response: HttpResponse = view()
        except Refusal as refusal:
            messages.error(request, f"Nothing was changed. {refusal.message}")
            return HttpResponseRedirect(request.get_full_path())
        return response


class HidesSecrets(admin.ModelAdmin[M]):
    """Refuses list filters on `secret_fields`, which would reveal a secret letter by letter."""

    secret_fields: list[str] = []

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        is_secret = any(part in self.secret_fields for part in lookup.split("__"))
        return not is_secret and super().lookup_allowed(lookup, value, request)
