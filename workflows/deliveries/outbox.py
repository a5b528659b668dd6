"""The outbox of emails and webhooks, which are retried with backoff until they are sent.

A worker is sent one message for each attempt. It also looks for due rows by itself, so a message
that is lost, or that Redis never took, is not sent again.
"""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.signals import pre_save
from django.dispatch import Signal, receiver
from django.utils import timezone

from kandev.db.locks import session_lock_if_free
from kandev.db.retry import is_transient, retry_transient
from kandev.runs import ledger, signals
from kandev.runs.models import Run
from kandev.runs.worker.execution import draining, free_slots, slot
from workflows.deliveries.chat.markup import plain_to_markdown
from workflows.deliveries.senders import SendError, send
from workflows.deliveries.senders.base import HOLD as HOLD
from workflows.models import Channel, Delivery, Notification

logger = logging.getLogger(__name__)

TASK = "workflows.tasks.deliver"
QUEUE = "kandev.delivery"
FIRST_BACKOFF = timedelta(seconds=2)
MAX_BACKOFF = timedelta(hours=1)
MAX_ATTEMPTS = 35  # about a day; counted, so that a jump of the clock costs at most one
MAX_ATTEMPTS_AT_A_FAULT = 5  # a fault of Kandev's own is unlikely to pass
MAX_RESENT = 50

# Sent with `delivery` in the transaction that gives it up.
given_up = Signal()

# For each delivery that this process is sending, the thread. A hold can lapse during a sleep.
_sending: dict[int, int] = {}


def enqueue(
    run: Run | None,
    kind: str,
    target: str,
    text: str,
    subject: str = "",
    is_notification: bool = False,
    markdown: str = "",
) -> None:
    delivery = Delivery.objects.create(
        run=run,
        kind=kind,
        target=target,
        text=text,
        markdown=markdown,
        subject=subject,
        is_notification=is_notification,
        holds_channel=_holding(target).exists(),  # so that a backlog goes out in order
    )
    transaction.on_commit(lambda: _queue(delivery.pk, timezone.now()), robust=True)


def backoff(attempts: int) -> timedelta:
    """The pause after that many attempts have failed."""
    pause: timedelta = FIRST_BACKOFF * 2 ** min(max(attempts - 1, 0), 20)
    return min(pause, MAX_BACKOFF)


def due(now: datetime) -> QuerySet[Delivery]:
    """Return the deliveries whose time has come, or was set by a clock that was far ahead."""
    is_due = Q(next_attempt_at__lte=now) | Q(next_attempt_at__gt=now + MAX_BACKOFF + HOLD)
    ahead = _holding(OuterRef("target")).filter(pk__lt=OuterRef("pk"))
    return Delivery.objects.filter(is_due, status=Delivery.Status.PENDING).exclude(Exists(ahead))


def _holding(target: str | OuterRef) -> QuerySet[Delivery]:
    return Delivery.objects.filter(
        status=Delivery.Status.PENDING, target=target, holds_channel=True
    )


@receiver(pre_save, sender=Channel)
def release_a_moved_channel(instance: Channel, **_: Any) -> None:
    """A wait that one webhook asked for does not hold for another."""
    stored = Channel.objects.filter(pk=instance.pk).first()
    if stored and stored.webhook_url != instance.webhook_url:
        _holding(instance.pk).update(holds_channel=False)


def resend_due(now: datetime) -> None:
    for delivery_id in _oldest(due(now).filter(is_queued=False), MAX_RESENT):
        _queue(delivery_id, now)


def _queue(delivery_id: int, now: datetime) -> None:
    if due(now).filter(pk=delivery_id, is_queued=False).update(is_queued=True):
        ledger.send_task(TASK, QUEUE, delivery_id)


def _oldest(deliveries: QuerySet[Delivery], count: int) -> list[int]:
    return list(deliveries.order_by("next_attempt_at").values_list("pk", flat=True)[:count])


@receiver(signals.polling)
def start_due(**_: Any) -> list[threading.Thread]:
    """Start to send what is due, in as many threads as this worker has free slots."""
    waiting = _waiting(max(free_slots(QUEUE), 0))
    threads = [threading.Thread(target=_send_all_due, daemon=True) for _ in waiting]
    for thread in threads:
        thread.start()
    return threads


def _waiting(count: int, tried: Iterable[int] = ()) -> list[int]:
    return _oldest(due(timezone.now()).exclude(pk__in=[*_sending, *tried]), count)


def _send_all_due() -> None:
    tried: list[int] = []  # one that another worker is sending may stay due
    try:
        with slot(QUEUE) as is_free:
            while is_free and not draining.is_set() and (waiting := _waiting(1, tried)):
                attempt(waiting[0])
                tried = [*tried[-MAX_RESENT:], waiting[0]]
    except Exception:
        logger.exception("Could not send what is in the outbox; trying again")
    finally:
        connection.close()


def attempt(delivery_id: int, now: datetime | None = None) -> None:
    """Counts an attempt, then sends. After a crash it is sent again, with the same key."""
    # The row's hold is by the wall clock, so a jump in mid-send would let another worker in.
    with _in_one_thread(delivery_id) as is_ours:
        if is_ours:
            with session_lock_if_free(f"delivery {delivery_id}") as is_free:
                if is_free:
                    _attempt(delivery_id, now or timezone.now())


@contextmanager
def _in_one_thread(delivery_id: int) -> Iterator[bool]:
    is_ours = _sending.setdefault(delivery_id, threading.get_ident()) == threading.get_ident()
    try:
        yield is_ours
    finally:
        if is_ours:
            _sending.pop(delivery_id, None)


def _attempt(delivery_id: int, now: datetime) -> None:
    taken = {"attempts": F("attempts") + 1, "next_attempt_at": now + HOLD, "is_queued": False}
    if not due(now).filter(pk=delivery_id).update(**taken):
        return
    delivery = Delivery.objects.select_related("run").get(pk=delivery_id)
    began, parts_before = time.monotonic(), delivery.parts_sent
    if error := _try_to_send(delivery):
        # One that got further is not in growing trouble: it has only met a rate limit again.
        pause = backoff(1 if delivery.parts_sent > parts_before else delivery.attempts)
        if error.retry_after is not None:
            asked = error.retry_after + time.monotonic() - began  # counted from the answer
            pause = max(pause, timedelta(seconds=min(asked, MAX_BACKOFF.total_seconds())))
        retry_transient(partial(_record_failure, delivery, error, now + pause))
    else:
        retry_transient(partial(_mark_sent, delivery))


def _try_to_send(delivery: Delivery) -> SendError | None:
    if delivery.attempts > MAX_ATTEMPTS + 1:
        return SendError("Kandev stopped each time that it tried to send this.", is_final=True)
    try:
        send(delivery)
    except SendError as error:
        return error
    except Exception as error:
        logger.exception("Could not send delivery %s", delivery.pk)
        is_final = not is_transient(error) and delivery.attempts >= MAX_ATTEMPTS_AT_A_FAULT
        # The error's own words are left out, since they may quote a secret URL.
        return SendError("Kandev hit a fault of its own. The cause is in kandev.log.", is_final)
    return None


@transaction.atomic
def _mark_sent(delivery: Delivery) -> None:
    unsent = Delivery.objects.filter(pk=delivery.pk).exclude(status=Delivery.Status.SENT)
    if unsent.update(status=Delivery.Status.SENT, error="") and delivery.run:
        what = f"a notification to {delivery.target}" if delivery.is_notification else delivery
        ledger.log(delivery.run, "delivered", f"Sent {what}.")


@transaction.atomic
def _record_failure(delivery: Delivery, error: SendError, later: datetime) -> None:
    """Schedules a retry or gives up, unless a later attempt has taken over the row."""
    held = Delivery.objects.filter(
        pk=delivery.pk, status=Delivery.Status.PENDING, attempts=delivery.attempts
    )
    delivery.error = str(error)
    if not error.is_final and delivery.attempts < MAX_ATTEMPTS:
        must_wait = error.retry_after is not None
        retry = {"next_attempt_at": later, "is_queued": False, "holds_channel": must_wait}
        if held.update(error=delivery.error, **retry) and must_wait:
            behind = Delivery.objects.filter(target=delivery.target, pk__gt=delivery.pk, attempts=0)
            behind.update(holds_channel=True)
    elif held.update(status=Delivery.Status.FAILED, error=delivery.error):
        if delivery.run:
            ledger.log(delivery.run, "undelivered", f"Gave up {delivery}. {error}")
        try:
            with transaction.atomic():
                given_up.send(Delivery, delivery=delivery)
        except Exception as fault:
            if is_transient(fault):
                raise
            # It stays given up, or it would be tried again for ever.
            logger.exception("Could not report that delivery %s was given up", delivery.pk)


@receiver(given_up)
def report_a_lost_notification(delivery: Delivery, **_: Any) -> None:
    """Say in the console that an email or an alert did not arrive, at most once a day."""
    if not delivery.is_notification:
        return
    now = timezone.now()
    told = Notification.objects.filter(created_at__range=(now - timedelta(days=1), now))
    if delivery.kind == Delivery.Kind.EMAIL:
        subject = "Kandev could not send you an email"
        people = User.objects.filter(email=delivery.target, is_active=True)
        told = told.filter(text__startswith=delivery.error)
    else:
        subject = f"Kandev could not send an alert to the channel {delivery.target}"
        operators = Q(is_superuser=True) | Q(groups__permissions__codename="change_channel")
        people = User.objects.filter(operators, is_active=True).distinct()
        told = told.filter(subject=subject)
    for person in people.exclude(pk__in=told.values("user")):
        Notification.objects.create(
            user=person,
            run=delivery.run,
            subject=subject,
            text=delivery.error,
            markdown=plain_to_markdown(delivery.error),
        )
