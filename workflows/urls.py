from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows import views
from workflows.api import channels, hooks, runs, schedules, sources, workflows

router = SimpleRouter()
router.register("workflows", workflows.WorkflowViewSet)
router.register("channels", channels.ChannelViewSet)
router.register("notifications", channels.NotificationViewSet)
router.register("deliveries", channels.DeliveryViewSet)

api = [
    *router.urls,
    path("runs/<int:pk>/answer/", runs.AnswerView.as_view(), name="run-answer"),
    path("runs/<int:pk>/retry/", runs.RetryView.as_view(), name="run-retry"),
    path("runs/<int:pk>/restart/", runs.RestartView.as_view(), name="run-restart"),
    path("sources/check/", sources.SourceCheckView.as_view()),
    path("workflows/<slug:pk>/source/", sources.SourceView.as_view()),
    path("hooks/<slug:pk>/", hooks.HookView.as_view(), name="hook"),
    path("schedules/preview/", schedules.PreviewView.as_view(), name="schedule-preview"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("notifications/", views.notification_list, name="notifications"),
    path("notifications/count/", views.unread_count, name="unread_count"),
    path("workflows/", views.workflow_list, name="workflows"),
    path("workflows/new/examples/", views.gallery, name="gallery"),
    path("workflows/new/graph/", views.new_graph, name="new_graph"),
    path("workflows/new/pipeline/", views.new_pipeline, name="new_pipeline"),
    path("workflows/<slug:workflow_id>/", views.workflow_detail, name="workflow"),
    path("workflows/<slug:workflow_id>/edit/", views.edit, name="edit_workflow"),
    path("workflows/<slug:workflow_id>/versions/", views.version_list, name="versions"),
    path(
        "workflows/<slug:workflow_id>/versions/<int:number>/", views.version_detail, name="version"
    ),
    path("diagnostics/", views.diagnostics),
    path("channels/", views.channel_list, name="channels"),
    path("channels/<slug:channel_id>/", views.channel_detail, name="channel"),
    path("channels/<slug:channel_id>/settings/", views.channel_settings, name="channel_settings"),
]
