from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.text import Truncator

from kandev.access.roles import RUN_PROGRAMS
from kandev.admin import CarriesSeen, DeletesOneByOne, FixedId
from kandev.agents import grants, teammates
from kandev.agents.executors import settings
from kandev.agents.models import DEFAULT_TEAMMATE, Price, Teammate
from kandev.agents.pricing import delete_price, save_price
from kandev.agents.teammates import remove_teammate, save_teammate
from kandev.agents.usage import uses_of_teammate
from kandev.api.authentication import actor_of
from kandev.edits.forms import MergingForm


class TeammateForm(MergingForm[Teammate]):
    tools = forms.MultipleChoiceField(
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="What it may read with on a card. The local model and coding agents get none.",
    )

    class Media:
        css = {"all": ["kandev/teammate-admin.css"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["executor_config"] = settings.shown(self.instance.executor_config)
        if isinstance(tools := self.fields.get("tools"), forms.MultipleChoiceField):
            choices = grants.choices_for(self.instance, grants.reading_tools())
            tools.choices = [(each.name, _label(each)) for each in choices]
        if max_calls := self.fields.get("max_calls"):
            max_calls.required = False

    def clean_max_calls(self) -> int:
        given: int | None = self.cleaned_data["max_calls"]
        return self.instance.max_calls if given is None else given

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if "executor_config" in values:
            values["executor_config"] = settings.checked(
                values.get("executor", ""),
                values["executor_config"] or {},
                self.instance.executor_config,
            )
        super().clean()
        for field, fault in teammates.faults_of(self.edited(), self.stored).items():
            self.add_error(field, fault)
        return values


@admin.register(Teammate)
class TeammateAdmin(CarriesSeen, FixedId, DeletesOneByOne, admin.ModelAdmin[Teammate]):
    form = TeammateForm
    list_display = ["id", "name", "role", "model", "executor"]
    search_fields = ["id", "name"]

    def get_fields(self, request: HttpRequest, obj: Teammate | None = None) -> list[Any]:
        """Lists the fields. A read-only page omits the executor's, as it would print secrets."""
        may_edit = self.has_change_permission(request, obj) if obj else True
        program = ["executor", "executor_config"] if may_edit and _runs_programs(request) else []
        choices = ["model", "fallback_model", "tools", "max_calls"]
        return ["id", "name", "role", *choices, *program]

    def has_change_permission(self, request: HttpRequest, obj: Teammate | None = None) -> bool:
        is_barred = obj is not None and bool(obj.executor) and not _runs_programs(request)
        return not is_barred and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Teammate | None = None) -> bool:
        is_default = obj is not None and obj.pk == DEFAULT_TEAMMATE
        return not is_default and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: Teammate, form: Any, change: bool) -> None:
        save_teammate(obj, actor_of(request))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed, *rest = super().get_deleted_objects(objs, request)
        warnings = [
            f"{use.name} uses {teammate}. {use.without_it}"
            for teammate in objs
            for use in uses_of_teammate(teammate.pk)
        ]
        return [*warnings, *listed], *rest

    def delete_model(self, request: HttpRequest, obj: Teammate) -> None:
        remove_teammate(obj, actor_of(request))


@admin.register(Price)
class PriceAdmin(CarriesSeen, DeletesOneByOne, admin.ModelAdmin[Price]):
    list_display = ["model", "input", "output"]

    def save_model(self, request: HttpRequest, obj: Price, form: Any, change: bool) -> None:
        save_price(obj, actor_of(request))

    def delete_model(self, request: HttpRequest, obj: Price) -> None:
        delete_price(obj, actor_of(request))


def _label(tool: grants.Choice) -> str:
    return f"{tool.name}{' (missing)' * tool.is_missing}: {Truncator(tool.description).chars(200)}"


def _runs_programs(request: HttpRequest) -> bool:
    return request.user.has_perm(RUN_PROGRAMS)
