from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows import views
from workflows.api import channels, hooks, runs, schedules, workflows

router = SimpleRouter()
router.register("workflows", workflows.WorkflowViewSet)
router.register("channels", channels.ChannelViewSet)
router.register("notifications", channels.NotificationViewSet)
router.register("deliveries", channels.DeliveryViewSet)

api = [
    *router.urls,
    path("runs/<int:pk>/answer/", runs.AnswerView.as_view(), name="run-answer"),
    path("runs/<int:pk>/retry/", runs.RetryView.as_view(), name="run-retry"),
    path("hooks/<slug:pk>/", hooks.HookView.as_view(), name="hook"),
    path("schedules/preview/", schedules.PreviewView.as_view(), name="schedule-preview"),
]

urlpatterns = [
    path("api/v1/", include(api)),
    path("notifications/", views.notification_list, name="notifications"),
    path("workflows/", views.workflow_list, name="workflows"),
    path("workflows/<slug:workflow_id>/", views.workflow_detail, name="workflow"),
    path("channels/", views.channel_list, name="channels"),
    path("channels/<slug:channel_id>/", views.channel_detail, name="channel"),
]
