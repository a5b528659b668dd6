from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django.http import Http404
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from board.models import BOARD_ORDER, Card, Message
from board.selectors.search import holding_words
from board.serializers import (
    ApplyQuery,
    CardEdit,
    CardFilter,
    CardSerializer,
    ChatRequest,
    DecisionRequest,
    MessageRequest,
    MessageSerializer,
    MoveRequest,
    ParentRequest,
    ProposalQuery,
    RenameRequest,
    ReviseRequest,
    ShortCardSerializer,
    ShortMessageSerializer,
    WrittenCardSerializer,
    WrittenMessageSerializer,
)
from board.services import cards, decisions, proposals, revisions
from board.services.questions import with_last_reply
from board.services.transactions import no_such_card
from kandev.api.authentication import actor_of
from kandev.api.fields import ShortQuery, is_short
from kandev.api.idempotency import IDEMPOTENCY_KEY, once
from kandev.api.pagination import page_of
from kandev.live.excerpts import with_starts
from kandev.utils.text import as_number
from workflows.api.notices import with_unknown_fields
from workflows.api.runs import RehearsalRequest, RehearsalSerializer, rehearsal_of
from workflows.models import Workflow


def card_response(
    card_id: int, code: int = status.HTTP_200_OK, form: type[CardSerializer] = CardSerializer
) -> Response:
    shown = Card.objects.for_display().select_related("workflow__latest")
    if (card := shown.filter(pk=card_id).first()) is None:
        raise no_such_card(card_id)
    return Response(form(card).data, code)


@extend_schema_view(
    list=extend_schema(parameters=[CardFilter, ShortQuery]),
    retrieve=extend_schema(parameters=[ShortQuery]),
    create=extend_schema(parameters=[IDEMPOTENCY_KEY], responses={201: WrittenCardSerializer}),
    partial_update=extend_schema(request=CardEdit, responses=WrittenCardSerializer),
)
class CardViewSet(viewsets.ModelViewSet[Card]):
    """Pieces of work, newest first."""

    queryset = Card.objects.all()
    serializer_class = CardSerializer
    needs = {"rehearse": "board.view_card"}
    http_method_names = ["get", "head", "options", "post", "patch", "delete"]

    def filter_queryset(self, queryset: QuerySet[Card, Any]) -> QuerySet[Card, Any]:
        if self.action != "list":
            return queryset
        wanted = dict(CardFilter.read(self.request.query_params))
        words, order = wanted.pop("q", ""), wanted.pop("order", "newest")
        shown = Card.objects.for_display().filter(holding_words(words), **wanted)
        if order == "board":
            shown = shown.order_by(*BOARD_ORDER)
        # The proposal is loaded all the same, since a card's status depends on it.
        return with_last_reply(shown.defer("note", "plan") if is_short(self.request) else shown)

    def get_serializer_class(self) -> type[CardSerializer]:
        short = self.request is not None and is_short(self.request)  # the schema has no request
        return ShortCardSerializer if short else CardSerializer

    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        return card_response(self._card_id(), form=self.get_serializer_class())

    def create(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        fields = self._fields(CardSerializer, partial=False)
        with once(request):
            card = cards.create_card(actor_of(request), **fields)
        response = card_response(card.pk, status.HTTP_201_CREATED)
        return with_unknown_fields(response, request, CardSerializer)

    def partial_update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        fields = self._fields(CardEdit, partial=True)
        response = self._do(cards.edit_card, actor_of(request), **fields)
        return with_unknown_fields(response, request, CardEdit)

    def perform_destroy(self, instance: Card) -> None:
        cards.delete_card(instance.pk, actor_of(self.request))

    @extend_schema(request=MoveRequest, responses=WrittenCardSerializer)
    @action(detail=True, methods=["post"])
    def move(self, request: Request, pk: str) -> Response:
        """Cancel what the card is doing, and enter the step. Within its step, only reorder it."""
        response = self._do(
            cards.move_card, actor=actor_of(request), **MoveRequest.read(request.data)
        )
        return with_unknown_fields(response, request, MoveRequest)

    @extend_schema(request=ParentRequest)
    @action(detail=True, methods=["post"], url_path="after/add")
    def add_parent(self, request: Request, pk: str) -> Response:
        """Wait for one more card, whatever else `after` holds by now."""
        parent = ParentRequest.read(request.data)["card"]
        return self._do(cards.add_parent, parent, actor_of(request))

    @extend_schema(request=ParentRequest)
    @action(detail=True, methods=["post"], url_path="after/remove")
    def remove_parent(self, request: Request, pk: str) -> Response:
        """Go on without a card that it waits for, or one that was deleted."""
        parent = ParentRequest.read(request.data)["card"]
        return self._do(cards.remove_parent, parent, actor_of(request))

    @extend_schema(parameters=[ShortQuery], responses=MessageSerializer(many=True))
    @action(detail=True)
    def messages(self, request: Request, pk: str) -> Response:
        """The conversation, oldest first. A message that was queued follows the reply before it."""
        messages = Message.objects.filter(card=self.get_object()).in_order()
        if is_short(request):
            return page_of(self, with_starts(messages, "text"), ShortMessageSerializer)
        return page_of(self, messages, MessageSerializer)

    @extend_schema(
        request=MessageRequest,
        parameters=[IDEMPOTENCY_KEY],
        responses={201: WrittenMessageSerializer},
    )
    @messages.mapping.post
    def send_message(self, request: Request, pk: str) -> Response:
        """Start a turn, or queue it behind the one in progress. An agent's token only comments."""
        text = MessageRequest.read(request.data)["text"]
        with once(request):
            message = cards.send_message(self._card_id(), text, actor_of(request))
        response = Response(MessageSerializer(message).data, status.HTTP_201_CREATED)
        return with_unknown_fields(response, request, MessageRequest)

    @extend_schema(request=DecisionRequest)
    @action(detail=True, methods=["post"], url_path="decisions", url_name="decisions")
    def decide(self, request: Request, pk: str) -> Response:
        """Approve or reject a waiting move, or give a reviewer's word on a quorum."""
        given = DecisionRequest.read(request.data)
        approved = given["decision"] == "approve"
        return self._do(decisions.decide, approved, actor_of(request), given.get("question"))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        """Start again what failed, was cancelled, or was paused by the fuse."""
        return self._do(cards.retry_card, actor_of(request))

    @extend_schema(request=None, parameters=[ApplyQuery])
    @action(detail=True, methods=["post"], url_path="proposal/apply")
    def apply(self, request: Request, pk: str) -> Response:
        """Create the proposed workflow, switched off, or its new version, and finish the card."""
        seen = ApplyQuery.read(request.query_params)
        return self._do(proposals.apply_proposal, actor_of(request), **seen)

    @extend_schema(request=None, parameters=[ProposalQuery])
    @action(detail=True, methods=["post"], url_path="proposal/reject")
    def reject(self, request: Request, pk: str) -> Response:
        """Drop the proposal, and return the card to its `todo` step."""
        seen = ProposalQuery.read(request.query_params)
        return self._do(proposals.reject_proposal, actor_of(request), **seen)

    @extend_schema(request=RehearsalRequest, responses=RehearsalSerializer)
    @action(detail=True, methods=["post"], url_path="proposal/rehearse")
    def rehearse(self, request: Request, pk: str) -> Response:
        """Walk the proposed workflow with no model call and no delivery."""
        report = proposals.proposed_report(self.get_object())
        return Response(rehearsal_of(report, request.data, actor_of(request)))

    @extend_schema(request=RenameRequest)
    @action(detail=True, methods=["post"], url_path="proposal/rename")
    def rename(self, request: Request, pk: str) -> Response:
        """Give the proposed workflow another name."""
        name = RenameRequest.read(request.data)["name"]
        return self._do(proposals.rename_proposal, name, actor_of(request))

    @extend_schema(
        request=ReviseRequest, parameters=[ProposalQuery], responses={202: CardSerializer}
    )
    @action(detail=True, methods=["post"], url_path="proposal/revise")
    def revise(self, request: Request, pk: str) -> Response:
        """Have the builder change the proposal as the words ask."""
        text, card_id = ReviseRequest.read(request.data)["text"], self._card_id()
        seen = ProposalQuery.read(request.query_params)
        revisions.revise_proposal(card_id, text, actor_of(request), **seen)
        return card_response(card_id, status.HTTP_202_ACCEPTED)

    @extend_schema(request=None, parameters=[ProposalQuery], responses={202: CardSerializer})
    @action(detail=True, methods=["post"], url_path="proposal/rebuild")
    def rebuild(self, request: Request, pk: str) -> Response:
        """Build the card as it is now. Its proposal stays until there is a new one."""
        card_id, seen = self._card_id(), ProposalQuery.read(request.query_params)
        revisions.rebuild_proposal(card_id, actor_of(request), **seen)
        return card_response(card_id, status.HTTP_202_ACCEPTED)

    def _fields(self, form: type[CardSerializer], partial: bool) -> dict[str, Any]:
        serializer = form(data=self.request.data, partial=partial)
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)

    def _card_id(self) -> int:
        """Parses the id in the URL, without checking that the card exists."""
        if (card_id := as_number(self.kwargs["pk"])) is None:
            raise Http404
        return card_id

    def _do(self, write: Callable[..., None], /, *args: Any, **kwargs: Any) -> Response:
        card_id = self._card_id()
        write(card_id, *args, **kwargs)
        return card_response(card_id)


class ReviseWorkflowView(generics.GenericAPIView[Workflow]):
    queryset = Workflow.objects.all()

    @extend_schema(request=ReviseRequest, responses={202: CardSerializer})
    def post(self, request: Request, pk: str) -> Response:
        """Open a card on which the builder proposes the workflow's next version."""
        text = ReviseRequest.read(request.data)["text"]
        card = revisions.revise_workflow(pk, text, actor_of(request))
        return card_response(card.pk, status.HTTP_202_ACCEPTED)


class ChatView(generics.GenericAPIView[Card]):
    queryset = Card.objects.all()

    @extend_schema(
        request=ChatRequest, parameters=[IDEMPOTENCY_KEY], responses={201: WrittenCardSerializer}
    )
    def post(self, request: Request) -> Response:
        """Open a card from a message. Its first line becomes the title."""
        fields = ChatRequest.read(request.data)
        with once(request):
            card = cards.open_chat(actor_of(request), **fields)
        response = card_response(card.pk, status.HTTP_201_CREATED)
        return with_unknown_fields(response, request, ChatRequest)
