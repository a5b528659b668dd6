from copy import copy
from typing import Any

from rest_framework import serializers

from board.coding.logs import MAX_PIECE_BYTES
from board.coding.models import Repository
from board.coding.schemas.config import MAX_CYCLES
from board.coding.validation import clean_settings
from kandev.agents.executors import EXECUTORS
from kandev.agents.models import Teammate
from kandev.api.fields import (
    EditSerializer,
    Form,
    NamedSerializer,
    Reference,
    Switch,
    Text,
    WholeNumber,
)
from kandev.connections.models import Connection
from kandev.exceptions import Conflict


def _texts() -> serializers.ListField:
    return serializers.ListField(child=Text(allow_blank=True, trim_whitespace=False))


class RepositorySerializer(EditSerializer, NamedSerializer[Repository]):
    verify = serializers.ListField(
        child=_texts(), required=False, help_text="Argument arrays that a change must pass."
    )
    setup = serializers.ListField(
        child=_texts(), required=False, help_text="Argument arrays to run in a new worktree."
    )
    copy = serializers.ListField(
        child=Text(), required=False, help_text="Ignored paths to copy into it first."
    )
    protected = serializers.ListField(
        child=Text(), required=False, help_text="Paths that are always out of scope."
    )
    connection = Reference[Connection](
        queryset=Connection.objects.all(), required=False, allow_null=True
    )
    reviewer = Reference[Teammate](queryset=Teammate.objects.all(), required=False, allow_null=True)
    sandbox = serializers.ChoiceField(Repository.Sandbox.choices, required=False)

    class Meta:
        model = Repository
        fields = [
            *("id", "name", "path", "verify", "setup", "copy", "base", "folder", "protected"),
            *("land", "connection", "opens_pull_requests", "sandbox", "network"),
            *("reviewer", "max_cycles"),
        ]

    def to_representation(self, instance: Repository) -> dict[str, Any]:
        return super().to_representation(instance) | {"sandbox": instance.sandbox or "off"}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        attrs = super().validate(attrs)
        stored = self.instance
        checked = copy(stored) if stored else Repository()
        for name, value in attrs.items():
            setattr(checked, name, value)
        if attrs.keys() & {"path", "base", "folder"}:
            checked.clean()
        else:
            clean_settings(checked)
        if stored and stored.path != checked.path and stored.worktrees.exists():
            raise Conflict(
                "repository_in_use", "path: Cards have worktrees of it. Remove those first."
            )
        return {name: getattr(checked, name) for name in (*attrs, "sandbox")}


class StartRequest(Form):
    plan = serializers.DictField(help_text="A WorkflowPlanV1.")
    teammate = Reference[Teammate](
        queryset=Teammate.objects.all(),
        required=False,
        help_text="A coding agent. Default: the card's assignee, unless `executor` is given.",
    )
    executor = serializers.ChoiceField(
        EXECUTORS, required=False, help_text="With the settings of `agent-workflow.json`."
    )
    maxCycles = WholeNumber(min_value=1, max_value=MAX_CYCLES, required=False)
    newTask = Switch(default=False, help_text="Begin a new conversation.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "teammate" in attrs and "executor" in attrs:
            raise serializers.ValidationError(
                {"executor": "Give a teammate or an executor, not both."}
            )
        return attrs


class RestartRequest(StartRequest):
    plan = serializers.DictField(
        required=False, help_text="Default: the last run's, or the card's title and note."
    )


class CommentSerializer(Form):
    text = Text(max_length=20_000)
    path = Text(required=False, allow_blank=True, trim_whitespace=False, max_length=4_000)
    line = WholeNumber(required=False, allow_null=True, min_value=1)
    side = serializers.ChoiceField(
        ["old", "new"], default="new", help_text="`old` for a removed line."
    )


class SendBackRequest(Form):
    comments = serializers.ListField(child=CommentSerializer(), default=list, max_length=200)
    again = Switch(default=False, help_text="Send a remark that the agent has had before.")


class RetryRequest(Form):
    session = Text(required=False, allow_blank=True, max_length=300)


class ExtendRequest(Form):
    additionalCycles = WholeNumber(min_value=1, max_value=MAX_CYCLES)


class AbortRequest(Form):
    reason = Text(required=False, allow_blank=True, max_length=2_000)


class DiffQuery(Form):
    cycle = serializers.IntegerField(required=False, help_text="Default: the last one reviewed.")


class LogQuery(Form):
    offset = serializers.IntegerField(default=0, help_text="In bytes; below 0, from the end.")
    limit = serializers.IntegerField(
        default=MAX_PIECE_BYTES, min_value=4, max_value=MAX_PIECE_BYTES, help_text="In bytes."
    )
    latest = serializers.BooleanField(
        default=False, help_text="Instead, give the end of the newest turn's output."
    )


class LogSerializer(Form):
    text = Text()
    offset = WholeNumber(help_text="Where to go on from.")
    size = WholeNumber()
    more = serializers.BooleanField(help_text="Whether there is, or may soon be, more.")


class WorktreeSerializer(Form):
    path = Text()
    repository = Text()
    exists = serializers.BooleanField()
    untaken = Text(allow_null=True, help_text="Why it cannot be removed yet.")
