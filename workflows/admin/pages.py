from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.utils import quote, unquote
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views import View

from kandev.api.authentication import actor_of
from kandev.exceptions import Refusal
from kandev.utils.text import as_number
from workflows.admin.findings import Findings
from workflows.definitions.draft import Draft
from workflows.formats.registry import FORMATS
from workflows.models import Workflow
from workflows.services.saving import Change, examine, save_workflow
from workflows.validation.checking import Report

VIEW, ADD, CHANGE = (f"workflows.{verb}_workflow" for verb in ("view", "add", "change"))
COPYING = ("copy", "confirm-copy")
SAVING = ("save", "confirm", "overwrite", *COPYING)


def page_url(name: str, workflow: Workflow | None = None) -> str:
    return reverse(
        f"admin:workflows_workflow_{name}", args=[quote(workflow.pk)] if workflow else []
    )


def with_id(object_id: str) -> QuerySet[Workflow]:
    """Looks for a workflow by its id, either escaped (admin links) or not (console links)."""
    return Workflow.objects.select_related("latest").filter(pk__in=[object_id, unquote(object_id)])


def find_workflow(object_id: str) -> Workflow:
    return get_object_or_404(with_id(object_id))


def formats_of(kind: str | None) -> list[str]:
    return list(FORMATS) if kind == Workflow.Kind.GRAPH else ["yaml", "json", "mermaid"]


def whole_number(text: str | None) -> int:
    """Parses a whole number, or returns 0."""
    return as_number(text or "") or 0


class Page(View):
    template = ""
    stored: Workflow | None = None

    def dispatch(
        self, request: HttpRequest, object_id: str | None = None, **kwargs: Any
    ) -> HttpResponseBase:
        if object_id is not None:
            if request.method == "POST" and not with_id(object_id).exists():
                messages.warning(request, "Nothing was done: someone has deleted that workflow.")
                return redirect(page_url("changelist"))
            self.stored = find_workflow(object_id)
        self.require(self.permission_needed())
        return super().dispatch(request, **kwargs)

    def permission_needed(self) -> str:
        if self.stored is None:
            return ADD
        return CHANGE if self.request.method == "POST" else VIEW

    def require(self, permission: str) -> None:
        if not self.request.user.has_perm(permission):
            raise PermissionDenied

    @property
    def workflow(self) -> Workflow:
        assert self.stored is not None
        return self.stored

    def show(self, title: str, **context: Any) -> HttpResponse:
        common = {
            "title": title,
            "opts": Workflow._meta,
            "workflow": self.stored,
            "may_write": self.request.user.has_perm(CHANGE if self.stored else ADD),
            "formats": formats_of(self.stored.kind) if self.stored else [],
        }
        return TemplateResponse(
            self.request,
            f"admin/workflows/workflow/{self.template}",
            admin.site.each_context(self.request) | common | context,
        )

    def record(self, workflow: Workflow) -> None:
        """Adds the save to the admin's list of recent actions."""
        model_admin, number = admin.site.get_model_admin(Workflow), workflow.current.number
        log = model_admin.log_addition if number == 1 else model_admin.log_change
        log(self.request, workflow, f"Saved version {number}.")


class WritingPage(Page):
    """A form whose buttons, all named `do`, save it or draw it again."""

    @property
    def command(self) -> str:
        return self.request.POST.get("do", "save")

    @property
    def version(self) -> int | None:
        """Returns the version being edited. A form that omits it gets 0, and so is stale."""
        if self.stored is None:
            return None
        if self.request.method != "POST":
            return self.stored.current.number
        return whole_number(
            self.request.POST.get("newer" if self.command == "overwrite" else "version")
        )

    @property
    def confirmed(self) -> list[str]:
        is_confirming = self.command.startswith("confirm")
        return self.request.POST.get("shown", "").split() if is_confirming else []

    def show(self, title: str, **context: Any) -> HttpResponse:
        return super().show(title, version=self.version, is_copy=self.command in COPYING, **context)

    def saved(self, workflow: Workflow) -> HttpResponse:
        self.record(workflow)
        messages.success(self.request, f"Saved “{workflow}” as version {workflow.current.number}.")
        if self.stored == workflow and self.workflow.enabled and not workflow.enabled:
            messages.warning(self.request, "Its schedule was changed, so it is now switched off.")
        return redirect(page_url("change", workflow))


class Editor(WritingPage):
    add_page = "add"
    is_orphaned = False  # its workflow was deleted while the draft was open

    def dispatch(
        self, request: HttpRequest, object_id: str | None = None, **kwargs: Any
    ) -> HttpResponseBase:
        if object_id and "version" in request.POST and not with_id(object_id).exists():
            self.is_orphaned, object_id = True, None
            messages.warning(
                request,
                "Not saved: someone has deleted this workflow meanwhile. Your draft is below, "
                "and Save makes a new workflow of it.",
            )
        return super().dispatch(request, object_id, **kwargs)

    @property
    def command(self) -> str:
        pressed = super().command
        return "check" if self.is_orphaned and pressed in SAVING else pressed

    def show(self, title: str, **context: Any) -> HttpResponse:
        action = page_url(self.add_page) if self.is_orphaned else ""
        return super().show(title, action=action, **context)

    def submit(self, draft: Draft, text: str = "", **options: Any) -> HttpResponse | Findings:
        """Saves or only checks the draft, as the button says. `options` go to `Change`."""
        stored = None if self.command in COPYING else self.stored
        if stored is None:
            self.require(ADD)
        change = Change(
            draft, stored.pk if stored else None, self.version, confirm=self.confirmed, **options
        )
        if self.command not in SAVING:
            return Findings(examine(change, stored), text=text)
        # From an older version too, since that is what a second press of Save sends.
        if stored and self.changes_nothing(change):
            number = stored.current.number
            messages.info(self.request, f"Nothing was changed, so it stays at version {number}.")
            return redirect(page_url("change", stored))
        try:
            return self.saved(save_workflow(change, actor_of(self.request)))
        except Refusal as refusal:
            return Findings(examine(change, stored), text=text).refused(refusal)

    def changes_nothing(self, change: Change) -> bool:
        return bool(change.draft.data == self.workflow.current.definition)

    def as_opened(self, draft: Draft) -> Report:
        return examine(Change(draft), self.stored) if self.stored else Report()
