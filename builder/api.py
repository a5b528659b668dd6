from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response

from board.api import card_response
from board.models import Card
from board.serializers import CardSerializer, ProposalQuery
from builder.drafting import draft_workflow
from builder.revising.leaving_out import leave_out
from builder.serializers import DraftRequest, LeaveOutRequest, VerdictSerializer
from kandev.api.authentication import actor_of
from workflows.models import Workflow


class DraftView(generics.GenericAPIView[Workflow]):
    queryset = Workflow.objects.all()

    @extend_schema(request=DraftRequest, responses=VerdictSerializer)
    def post(self, request: Request) -> Response:
        """Ask the builder for a workflow. Stores none."""
        description = DraftRequest.read(request.data)["description"]
        return Response(VerdictSerializer(draft_workflow(description, actor_of(request))).data)


class LeaveOutView(generics.GenericAPIView[Card]):
    queryset = Card.objects.all()

    @extend_schema(request=LeaveOutRequest, parameters=[ProposalQuery], responses=CardSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Take one of a revision's differences back, with no model call."""
        difference = LeaveOutRequest.read(request.data)["difference"]
        leave_out(id, difference, actor_of(request), **ProposalQuery.read(request.query_params))
        return card_response(id)
