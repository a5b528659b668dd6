from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse

from kandev.access.roles import ARM
from kandev.api.authentication import actor_of
from kandev.exceptions import Refusal
from workflows.admin.fields import Text
from workflows.admin.pages import Page, page_url, whole_number
from workflows.runner.starting import RunOptions, start_run
from workflows.services.run_inputs import Input, inputs_of
from workflows.triggers import schedules, webhooks

SWITCHES: dict[str, tuple[Callable[..., object], str]] = {
    "arm": (schedules.arm, "Its schedule is switched on."),
    "disarm": (schedules.disarm, "Its schedule is switched off."),
    "close-hook": (webhooks.close_hook, "Its webhook is closed."),
}


class RunForm(forms.Form):
    inputs = Text(rows=4, help_text="Optional. One name=value a line.")

    def __init__(self, named: Mapping[str, Input], data: QueryDict | None = None) -> None:
        super().__init__(data)
        self.named = named
        if named:
            self.fields[
                "inputs"
            ].help_text = (
                f"One name=value a line, with commas in a list. It takes {', '.join(named)}."
            )

    def clean_inputs(self) -> dict[str, Any]:
        inputs = {}
        for number, line in enumerate(self.cleaned_data["inputs"].split("\n"), 1):
            name, equals, value = map(str.strip, line.partition("="))
            if equals and name:
                try:
                    inputs[name] = self.named.get(name, Input()).read(value)
                except ValueError as error:
                    raise forms.ValidationError(f"Line {number}, {name}: {error}") from error
            elif line.strip():
                raise forms.ValidationError(f"Line {number} is not of the form name=value.")
        return inputs


class RunPage(Page):
    template = "run.html"

    def permission_needed(self) -> str:
        return "runs.add_run"

    def get(self, request: HttpRequest) -> HttpResponse:
        return self._draw(RunForm(inputs_of(self.workflow.current.report)))

    def post(self, request: HttpRequest) -> HttpResponse:
        form = RunForm(inputs_of(self.workflow.current.report), request.POST)
        if _version_seen(request) not in (None, number := self.workflow.current.number):
            form.add_error(None, f"Someone has saved version {number}. Run now starts that one.")
        if form.is_valid():
            options = RunOptions(form.cleaned_data["inputs"])
            try:
                return redirect(start_run(self.workflow.pk, actor_of(request), options))
            except Refusal as refusal:
                form.add_error(None, refusal.message)
        return self._draw(form)

    def _draw(self, form: RunForm) -> HttpResponse:
        return self.show(f"Run {self.workflow}", form=form, report=self.workflow.current.report)


class SwitchPage(Page):
    template = "secret.html"

    def permission_needed(self) -> str:
        return ARM

    def post(self, request: HttpRequest, switch: str) -> HttpResponse:
        try:
            if switch == "open-hook":
                return self._open_hook()
            if switch not in SWITCHES:
                raise Http404
            apply, message = SWITCHES[switch]
            seen = {"version": _version_seen(request)} if switch == "arm" else {}
            apply(self.workflow.pk, actor_of(request), **seen)
            messages.success(request, message)
        except Refusal as refusal:
            messages.error(request, refusal.message)
        return redirect(page_url("change", self.workflow))

    def _open_hook(self) -> HttpResponse:
        """Shows the new secret in the response, since a flash message would go into a cookie."""
        return self.show(
            f"Webhook of {self.workflow}",
            secret=webhooks.open_hook(
                self.workflow.pk,
                actor_of(self.request),
                replaces=self.request.POST.get("replaces", ""),
            ),
            url=self.request.build_absolute_uri(reverse("hook", args=[self.workflow.pk])),
        )


def _version_seen(request: HttpRequest) -> int | None:
    return whole_number(request.POST.get("version")) or None
