from typing import Any

from rest_framework import serializers

from kandev.api.fields import EditSerializer, ErrorSerializer, Form, ModelSerializer, Switch, Text
from kandev.runs.advice import with_settings
from kandev.runs.models import (
    Budget,
    Kind,
    Question,
    Run,
    RunEvent,
    RunStep,
    RunWarning,
    Source,
    Status,
    ToolUse,
    Usage,
)


class UsageSerializer(serializers.ModelSerializer[Usage]):
    class Meta:
        model = Usage
        fields = ["teammate", "model", "input_tokens", "output_tokens", "cached_tokens", "cost"]


class RunStepSerializer(serializers.ModelSerializer[RunStep]):
    class Meta:
        model = RunStep
        fields = ["node", "visit", "outcome", "output", "detail"]


class RunEventSerializer(serializers.ModelSerializer[RunEvent]):
    class Meta:
        model = RunEvent
        fields = ["id", "kind", "text", "created_at"]


class SourceSerializer(serializers.ModelSerializer[Source]):
    items = serializers.IntegerField(source="count", help_text="How many it passed on.")

    class Meta:
        model = Source
        fields = ["node", "tool", "items"]


class ToolCallSerializer(serializers.ModelSerializer[ToolUse]):
    tool = Text(source="__str__", help_text="If it was not granted, as the model wrote it.")

    class Meta:
        model = ToolUse
        fields = ["node", "visit", "tool", "arguments", "summary", "has_failed"]


class FailureSerializer(ErrorSerializer):
    def to_representation(self, instance: Any) -> Any:
        error = super().to_representation(instance)
        return error | {"message": with_settings(error["code"], error["message"])}


class RunWarningSerializer(serializers.ModelSerializer[RunWarning]):
    class Meta:
        model = RunWarning
        fields = ["code", "message"]


class QuestionSerializer(serializers.ModelSerializer[Question]):
    choices = serializers.ListField(child=Text())

    class Meta:
        model = Question
        fields = ["id", "node", "kind", "prompt", "subject", "choices", "takes_text"]


class RunSerializer(serializers.ModelSerializer[Run]):
    card = serializers.IntegerField(source="card_id", allow_null=True)
    workflow = serializers.SerializerMethodField()
    error = FailureSerializer(allow_null=True)
    sandbox = serializers.SerializerMethodField(
        help_text="Whether its programs were confined: on, off or partly. Null if it ran none."
    )
    usage = UsageSerializer(many=True)
    steps = RunStepSerializer(many=True)
    sources = SourceSerializer(many=True)
    tool_calls = ToolCallSerializer(many=True)
    warnings = RunWarningSerializer(many=True)
    questions = QuestionSerializer(source="open_questions", many=True)

    class Meta:
        model = Run
        fields = [
            "id",
            "kind",
            "status",
            "card",
            "workflow",
            "version",
            "error",
            "usage",
            "steps",
            "sources",
            "tool_calls",
            "warnings",
            "nothing_new",
            "sandbox",
            "cause",
            "waiting_for",
            "wake_at",
            "questions",
            "created_at",
            "finished_at",
        ]

    def get_workflow(self, run: Run) -> str | None:
        return run.workflow_id or None

    def get_sandbox(self, run: Run) -> str | None:
        return run.sandbox or None


class ShortRunSerializer(RunSerializer):
    class Meta(RunSerializer.Meta):
        fields = [
            name
            for name in RunSerializer.Meta.fields
            if name not in ("steps", "tool_calls", "questions")
        ]


class RunFilter(Form):
    card = serializers.IntegerField(source="card_id", required=False)
    workflow = Text(source="workflow_id", required=False)
    kind = serializers.ChoiceField(Kind.choices, required=False)
    status = serializers.ChoiceField(Status.choices, required=False)


class BudgetSerializer(EditSerializer, ModelSerializer[Budget]):
    class Meta:
        model = Budget
        fields = ["id", "scope", "target", "turns", "tokens", "cost"]
        validators: list[Any] = []  # `save_budget` looks for a second one, under a lock

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        aim = {key: attrs.get(key, getattr(self.instance, key, "")) for key in ("scope", "target")}
        Budget(**aim).clean()
        return attrs


class PauseSerializer(Form):
    paused = Switch()
    by = Text(read_only=True, allow_null=True)
    since = serializers.DateTimeField(read_only=True, allow_null=True)
