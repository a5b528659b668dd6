"""Channels, from the outbox to a stand-in for each service."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from tests.factories import ChannelFactory
from tests.support.api import Api
from tests.support.running import stored
from tests.support.sinks import ChatSink, WebhookSink
from workflows.deliveries import outbox
from workflows.deliveries.senders import webhook
from workflows.models import Channel, Delivery

pytestmark = pytest.mark.django_db
WORDS = [f"w{number}x" for number in range(6_000)]


def queued(sink, service, text="Hello"):
    ChannelFactory(id="news", webhook_url=sink.url, format=service)
    return Delivery.objects.create(kind="webhook", target="news", text=text)


def attempt(delivery):
    """Returns the seconds until the next attempt."""
    now = delivery.next_attempt_at
    outbox.attempt(delivery.pk, now)
    delivery.refresh_from_db()
    return (delivery.next_attempt_at - now).total_seconds()


@pytest.mark.parametrize("service", ["slack", "discord", "teams", "mattermost"])
def test_a_failure_in_the_middle_doubles_no_part(service):
    words = WORDS[:1_200] if service == "discord" else WORDS
    with ChatSink(service) as sink:
        sink.failures = {2: (503, "upstream is away", {}), 4: (429, "", {"Retry-After": "90"})}
        delivery = queued(sink, service, " ".join(words))
        attempt(delivery)
        assert (delivery.status, delivery.parts_sent) == ("pending", 1)
        assert re.fullmatch(r"Part 2 of \d+ was not sent.* 503: upstream is away", delivery.error)
        assert 90 <= attempt(delivery) < 120
        attempt(delivery)
    assert delivery.status == "sent"
    assert re.findall(r"w\d+x", "".join(sink.shown)) == words
    assert len({key for key, _ in sink.posts}) == len(sink.shown) == len(sink.posts) - 2


def test_a_kill_between_parts_repeats_none(monkeypatch):
    def post_twice(*arguments):
        if len(sink.posts) == 2:
            raise KeyboardInterrupt
        return post(*arguments)

    post = webhook.post
    with ChatSink("discord") as sink:
        delivery = queued(sink, "discord", " ".join(WORDS[:1_200]))
        with monkeypatch.context() as patched:
            patched.setattr(webhook, "post", post_twice)
            with pytest.raises(KeyboardInterrupt):
                attempt(delivery)
        delivery.refresh_from_db()
        attempt(delivery)
    assert re.findall(r"w\d+x", "".join(sink.shown)) == WORDS[:1_200]


@pytest.mark.parametrize(
    ("header", "body", "seconds"),
    [("", '{"retry_after": 64.5}', 64.5), ("date", "", 300), ("1e99", "", 3_600), ("nan", "", 2)],
)
def test_the_wait_that_a_service_asks_for_is_kept(header, body, seconds, clock):
    if header == "date":
        header = http_date((timezone.now() + timedelta(seconds=301)).timestamp())
    with ChatSink("discord") as sink:
        sink.failures = {1: (429, body, {"Retry-After": header} if header else {})}
        assert seconds <= attempt(queued(sink, "discord")) < seconds + 30


@pytest.mark.parametrize(
    ("headers", "order"), [({"Retry-After": "8"}, ["First", "Second"]), ({}, ["Second", "First"])]
)
def test_a_wait_that_the_service_asks_for_holds_later_messages_too(headers, order):
    with ChatSink("slack") as sink:
        sink.failures = {1: (503, "", headers)}
        first = queued(sink, "slack", "First")
        second = Delivery.objects.create(kind="webhook", target="news", text="Second")
        for delivery in (first, second, first, second):
            attempt(delivery)
    assert sink.shown == order


def test_a_backlog_goes_out_one_at_a_time_until_the_channel_gets_another_webhook(api):
    def due():
        return list(outbox.due(timezone.now()).values_list("text", flat=True))

    with ChatSink("slack") as sink:
        sink.failures = {1: (429, "", {"Retry-After": "600"})}
        first = queued(sink, "slack", "First")
        outbox.enqueue(None, "webhook", "news", "Second")
        attempt(first)
        for text in ("Third", "Fourth"):
            outbox.enqueue(None, "webhook", "news", text)
        assert due() == []
        attempt(first)
    assert due() == ["Second"]
    api.patch("channels/news/", {"description": "The same webhook."})
    assert due() == ["Second"]
    api.patch("channels/news/", {"webhook_url": f"{sink.url}/other"})
    assert due() == ["Second", "Third", "Fourth"]


def test_a_channel_made_without_a_format_keeps_its_payload(api):
    with WebhookSink() as sink:
        assert api.create("channels/", {"id": "old", "webhook_url": sink.url})["format"] == "plain"
        attempt(Delivery.objects.create(kind="webhook", target="old", text="## a <b> " * 900))
    assert [body for _, body in sink.posts] == [{"text": "## a &lt;b&gt; " * 900}]


def test_a_test_shows_the_services_answer_and_never_the_url(api, agent_api, member):
    with ChatSink("discord") as sink:
        api.create("channels/", {"id": "news", "webhook_url": sink.url})
        refused = api.post("channels/news/test/")
        assert (refused["ok"], refused["status"]) == (False, 403)
        assert refused["answer"] == "error code: 1010"
        api.patch("channels/news/", {"format": "discord"})
        assert api.post("channels/news/test/")["ok"]
        assert "A test from Kandev" in sink.shown[0]
        sink.failures[3] = (404, "<p>Cannot POST /services/planted-secret</p>", {})
        assert api.post("channels/news/test/")["answer"] == "Cannot POST /(hidden)/(hidden)"
        for other in (agent_api, Api.of(member)):
            other.post("channels/news/test/", expect=403)
        assert len(sink.posts) == 3
    assert "cannot be reached" in api.post("channels/news/test/")["message"]
    assert api.post("channels/inbox/test/", expect=409)["code"] == "no_webhook"


def test_the_admin_sends_a_test_and_names_what_a_deletion_breaks(admin_client):
    page = "/admin/workflows/channel/news/"
    with ChatSink("slack") as sink:
        ChannelFactory(id="news")
        assert 'name="_test"' in admin_client.get(f"{page}change/").text
        form = {"name": "News", "webhook_url": sink.url, "format": "slack", "_test": "1"}
        assert "answered 200: ok" in admin_client.post(f"{page}change/", form, follow=True).text
        action = {"action": "send_a_test", "_selected_action": ["news", "inbox"]}
        listed = admin_client.post("/admin/workflows/channel/", action, follow=True).text
        assert "has no webhook" in listed
        assert len(sink.shown) == 2
    stored('exit [destination="channel:news"]; start -> exit', "Digest")
    assert "Digest delivers to News" in admin_client.get(f"{page}delete/").text


def test_a_workflows_page_says_that_its_channel_is_gone(api, admin_client):
    ChannelFactory(id="news")
    stored('exit [destination="channel:news"]; start -> exit')
    assert api.get("channels/news/uses/") == [{"id": "test", "name": "Test"}]
    assert api.get("channels/inbox/uses/") == []
    assert "It cannot run" not in admin_client.get("/workflows/test/").text
    api.delete("channels/news/")
    assert "It cannot run" in admin_client.get("/workflows/test/").text


def test_any_name_gets_an_id_and_only_once(api):
    names = ["営業", "開発", "営業 A", "開発 A", "Weekly news"]
    assert len({api.create("channels/", {"name": name})["id"] for name in names}) == 5
    for name in names:
        assert api.post("channels/", {"name": name}, expect=409)["code"] == "id_taken"
    assert Channel.objects.get(name="Weekly news").pk == "weekly-news"


def test_an_email_has_text_and_html_that_loads_nothing(settings, mailoutbox):
    settings.EMAIL_HOST = "127.0.0.1"
    text = (
        "## Hi\n\n**b** ![x](https://example.com/x.png) <img src=y>\n\nhttps://example.com/runs/1/"
    )
    attempt(Delivery.objects.create(kind="email", target="a@example.com", subject="<i>", text=text))
    (mail,) = mailoutbox
    ((html, kind),) = mail.alternatives
    assert (mail.body, kind) == (text, "text/html")
    assert "<strong>b</strong>" in html
    assert '<a href="https://example.com/runs/1/"' in html
    assert not re.search(r"<img|<i>|<link|<script|url\(", html)


def test_only_a_pending_delivery_has_a_next_attempt(api):
    for status in Delivery.Status:
        Delivery.objects.create(kind="webhook", target="news", text="Hello", status=status)
    due = [each["status"] for each in api.list("deliveries/") if each["next_attempt_at"]]
    assert due == ["pending"]
