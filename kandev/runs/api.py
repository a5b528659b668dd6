from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.runs.ledger import cancel_run
from kandev.runs.models import Run
from kandev.runs.serializers import RunFilter, RunSerializer


@extend_schema_view(list=extend_schema(parameters=[RunFilter]))
class RunViewSet(viewsets.ReadOnlyModelViewSet[Run]):
    """Attempts at work, newest first."""

    queryset = Run.objects.defer("order", "checkpoint").prefetch_related("calls", "steps")
    serializer_class = RunSerializer

    def filter_queryset(self, queryset: QuerySet[Run]) -> QuerySet[Run]:
        return queryset.filter(**RunFilter.read(self.request.query_params))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop the run. A call in flight is still metered."""
        cancel_run(self.get_object(), f"Cancelled by {request.user}.")
        return self.retrieve(request)
