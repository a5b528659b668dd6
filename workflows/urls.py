from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows import api, views

router = SimpleRouter()
router.register("workflows", api.WorkflowViewSet)
router.register("channels", api.ChannelViewSet)

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("api/v1/runs/<int:pk>/answer/", api.AnswerView.as_view(), name="run-answer"),
    path("workflows/", views.workflow_list, name="workflows"),
    path("workflows/<slug:workflow_id>/", views.workflow_detail, name="workflow"),
    path("channels/", views.channel_list, name="channels"),
    path("channels/<slug:channel_id>/", views.channel_detail, name="channel"),
]
