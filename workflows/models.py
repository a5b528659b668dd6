import json
import uuid
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.conf import settings
from django.core.validators import URLValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce, Lower
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from kandev.encryption import SecretText
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.limits import MAX_NAME_LENGTH
from workflows.definitions.pipeline import Pipeline
from workflows.validation.checking import Report, check


class Workflow(models.Model):
    """A name for a series of versions. Only `workflows.services.saving` writes one."""

    class Kind(models.TextChoices):
        PIPELINE = "pipeline"
        GRAPH = "graph"

    id = models.SlugField(primary_key=True, max_length=100, editable=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    kind = models.CharField(max_length=20, choices=Kind)
    enabled = models.BooleanField("schedule switched on", default=False, editable=False)
    next_firing_at = models.DateTimeField(null=True, editable=False, db_index=True)
    scheduled_at = models.DateTimeField(null=True, editable=False)  # when that was worked out
    armed_at = models.DateTimeField(null=True, editable=False)
    armed_after_run = models.BigIntegerField(default=0, editable=False)  # failures count from here
    disarmed_because = models.TextField(blank=True, editable=False)
    hook_digest = models.CharField(max_length=64, blank=True, editable=False)
    encrypted_hook_secret = models.TextField(blank=True, editable=False)  # to check signatures
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    # Null only inside the transaction that creates the workflow.
    latest = models.OneToOneField(
        "WorkflowVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )

    class Meta:
        ordering = ["id"]
        permissions = [("arm_workflow", "Can switch schedules and webhooks on and off")]
        constraints = [
            models.UniqueConstraint(Lower("name"), name="one_workflow_a_name"),
            models.CheckConstraint(
                condition=Q(enabled=True, next_firing_at__isnull=False)
                | Q(enabled=False, next_firing_at__isnull=True),
                name="fires_only_while_armed",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("workflow", args=[self.pk])

    @property
    def hook_revision(self) -> str:
        """Changes with the webhook's secret, and tells nothing of it."""
        return salted_hmac("workflows.hook", self.hook_digest, algorithm="sha256").hexdigest()[:16]

    @property
    def current(self) -> "WorkflowVersion":
        assert self.latest is not None
        return self.latest

    @property
    def pipeline(self) -> Pipeline:
        definition = self.current.parsed
        assert isinstance(definition, Pipeline)
        return definition

    @property
    def schedule(self) -> tuple[str, str] | None:
        """Returns the cron expression and its time zone, or None."""
        definition = self.current.parsed
        trigger = definition.trigger if isinstance(definition, Graph) else None
        return (
            (trigger.schedule, trigger.timezone or "UTC") if trigger and trigger.schedule else None
        )


class WorkflowVersion(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    definition = models.JSONField(help_text="The JSON form.")
    source_text = models.TextField(blank=True, help_text="The file, as it was written.")
    source_format = models.CharField(max_length=20, blank=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["workflow", "number"], name="one_version_a_number")
        ]

    def __str__(self) -> str:
        return f"{self.workflow_id}, version {self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A version never changes. Use workflows.services.saving.save_workflow.")
        super().save(*args, **kwargs)

    @cached_property
    def report(self) -> Report:
        """Checks the definition. The report is not stored, so the current guard applies."""
        return _report(json.dumps(self.definition))

    @property
    def parsed(self) -> Pipeline | Graph:
        assert self.report.definition is not None
        return self.report.definition


@lru_cache(maxsize=256)
def _report(definition: str) -> Report:
    return check(Draft(json.loads(definition)))


class Origin(models.Model):
    """The file from which a workflow was last imported."""

    workflow = models.OneToOneField(Workflow, models.CASCADE, primary_key=True)
    version = models.ForeignKey(WorkflowVersion, models.CASCADE, related_name="+")
    source = models.TextField(blank=True, help_text="The name that the import gave its files.")
    file = models.TextField(blank=True, help_text="Relative to the folder that was imported.")
    path = models.TextField(blank=True, help_text="Absolute. Empty for an upload.")
    key = models.TextField(blank=True, help_text="The workflow's id in the file.")
    text = models.TextField(blank=True, help_text="A file of several, kept with its first.")

    def __str__(self) -> str:
        return f"{self.workflow_id} from {self.file}"

    @property
    def is_edited(self) -> bool:
        """Whether the workflow has since been changed in Kandev."""
        # Saving through the API drops the id, and adds an empty description.
        imported, current = (
            {"description": "", **version.definition, "id": None}
            for version in (self.version, self.workflow.current)
        )
        return imported != current


class CompiledGraph(models.Model):
    """An IR that runs are pinned to. It has its own table, so checkpoints do not rewrite it."""

    digest = models.CharField(primary_key=True, max_length=64)
    ir = models.TextField()

    def __str__(self) -> str:
        return self.digest


class Pin(models.Model):
    run = models.OneToOneField("runs.Run", models.CASCADE, primary_key=True, related_name="pin")
    graph = models.ForeignKey(CompiledGraph, models.PROTECT, related_name="pins")

    def __str__(self) -> str:
        return f"Run {self.run_id} is pinned to {self.graph_id}"


class Firing(models.Model):
    """A time at which a schedule was due."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="firings")
    due_at = models.DateTimeField()
    run = models.ForeignKey("runs.Run", models.CASCADE, null=True, related_name="+")
    note = models.TextField(blank=True, help_text="Why it was skipped, or was late.")
    count = models.PositiveIntegerField(default=1, help_text="How many firings it stands for.")
    first_due_at = models.DateTimeField(null=True, help_text="Of those, if there are several.")
    is_early = models.BooleanField(default=False, editable=False)  # the clock has gone far back

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["workflow", "due_at"], name="fires_once")]

    def __str__(self) -> str:
        return f"{self.workflow_id} at {self.due_at.isoformat()}"


class HookDelivery(models.Model):
    """A request to a workflow's webhook, and what became of it."""

    class Fate(models.TextChoices):
        STARTED = "started", "started"
        REPEATED = "repeated", "repeat of"
        IGNORED = "ignored", "ignored"
        REFUSED = "refused", "refused"
        UNPROVEN = "unproven", "wrong secret"

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="hook_deliveries")
    key = models.CharField(max_length=64, blank=True, help_text="What a repeat of it shares.")
    event = models.CharField(max_length=100, blank=True)
    fate = models.CharField(max_length=20, choices=Fate)
    note = models.TextField(blank=True)
    run = models.ForeignKey("runs.Run", models.CASCADE, null=True, related_name="+")
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "hook deliveries"
        constraints = [
            models.UniqueConstraint(
                fields=["workflow", "key"], condition=~Q(key=""), name="one_run_a_delivery"
            )
        ]

    def __str__(self) -> str:
        return f"Delivery {self.pk} to {self.workflow_id}"

    @property
    def is_refused(self) -> bool:
        return self.fate in (self.Fate.REFUSED, self.Fate.UNPROVEN)


class Channel(models.Model):
    class Format(models.TextChoices):
        PLAIN = "plain", "Plain JSON"
        SLACK = "slack", "Slack"
        DISCORD = "discord", "Discord"
        TEAMS = "teams", "Teams Workflows"
        MATTERMOST = "mattermost", "Mattermost"

    id = models.SlugField(primary_key=True, help_text="What a workflow's destination calls it.")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True, max_length=10_000)
    webhook_url = SecretText(
        "webhook URL",
        max_length=2_000,
        blank=True,
        validators=[URLValidator(["http", "https"])],
        help_text="Each message is also posted here, in the channel's format.",
    )
    format = models.CharField(
        max_length=20,
        choices=Format,
        default=Format.PLAIN,
        db_default=Format.PLAIN,
        help_text="The service that the webhook belongs to.",
    )
    gets_needs_you = models.BooleanField(
        "gets whatever needs a person", default=False, db_default=False
    )
    gets_failures = models.BooleanField(default=False, db_default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("channel", args=[self.pk])


class ChannelMessage(models.Model):
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="messages")
    text = models.TextField()
    run = models.ForeignKey("runs.Run", models.SET_NULL, null=True, related_name="channel_messages")
    sources = models.TextField(blank=True, help_text="What it was made from, in words.")
    key = models.CharField(max_length=300, unique=True, help_text="A delivery shows once.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Message {self.pk} in {self.channel_id}"


AS_MARKDOWN = "The text as Markdown, to be rendered. If it is blank, the text itself is."


class Notification(models.Model):
    """A message for one person, which is also emailed where that is possible."""

    LAST_AT = Coalesce("repeated_at", "created_at")  # `last_at`, for queries

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="notifications")
    run = models.ForeignKey("runs.Run", models.SET_NULL, null=True, related_name="notifications")
    card_id = models.BigIntegerField("card", null=True, blank=True)
    subject = models.TextField()
    text = models.TextField()
    markdown = models.TextField(blank=True, default="", db_default="", help_text=AS_MARKDOWN)
    is_result = models.BooleanField(
        default=False, db_default=False, help_text="A workflow delivered it to its owner."
    )
    is_read = models.BooleanField(default=False, db_default=False)
    count = models.PositiveIntegerField(
        default=1,
        db_default=1,
        help_text="How many like ones it stands for. `run` and `text` are the latest's.",
    )
    # Set while like notifications are folded into this one.
    fold_key = models.CharField(max_length=64, null=True, editable=False)  # noqa: DJ001
    created_at = models.DateTimeField(default=timezone.now)
    repeated_at = models.DateTimeField(null=True, blank=True, help_text="When the latest came.")

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["fold_key", "user"], name="folded_into_one")]

    def __str__(self) -> str:
        return self.subject

    @property
    def path(self) -> str:
        """The page of what it is about. It is empty once a run's record has been deleted."""
        if self.card_id:
            return reverse("card", args=[self.card_id])
        return reverse("run", args=[self.run_id]) if self.run_id else ""

    @property
    def last_at(self) -> datetime:
        return self.repeated_at or self.created_at


class Delivery(models.Model):
    """The outbox: something to send out of Kandev, until it has been sent or given up."""

    class Kind(models.TextChoices):
        EMAIL = "email"
        WEBHOOK = "webhook"

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    key = models.UUIDField(unique=True, default=uuid.uuid4, help_text="The same at each attempt.")
    # Null for an alert, which may be about a card that has no run.
    run = models.ForeignKey("runs.Run", models.CASCADE, null=True, related_name="deliveries")
    kind = models.CharField(max_length=20, choices=Kind)
    target = models.CharField(max_length=254, help_text="An address, or a channel's id.")
    subject = models.TextField(blank=True)
    text = models.TextField()
    markdown = models.TextField(blank=True, default="", db_default="", help_text=AS_MARKDOWN)
    is_notification = models.BooleanField(default=False)
    parts_sent = models.PositiveIntegerField(
        default=0, db_default=0, help_text="How many parts of a long message have arrived."
    )
    format = models.CharField(
        max_length=20, blank=True, default="", db_default="", help_text="That of those parts."
    )
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    is_queued = models.BooleanField(
        default=False, editable=False, help_text="A message for the next attempt has been sent."
    )
    holds_channel = models.BooleanField(
        default=False,
        db_default=False,
        editable=False,
        help_text="The service asked for a wait, so later messages to the channel wait too.",
    )
    error = models.TextField(blank=True, help_text="Why the last attempt failed.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["status", "next_attempt_at"], name="deliveries_due")]

    def __str__(self) -> str:
        return f"the {self.kind} {'to' if self.kind == self.Kind.EMAIL else 'of'} {self.target}"

    @property
    def due_at(self) -> datetime | None:
        return self.next_attempt_at if self.status == self.Status.PENDING else None


class Alert(models.Model):
    """Something that channels were told of: it needs a person, or it failed."""

    class Topic(models.TextChoices):
        NEEDS_YOU = "needs_you"
        FAILURES = "failures"
        BOTH = "both"  # a failure that only a person can put right

    topic = models.CharField(max_length=20, choices=Topic)
    # A digest of what it is about, unless that is an event, which happens once anyway.
    key = models.CharField(max_length=64, null=True)  # noqa: DJ001
    fold_key = models.CharField(max_length=64, db_index=True, help_text="Like alerts share it.")
    subject = models.TextField()
    text = models.TextField(blank=True)
    path = models.TextField(help_text="Of its page in the console.")
    is_held = models.BooleanField(default=False, help_text="It waits to be told with like ones.")
    told_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["key"], name="told_once")]
        indexes = [models.Index(fields=["id"], condition=Q(is_held=True), name="held_alerts")]

    def __str__(self) -> str:
        return self.subject


class HandledItem(models.Model):
    """An item that an `only_new` step has passed on. A live run holds it until it is handled."""

    scope = models.CharField(max_length=100, help_text="The workflow's id.")
    tool = models.CharField(max_length=200)
    digest = models.CharField(max_length=32, help_text="Of the item's key.")
    run = models.ForeignKey("runs.Run", models.SET_NULL, null=True, related_name="+")
    is_handled = models.BooleanField(default=False)
    seen_at = models.DateTimeField(help_text="When its source last showed it.")

    class Meta:
        indexes = [models.Index(fields=["scope", "tool", "seen_at"], name="items_by_age")]
        constraints = [
            models.UniqueConstraint(fields=["scope", "tool", "digest"], name="one_row_an_item")
        ]

    def __str__(self) -> str:
        return f"Item {self.digest} of {self.tool}"


class Bookmark(models.Model):
    """Where one node with `since: last_run` left off."""

    scope = models.CharField(max_length=100, help_text="The workflow's id.")
    node = models.CharField(max_length=200)
    since = models.DateTimeField()
    passed = models.JSONField(default=list, help_text="Digests of later items, already passed on.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "node"], name="one_mark_a_node")]

    def __str__(self) -> str:
        return f"{self.node} of {self.scope}, since {self.since.isoformat()}"


class ToolWrite(models.Model):
    """The outbox of a writing step: one write, recorded before it is made."""

    class Status(models.TextChoices):
        PENDING = "pending"
        UNKNOWN = "unknown"  # it was sent, and no clear answer has come
        DONE = "done"
        REFUSED = "refused"  # the item is at fault, so no retry would help
        FAILED = "failed"

    key = models.UUIDField(unique=True, default=uuid.uuid4, help_text="The same at each attempt.")
    run = models.ForeignKey("runs.Run", models.CASCADE, related_name="writes", db_index=False)
    node = models.CharField(max_length=200)
    slot = models.CharField(max_length=300, help_text="Which item of which reply it is.")
    visit = models.PositiveIntegerField(help_text="The latest visit that tried it.")
    tool = models.CharField(max_length=200)
    args = models.JSONField()
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    next_attempt_at = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True, help_text="Why the last attempt failed.")
    title = models.TextField(blank=True, help_text="With `url`, what it made.")
    url = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["run", "node", "slot"], name="written_once")]

    def __str__(self) -> str:
        return f"A call of {self.tool} in run {self.run_id}"
