"""Connections in the admin. Every write goes through `services`."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from kandev.admin import CarriesSeen, DeletesOneByOne
from kandev.api.authentication import actor_of
from kandev.connections import services
from kandev.connections.models import Connection
from kandev.connections.redaction import shown_config
from kandev.connections.registry import KINDS, tools_of
from kandev.connections.usage import uses_of
from kandev.edits.conflicts import EditConflict
from kandev.edits.forms import SeenForm
from kandev.exceptions import Refusal
from kandev.utils.text import counted, listed

REFUSAL = "kandev.refusal"  # a key of the request's META
SHOWN_TITLES = 3


def _kinds() -> list[tuple[str, str]]:
    return [(kind.name, kind.label) for kind in KINDS.values() if not kind.is_built_in]


class ConnectionForm(SeenForm[Connection]):
    kind = forms.ChoiceField(choices=_kinds)
    settings = forms.JSONField(
        required=False,
        help_text='Such as {"url": "https://…"}. The console has a form for each kind.',
    )
    new_secret = forms.CharField(
        label="Secret",
        required=False,
        max_length=4_000,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="It is never shown. Leave this empty to keep the stored one.",
    )
    remove_secret = forms.BooleanField(required=False)

    renamed = {"config": "settings", "secret": "new_secret"}
    refusal: Refusal | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["settings"] = shown_config(self.instance.config, to_editor=True)
        if self.instance.pk:
            self.fields.pop("kind", None)

    def clean(self) -> None:
        super().clean()
        if isinstance(self.refusal, EditConflict):
            self.show_conflict(self.refusal)
        elif self.refusal:
            for place, fault in self.refusal.details.get("fields", {}).items():
                if place.startswith("config"):
                    setting = place.partition(".")[2]
                    self.add_error("settings", f"{setting}: {fault}" if setting else fault)
                else:
                    self.add_error("new_secret" if place == "secret" else None, fault)
            if not self.errors:
                self.add_error(None, self.refusal.message)


@admin.register(Connection)
class ConnectionAdmin(CarriesSeen, DeletesOneByOne, admin.ModelAdmin[Connection]):
    form = ConnectionForm
    list_display = ["id", "name", "kind", "tools"]
    search_fields = ["id", "name"]
    actions = ["test"]

    def get_fields(self, request: HttpRequest, obj: Connection | None = None) -> list[Any]:
        if obj is None:
            return ["id", "name", "kind", "settings", "new_secret"]
        if not self.has_change_permission(request, obj):
            return ["id", "name", "kind", "tools"]
        return ["id", "name", "kind", "settings", "new_secret", "remove_secret"]

    def get_readonly_fields(self, request: HttpRequest, obj: Connection | None = None) -> list[str]:
        return ["id", "kind", "tools"] if obj else []

    def has_change_permission(self, request: HttpRequest, obj: Connection | None = None) -> bool:
        if obj is None:
            return super().has_change_permission(request)
        return not KINDS[obj.kind].is_built_in and services.may_edit(obj, actor_of(request))

    def has_delete_permission(self, request: HttpRequest, obj: Connection | None = None) -> bool:
        is_built_in = obj is not None and KINDS[obj.kind].is_built_in
        return not is_built_in and super().has_delete_permission(request, obj)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allows only harmless filters, since filtering by config or secret would leak them."""
        return lookup.partition("__")[0] in ("id", "name", "kind")

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # a new class each time
        form.refusal = request.META.get(REFUSAL)
        return form

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        """Skips Django's transaction, which would lock SQLite during a request to the server."""
        view = self._changeform_view  # type: ignore[attr-defined]
        try:
            response: HttpResponse = view(request, object_id, form_url, extra_context)
        except Refusal as refusal:
            # Run the view again, so that the form shows the refusal as its error.
            request.META[REFUSAL] = refusal
            response = view(request, object_id, form_url, extra_context)
        return response

    def save_model(
        self, request: HttpRequest, obj: Connection, form: ConnectionForm, change: bool
    ) -> None:
        actor, typed = actor_of(request), form.cleaned_data
        fields = {"name": typed["name"], "config": typed["settings"] or {}}
        secret = typed["new_secret"]
        if not change:
            services.create_connection(actor, id=obj.pk, kind=obj.kind, secret=secret, **fields)
            return
        secret = secret or ("" if typed["remove_secret"] else None)
        services.update_connection(obj.pk, actor, secret=secret, seen=typed["seen"], **fields)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Adds a warning to the confirmation page about the workflows that would fail."""
        if "post" not in request.POST:
            for connection in objs:
                if names := listed([f"'{use.name}'" for use in uses_of(connection.pk)]):
                    warning = f"Without '{connection.pk}', these fail or lose its tools"
                    messages.warning(request, f"{warning}: {names}.")
        return super().get_deleted_objects(objs, request)

    def delete_model(self, request: HttpRequest, obj: Connection) -> None:
        services.delete_connection(obj.pk, actor_of(request))

    @admin.action(description="Test selected connections", permissions=["change"])
    def test(self, request: HttpRequest, connections: QuerySet[Connection]) -> None:
        for connection in connections:
            try:
                reading = services.read_sample(connection, actor_of(request))
            except services.SourceFailed as failure:
                messages.error(request, failure.message)
                continue
            items = reading.items
            titles = listed([f"'{item.title or item.key}'" for item in items[:SHOWN_TITLES]])
            read = f"The connection '{connection.pk}' read {counted(len(items), reading.noun)}"
            messages.success(request, f"{read}, starting with {titles}." if titles else f"{read}.")

    def tools(self, connection: Connection) -> str:
        return ", ".join(tool.name for tool in tools_of(connection))
