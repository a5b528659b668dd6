from django.urls import include, path
from rest_framework.routers import SimpleRouter

from kandev.runs import api, views

router = SimpleRouter()
router.register("runs", api.RunViewSet)

urlpatterns = [
    path("api/v1/", include(router.urls)),
    path("runs/", views.run_list, name="runs"),
    path("runs/<int:run_id>/", views.run_detail, name="run"),
]
