"""The run ledger.

Cards, workflows and teammates are named by id, not by foreign key: their apps import this one,
and the record of what was spent outlives them.
"""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Exists, OuterRef, Q, Subquery, Sum
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils import timezone

from kandev.utils.text import counted


class Kind(models.TextChoices):
    TURN = "turn"
    BUILD = "build"
    WORKFLOW = "workflow"
    CODING = "coding"
    LANDING = "landing"
    TEST = "test", "provider test"
    TRIAL = "trial"


class Cause(models.TextChoices):
    REQUEST = "request"
    SCHEDULE = "schedule"
    WEBHOOK = "webhook"


class Status(models.TextChoices):
    PENDING = "pending", "Queued"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Confinement(models.TextChoices):
    NO_PROGRAM = "", "It has run no program."
    ON = "on", "Its programs ran in the sandbox."
    OFF = "off", "Its programs ran without the sandbox."
    PARTLY = "partly", "Only some of its programs ran in the sandbox."


LIVE = (Status.PENDING, Status.RUNNING, Status.WAITING)
UNPRICED = Q(cost=None, input_tokens__isnull=False)  # matches calls


class RunQuerySet(models.QuerySet["Run"]):
    def for_lists(self) -> "RunQuerySet":
        """Adds `title`, `has_warnings`, `money` and `has_unpriced`, in the same query."""
        calls = Usage.objects.filter(run=OuterRef("pk")).order_by()
        return self.with_titles().annotate(
            has_warnings=Exists(RunWarning.objects.filter(run=OuterRef("pk"))),
            money=Subquery(calls.values("run").annotate(sum=Sum("cost")).values("sum")),
            has_unpriced=Exists(calls.filter(UNPRICED)),
        )

    def with_titles(self) -> "RunQuerySet":
        """Adds `title`: its card's, else what it was started as. It is null if there is none."""
        cards = apps.get_model("board.Card").objects.filter(pk=OuterRef("card_id")).order_by()
        names = (Subquery(cards.values("title")), KT("order__name"), KT("order__title"))
        title = Coalesce(*names, output_field=models.TextField())
        return self.defer("order", "checkpoint").annotate(title=title)

    def live(self) -> "RunQuerySet":
        return self.filter(status__in=LIVE)


class Run(models.Model):
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    card_id = models.BigIntegerField("card", null=True, blank=True, db_index=True)
    workflow_id = models.CharField("workflow", max_length=100, blank=True, db_index=True)
    version = models.PositiveIntegerField(null=True, blank=True, help_text="Of its workflow.")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    cause = models.CharField(max_length=20, choices=Cause, default=Cause.REQUEST)
    working_copy = models.TextField(blank=True, help_text="The repository that it works in.")
    order = models.JSONField(default=dict, help_text="What was asked. It never changes.")
    checkpoint = models.JSONField(default=dict, help_text="How far the work has come.")
    partial_reply = models.TextField(blank=True, editable=False)
    waiting_for = models.TextField(blank=True)
    missing_path = models.TextField(blank=True, help_text="What the last worker to look lacked.")
    files_seen_at = models.DateTimeField(null=True, editable=False)  # by a worker with no room
    folder_location = models.TextField(blank=True, help_text="host:folder, once it has files.")
    wake_at = models.DateTimeField(null=True, blank=True, help_text="When a wait is over.")
    waiting_since = models.DateTimeField(null=True, editable=False)
    held_at = models.DateTimeField(null=True, editable=False)  # when a provider last put it off
    held_for = models.FloatField(default=0, editable=False)  # seconds, since its last answer
    nothing_new = models.BooleanField(default=False, help_text="It ended early: it read no items.")
    sandbox = models.CharField(max_length=6, choices=Confinement, blank=True, editable=False)
    error_code = models.CharField(max_length=50, blank=True)
    error_message = models.TextField(blank=True)
    met_daily_budget = models.BooleanField(default=False, editable=False)  # and failed for it
    claim_token = models.UUIDField(null=True, editable=False)
    lease_expires_at = models.DateTimeField(null=True, editable=False)
    sent_at = models.DateTimeField(default=timezone.now, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    retried_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True, db_index=True)
    is_dismissed = models.BooleanField(  # a person has seen its failure, and will not retry it
        default=False, db_default=False, editable=False
    )

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        permissions = [("run_programs", "Can save and start what runs a program")]
        indexes = [models.Index(fields=["status", "wake_at"], name="runs_by_status")]
        constraints = [
            models.UniqueConstraint(
                fields=["card_id"], condition=Q(status__in=LIVE), name="one_live_run_a_card"
            ),
            models.UniqueConstraint(
                fields=["working_copy"],
                condition=Q(status__in=LIVE) & ~Q(working_copy=""),
                name="one_live_run_a_working_copy",
            ),
            models.CheckConstraint(
                condition=Q(
                    status=Status.RUNNING,
                    claim_token__isnull=False,
                    lease_expires_at__isnull=False,
                )
                | (~Q(status=Status.RUNNING) & Q(claim_token__isnull=True)),
                name="claimed_only_while_running",
            ),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def folder(self) -> Path:
        """Where its commands work, unless it has a working copy."""
        return settings.KANDEV_HOME / "runs" / str(self.pk)

    @property
    def private_folder(self) -> Path:
        """Where Kandev keeps its own files for a graph, apart from what its programs make."""
        return self.folder.with_suffix(".kandev")

    @property
    def open_questions(self) -> list["Question"]:
        return [question for question in self.questions.all() if question.closed_at is None]

    @property
    def error(self) -> dict[str, str] | None:
        return {"code": self.error_code, "message": self.error_message} if self.error_code else None

    @property
    def usage(self) -> list["Usage"]:
        return [call for call in self.calls.all() if call.input_tokens is not None]


class RunStep(models.Model):
    """One finished visit to a node."""

    # No index of its own, since the unique constraint below covers it.
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    node = models.CharField(max_length=200)
    visit = models.PositiveIntegerField()
    outcome = models.CharField(max_length=200)
    prompt = models.TextField(blank=True)
    output = models.TextField(blank=True)
    detail = models.TextField(blank=True, help_text="Why it failed, or what else it printed.")
    finished_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["run", "node", "visit"], name="a_visit_finishes_once")
        ]

    def __str__(self) -> str:
        return f"{self.node}, visit {self.visit}"


class RunEvent(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=50)
    text = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.kind


class RunWarning(models.Model):
    """Something that a run left out or could not do, though it went on."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="warnings")
    code = models.CharField(max_length=50)
    message = models.TextField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.message


class Source(models.Model):
    """What one call of a reading tool gave a run."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="sources", db_index=False)
    node = models.CharField(max_length=200)
    visit = models.PositiveIntegerField()
    number = models.PositiveIntegerField(default=0, help_text="Which of an agent's tool calls.")
    tool = models.CharField(max_length=200)
    origin = models.CharField(max_length=16, blank=True, help_text="Its connection's, at the time.")
    noun = models.CharField(max_length=200, help_text="What one item is, such as 'finished card'.")
    count = models.PositiveIntegerField()
    items = models.JSONField(default=list, help_text="Each item's key, title and URL.")
    bookmark = models.JSONField(null=True, help_text="Where `last_run` moves if the run succeeds.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "node", "visit", "number"], name="a_call_reads_once"
            )
        ]

    def __str__(self) -> str:
        return counted(self.count, self.noun)


class ToolUse(models.Model):
    """One tool call that a model asked for. It is stored before the model is called again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="tool_calls", db_index=False)
    node = models.CharField(max_length=200, blank=True)
    visit = models.PositiveIntegerField(default=0)
    number = models.PositiveIntegerField(help_text="Its place in the turn, from 1.")
    round = models.PositiveIntegerField(help_text="Which of the turn's model calls asked for it.")
    call_id = models.TextField()
    name = models.TextField(help_text="As the model wrote it.")
    tool = models.CharField(max_length=200, blank=True, help_text="Empty if it was not granted.")
    arguments = models.JSONField(default=dict)
    transcript = models.JSONField(null=True, help_text="The reply, kept with its first call.")
    result = models.TextField(blank=True, help_text="What the model is given. Empty until run.")
    summary = models.TextField(blank=True, help_text="What it read, or why it could not.")
    has_failed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["run", "node", "visit", "number"], name="a_tool_call_is_stored_once"
            )
        ]

    def __str__(self) -> str:
        return self.tool or self.name


class Question(models.Model):
    """What a run asks of a person. The worker reads the answer from here."""

    class Kind(models.TextChoices):
        GATE = "gate"
        INTERRUPTION = "interruption"

    run = models.ForeignKey(Run, models.CASCADE, related_name="questions")
    number = models.PositiveIntegerField()
    node = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind)
    prompt = models.TextField()
    subject = models.TextField(blank=True, help_text="The text that is being decided on.")
    choices = models.JSONField(default=list)
    takes_text = models.BooleanField(default=False)
    choice = models.TextField(blank=True)
    text = models.TextField(blank=True)
    answered_by = models.CharField(max_length=150, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, help_text="When it was answered or withdrawn.")

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="asked_once")]

    def __str__(self) -> str:
        return f"Question {self.number} of run {self.run_id}"

    @property
    def choices_in_words(self) -> str:
        return f"Choices: {', '.join(self.choices)}" if self.choices else ""

    @property
    def asked_by(self) -> str:
        """Tells apart the questions of a child that several nodes run."""
        return f"It is asked at {self.node}." if "/" in self.node else ""


class ProcessGroup(models.Model):
    """Programs that a run has started, recorded so that a later process can end exactly those."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="process_groups")
    claim_token = models.UUIDField()
    host = models.CharField(max_length=255)
    leader = models.PositiveIntegerField()
    leader_started = models.FloatField()
    marker = models.UUIDField(help_text="In the environment of each, to find those that left.")

    def __str__(self) -> str:
        return f"Process group {self.leader} on {self.host}"


class Usage(models.Model):
    """One call. The row is written before the call, so that it counts whatever happens next."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls")
    teammate = models.CharField(max_length=50)
    model = models.CharField(max_length=500)
    node = models.CharField(max_length=200, blank=True)
    visit = models.PositiveIntegerField(null=True, blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True, help_text="Empty until reported.")
    output_tokens = models.PositiveBigIntegerField(null=True)
    cached_tokens = models.PositiveBigIntegerField(default=0, help_text="Of the input tokens.")
    is_turn = models.BooleanField(default=True, help_text="Not the later calls of a tool loop.")
    cost = models.DecimalField(
        max_digits=22, decimal_places=8, null=True, help_text="Empty where the price is unknown."
    )
    # The most that the call may come to. Budgets count these until it has ended.
    reserved_tokens = models.PositiveBigIntegerField(default=0, editable=False)
    reserved_cost = models.DecimalField(max_digits=22, decimal_places=8, default=0, editable=False)
    claim_token = models.UUIDField(null=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "usage"

    def __str__(self) -> str:
        return f"Call {self.pk} by {self.teammate}"


class Budget(models.Model):
    """The most that may be spent. An empty limit does not apply."""

    class Scope(models.TextChoices):
        INSTALLATION = "installation", "the whole installation, each day"
        TEAMMATE = "teammate", "one teammate, each day"
        RUN = "run", "each run"

    scope = models.CharField(max_length=20, choices=Scope)
    target = models.SlugField(
        max_length=100,
        blank=True,
        default="",
        help_text="The teammate's id. For runs, a workflow's id, or empty for every run.",
    )
    turns = models.PositiveIntegerField(null=True, blank=True)
    tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cost = models.DecimalField(
        max_digits=12, decimal_places=4, null=True, blank=True, validators=[MinValueValidator(0)]
    )

    class Meta:
        ordering = ["scope", "target"]
        constraints = [
            models.UniqueConstraint(fields=["scope", "target"], name="one_budget_a_target")
        ]

    def __str__(self) -> str:
        if self.scope == self.Scope.RUN:
            return f"the budget for a run{f' of {self.target}' if self.target else ''}"
        return f"{self.target or 'the installation'}'s daily budget"

    def clean(self) -> None:
        if self.scope == self.Scope.TEAMMATE and not self.target:
            raise ValidationError({"target": "Give the teammate's id."})
        if self.scope == self.Scope.INSTALLATION and self.target:
            raise ValidationError({"target": "The installation's budget has no target."})


class Pause(models.Model):
    """While its one row exists, no agent and no command is started."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    by = models.CharField(max_length=150)
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_pause")]

    def __str__(self) -> str:
        return f"All agents were paused by {self.by}."


class RetentionClock(models.Model):
    """The time by which records are judged old. It follows the clock slowly, and has one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    time = models.DateTimeField()
    last_reading = models.DateTimeField(help_text="What the clock said when `time` last moved.")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.time.isoformat()
