import json
from functools import cached_property, lru_cache
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone

from workflows.checking import Report, check
from workflows.draft import Draft
from workflows.graph import Graph
from workflows.limits import MAX_NAME_LENGTH
from workflows.pipeline import Pipeline


class Workflow(models.Model):
    """A name for a series of versions. Only `workflows.saving` writes one."""

    class Kind(models.TextChoices):
        PIPELINE = "pipeline"
        GRAPH = "graph"

    id = models.SlugField(primary_key=True, max_length=100, editable=False)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    kind = models.CharField(max_length=20, choices=Kind)
    enabled = models.BooleanField("schedule switched on", default=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    # Null only inside the transaction that creates the workflow.
    latest = models.OneToOneField(
        "WorkflowVersion", models.SET_NULL, null=True, editable=False, related_name="+"
    )

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(Lower("name"), name="one_workflow_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("workflow", args=[self.pk])

    @property
    def current(self) -> "WorkflowVersion":
        assert self.latest is not None
        return self.latest

    @property
    def pipeline(self) -> Pipeline:
        definition = self.current.parsed
        assert isinstance(definition, Pipeline)
        return definition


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
            raise TypeError("A version never changes. Use workflows.saving.save_workflow.")
        super().save(*args, **kwargs)

    @cached_property
    def report(self) -> Report:
        """Derived, not stored, so that old versions are judged by today's guard."""
        return _report(json.dumps(self.definition))

    @property
    def parsed(self) -> Pipeline | Graph:
        assert self.report.definition is not None
        return self.report.definition


@lru_cache(maxsize=256)
def _report(definition: str) -> Report:
    return check(Draft(json.loads(definition)))


class Channel(models.Model):
    id = models.SlugField(primary_key=True, help_text="What a workflow's destination calls it.")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True, max_length=10_000)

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
    key = models.CharField(max_length=300, unique=True, help_text="A delivery shows once.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Message {self.pk} in {self.channel_id}"
