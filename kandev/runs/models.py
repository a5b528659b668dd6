"""The run ledger.

Cards, workflows and teammates are named by id, not by foreign key: their apps import this one,
and the record of what was spent outlives them.
"""

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone


class Kind(models.TextChoices):
    TURN = "turn"
    BUILD = "build"
    WORKFLOW = "workflow"
    CODING = "coding"


class Status(models.TextChoices):
    PENDING = "pending"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (Status.PENDING, Status.RUNNING, Status.WAITING)


class RunQuerySet(models.QuerySet["Run"]):
    def live(self) -> "RunQuerySet":
        return self.filter(status__in=LIVE)


class Run(models.Model):
    kind = models.CharField(max_length=20, choices=Kind)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    card_id = models.BigIntegerField("card", null=True, blank=True, db_index=True)
    workflow_id = models.CharField("workflow", max_length=100, blank=True, db_index=True)
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    order = models.JSONField(default=dict, help_text="What was asked. It never changes.")
    checkpoint = models.JSONField(default=dict, help_text="How far the work has come.")
    waiting_for = models.TextField(blank=True)
    error_code = models.CharField(max_length=50, blank=True)
    error_message = models.TextField(blank=True)
    claim_token = models.UUIDField(null=True, editable=False)
    lease_expires_at = models.DateTimeField(null=True, editable=False)
    sent_at = models.DateTimeField(default=timezone.now, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        permissions = [("run_programs", "Can save and start what runs a program")]
        indexes = [models.Index(fields=["status", "kind"], name="runs_by_status")]
        constraints = [
            models.UniqueConstraint(
                fields=["card_id"], condition=Q(status__in=LIVE), name="one_live_run_a_card"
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
    def error(self) -> dict[str, str] | None:
        return {"code": self.error_code, "message": self.error_message} if self.error_code else None

    @property
    def usage(self) -> list["Usage"]:
        return [call for call in self.calls.all() if call.input_tokens is not None]


class RunStep(models.Model):
    """One finished visit to a node."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    node = models.CharField(max_length=200)
    visit = models.PositiveIntegerField()
    outcome = models.CharField(max_length=200)
    prompt = models.TextField(blank=True)
    output = models.TextField(blank=True)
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


class Usage(models.Model):
    """One call. The row is written before the call, so that it counts whatever happens next."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls")
    teammate = models.CharField(max_length=50)
    model = models.CharField(max_length=500)
    input_tokens = models.PositiveBigIntegerField(null=True, help_text="Empty until reported.")
    output_tokens = models.PositiveBigIntegerField(null=True)
    cost = models.DecimalField(
        max_digits=22, decimal_places=8, null=True, help_text="Empty where the price is unknown."
    )
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "usage"

    def __str__(self) -> str:
        return f"Call {self.pk} by {self.teammate}"


class Budget(models.Model):
    """The most that may be spent in a day. An empty limit does not apply."""

    teammate = models.SlugField(
        unique=True, blank=True, help_text="Leave empty for the whole installation."
    )
    turns = models.PositiveIntegerField("turns a day", null=True, blank=True)
    tokens = models.PositiveBigIntegerField("tokens a day", null=True, blank=True)
    cost = models.DecimalField(
        "cost a day",
        max_digits=12,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )

    class Meta:
        ordering = ["teammate"]

    def __str__(self) -> str:
        return f"{self.teammate or 'the installation'}'s daily budget"
