"""Named providers in the admin. Every write goes through `services`."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest

from kandev.access.roles import COMMAND_LINE, Actor
from kandev.admin import CarriesSeen, DeletesOneByOne, FixedId
from kandev.agents.models import NamedProvider
from kandev.agents.providers.named import services
from kandev.agents.providers.setup import CHANGE_PROVIDER, lock_providers
from kandev.api.authentication import actor_of
from kandev.connections.validation import Invalid
from kandev.edits.conflicts import EditConflict
from kandev.edits.forms import SeenForm
from kandev.exceptions import Refusal

KEY_STAYS_BEHIND = "A key is never sent to a new URL. Enter it again, or tick “Remove key”."


class ProviderForm(SeenForm[NamedProvider]):
    new_key = forms.CharField(
        label="Key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="It is never shown. Leave this empty to keep it, unless the URL changes.",
    )
    remove_key = forms.BooleanField(required=False)
    new_headers = forms.JSONField(
        label="Headers",
        required=False,
        help_text='Such as {"anthropic-workspace-id": "…"}. Values are hidden: null keeps one.',
    )

    renamed = {"key": "new_key", "headers": "new_headers"}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["new_headers"] = dict.fromkeys(self.instance.headers)
        self.stored_id = self.instance.pk

    def clean(self) -> None:
        """Tries the write and undoes it, so that a refusal shows beside its field."""
        super().clean()
        if self.errors:
            return
        lock_providers()  # until the save, so that it has nothing left to refuse
        try:
            with transaction.atomic():
                self.write(COMMAND_LINE)
                transaction.set_rollback(True)
        except EditConflict as conflict:
            self.show_conflict(conflict)
        except Refusal as refusal:
            for field, fault in refusal.details.get("fields", {None: refusal.message}).items():
                self.add_error(self.renamed.get(field, field), fault)

    def write(self, actor: Actor) -> None:
        typed = self.cleaned_data
        given = {
            name: typed[name] for name in ("protocol", "preset", "url", "max_completion_tokens")
        }
        given |= {name: typed[name] or {} for name in ("query", "models")}
        given["headers"] = typed["new_headers"] or {}
        if typed["new_key"] or typed["remove_key"]:
            given["key"] = typed["new_key"]
        if self.stored_id:
            had_key = any(each.key for each in NamedProvider.objects.filter(pk=self.stored_id))
            changed = services.change_provider(self.stored_id, actor, seen=typed["seen"], **given)
            if had_key and not changed.key and not typed["remove_key"]:
                raise Invalid({"key": KEY_STAYS_BEHIND})
        else:
            services.add_provider(actor, typed["id"], **given)


@admin.register(NamedProvider)
class ProviderAdmin(CarriesSeen, FixedId, DeletesOneByOne, admin.ModelAdmin[NamedProvider]):
    form = ProviderForm
    fields = [
        *("id", "preset", "protocol", "url", "new_key", "remove_key", "new_headers"),
        *("query", "max_completion_tokens", "models"),
    ]
    list_display = ["id", "preset", "protocol", "url"]
    actions = ["test"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(CHANGE_PROVIDER)

    has_add_permission = has_change_permission = has_delete_permission = has_view_permission

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allows only harmless filters, since filtering by the key or headers would leak them."""
        return lookup.partition("__")[0] in self.list_display

    def save_model(
        self, request: HttpRequest, obj: NamedProvider, form: ProviderForm, change: bool
    ) -> None:
        form.write(actor_of(request))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists a provider's users as what protects it from deletion."""
        deleted, counts, needed, _ = super().get_deleted_objects(objs, request)
        users = [user for each in objs for user in services.users_of(each.pk)]
        return deleted, counts, needed, users

    def delete_model(self, request: HttpRequest, obj: NamedProvider) -> None:
        services.delete_provider(obj.pk, actor_of(request))

    @admin.action(description="Test the first model of selected providers", permissions=["change"])
    def test(self, request: HttpRequest, providers: QuerySet[NamedProvider]) -> None:
        for provider in providers:
            try:
                findings = services.probe_provider(provider.pk, actor_of(request))
            except Refusal as refusal:
                messages.error(request, f"{provider}: {refusal.message}")
            else:
                messages.success(request, findings.message)
