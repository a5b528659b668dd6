"""Since you were last here."""

import re
from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from board.models import Visit
from kandev.agents.models import Price
from tests.benchmarks.morning import add_runs
from tests.factories import CardFactory, WorkflowFactory, digest
from tests.support.accounts import browser_of
from tests.support.running import finish, stored
from tests.support.tool_graphs import agent, items, saved, tool
from tests.support.work import work
from workflows.models import Delivery

PAGE, HOUR = "/morning/", 3_600
LIVE = {"headers": {"HX-Request": "true"}}


def test_it_tells_of_a_night(model, admin_user, viewer, read):
    Price.objects.create(model="openai:stand-in", input=100, output=100)
    report = WorkflowFactory(**digest())
    for text in ("An old digest.", "A **new** <b>digest</b>."):
        model.reply(text)
        finish(report)
    model.reply("For the owner.")
    finish(saved(agent("a"), name="Private", destination={"kind": "owner"}))
    model.reply(items({"title": "Mend the login"}))
    finish(saved(agent("a"), tool("open", "board.create_card", max_items=1), name="Triage"))
    finish(stored('ask [shape=hexagon, label="May I?"]; start -> ask; ask -> exit [label="Go"]'))
    model.reply("Three hosts compared.")
    CardFactory(title="Compare hosts", step="in_progress")
    work()
    model.fail(400, "Too rude.")
    failed = finish(WorkflowFactory(**digest("Nightly")))
    Delivery.objects.create(
        run=failed, kind="email", target="a@example.com", status="failed", error="No mailbox."
    )

    head, _, rest = read(admin_user, PAGE).partition("Waiting for you")
    waiting, _, rest = rest.partition(" Failed ")
    failures, _, rest = rest.partition("Delivered and landed")
    results, _, cost = rest.partition(" Cost ")
    assert "1 waiting 2 failed 5 delivered 0.009 spent" in head
    assert "May I?" in waiting
    for words in ("Nightly failed", "Too rude.", "Retry", "not sent to a@example.com", "mailbox"):
        assert words in failures
    for words in (
        "Weekly digest Posted to Inbox · 2 times",
        "A new <b>digest</b>.",
        "Private Delivered to you",
        "Made with board.create_card",
        "Mend the login",
        "Compare hosts Reply from assistant",
    ):
        assert words in results
    assert "An old digest" not in results
    assert "Weekly digest 2 36 0.0036" in cost

    onlooker = read(viewer, PAGE)
    assert "Too rude." in onlooker
    assert not any(words in onlooker for words in ("May I?", "Retry", "For the owner."))


def test_a_failure_that_was_put_right_says_so(model, api, operator, read):
    report, card = WorkflowFactory(**digest()), api.add_card(step="in_progress")
    model.fail(400)
    work()
    model.fail(400)
    finish(report)
    assert "A later run" not in read(operator, PAGE)
    finish(report)
    card.post("retry")
    assert re.findall(r"A later run [\w ]+", read(operator, PAGE)) == [
        "A later run succeeded",
        "A later run is queued",
    ]


def test_only_a_later_visit_moves_its_start(model, member, operator, read, clock):
    report = WorkflowFactory(**digest())

    def deliver(text):
        clock.jump(60)
        model.reply(text)
        finish(report)

    deliver("Monday's")
    for _ in range(3):  # reloads, and second tabs
        clock.jump(HOUR)
        assert "Monday's" in read(member, PAGE)
    deliver("Tuesday's")
    for _ in range(8):  # a tab that was left open all night
        clock.jump(HOUR)
        read(member, PAGE, **LIVE)
    for options in ({}, {}, LIVE):
        page = read(member, PAGE, **options)
        assert "Tuesday's" in page
        assert "2 times" not in page
    clock.jump(3 * HOUR)
    assert "Nothing was delivered. Cost Nothing was spent." in read(member, PAGE)
    assert "2 times" in read(member, f"{PAGE}?days=1")
    assert "2 times" in read(operator, PAGE)


def test_a_visit_stored_by_a_clock_that_was_ahead_hides_nothing(model, member, read):
    ahead = timezone.now() + timedelta(days=400)
    Visit.objects.create(user=member, since=ahead, seen_at=ahead)
    finish(WorkflowFactory(**digest()))
    page = read(member, PAGE)
    assert "Posted to Inbox" in page
    assert "In all 1 18 unknown" in page


def test_it_makes_as_many_queries_after_2000_runs_as_after_100(operator, member):
    counts = []
    for first, last in ((1, 100), (101, 2_000)):
        add_runs(range(first, last + 1), lambda _: timezone.now())
        for browser in map(browser_of, (operator, member)):
            browser.get(PAGE)
            with CaptureQueriesContext(connection) as queries:
                assert "Too long." in browser.get(PAGE).text
            counts.append(len(queries))
    assert counts[:2] == counts[2:]
