from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from kandev.access.permissions import PeopleOnly
from kandev.agents.models import NamedProvider
from kandev.agents.providers.named import services
from kandev.agents.providers.presets import PRESETS, PROTOCOLS
from kandev.agents.providers.setup import CHANGE_PROVIDER
from kandev.api.authentication import RolePermission, actor_of
from kandev.api.fields import Digests, EditSerializer, Form, Switch, Text


@extend_schema_field(dict)
class Entries(serializers.JSONField):
    pass


class NamedProviderSerializer(EditSerializer):
    id = Text(max_length=50, required=False, help_text="Its models are named <id>:<model>.")
    protocol = Text(max_length=20, required=False, help_text=f"{', '.join(PROTOCOLS)}.")
    preset = Text(
        max_length=20,
        required=False,
        allow_blank=True,
        help_text=f"{', '.join(PRESETS)}. If it is empty, the URL tells.",
    )
    url = Text(
        max_length=500,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Else the service's own. Changing it drops the key and the headers.",
    )
    key = Text(
        max_length=4_000,
        write_only=True,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Kept if it is left out or null, and removed if it is empty.",
    )
    headers = Entries(
        write_only=True,
        required=False,
        allow_null=True,
        help_text="Replaces them all. A null value keeps that header's.",
    )
    query = Entries(required=False, help_text='Such as {"api-version": "2024-10-21"}.')
    max_completion_tokens = Switch(
        required=False,
        allow_null=True,
        help_text="Whether a reply's limit goes by that name. If null, the preset decides.",
    )
    models = Entries(
        required=False, help_text="By name: {context_tokens?, reply_tokens?, schema_mode?}."
    )
    has_key = Switch(read_only=True)
    header_names = serializers.ListField(child=Text(), read_only=True)
    digests = Digests()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.instance is None and "id" not in attrs:
            raise serializers.ValidationError({"id": "Give an id, such as 'claude'."})
        if self.instance is not None and attrs.pop("id", self.instance.pk) != self.instance.pk:
            raise serializers.ValidationError({"id": "An id cannot be changed."})
        if "url" in attrs:
            attrs["url"] = attrs["url"] or ""
        kept = [name for name in ("key", "headers") if attrs.get(name) is None]
        return {name: value for name, value in attrs.items() if name not in kept}


class ProviderTestSerializer(Form):
    model = Text(max_length=200, required=False, help_text="Without the id. Else its first model.")


class FindingsSerializer(Form):
    model = Text()
    reply = Text()
    schema_mode = Text(help_text="How it took the schema. This is stored for the model.")
    calls_tools = Switch()
    message = Text()


class NamedProviderViewSet(viewsets.ModelViewSet[NamedProvider]):
    """Servers of models. A key and the headers' values are never read back."""

    queryset = NamedProvider.objects.all()
    serializer_class = NamedProviderSerializer
    needs = dict.fromkeys(
        ["list", "retrieve", "create", "update", "partial_update", "destroy", "test"],
        CHANGE_PROVIDER,
    )
    permission_classes = [RolePermission, PeopleOnly]

    def perform_create(self, serializer: BaseSerializer[NamedProvider]) -> None:
        actor = actor_of(self.request)
        serializer.instance = services.add_provider(actor, **serializer.validated_data)

    def perform_update(self, serializer: Any) -> None:
        actor, given = actor_of(self.request), serializer.read_edit()
        serializer.instance = services.change_provider(self.kwargs["pk"], actor, **given)

    def perform_destroy(self, instance: NamedProvider) -> None:
        services.delete_provider(instance.pk, actor_of(self.request))

    @extend_schema(request=ProviderTestSerializer, responses=FindingsSerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, pk: str) -> Response:
        """Make up to four small, metered calls, with a schema and with a tool."""
        provider, given = self.get_object(), ProviderTestSerializer.read(request.data)
        findings = services.probe_provider(provider.pk, actor_of(request), **given)
        return Response(FindingsSerializer(findings).data)
