from django.urls import include, path
from rest_framework.routers import SimpleRouter

from kandev.agents import api, views

router = SimpleRouter()
router.register("teammates", api.TeammateViewSet)

urlpatterns = [path("agents/", views.agents, name="agents"), path("api/v1/", include(router.urls))]
