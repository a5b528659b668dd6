from django.urls import include, path
from rest_framework.routers import SimpleRouter

from kandev.agents import api

router = SimpleRouter()
router.register("teammates", api.TeammateViewSet)

urlpatterns = [path("api/v1/", include(router.urls))]
