from typing import Any

from django.db import transaction
from django.http import HttpRequest

from kandev.access.audit import save_and_record
from kandev.api.authentication import actor_of
from kandev.edits.forms import MergingForm


class ReadOnly:
    """For records that only Kandev itself writes."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Permanent(ReadOnly):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class FixedId:
    """Makes a slug primary key read-only, since editing it would save a copy."""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["id"] if obj else []


class DeletesOneByOne:
    """Routes bulk deletion through `delete_model`."""

    @transaction.atomic
    def delete_queryset(self: Any, request: HttpRequest, queryset: Any) -> None:
        for row in queryset:
            self.delete_model(request, row)


class CarriesSeen:
    """Puts the hidden field of a `SeenForm` on the page of a row that can be changed."""

    form: Any = MergingForm

    def get_fieldsets(self: Any, request: HttpRequest, obj: Any = None) -> Any:
        fields = [name for name in self.get_fields(request, obj) if name != "seen"]
        is_edit = obj is not None and self.has_change_permission(request, obj)
        return [(None, {"fields": [*fields, *["seen"] * is_edit]})]


class Audited:
    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        save_and_record(obj, actor_of(request))
