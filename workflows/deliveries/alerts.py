"""Tells the channels that asked for it of whatever needs a person, and of failures.

A failure is recorded as it happens. What needs a person is a state, so each sweep looks for it.
Only the sweep posts. It holds back an alert that is like a recent one, and then posts them as one.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal

from kandev.access.login_links import base_url
from kandev.db.locks import lock_against_deletion, lock_until_commit
from kandev.utils.text import cut_middle
from workflows.deliveries.chat.markup import escape_markdown, plain_to_markdown
from workflows.deliveries.outbox import enqueue
from workflows.models import Alert, Channel, Delivery

Topic = Alert.Topic

WANTED_BY = {
    Topic.NEEDS_YOU: Q(gets_needs_you=True),
    Topic.FAILURES: Q(gets_failures=True),
    Topic.BOTH: Q(gets_needs_you=True) | Q(gets_failures=True),
}
FOLDING_WINDOWS = {
    Topic.NEEDS_YOU: timedelta(minutes=10),
    Topic.FAILURES: timedelta(hours=1),
    Topic.BOTH: timedelta(minutes=10),
}
MAX_MESSAGES = 5  # of a topic at one sweep; more than that become one list
MAX_LISTED = 20
MAX_SUBJECT_LENGTH = 200
MAX_TEXT_LENGTH = 1_000
MAX_ENTRY_LENGTH = 300  # of the text in a list

# Sent at each sweep while a channel wants them. Each receiver returns a list of `Matter`.
listing_needs = Signal()


@dataclass(frozen=True)
class Matter:
    """Something to tell of. Its subject and text are plain text."""

    subject: str
    text: str
    path: str  # of its page in the console
    key: str | None = None  # it is not told again under the same key
    alike: str = ""  # what like matters share; by default the subject


def record_failure(matter: Matter, topic: Topic = Topic.FAILURES) -> None:
    if _channels(topic).exists():
        Alert.objects.bulk_create([_alert(matter, topic)], ignore_conflicts=True)


def without_numbers(text: str) -> str:
    """Like failures often differ in a number, such as a time or a request's id."""
    return re.sub(r"\d+", "0", text)


def post_due(now: datetime) -> None:
    wants = list(_channels(Topic.BOTH).values_list("gets_needs_you", flat=True))
    if not wants:
        return
    _follow_needs(are_wanted=any(wants))
    for topic in Topic:
        if _due(topic, now):  # asked first without the lock, which most sweeps would not need
            _post(topic, now)


def _channels(topic: Topic) -> QuerySet[Channel]:
    return Channel.objects.filter(WANTED_BY[topic])


def _alert(matter: Matter, topic: Topic) -> Alert:
    return Alert(
        topic=topic,
        key=matter.key and _digest(matter.key),
        fold_key=_digest(matter.alike or matter.subject),
        subject=cut_middle(matter.subject, MAX_SUBJECT_LENGTH),
        text=cut_middle(matter.text, MAX_TEXT_LENGTH),
        path=matter.path,
        is_held=True,
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _follow_needs(are_wanted: bool) -> None:
    """Keeps one alert for each present need. One that is met is forgotten, told or not."""
    stored = Alert.objects.filter(topic=Topic.NEEDS_YOU)
    # Read first, or one that another sweeper has just added would look met, and be told again.
    known = set(stored.values_list("key", flat=True))
    lists: list[Any] = listing_needs.send(None) if are_wanted else []
    present = {_digest(matter.key): matter for _, found in lists for matter in found}
    if met := known - present.keys():
        stored.filter(key__in=met).delete()
    new = [_alert(matter, Topic.NEEDS_YOU) for key, matter in present.items() if key not in known]
    Alert.objects.bulk_create(new, ignore_conflicts=True)


def _due(topic: Topic, now: datetime) -> QuerySet[Alert]:
    # The window reaches forward too, since machines' clocks differ.
    window = (now - FOLDING_WINDOWS[topic], now + FOLDING_WINDOWS[topic])
    alerts = Alert.objects.filter(topic=topic)
    recent = alerts.filter(told_at__range=window).values("fold_key")
    return alerts.filter(is_held=True).exclude(fold_key__in=recent).order_by("id")


@transaction.atomic
def _post(topic: Topic, now: datetime) -> None:
    lock_until_commit("alerts")
    due, alike = list(_due(topic, now)), defaultdict(list)
    for alert in due:
        alike[alert.fold_key].append(alert)
    messages = [due] if len(alike) > MAX_MESSAGES else list(alike.values())
    Alert.objects.filter(pk__in=[alert.pk for alert in due]).update(is_held=False, told_at=now)
    for channel in _channels(topic):
        if not lock_against_deletion(Channel, channel.pk):
            continue
        for alerts in messages:
            text = _text_of(alerts[0]) if len(alerts) == 1 else _list_of(alerts, topic)
            channel.messages.create(key=f"alert:{alerts[0].pk}:{channel.pk}", text=text)
            if channel.webhook_url:
                # As a notification, its own failure raises no alert, so there is no loop.
                enqueue(None, Delivery.Kind.WEBHOOK, channel.pk, text, is_notification=True)


def _text_of(alert: Alert) -> str:
    link = f"[Open it in Kandev]({base_url()}{alert.path})"
    paragraphs = (f"**{_line(alert.subject)}**", plain_to_markdown(alert.text), link)
    return "\n\n".join(filter(None, paragraphs))


def _list_of(alerts: Sequence[Alert], topic: Topic) -> str:
    count = f"{len(alerts):,}"
    title = f"{count} failures" if topic == Topic.FAILURES else f"{count} things need a person"
    # Like failures differ only in numbers. Each question, or pull request, needs its own words.
    differences = {each.fold_key if topic == Topic.FAILURES else each.text for each in alerts}
    shared = plain_to_markdown(alerts[-1].text) if len(differences) == 1 else ""
    lines = [_entry(each, with_text=not shared) for each in alerts[-MAX_LISTED:]]
    if len(alerts) > MAX_LISTED:
        lines.append(f"- and {len(alerts) - MAX_LISTED:,} before these")
    return "\n\n".join(filter(None, (f"**{title}**", shared, "\n".join(lines))))


def _entry(alert: Alert, with_text: bool) -> str:
    link = f"- [{_line(alert.subject)}]({base_url()}{alert.path})"
    text = " ".join(cut_middle(alert.text, MAX_ENTRY_LENGTH).split()) if with_text else ""
    return f"{link}: {plain_to_markdown(text)}" if text else link


def _line(text: str) -> str:
    return escape_markdown(" ".join(text.split()))
