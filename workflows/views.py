from django.contrib.auth.decorators import permission_required
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from kandev.pages import live_page
from kandev.runs.models import Run
from workflows.models import Channel, Notification, Workflow
from workflows.runner.scheduling import next_firings

PAGE_SIZE = 50
RECENT_RUNS = 10


@require_safe
@permission_required("workflows.view_workflow", raise_exception=True)
def workflow_list(request: HttpRequest) -> HttpResponse:
    workflows = Workflow.objects.select_related("latest").order_by("name")
    page = Paginator(workflows, PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "workflows/list.html", {"page": page})


@require_safe
@permission_required("workflows.view_workflow", raise_exception=True)
def workflow_detail(request: HttpRequest, workflow_id: str) -> HttpResponse:
    workflow = get_object_or_404(Workflow.objects.select_related("latest"), pk=workflow_id)
    context = {
        "workflow": workflow,
        "report": workflow.current.report,
        "next_firings": next_firings(workflow, 3),
        "firings": workflow.firings.exclude(note="")[:RECENT_RUNS],
        "runs": Run.objects.filter(workflow_id=workflow_id).defer("order")[:RECENT_RUNS],
    }
    return live_page(request, "workflows/workflow.html", "workflows/_workflow.html", context)


@require_safe
@permission_required("workflows.view_channel", raise_exception=True)
def channel_list(request: HttpRequest) -> HttpResponse:
    channels = Channel.objects.annotate(message_count=Count("messages")).order_by("name")
    return render(request, "workflows/channels.html", {"channels": channels})


@require_safe
@permission_required("workflows.view_channel", raise_exception=True)
def channel_detail(request: HttpRequest, channel_id: str) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=channel_id)
    newest_first = channel.messages.select_related("run").defer("run__order").reverse()
    page = Paginator(newest_first, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"channel": channel, "page": page}
    return live_page(request, "workflows/channel.html", "workflows/_channel.html", context)


@require_safe
@permission_required("workflows.view_notification", raise_exception=True)
def notification_list(request: HttpRequest) -> HttpResponse:
    mine = Notification.objects.filter(user=request.user.pk)
    context = {"page": Paginator(mine, PAGE_SIZE).get_page(request.GET.get("page"))}
    return live_page(
        request, "workflows/notifications.html", "workflows/_notifications.html", context
    )
