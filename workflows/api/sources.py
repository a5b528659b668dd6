from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.api.authentication import actor_of
from kandev.api.fields import Form, Reference, Text, WholeNumber
from kandev.exceptions import Refusal
from workflows.api.serializers import (
    AnalysisSerializer,
    SaveOptions,
    WorkflowSerializer,
    bound_loops_field,
)
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline
from workflows.editing.drafts import read_one, with_visit_limit
from workflows.editing.graph_data import graph_in, with_graph
from workflows.editing.pictures import picture_of
from workflows.formats import registry
from workflows.models import Workflow
from workflows.services.directory import names_for_pictures
from workflows.services.import_export import write_text
from workflows.services.saving import Change, examine, save_workflow
from workflows.summaries import forecast_of
from workflows.validation.reporters import step_lines


class SourceRequest(Form):
    text = Text(trim_whitespace=False, allow_blank=True, help_text="In any format.")
    file_name = Text(required=False, allow_blank=True, max_length=255)


class SourceCheckRequest(SourceRequest):
    workflow = Reference[Workflow](
        queryset=Workflow.objects.all(), required=False, help_text="The baseline."
    )
    bound_loops = bound_loops_field()
    rewrite = serializers.ChoiceField(list(registry.FORMATS), required=False)
    graph = serializers.DictField(
        required=False, help_text="A changed graph to write into the text, which is then checked."
    )


class SourceSaveRequest(SourceRequest, SaveOptions):
    pass


class SourceReportSerializer(AnalysisSerializer):
    kind = Text(allow_null=True)
    ceiling_a_month = WholeNumber(allow_null=True)
    picture = serializers.DictField(allow_null=True, help_text="Nodes and edges to draw.")
    step_names = serializers.ListField(
        child=serializers.ListField(child=Text()), help_text="A board's steps, as [id, name]."
    )
    lines = serializers.DictField(child=WholeNumber(allow_null=True), help_text="By node id.")
    graph = serializers.DictField(allow_null=True, help_text="The text's graph, in the JSON form.")
    text = Text(allow_null=True, help_text="The text after `graph`, `bound_loops` or `rewrite`.")
    is_rewritten = serializers.BooleanField(
        help_text="Whether `graph` could not be written in place, so that the comments moved."
    )


class SourceCheckView(generics.GenericAPIView[Workflow]):
    needs = {None: "workflows.view_workflow"}

    @extend_schema(request=SourceCheckRequest, responses=SourceReportSerializer)
    def post(self, request: Request) -> Response:
        """Check a file's text as a save would. Stores nothing, and follows no `@` path."""
        form = SourceCheckRequest.read(request.data)
        draft = read_one(form["text"], form.get("file_name", ""))
        text, is_rewritten = None, False
        if "graph" in form:
            text, format, is_rewritten = with_graph(form["text"], draft, form["graph"])
            draft = read_one(text, f"workflow{registry.FORMATS[format]}")
        report = examine(Change(draft), form.get("workflow"))
        if form.keys() & {"bound_loops", "rewrite"}:
            if not isinstance(report.definition, Graph):
                raise Refusal("not_a_graph", "Only the text of a readable graph can be rewritten.")
            text = (
                write_text([report.definition], form["rewrite"])
                if "rewrite" in form
                else with_visit_limit(draft, report.definition, form["bound_loops"])
            )
        forecast = forecast_of(report)
        steps = report.definition.steps if isinstance(report.definition, Pipeline) else []
        more = {
            "ceiling_a_month": forecast and forecast.ceiling_a_month,
            "step_ceiling": report.step_ceiling,
            "call_ceiling": report.call_ceiling,
            "picture": picture_of(report, names_for_pictures()),
            "step_names": [(step.id, step.name) for step in steps],
            "lines": step_lines(draft),
            "graph": graph_in(draft),
            "text": text,
            "is_rewritten": is_rewritten,
        }
        return Response(SourceReportSerializer(vars(report) | more).data)


class SourceView(generics.GenericAPIView[Workflow]):
    queryset = Workflow.objects.all()

    @extend_schema(request=SourceSaveRequest, responses=WorkflowSerializer)
    def put(self, request: Request, pk: str) -> Response:
        """Save a new version from a file's text, which is kept as it was written."""
        form = dict(SourceSaveRequest.read(request.data))
        draft = read_one(form.pop("text"), form.pop("file_name", ""))
        workflow = save_workflow(Change(draft, self.get_object().pk, **form), actor_of(request))
        return Response(WorkflowSerializer(workflow).data)
