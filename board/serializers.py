from typing import Any

from django.contrib.auth.models import User
from rest_framework import serializers

from board.coding.landing.serializers import LandingSerializer
from board.coding.models import Repository
from board.models import MAX_PARENTS, Card, Message
from board.services.proposals import as_of_today
from board.services.questions import question_of
from board.services.revisions import MAX_REQUEST_LENGTH
from board.services.spots import Spot
from kandev.agents.models import Teammate
from kandev.api.fields import (
    ErrorSerializer,
    Form,
    ModelSerializer,
    Reference,
    References,
    SeenNumber,
    Text,
    WholeNumber,
)
from kandev.runs.serializers import FailureSerializer
from workflows.api.serializers import (
    DiagnosticSerializer,
    HopSerializer,
    RemarkSerializer,
    writes_field,
)
from workflows.definitions.limits import MAX_NAME_LENGTH
from workflows.models import Workflow

MAX_ID = 2**63 - 1
MAX_REVIEWERS = 100
LARGE_FIELDS = ("note", "plan", "proposal")
SHORT_TEXT_LENGTH = 2_000


class PlanPart(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        is_list = isinstance(data, list) and all(isinstance(item, str | dict) for item in data)
        if not is_list and not isinstance(data, str):
            raise serializers.ValidationError("Must be text, or a list of texts or objects.")
        return data


class CardIds(References):
    child = WholeNumber(min_value=1, max_value=MAX_ID)

    def to_representation(self, data: Any) -> list[int]:
        return sorted(card.pk for card in data.all())


class PlanSerializer(Form):
    steps = PlanPart(required=False)
    prerequisites = PlanPart(required=False)
    verification = PlanPart(required=False)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        super().to_internal_value(data)
        return dict(data)  # keys that Kandev does not know are kept

    def to_representation(self, instance: Any) -> Any:
        return instance


class DifferenceSerializer(Form):
    what = Text()
    before = Text(help_text="Empty for something added.")
    after = Text(help_text="Empty for something removed.")
    id = Text(allow_null=True, help_text="For `leave-out/`. Null if it follows from another.")


class LeftOutSerializer(DifferenceSerializer):
    by = Text(allow_null=True, help_text="Who left it out. Null if Kandev did, as not asked for.")


class RevisionSerializer(Form):
    requests = serializers.ListField(child=Text(), help_text="The words, oldest first.")
    workflow_id = Text(allow_null=True, help_text="The stored workflow that applying changes.")
    version = WholeNumber(allow_null=True, help_text="The one that it was made from.")
    differences = DifferenceSerializer(many=True)
    left_out = LeftOutSerializer(many=True, help_text="The model's other changes.")
    ceiling_before = WholeNumber(allow_null=True)
    writes_before = writes_field()


class ProposalSerializer(Form):
    run_id = WholeNumber()
    summary = Text()
    workflow = serializers.DictField(help_text="A graph's JSON form.")
    ceiling = WholeNumber(allow_null=True)
    diagnostics = DiagnosticSerializer(many=True)
    mismatches = RemarkSerializer(many=True, help_text="What the card names and the graph lacks.")
    notices = RemarkSerializer(many=True)
    obstacles = RemarkSerializer(many=True, help_text="What would stop it from running today.")
    writes = writes_field()
    tool_calls = serializers.ListField(child=Text(), help_text="Its reads and writes, in words.")
    revision = RevisionSerializer(allow_null=True, help_text="Set if it was revised in words.")

    def to_representation(self, instance: Any) -> Any:
        return super().to_representation(as_of_today(instance))


class OutputSerializer(Form):
    run_id = WholeNumber()
    workflow_id = Text()
    version = WholeNumber(required=False, help_text="The one that a revision made.")


class WaitingSerializer(Form):
    reason = serializers.ChoiceField(["approval", "room"])
    step = Text(help_text="Where the move leads.")


class FuseSerializer(ErrorSerializer):
    trace = HopSerializer(many=True)


class BlockSerializer(ErrorSerializer):
    cards = serializers.ListField(child=WholeNumber(), help_text="Those that the message is about.")
    needs_person = serializers.BooleanField()


class StopSerializer(FailureSerializer):
    run_id = WholeNumber()


class CardSerializer(ModelSerializer[Card]):
    assignee = Reference[Teammate](queryset=Teammate.objects.all(), required=False)
    reviewers = References(
        child=Reference[User]("username", queryset=User.objects.filter(is_active=True)),
        max_length=MAX_REVIEWERS,
        required=False,
    )
    workflow = Reference[Workflow](queryset=Workflow.objects.all(), required=False)
    step = Text(required=False, help_text="Changing it is a move.")
    stage = Text(read_only=True)
    deliverable = serializers.ChoiceField(
        Card.Deliverable.choices, required=False, help_text="Absent for a one-off card."
    )
    repository = Reference[Repository](
        queryset=Repository.objects.all(), required=False, allow_null=True
    )
    after = CardIds(
        max_length=MAX_PARENTS, required=False, help_text="The cards that it waits for."
    )
    plan = PlanSerializer(required=False, allow_null=True)
    proposal = ProposalSerializer(read_only=True, allow_null=True)
    output = OutputSerializer(read_only=True, allow_null=True)
    status = Text(read_only=True, help_text="idle, running, waiting, paused or failed.")
    run = WholeNumber(source="live_run_id", read_only=True, allow_null=True)
    waiting = WaitingSerializer(read_only=True, allow_null=True)
    question = serializers.SerializerMethodField(
        help_text="Names what there is to decide, if anything. `decisions/` takes it."
    )
    blocked = BlockSerializer(
        read_only=True, allow_null=True, help_text="Set while a card in `after` is not ready."
    )
    paused = FuseSerializer(read_only=True, allow_null=True)
    error = StopSerializer(read_only=True, allow_null=True)
    landing = LandingSerializer(read_only=True, allow_null=True)

    class Meta:
        model = Card
        fields = [
            "id",
            "title",
            "note",
            "assignee",
            "reviewers",
            "workflow",
            "step",
            "stage",
            "deliverable",
            "repository",
            "after",
            "plan",
            "proposal",
            "output",
            "status",
            "run",
            "waiting",
            "question",
            "blocked",
            "paused",
            "error",
            "landing",
            "created_at",
            "updated_at",
            "finished_at",
            "created_by_run",
        ]
        read_only_fields = ["created_at"]
        extra_kwargs = {"note": {"trim_whitespace": False}}

    def get_question(self, card: Card) -> str | None:
        return question_of(card)

    def to_representation(self, instance: Card) -> dict[str, Any]:
        data = super().to_representation(instance)
        if instance.deliverable == Card.Deliverable.ONCE:
            del data["deliverable"]
        return data


class SeenFields(Form):
    title = Text(required=False, allow_blank=True)
    note = Text(required=False, allow_blank=True)
    reviewers = serializers.ListField(child=Text(), max_length=MAX_REVIEWERS, required=False)
    assignee = Text(required=False)
    repository = Text(required=False, allow_null=True)


class CardEdit(CardSerializer):
    seen = SeenFields(
        required=False,
        write_only=True,
        help_text="The values from which the edit began. If one has changed, the answer is 409.",
    )

    class Meta(CardSerializer.Meta):
        fields = [*CardSerializer.Meta.fields, "seen"]


IGNORED_FIELDS = RemarkSerializer(
    many=True, required=False, help_text="Present if the request had fields that were ignored."
)


class WrittenCardSerializer(CardSerializer):
    """Describes the answer to a write, for the schema."""

    notices = IGNORED_FIELDS

    class Meta(CardSerializer.Meta):
        fields = [*CardSerializer.Meta.fields, "notices"]


class ShortCardSerializer(CardSerializer):
    class Meta(CardSerializer.Meta):
        fields = [name for name in CardSerializer.Meta.fields if name not in LARGE_FIELDS]


class MessageSerializer(ModelSerializer[Message]):
    automatic = serializers.SerializerMethodField()

    class Meta:
        model = Message
        fields = [
            "id",
            "role",
            "author",
            "automatic",
            "text",
            "queued",
            "unsent",
            "run",
            "created_at",
        ]
        read_only_fields = ["role", "author", "queued", "unsent", "run", "created_at"]

    def get_automatic(self, message: Message) -> bool:
        return message.role == Message.Role.AUTOMATIC


class WrittenMessageSerializer(MessageSerializer):
    notices = IGNORED_FIELDS

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "notices"]


class ShortMessageSerializer(MessageSerializer):
    """For messages from `with_starts`."""

    text = serializers.SerializerMethodField()
    is_cut = serializers.SerializerMethodField()

    class Meta(MessageSerializer.Meta):
        fields = [*MessageSerializer.Meta.fields, "is_cut"]

    def get_text(self, message: Any) -> str:
        return str(message.text_start[:SHORT_TEXT_LENGTH])

    def get_is_cut(self, message: Any) -> bool:
        return len(message.text_start) > SHORT_TEXT_LENGTH


class CardFilter(Form):
    workflow = Text(required=False)
    step = Text(required=False)
    assignee = Text(required=False)
    q = Text(required=False, max_length=200, help_text="Words of the title or the note, or an id.")
    order = serializers.ChoiceField(
        ["newest", "board"], required=False, help_text="`board` is the order within a column."
    )


class MoveRequest(Form):
    step = Text(required=False, help_text="Without it, `before` or `below` reorders its column.")
    before = WholeNumber(
        min_value=1,
        max_value=MAX_ID,
        required=False,
        allow_null=True,
        help_text="The card that it goes directly above. Null is the end of the column.",
    )
    below = WholeNumber(
        min_value=1, max_value=MAX_ID, required=False, help_text="The card that it goes under."
    )
    from_step = Text(
        required=False, help_text="Where the card was seen. If it has left, the answer is 409."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        beside = {name: attrs.pop(name) for name in ("before", "below") if name in attrs}
        if len(beside) > 1:
            raise serializers.ValidationError({"below": "Give this or `before`, not both."})
        if not beside and "step" not in attrs:
            raise serializers.ValidationError({"step": "This field is required."})
        return {"step": None, **attrs, "spot": Spot(**beside) if beside else None}


class ParentRequest(Form):
    card = WholeNumber(min_value=1, max_value=MAX_ID)


class MessageRequest(Form):
    text = Text()


class ChatRequest(MessageRequest):
    workflow = Reference[Workflow](queryset=Workflow.objects.all(), required=False)
    step = Text(required=False, help_text="Default: the board's start step.")
    assignee = Reference[Teammate](queryset=Teammate.objects.all(), required=False)
    deliverable = serializers.ChoiceField(Card.Deliverable.choices, required=False)
    repository = Reference[Repository](
        queryset=Repository.objects.all(), required=False, allow_null=True
    )
    after = CardIds(max_length=MAX_PARENTS, required=False)


class DecisionRequest(Form):
    decision = serializers.ChoiceField(["approve", "reject"])
    question = Text(
        required=False, help_text="The card's. If the card has changed since, the answer is 409."
    )


class ProposalQuery(Form):
    run_id = SeenNumber("The proposal's. If the card now holds another, the answer is 409.")


class ApplyQuery(ProposalQuery):
    name = Text(required=False, max_length=MAX_NAME_LENGTH, help_text="In place of the proposed.")
    left_out = SeenNumber("Its length as read. If that has changed, the answer is 409.")


class ReviseRequest(Form):
    text = Text(max_length=MAX_REQUEST_LENGTH, help_text="What to change, in words.")


class RenameRequest(Form):
    name = Text(max_length=MAX_NAME_LENGTH)
