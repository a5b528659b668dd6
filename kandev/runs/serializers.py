from rest_framework import serializers

from kandev.runs.models import Kind, Run, RunStep, Status, Usage
from kandev.serializers import ErrorSerializer, Form, Text


class UsageSerializer(serializers.ModelSerializer[Usage]):
    class Meta:
        model = Usage
        fields = ["teammate", "model", "input_tokens", "output_tokens", "cost"]


class RunStepSerializer(serializers.ModelSerializer[RunStep]):
    class Meta:
        model = RunStep
        fields = ["node", "visit", "outcome", "output"]


class RunSerializer(serializers.ModelSerializer[Run]):
    card = serializers.IntegerField(source="card_id", allow_null=True)
    workflow = serializers.SerializerMethodField()
    error = ErrorSerializer(allow_null=True)
    usage = UsageSerializer(many=True)
    steps = RunStepSerializer(many=True)

    class Meta:
        model = Run
        fields = [
            "id",
            "kind",
            "status",
            "card",
            "workflow",
            "error",
            "usage",
            "steps",
            "waiting_for",
            "created_at",
            "finished_at",
        ]

    def get_workflow(self, run: Run) -> str | None:
        return run.workflow_id or None


class RunFilter(Form):
    card = serializers.IntegerField(source="card_id", required=False)
    workflow = Text(source="workflow_id", required=False)
    kind = serializers.ChoiceField(Kind.choices, required=False)
    status = serializers.ChoiceField(Status.choices, required=False)
