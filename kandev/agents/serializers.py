from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from kandev.agents import grants
from kandev.agents.executors import settings
from kandev.agents.models import MOST_CALLS, Price, Teammate, validate_model_spec
from kandev.api.fields import (
    Digests,
    EditSerializer,
    Form,
    ModelSerializer,
    NamedSerializer,
    Text,
    WholeNumber,
)
from kandev.connections.tools import Tool


@extend_schema_field(dict)
class ExecutorSettings(serializers.JSONField):
    def to_representation(self, value: Any) -> Any:
        return settings.shown(value)


class TeammateSerializer(EditSerializer, NamedSerializer[Teammate]):
    executor_config = ExecutorSettings(
        required=False, help_text="The values of `env` read as (hidden). Send that to keep one."
    )
    tools = serializers.ListField(
        child=Text(max_length=grants.MAX_NAME_LENGTH),
        max_length=grants.MAX_TOOLS,
        required=False,
        help_text="The reading tools that it may call on a card. A coding agent takes none.",
    )
    max_calls = WholeNumber(
        min_value=1,
        max_value=MOST_CALLS,
        required=False,
        help_text="The most model calls in a turn with tools. The last one must answer.",
    )
    missing_tools = serializers.SerializerMethodField(
        help_text="Those of `tools` that no connection offers for reading any more."
    )
    digests = Digests()

    class Meta:
        model = Teammate
        fields = [
            *("id", "name", "role", "model", "fallback_model", "executor", "executor_config"),
            *("tools", "missing_tools", "max_calls", "digests"),
        ]

    def get_missing_tools(self, teammate: Teammate) -> list[str]:
        return grants.missing_tools(teammate, self._readers)

    def validate_tools(self, tools: list[str]) -> list[str]:
        return list(dict.fromkeys(tools))

    @cached_property
    def _readers(self) -> dict[str, Tool]:
        """Looked up once for a whole list of teammates."""
        return grants.reading_tools()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        stored = self.instance if isinstance(self.instance, Teammate) else Teammate()
        try:
            config = settings.checked(
                attrs.get("executor", stored.executor),
                attrs.get("executor_config", stored.executor_config),
                stored.executor_config,
            )
        except ValidationError as error:
            raise serializers.ValidationError(error.message_dict) from None
        given = {"executor_config": config} if "executor_config" in attrs else {}
        return super().validate(attrs) | given


class TeammateUseSerializer(Form):
    name = Text()
    url = Text(help_text="Its page in the console.")
    without_it = Text(help_text="What deleting the teammate would do to it.")


class PriceSerializer(EditSerializer, ModelSerializer[Price]):
    class Meta:
        model = Price
        fields = ["id", "model", "input", "output", "cache_read", "cache_write"]
        # Without the check for a second price, which `save_price` makes under a lock.
        extra_kwargs = {"model": {"validators": [validate_model_spec]}}
