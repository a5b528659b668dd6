from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from kandev.api.authentication import actor_of
from kandev.api.fields import (
    Digests,
    EditSerializer,
    Form,
    NamedSerializer,
    Switch,
    Text,
    WholeNumber,
)
from kandev.connections.models import Connection
from kandev.connections.redaction import shown_config
from kandev.connections.services import may_edit
from kandev.connections.tools import Item, Reading
from kandev.connections.usage import Use, all_uses

SAMPLE_SIZE = 5
MAX_SAMPLE_TEXT = 500
MAX_SAMPLE_MEMBERS = 50


@extend_schema_field(dict)
class JsonObject(serializers.JSONField):
    pass


class UseSerializer(Form):
    id = Text(help_text="A workflow's, or teammate:<id>.")
    name = Text()
    tools = serializers.ListField(child=Text())


class ConnectionSerializer(EditSerializer, NamedSerializer[Connection]):
    name = Text(max_length=100, required=False, allow_blank=True)
    kind = Text(
        max_length=20, required=False, help_text="http, feed, forge or mcp. It cannot be changed."
    )
    config = JsonObject(
        required=False, help_text="Credentials in it read as (hidden). Send that to keep one."
    )
    secret = Text(
        max_length=4_000,
        write_only=True,
        required=False,
        allow_blank=True,
        allow_null=True,
        help_text="Kept if it is left out or null, and removed if it is empty.",
    )
    has_secret = Switch(read_only=True)
    used_by = serializers.SerializerMethodField()
    digests = Digests()

    class Meta:
        model = Connection
        fields = [
            *("id", "kind", "name", "config", "secret"),
            *("has_secret", "used_by", "digests"),
        ]

    def to_representation(self, instance: Connection) -> dict[str, Any]:
        to_editor = may_edit(instance, actor_of(self.context["request"]))
        return super().to_representation(instance) | {
            "config": shown_config(instance.config, to_editor=to_editor),
        }

    @extend_schema_field(UseSerializer(many=True))
    def get_used_by(self, connection: Connection) -> Any:
        uses = [use for use in self._uses if use.connection_id == connection.pk]
        return UseSerializer(uses, many=True).data

    @cached_property
    def _uses(self) -> list[Use]:
        """Looked up once for a whole list of connections."""
        return all_uses()


class ItemSerializer(Form):
    key = Text()
    title = Text()
    url = Text()
    data = JsonObject(help_text="What an agent is given, with long values cut short.")  # type: ignore[assignment]


class SampleSerializer(Form):
    count = WholeNumber(help_text="How many items were read.")
    noun = Text()
    is_partial = Switch(help_text="Whether the source has more.")
    items = ItemSerializer(many=True, help_text="The first few.")


class ToolSerializer(Form):
    name = Text()
    description = Text()
    writes = Switch()
    parameters = JsonObject(help_text="A JSON Schema.")


class ToolListSerializer(Form):
    results = ToolSerializer(many=True)
    next = Text(allow_null=True, help_text="Always null: the list is whole.")


class OfferedToolSerializer(Form):
    name = Text()
    description = Text()
    parameters = JsonObject()
    suggests_reading = Switch(help_text="The server's own claim, which nothing checks.")
    has_changed = Switch(help_text="It was ticked with other parameters, so it is off.")
    fault = Text(help_text="Why it cannot be ticked, if so.")


class DiscoverySerializer(Form):
    tools = OfferedToolSerializer(many=True)


def sample_of(reading: Reading) -> dict[str, Any]:
    return {
        "count": len(reading.items),
        "noun": reading.noun,
        "is_partial": reading.is_partial,
        "items": [_shown(item) for item in reading.items[:SAMPLE_SIZE]],
    }


def _shown(item: Item) -> dict[str, Any]:
    return {"key": item.key, "title": item.title, "url": item.url, "data": _abridged(item.data)}


def _abridged(value: Any) -> Any:
    match value:
        case str() if len(value) > MAX_SAMPLE_TEXT:
            return f"{value[:MAX_SAMPLE_TEXT]}…"
        case list():
            return [_abridged(each) for each in value[:MAX_SAMPLE_MEMBERS]]
        case dict():
            return {name: _abridged(value[name]) for name in list(value)[:MAX_SAMPLE_MEMBERS]}
    return value
