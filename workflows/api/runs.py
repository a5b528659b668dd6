from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.access.roles import Actor
from kandev.api.authentication import actor_of
from kandev.api.fields import ErrorSerializer, Form, Switch, Text, WholeNumber
from kandev.exceptions import Refusal
from kandev.runs.models import Run
from kandev.runs.serializers import RunSerializer
from workflows.runner.answering import answer_run
from workflows.runner.machine.program import Program
from workflows.runner.readiness import as_installed
from workflows.runner.rehearsal.outcomes import BadPickError, OutcomePicker, picks_by_step
from workflows.runner.rehearsal.real_tools import rehearse_here
from workflows.runner.starting import restart_run, retry_run, runnable_ir
from workflows.validation.checking import Report

MAX_ANSWER_LENGTH = 50_000


class InputsRequest(Form):
    inputs = serializers.DictField(
        required=False, allow_null=True, help_text="Seen by agents, commands and conditions."
    )

    def validate_inputs(self, inputs: dict[str, Any] | None) -> dict[str, Any]:
        return inputs or {}


class RunRequest(InputsRequest):
    model = Text(required=False, allow_blank=True, max_length=500, help_text="For every step.")
    repository = Text(
        required=False, allow_blank=True, max_length=4_000, help_text="Where commands work."
    )


class RestartRunRequest(Form):
    version = WholeNumber(
        required=False, help_text="The workflow's, as seen. If it has changed since, this is 409."
    )


class RehearsalRequest(InputsRequest):
    outcomes = serializers.DictField(
        child=serializers.ListField(child=Text(max_length=1_000)),
        required=False,
        help_text="By node: an outcome, a label, key=value or `error`, for each attempt in turn.",
    )
    seed = WholeNumber(required=False, help_text="Picks the other outcomes at random.")
    real_reads = Switch(
        required=False, help_text="Reading tools are really read. Nothing is marked as handled."
    )


class RehearsalSerializer(Form):
    status = Text()
    error = ErrorSerializer(allow_null=True)
    ceiling = WholeNumber(allow_null=True)
    turns = WholeNumber()
    most_turns_unattended = WholeNumber()
    steps = serializers.ListField(child=serializers.DictField())
    deliveries = serializers.ListField(child=serializers.DictField())
    sources = serializers.ListField(child=serializers.DictField(), help_text="The real reads.")
    warnings = serializers.ListField(child=serializers.DictField())
    nothing_new = serializers.BooleanField()
    picks = serializers.DictField(
        child=serializers.ListField(child=Text()),
        help_text="By node: the words for `outcomes` that can change the path.",
    )


class AnswerRequest(Form):
    question = WholeNumber(
        source="question_id",
        required=False,
        help_text="The question's id. If the run has moved on from it, the answer is 409.",
    )
    node = Text(required=False, help_text="Without `question`: whatever is asked there now.")
    choice = Text(required=False, allow_blank=True, help_text="A label, its key, or its target.")
    text = Text(required=False, allow_blank=True, max_length=MAX_ANSWER_LENGTH)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "node" not in attrs and "question_id" not in attrs:
            raise serializers.ValidationError({"node": "Give `question`, or else `node`."})
        return attrs


def rehearsal_of(
    report: Report, request_data: Any, actor: Actor | None = None, workflow_id: str = ""
) -> dict[str, Any]:
    form = RehearsalRequest.read(request_data)
    picker = OutcomePicker(form.get("outcomes"), form.get("seed"))
    if (real_reads := form.get("real_reads", False)) and actor:
        actor.require("runs.add_run", "read a connection's data")
    try:
        inputs = form.get("inputs", {})
        walked = rehearse_here(report, inputs, picker, workflow_id, real_reads).to_json()
    except BadPickError as error:
        raise Refusal("bad_outcome", str(error)) from error
    ir = report.ir or runnable_ir(as_installed(report))  # it may name a stored child
    return {**walked, "picks": picks_by_step(Program(ir))}


class AnswerView(generics.GenericAPIView[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=AnswerRequest, responses=RunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Answer a run that waits for a person."""
        run = self.get_object()
        answer_run(run, actor_of(request), **AnswerRequest.read(request.data))
        return Response(RunSerializer(run).data)


class RetryView(generics.GenericAPIView[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=None, responses={202: RunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Go on from the step at which a workflow's run failed or was cancelled."""
        run = self.get_object()
        retry_run(run, actor_of(request))
        return Response(RunSerializer(run).data, status.HTTP_202_ACCEPTED)


class RestartView(generics.GenericAPIView[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=RestartRunRequest, responses={202: RunSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Start the workflow's present version in place of a stopped run, with the same inputs."""
        seen = RestartRunRequest.read(request.data)
        started = restart_run(self.get_object(), actor_of(request), **seen)
        return Response(RunSerializer(started).data, status.HTTP_202_ACCEPTED)
