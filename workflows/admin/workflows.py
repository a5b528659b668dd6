"""The list of workflows. Django's own forms are replaced, so that none of them writes a row."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path
from django.utils.html import format_html

from kandev.access.roles import ARM
from kandev.api.authentication import actor_of
from kandev.exceptions import Conflict
from workflows.admin.files import ExportPage, ImportPage, download
from workflows.admin.mixins import RefusableDeletion
from workflows.admin.operations import RunPage, SwitchPage
from workflows.admin.pages import whole_number, with_id
from workflows.admin.pipeline_editor import PipelineEditor
from workflows.admin.source_editor import SourceEditor
from workflows.admin.versions import HistoryPage, VersionPage
from workflows.models import Workflow
from workflows.services.saving import delete_workflow
from workflows.triggers import schedules

PAGES = [
    ("add/graph/", SourceEditor, "add_graph"),
    ("import/", ImportPage, "import"),
    ("<str:object_id>/source/", SourceEditor, "source"),
    ("<str:object_id>/export/<slug:format>/", ExportPage, "export"),
    ("<str:object_id>/versions/<int:number>/", VersionPage, "version"),
    ("<str:object_id>/run/", RunPage, "run"),
    ("<str:object_id>/switch/<slug:switch>/", SwitchPage, "switch"),
]


@admin.register(Workflow)
class WorkflowAdmin(RefusableDeletion[Workflow]):
    list_display = ["name", "kind", "version", "ceiling", "cycles", "schedule", "owner"]
    list_filter = ["kind", "enabled"]
    list_select_related = ["latest", "owner"]
    search_fields = ["id", "name"]
    ordering = ["name"]
    actions = ["export", "arm", "disarm"]

    def get_urls(self) -> list[URLPattern]:
        return [
            path(
                route, self.admin_site.admin_view(page.as_view()), name=f"workflows_workflow_{name}"
            )
            for route, page, name in PAGES
        ] + super().get_urls()

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        workflow = with_id(object_id).first() if object_id else None
        # Post to the editor that rendered the form, even if the workflow's kind has since changed.
        is_graph = workflow and workflow.kind == Workflow.Kind.GRAPH
        as_text = "text" in request.POST or (is_graph and "draft" not in request.POST)
        return (SourceEditor if as_text else PipelineEditor).as_view()(request, object_id=object_id)

    def history_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        return HistoryPage.as_view()(request, object_id=object_id)

    def delete_model(self, request: HttpRequest, obj: Workflow) -> None:
        delete_workflow(obj.pk, actor_of(request))

    def has_arm_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(ARM)

    @admin.action(description="Export selected workflows", permissions=["view"])
    def export(self, request: HttpRequest, workflows: QuerySet[Workflow]) -> HttpResponse:
        return download(list(workflows), "yaml")

    @admin.action(description="Switch their schedules on", permissions=["arm"])
    def arm(self, request: HttpRequest, workflows: QuerySet[Workflow]) -> None:
        for each in workflows:
            seen = whole_number(request.POST.get(f"version-{each.pk}")) or None
            try:
                schedules.arm(each.pk, actor_of(request), version=seen)
            except Conflict as refusal:
                if refusal.code != "version_conflict":
                    raise
                raise Conflict(refusal.code, f"{each}: {refusal.message}") from refusal
        self.message_user(request, f"Switched on: {', '.join(each.name for each in workflows)}.")

    @admin.action(description="Switch their schedules off", permissions=["arm"])
    def disarm(self, request: HttpRequest, workflows: QuerySet[Workflow]) -> None:
        names = [schedules.disarm(each.pk, actor_of(request)).name for each in workflows]
        self.message_user(request, f"Switched off: {', '.join(names)}.")

    def version(self, workflow: Workflow) -> str:
        """The number goes back with an action, so that no unseen version is switched on."""
        field = '{0}<input type="hidden" name="version-{1}" value="{0}">'
        return format_html(field, workflow.current.number, workflow.pk)

    def ceiling(self, workflow: Workflow) -> int | str:
        ceiling = workflow.current.report.ceiling
        return "None" if ceiling is None else ceiling

    def cycles(self, workflow: Workflow) -> str | None:
        report = workflow.current.report
        return ("Blocking" if report.is_blocked else "Warning") if report.diagnostics else None

    def schedule(self, workflow: Workflow) -> str | None:
        return ("On" if workflow.enabled else "Off") if workflow.schedule else None
