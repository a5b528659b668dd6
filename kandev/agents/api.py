from rest_framework import viewsets

from kandev.agents.models import Teammate
from kandev.agents.roster import remove_teammate
from kandev.agents.serializers import TeammateSerializer


class TeammateViewSet(viewsets.ModelViewSet[Teammate]):
    """The roster: named agents, each with a role and a model."""

    queryset = Teammate.objects.all()
    serializer_class = TeammateSerializer

    def perform_destroy(self, instance: Teammate) -> None:
        remove_teammate(instance)
