"""What was delivered since a given time, with like deliveries folded into their latest."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, Exists, Expression, F, Max, OuterRef, QuerySet
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Coalesce, Left
from django.urls import reverse

from board.models import Message
from kandev.runs.models import Kind, RunWarning
from workflows.deliveries.outbox import HOLD
from workflows.models import ChannelMessage, Delivery, Notification, ToolWrite

MAX_READ = 1_000  # the newest of each sort, so that a page costs the same however many there are
MAX_LISTED = 20  # of each sort
START_LENGTH = 400  # characters


@dataclass(frozen=True)
class Result:
    """The latest thing that one workflow or card sent to one place."""

    id: str
    title: str
    url: str
    what: str
    start: str
    at: datetime
    count: int
    has_warnings: bool

    @property
    def is_cut(self) -> bool:
        return len(self.start) == START_LENGTH


@dataclass(frozen=True)
class Sort:
    """A table of deliveries, and the names of its fields."""

    rows: QuerySet[Any]
    phrase: str  # with a gap for the place
    place: str
    text: str = "text"
    at: Expression | F = F("created_at")  # noqa: RUF009
    title: Expression | F = KeyTextTransform("name", "run__order")  # noqa: RUF009


def results_since(since: datetime, user: User) -> list[Result]:
    """Returns what was posted, emailed, written and replied, newest first."""
    own = Notification.objects.filter(user=user, is_result=True)
    mails = _outbox(Delivery.Status.SENT).filter(kind=Delivery.Kind.EMAIL)
    writes = ToolWrite.objects.filter(status=ToolWrite.Status.DONE)
    # What a coding agent says is no delivery: its change waits for review, or lands.
    replies = Message.objects.filter(role=Message.Role.REPLY).exclude(run__kind=Kind.CODING)
    sorts = (
        Sort(ChannelMessage.objects.all(), "Posted to {}", "channel__name"),
        Sort(own, "Delivered to you", "user", at=Notification.LAST_AT),
        Sort(mails, "Emailed to {}", "target"),
        Sort(
            writes,
            "Made with {}",
            "tool",
            "title",
            at=Coalesce("run__finished_at", "run__created_at"),
        ),
        Sort(replies, "Reply from {}", "author", title=F("card__title")),
    )
    found = (result for sort in sorts for result in _latest_of_each(sort, since))
    return sorted(found, key=lambda result: result.at, reverse=True)


def lost_since(since: datetime) -> list[Result]:
    """Returns the emails and webhooks that were given up, each with its error as its text."""
    lost = _outbox(Delivery.Status.FAILED)
    last_attempt = F("next_attempt_at") - HOLD
    return _latest_of_each(Sort(lost, "not sent to {}", "target", "error", last_attempt), since)


def _outbox(status: str) -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=status, is_notification=False)


def _latest_of_each(sort: Sort, since: datetime) -> list[Result]:
    table = sort.rows.model
    newest = sort.rows.order_by("-pk").values("pk")[:MAX_READ]
    recent = table.objects.alias(at=sort.at).filter(pk__in=newest, at__gte=since, run__isnull=False)
    groups = recent.values("run__workflow_id", "run__card_id", sort.place)
    folded = groups.annotate(latest=Max("pk"), times=Count("pk")).order_by("-latest")
    counts = dict(folded.values_list("latest", "times")[:MAX_LISTED])
    if not counts:
        return []
    latest = table.objects.filter(pk__in=counts).values_list(
        *("pk", "run", "run__card_id", sort.title, sort.place, sort.at),
        Left(sort.text, START_LENGTH),
        Exists(RunWarning.objects.filter(run=OuterRef("run"))),
    )
    return [
        Result(
            id=f"{table._meta.model_name}-{pk}",
            title=title or f"Run {run}",
            url=reverse("card", args=[card]) if card else reverse("run", args=[run]),
            what=sort.phrase.format(place),
            start=start,
            at=at,
            count=counts[pk],
            has_warnings=has_warnings,
        )
        for pk, run, card, title, place, at, start, has_warnings in latest
    ]
