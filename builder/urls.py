from django.urls import path

from builder import api

urlpatterns = [path("api/v1/workflows/draft/", api.DraftView.as_view(), name="workflow-draft")]
