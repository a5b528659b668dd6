from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView

from kandev.access.permissions import AgentsOnlyRead
from kandev.api.authentication import RolePermission, actor_of
from kandev.connections import services
from kandev.connections.models import Connection
from kandev.connections.registry import all_tools
from kandev.connections.serializers import (
    ConnectionSerializer,
    DiscoverySerializer,
    SampleSerializer,
    ToolListSerializer,
    sample_of,
)


class ConnectionViewSet(viewsets.ModelViewSet[Connection]):
    """What workflows can read and write. A secret is never read back."""

    queryset = Connection.objects.all()
    serializer_class = ConnectionSerializer
    permission_classes = [RolePermission, AgentsOnlyRead]

    def perform_create(self, serializer: BaseSerializer[Connection]) -> None:
        given = serializer.validated_data
        serializer.instance = services.create_connection(
            actor_of(self.request),
            id=given["id"],
            kind=given.get("kind", ""),
            name=given["name"],
            config=given.get("config"),
            secret=given.get("secret") or "",
        )

    def perform_update(self, serializer: Any) -> None:
        given = serializer.read_edit()
        given.pop("id", None)
        actor = actor_of(self.request)
        serializer.instance = services.update_connection(self.kwargs["pk"], actor, **given)

    def perform_destroy(self, instance: Connection) -> None:
        services.delete_connection(instance.pk, actor_of(self.request))

    @extend_schema(request=None, responses=SampleSerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Read once, and show a few items. Nothing is marked as handled."""
        return Response(sample_of(services.read_sample(self.get_object(), actor_of(request))))

    @extend_schema(request=None, responses=DiscoverySerializer)
    @action(detail=True, methods=["post"])
    def discover(self, request: Request, pk: str) -> Response:
        """Ask an MCP server for the tools that can be ticked."""
        tools = services.discover_tools(self.get_object(), actor_of(request))
        return Response(DiscoverySerializer({"tools": tools}).data)


class ToolListView(APIView):
    """The tools that today's connections offer."""

    queryset = Connection.objects.all()  # whose view permission it needs

    @extend_schema(operation_id="tools_list", responses=ToolListSerializer)
    def get(self, request: Request) -> Response:
        return Response(ToolListSerializer({"results": all_tools().values(), "next": None}).data)
