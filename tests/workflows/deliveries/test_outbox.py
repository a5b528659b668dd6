"""The outbox with a frozen worker, an absent broker, a wrong account and a clock that jumps."""

import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from kandev.access.roles import Actor
from kandev.runs import signals
from kandev.runs.sweeper import sweep
from tests.factories import ChannelFactory, UserFactory
from tests.support.mail_account import MISTAKES, MailAccount
from tests.support.running import finish, stored
from tests.support.sinks import WebhookSink
from tests.support.work import at_once
from workflows.deliveries import outbox
from workflows.models import Delivery, Notification

pytestmark = [pytest.mark.servers, pytest.mark.django_db]
with_threads = pytest.mark.django_db(transaction=True)
MAILS = 'exit [destination="email:ana@example.com"]; start -> exit'
POSTS = 'exit [destination="channel:news"]; start -> exit'
YEAR = timedelta(days=365)


@pytest.fixture
def webhook():
    with WebhookSink() as sink:
        ChannelFactory(id="news", webhook_url=sink.url)
        yield sink


@pytest.fixture
def account(settings):
    with MailAccount(settings) as account:
        yield account


@pytest.fixture
def messages(monkeypatch):
    """The ids that were sent to the outbox's queue, which nothing reads."""
    sent = []
    monkeypatch.setattr(
        "kandev.runs.ledger.send_task",
        lambda task, queue, row: sent.append(row) if queue == outbox.QUEUE else None,
    )
    return sent


def attempt_when_due():
    delivery = Delivery.objects.filter(status="pending").earliest("id")
    outbox.attempt(delivery.pk, delivery.next_attempt_at)
    return Delivery.objects.get(pk=delivery.pk)


def poll():
    """What a worker does every few seconds."""
    for thread in dict(signals.polling.send(None))[outbox.start_due]:
        thread.join()


@with_threads
def test_each_attempt_has_one_message(webhook, messages):
    finish(POSTS)
    webhook.statuses.append(503)
    for attempts in (1, 2):
        for minutes in range(1, 20):
            sweep(timezone.now() + timedelta(minutes=minutes))
        assert len(messages) == attempts
        attempt_when_due()
    assert Delivery.objects.get().status == "sent"


@with_threads
def test_a_worker_finds_all_whose_messages_were_lost(webhook, messages, settings):
    settings.KANDEV_SLOTS = 2
    run = finish(POSTS)
    for number in range(6):
        outbox.enqueue(run, Delivery.Kind.WEBHOOK, "news", f"Number {number}")
    poll()
    keys = Delivery.objects.filter(status="sent").values_list("key", flat=True)
    assert sorted(key for key, _ in webhook.posts) == sorted(map(str, keys))
    assert len(keys) == 7


def test_a_fault_of_kandevs_own_is_given_up_soon_and_quotes_nothing(webhook, monkeypatch):
    finish(POSTS)
    monkeypatch.setattr(outbox, "send", lambda _: {}[webhook.url])
    statuses = [attempt_when_due().status for _ in range(outbox.MAX_ATTEMPTS_AT_A_FAULT)]
    assert statuses[-2:] == ["pending", "failed"]
    assert "kandev.log" in Notification.objects.get().text
    assert "planted-secret" not in Notification.objects.get().text


def test_a_delivery_that_kills_its_worker_each_time_is_given_up(webhook, monkeypatch):
    finish(POSTS)
    Delivery.objects.update(attempts=outbox.MAX_ATTEMPTS)
    monkeypatch.setattr(outbox, "send", lambda _: sys.exit(9))
    with pytest.raises(SystemExit):
        attempt_when_due()
    assert attempt_when_due().status == "failed"


def test_it_stays_given_up_if_the_owner_cannot_be_told(webhook, monkeypatch):
    finish(POSTS)
    webhook.statuses.append(404)
    monkeypatch.setattr("workflows.deliveries.notifications.notify_owner", lambda *_: 1 / 0)
    assert attempt_when_due().status == "failed"


@pytest.mark.parametrize("jump", [YEAR, -YEAR, timedelta(hours=3)])
def test_a_clock_that_was_wrong_for_a_moment_costs_one_attempt(webhook, jump):
    finish(POSTS)
    webhook.statuses.append(503)
    delivery = Delivery.objects.get()
    outbox.attempt(delivery.pk, timezone.now() + jump)
    outbox.attempt(delivery.pk)
    delivery.refresh_from_db()
    assert (delivery.status, delivery.attempts) == ("sent", 2)


def test_the_longest_pause_is_not_taken_for_a_wrong_clock(webhook):
    finish(POSTS)
    Delivery.objects.update(attempts=20)
    webhook.statuses.append(503)
    assert attempt_when_due().next_attempt_at > timezone.now() + timedelta(minutes=50)
    assert not outbox.due(timezone.now()).exists()


@with_threads
@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_jump_in_mid_send_doubles_nothing(webhook, messages, monkeypatch, jump):
    finish(POSTS)
    send = outbox.send

    def send_across_a_jump(delivery):
        monkeypatch.setattr(outbox, "send", send)
        at_once(lambda: outbox.attempt(delivery.pk, timezone.now() + jump))
        send(delivery)

    monkeypatch.setattr(outbox, "send", send_across_a_jump)
    assert (attempt_when_due().status, len(webhook.posts)) == ("sent", 1)


@pytest.mark.parametrize(("name", "value", "named"), MISTAKES)
def test_a_wrong_account_is_final_and_the_owner_hears_once(
    account, settings, caplog, name, value, named
):
    owner = UserFactory(role="operator", email="owner@example.com")
    finish(stored(MAILS, actor=Actor(owner)))
    setattr(settings, name, value)
    delivery, notification = attempt_when_due(), attempt_when_due()
    assert (delivery.status, delivery.attempts, notification.status) == ("failed", 1, "failed")
    told = Notification.objects.get(user=owner).text
    assert named in caplog.text
    assert ("whoever runs Kandev" in told, "EMAIL" in told) == (True, False)
    assert "a-wrong" not in delivery.error


def test_an_account_that_cannot_be_checked_just_now_is_tried_again(account):
    finish(MAILS)
    account.is_busy = True
    assert attempt_when_due().status == "pending"
    account.is_busy = False
    assert (attempt_when_due().status, account.recipients) == ("sent", ["ana@example.com"])


def test_an_owner_whose_notifications_cannot_be_mailed_hears_of_it_once(account, settings):
    settings.EMAIL_HOST_PASSWORD = "a-wrong-one"
    owner = UserFactory(role="member", email="owner@example.com")
    for name in ("One", "Two"):
        finish(stored("exit [destination=owner]; start -> exit", name, Actor(owner)))
        assert attempt_when_due().status == "failed"
    told = Notification.objects.get(user=owner, subject="Kandev could not send you an email")
    assert "password" in told.text


@pytest.mark.postgres
@with_threads
def test_a_jump_in_mid_send_lets_no_other_worker_send_it(webhook, monkeypatch):
    delivery, sent = finish(POSTS).deliveries.get(), []

    def send(_):
        sent.append(1)
        outbox._sending.clear()  # as another process has it
        at_once(lambda: outbox.attempt(delivery.pk, timezone.now() + YEAR))

    monkeypatch.setattr(outbox, "send", send)
    outbox.attempt(delivery.pk)
    assert (sent, Delivery.objects.get().status) == ([1], "sent")
