from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import generics, status, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.authentication import actor_of
from kandev.runs.models import Run
from kandev.runs.serializers import RunSerializer
from workflows.analysis import analyze_draft
from workflows.models import Channel, Workflow
from workflows.runner.starting import answer_run, start_run
from workflows.saving import delete_workflow
from workflows.serializers import (
    AnalysisRequest,
    AnalysisSerializer,
    AnswerRequest,
    ChannelMessageSerializer,
    ChannelSerializer,
    RunRequest,
    WorkflowSerializer,
)


class WorkflowViewSet(viewsets.ModelViewSet[Workflow]):
    """Pipelines and graphs. Every write passes the guard, and makes a new version."""

    queryset = Workflow.objects.select_related("latest", "owner")
    serializer_class = WorkflowSerializer
    needs = {"analyze": "workflows.view_workflow", "run": "runs.add_run"}

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return Response(self._save(None), status.HTTP_201_CREATED)

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return Response(self._save(self.get_object(), partial=kwargs.get("partial", False)))

    def perform_destroy(self, instance: Workflow) -> None:
        delete_workflow(instance.pk)

    def _save(self, workflow: Workflow | None, partial: bool = False) -> Any:
        serializer = WorkflowSerializer(
            workflow, self.request.data, partial=partial, context=self.get_serializer_context()
        )
        if not serializer.is_valid():
            raise serializer.refusal or ValidationError(serializer.errors)
        serializer.save()
        return serializer.data

    @extend_schema(request=AnalysisRequest, responses=AnalysisSerializer)
    @action(detail=False, methods=["post"])
    def analyze(self, request: Request) -> Response:
        """Run the guard on a draft. Stores nothing."""
        if not isinstance(request.data, dict):
            raise ValidationError("Must be a JSON object.")
        report = analyze_draft(request.data)
        return Response(AnalysisSerializer(report).data)

    @extend_schema(request=RunRequest, responses={202: RunSerializer})
    @action(detail=True, methods=["post"])
    def run(self, request: Request, pk: str) -> Response:
        """Run a graph now, whether or not its schedule is switched on."""
        inputs = RunRequest.read(request.data).get("inputs", {})
        run = start_run(self.get_object(), inputs, actor_of(request))
        return Response(RunSerializer(run).data, status.HTTP_202_ACCEPTED)


class AnswerView(generics.GenericAPIView[Run]):
    queryset = Run.objects.all()

    @extend_schema(request=AnswerRequest, responses=RunSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Answer a run that waits for a person."""
        run = self.get_object()
        answer_run(run, actor_of(request), **AnswerRequest.read(request.data))
        return Response(RunSerializer(run).data)


class ChannelViewSet(viewsets.ModelViewSet[Channel]):
    """Where workflows deliver their results."""

    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer

    @extend_schema(responses=ChannelMessageSerializer(many=True))
    @action(detail=True)
    def messages(self, request: Request, pk: str) -> Response:
        """What was delivered, oldest first."""
        page = self.paginate_queryset(self.get_object().messages.all())
        return self.get_paginated_response(ChannelMessageSerializer(page, many=True).data)
