from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.agents.models import Price, Teammate
from kandev.agents.pricing import delete_price, save_price
from kandev.agents.serializers import PriceSerializer, TeammateSerializer, TeammateUseSerializer
from kandev.agents.teammates import remove_teammate, save_teammate
from kandev.agents.usage import uses_of_teammate
from kandev.api.viewsets import SetupViewSet


class TeammateViewSet(SetupViewSet[Teammate]):
    """The roster: named agents, each with a role and a model or a coding agent."""

    queryset = Teammate.objects.all()
    serializer_class = TeammateSerializer
    save_row, delete_row = staticmethod(save_teammate), staticmethod(remove_teammate)

    @extend_schema(responses=TeammateUseSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def uses(self, request: Request, pk: str) -> Response:
        """The workflows, open cards and budget that would miss it."""
        uses = uses_of_teammate(self.get_object().pk)
        return Response(TeammateUseSerializer(uses, many=True).data)


class PriceViewSet(SetupViewSet[Price]):
    """Your own prices for a million tokens, which replace the list prices."""

    queryset = Price.objects.all()
    serializer_class = PriceSerializer
    save_row, delete_row = staticmethod(save_price), staticmethod(delete_price)
