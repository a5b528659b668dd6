from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.access.permissions import PeopleOnly
from kandev.agents.models import Provider
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.setup import (
    CHANGE_PROVIDER,
    connect_provider,
    disconnect_provider,
    try_provider,
)
from kandev.agents.providers.specs import FORMS, parse_spec
from kandev.api.authentication import RolePermission, actor_of
from kandev.api.fields import EditSerializer, Form, Text


class ProviderEntrySerializer(Form):
    model = Text(max_length=500, help_text="Such as openai:gpt-5, or <provider id>:<model>.")
    url = Text(max_length=500, required=False, allow_blank=True, help_text="Else the provider's.")
    key = Text(
        max_length=4000,
        required=False,
        allow_blank=True,
        help_text="Blank keeps the present key, if the provider and the URL are unchanged.",
    )

    def validate_model(self, model: str) -> str:
        try:
            parse_spec(model)
        except ValueError:
            # Not repeated, since a key may have been pasted here.
            raise serializers.ValidationError(f"That names no model. Write {FORMS}.") from None
        return model


class ProviderChangeSerializer(EditSerializer, ProviderEntrySerializer):
    pass


class DisconnectQuery(Form):
    seen = Text(required=False, help_text="The console's digest of the settings that it showed.")


class ProviderSerializer(Form):
    model = serializers.CharField()
    url = serializers.CharField(source="shown_url")
    has_key = serializers.BooleanField()
    source = serializers.ChoiceField(["environment", "stored", "default"])  # type: ignore[assignment]


class ProviderReplySerializer(Form):
    reply = serializers.CharField()


class ProviderViewSet(viewsets.GenericViewSet[Provider]):
    queryset = Provider.objects.all()
    serializer_class = ProviderSerializer
    needs = dict.fromkeys(["retrieve", "update", "destroy", "test"], CHANGE_PROVIDER)
    permission_classes = [RolePermission, PeopleOnly]

    def retrieve(self, request: Request) -> Response:
        """The default model and its server. The key is never given."""
        return Response(ProviderSerializer(current_provider()).data)

    @extend_schema(request=ProviderChangeSerializer)
    def update(self, request: Request) -> Response:
        """Connect a provider. The next call uses it. A 409 while KANDEV_MODEL is set."""
        given = ProviderChangeSerializer(data=request.data).read_edit()
        connect_provider(actor_of(request), **given)
        return self.retrieve(request)

    @extend_schema(parameters=[DisconnectQuery])
    def destroy(self, request: Request) -> Response:
        """Delete the stored provider and its key. The local model takes over."""
        disconnect_provider(actor_of(request), **DisconnectQuery.read(request.query_params))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=ProviderEntrySerializer, responses=ProviderReplySerializer)
    def test(self, request: Request) -> Response:
        """Make a small, metered call with a schema and a tool. None of the settings is stored."""
        reply = try_provider(actor_of(request), **ProviderEntrySerializer.read(request.data))
        return Response({"reply": reply})
