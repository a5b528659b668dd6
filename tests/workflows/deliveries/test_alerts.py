"""What a channel is told of: whatever needs a person, and failures."""

from datetime import timedelta

import pytest
from django.utils import timezone

from board.models import Card
from kandev.runs.sweeper import sweep
from tests.factories import ChannelFactory
from tests.support.running import finish, go_on, start, stored
from tests.support.sinks import ChatSink
from tests.support.work import work
from workflows.deliveries import outbox
from workflows.models import Alert, Channel, Delivery, Notification

pytestmark = pytest.mark.django_db(transaction=True)
GATE = 'ask [shape=hexagon, label="Ship it?"]; start -> ask; ask -> exit [label="Yes"]'
ASKS = 'write [prompt="Write", on_error=stop]; start -> write -> exit'


@pytest.fixture
def told():
    """Sweeps, and returns the messages that each channel has had since the last look."""
    ChannelFactory(id="needs", gets_needs_you=True)
    ChannelFactory(id="failures", gets_failures=True)
    seen = set()

    def look(**later):
        sweep(timezone.now() + timedelta(**later))
        new = {}
        for channel in Channel.objects.all():
            for message in channel.messages.exclude(pk__in=seen):
                new.setdefault(channel.pk, []).append(message.text)
                seen.add(message.pk)
        return new

    return look


def test_a_gate_is_told_once_with_a_link(told):
    run = finish(GATE)
    (text,) = told().pop("needs")
    assert text.startswith("**Test is waiting for an answer**\n\nShip it?")
    assert text.endswith(f"/runs/{run.pk}/)")
    assert told() == told(hours=2) == {}


def test_a_like_gate_waits_unless_the_first_was_answered(told, api):
    first = finish(GATE)
    assert len(told()["needs"]) == 1
    finish(GATE), finish(GATE)
    assert told() == {}
    api.post(f"runs/{first.pk}/cancel/")
    (text,) = told()["needs"]
    assert text.startswith("**2 things need a person**")


def test_a_list_gives_each_question_in_its_own_words(told):
    workflow = stored(GATE.replace("Ship it?", "Ship to {{ inputs.place }}?"))
    for place in ("production", "staging"):
        finish(workflow, inputs={"place": place})
    (text,) = told()["needs"]
    _, first, second = filter(None, text.splitlines())
    assert "): Ship to production?" in first
    assert "): Ship to staging?" in second


def test_a_childs_question_names_the_node_that_runs_it(told):
    stored(GATE, "Child")
    finish(stored("prod [type=workflow, workflow=child]; start -> prod -> exit"))
    (text,) = told()["needs"]
    assert "at prod/ask." in text


def test_cards_are_told_of_as_text_and_again_only_after_they_were_dealt_with(told, api):
    card = api.add_card("[Pay](https://example.com) **now**")
    row = Card.objects.filter(pk=card.id)
    waiting = {"reason": "approval", "step": "done", "trigger": "on_turn_complete", "index": 0}
    row.update(waiting=waiting)
    (text,) = told()["needs"]
    assert text.startswith("**Approval needed: \\[Pay\\](https://example.com) \\*\\*now\\*\\***")
    row.update(waiting=None, proposal={"run_id": 1, "workflow": {"name": "Digest"}})
    assert "proposes the workflow “Digest”" in told()["needs"][0]
    assert told() == {}
    row.update(waiting=waiting, proposal=None)
    assert told() == {"needs": [text]}


def test_a_crowd_becomes_one_list(told, api):
    for number in range(7):
        api.add_card(f"Card {number}")
    Card.objects.update(paused={"message": "The fuse."})
    (text,) = told()["needs"]
    assert text.count("/cards/") == 7


def test_like_failures_are_folded_and_none_is_lost(told, model):
    for number in range(3):
        model.fail(400, f"Bad request {number}")
        assert finish(ASKS).status == "failed"
        assert [len(texts) for texts in told().values()] == ([] if number else [1])
    (text,) = told(minutes=61).pop("failures")
    assert (text.splitlines()[0], text.count("/runs/")) == ("**2 failures**", 2)
    assert told(hours=5) == {}


def test_a_failed_card_is_told_and_a_provider_only_once(told, model, api):
    model.fail(400, "Too odd")
    card = api.add_card("Write it", step="in_progress")
    work()
    (text,) = told().pop("failures")
    assert text.startswith("**Failed: Write it**")
    assert text.endswith(f"/cards/{card.id}/)")
    for _ in range(2):
        model.fail(401, "Wrong key")
        assert finish(ASKS).status == "failed"
    (text,) = told().pop("failures")
    assert text.startswith("**The provider openai cannot be used**")
    assert told(hours=2) == {}


def test_a_channel_that_fails_starts_no_loop(told, operator):
    with ChatSink("slack") as sink:
        sink.failures = dict.fromkeys(range(20), (410, "channel_is_archived", {}))
        Channel.objects.filter(pk="failures").update(webhook_url=sink.url, format="slack")
        go_on(start(stored('exit [destination="channel:failures"]; start -> exit')))
        for hours in range(4):
            told(hours=2 * hours)
            for delivery in Delivery.objects.filter(status="pending"):
                outbox.attempt(delivery.pk)
    assert len(sink.posts) == 2  # the result, and the alert that it was lost
    note = Notification.objects.get(user=operator)
    assert note.subject == "Kandev could not send an alert to the channel failures"
    assert "channel_is_archived" in note.text


def test_nothing_is_recorded_while_no_channel_asks(model):
    model.fail(400)
    finish(ASKS), finish(GATE)
    sweep(timezone.now())
    assert not Alert.objects.exists()
