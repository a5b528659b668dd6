from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Case, F, OuterRef, Prefetch, Q, Subquery, When
from django.urls import reverse
from django.utils import timezone

from board.coding.landing.models import Landing
from board.coding.models import Repository
from board.coding.repositories.models import Trial  # noqa: F401
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.runs.models import Run
from workflows.definitions.pipeline import Pipeline, Step
from workflows.models import Workflow

DEFAULT_BOARD = "board"
MAX_TITLE_LENGTH = 500
MAX_PARENTS = 50
BOARD_ORDER = ("position", "-id")
QUEUED_PLACE = 2**62  # beyond the place of any other message
HELD_UP = Q(proposal__isnull=False) | Q(paused__isnull=False) | Q(waiting__isnull=False)
FOLLOWING = Q(awaited__isnull=False) & (Q(finished_at__isnull=True) | Q(blocked__isnull=False))
LIVE_RUN_FIELDS = ("id", "kind", "status", "waiting_for")


class CardQuerySet(models.QuerySet["Card"]):
    def for_display(self) -> "CardQuerySet":
        """Loads all that a list of cards shows, in a fixed number of queries."""
        live = Run.objects.live().filter(card_id=OuterRef("pk"))
        standing = {f"live_run_{name}": Subquery(live.values(name)) for name in LIVE_RUN_FIELDS}
        after = Prefetch("after", Card.objects.only("title").order_by("pk"))
        landing = Prefetch("landing", Landing.objects.select_related("run").defer("checks"))
        related = ("workflow__latest", "reviewers", after, landing)
        return self.annotate(**standing).prefetch_related(*related)


class Card(models.Model):
    """A piece of work on a board. Only this app writes cards, and it locks the board first."""

    class Deliverable(models.TextChoices):
        ONCE = "once"
        WORKFLOW = "workflow"

    class Deferred(models.TextChoices):
        TURN = "turn"
        BUILD = "build"

    title = models.CharField(max_length=MAX_TITLE_LENGTH)
    note = models.TextField(blank=True)
    assignee = models.ForeignKey(Teammate, models.SET_DEFAULT, default=DEFAULT_TEAMMATE)
    reviewers = models.ManyToManyField(settings.AUTH_USER_MODEL, blank=True)
    workflow = models.ForeignKey(
        Workflow, models.PROTECT, related_name="cards", verbose_name="board"
    )
    step = models.CharField(max_length=200)
    position = models.BigIntegerField(
        db_default=0, default=0, editable=False, help_text="The lowest is first in its column."
    )
    deliverable = models.CharField(max_length=20, choices=Deliverable, default=Deliverable.ONCE)
    repository = models.ForeignKey(
        Repository,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="cards",
        help_text="Coding agents work in a worktree of it, made for this card.",
    )
    after = models.ManyToManyField(
        "self",
        symmetrical=False,
        related_name="followers",
        blank=True,
        help_text="It starts no work until these cards are ready.",
    )
    landing = models.OneToOneField(
        Landing,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
        help_text="Its latest.",
    )
    plan = models.JSONField(null=True, blank=True)
    proposal = models.JSONField(null=True, blank=True)
    output = models.JSONField(null=True, blank=True)
    # Not a foreign key: if the workflow is deleted, the card must not build a new one.
    revises = models.CharField(
        max_length=100,
        blank=True,
        db_default="",
        default="",
        editable=False,
        help_text="The id of the workflow that its build changes.",
    )
    zone = models.CharField(
        max_length=64,
        blank=True,
        db_default="",
        default="",
        editable=False,
        help_text="The time zone of the person who asked, for a schedule that its build makes.",
    )

    waiting = models.JSONField(null=True, blank=True, help_text="A move that cannot fire yet.")
    error = models.JSONField(null=True, blank=True, help_text="Why its last run stopped.")
    paused = models.JSONField(null=True, blank=True, help_text="Why the fuse stopped it.")
    awaited = models.JSONField(
        null=True,
        editable=False,
        help_text="The ids of its parents that are not done, even if deleted. Null if it had none.",
    )
    blocked = models.JSONField(null=True, editable=False, help_text="Why it may start no work.")
    deferred = models.CharField(
        max_length=10,
        choices=Deferred,
        blank=True,
        db_default="",
        default="",
        editable=False,
        help_text="What its step starts once its parents are ready.",
    )
    stack = models.JSONField(
        null=True, editable=False, help_text="The parents' changes that its worktree stands on."
    )
    turn_limit = models.PositiveIntegerField(
        null=True,
        editable=False,
        help_text="The turns left of those that a workflow gave it, until a person acts.",
    )
    unattended_turns = models.PositiveIntegerField(default=0)
    unattended_hops = models.JSONField(default=list, blank=True)
    plan_mode = models.BooleanField(default=False)
    context_after_run = models.BigIntegerField(
        default=0, help_text="Agents see the conversation from the next run on."
    )
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(auto_now=True)
    finished_at = models.DateTimeField(
        null=True, editable=False, help_text="When it entered the done stage, while it is there."
    )
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+"
    )
    # Not a foreign key, since a card outlives the record of a workflow's run.
    created_by_run = models.BigIntegerField(
        null=True, editable=False, help_text="The workflow run that made it."
    )

    objects = CardQuerySet.as_manager()

    # Set by `for_display`.
    live_run_id: int | None
    live_run_kind: str | None
    live_run_status: str | None
    live_run_waiting_for: str | None

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["workflow", "step", *BOARD_ORDER], name="cards_in_order"),
            models.Index(
                fields=["workflow"], condition=Q(waiting__isnull=False), name="waiting_cards"
            ),
            models.Index(fields=["updated_at"], condition=HELD_UP, name="cards_held_up"),
            models.Index(fields=["id"], condition=FOLLOWING, name="following_cards"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("card", args=[self.pk])

    @property
    def pipeline(self) -> Pipeline:
        return self.workflow.pipeline

    @property
    def current_step(self) -> Step:
        # Read without the lock, a card can name a step that was deleted a moment later.
        return self.pipeline.step(self.step) or self.pipeline.start_step

    @property
    def stage(self) -> str:
        return self.current_step.stage

    @property
    def wait(self) -> dict[str, Any]:
        """`waiting`, for a card that is known to wait."""
        assert isinstance(self.waiting, dict)
        return self.waiting

    @property
    def awaited_step(self) -> Step | None:
        return self.pipeline.step(self.wait["step"]) if self.waiting else None

    @property
    def awaits_approval(self) -> bool:
        return self.waiting is not None and self.waiting["reason"] == "approval"

    @property
    def failed_request(self) -> str:
        """The words of the revision that stopped last, if its error is still shown."""
        return str((self.error or {}).get("request", ""))

    @property
    def status(self) -> str:
        """What the card is doing. The card must come from `for_display`."""
        if self.live_run_id:
            return "running"
        if self.paused:
            return "paused"
        if self.waiting or self.proposal or (self.blocked and not self.error):
            return "waiting"
        return "failed" if self.error else "idle"

    def live_run(self) -> Run | None:
        return Run.objects.live().filter(card_id=self.pk).first()


class MessageQuerySet(models.QuerySet["Message"]):
    def in_order(self) -> "MessageQuerySet":
        """Orders them as the agent heard them, by `place`. Those that are still queued are last."""
        place = Case(
            When(queued=True, then=F("id") + QUEUED_PLACE),
            When(listed_after__gt=F("id"), then=F("listed_after") * 2 + 1),
            default=F("id") * 2,
            output_field=models.BigIntegerField(),
        )
        return self.annotate(place=place).order_by("place", "id")


class Message(models.Model):
    class Role(models.TextChoices):
        PERSON = "user"
        AUTOMATIC = "automatic", "Automatic prompt"
        REPLY = "agent", "Agent's reply"
        COMMENT = "comment", "Sent with an agent's token"
        NOTICE = "notice", "From Kandev"

    card = models.ForeignKey(Card, models.CASCADE, related_name="messages")
    role = models.CharField(max_length=20, choices=Role)
    author = models.CharField(max_length=150, blank=True, help_text="A user or a teammate.")
    text = models.TextField()
    queued = models.BooleanField(default=False, help_text="It starts a turn once the card is free.")
    unsent = models.BooleanField(
        db_default=False, default=False, help_text="Its card was finished while it was queued."
    )
    listed_after = models.BigIntegerField(
        null=True, editable=False, help_text="The id of the newest message when its wait ended."
    )
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="messages")
    created_at = models.DateTimeField(default=timezone.now)

    objects = MessageQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Message {self.pk} on card {self.card_id}"


class Decision(models.Model):
    """A reviewer's approval or rejection. It is deleted when the card changes step."""

    card = models.ForeignKey(Card, models.CASCADE, related_name="decisions")
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    approved = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["card", "reviewer"], name="one_decision_a_reviewer")
        ]

    def __str__(self) -> str:
        return f"{self.reviewer} {'approved' if self.approved else 'rejected'}"


class Visit(models.Model):
    """When a person last opened the morning page, and the time from which it then reported."""

    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+"
    )
    since = models.DateTimeField()
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"The last visit of {self.user}"
