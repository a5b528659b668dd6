from django.urls import path

from builder import api

urlpatterns = [
    path("api/v1/workflows/draft/", api.DraftView.as_view(), name="workflow-draft"),
    path(
        "api/v1/cards/<int:id>/proposal/leave-out/",
        api.LeaveOutView.as_view(),
        name="card-leave-out",
    ),
]
