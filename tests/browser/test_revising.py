"""A colleague who reads no source asks for a workflow, corrects it, and approves its result."""

import re

import pytest
from playwright.sync_api import expect

from tests.factories import CardFactory, proposal
from tests.support.browser import PHONE, is_reachable, scrolls_sideways, serious_faults, settle
from tests.support.tool_graphs import agent, graph, tool
from tests.support.work import work
from workflows.models import ChannelMessage, Workflow

pytestmark = pytest.mark.browser

SOURCE_JSON_OR_CRON = re.compile(r'digraph|->|shape=|[{}]|": |(?:[\d*/,-]+ ){2}\* ')


def weekly(schedule):
    read = tool("read", "board.cards", args={"stage": "done", "since": "last_run"})
    return proposal(
        graph(read, agent("write"), name="Weekly digest", trigger={"schedule": schedule})
    )


def shows_only_words(page):
    settle(page)
    typed = [each.input_value() for each in page.locator("textarea:visible, input:visible").all()]
    assert SOURCE_JSON_OR_CRON.findall("\n".join([page.inner_text("body"), *typed])) == []


def test_a_member_gets_a_digest_approved_and_never_sees_source(open_page, member, model):
    CardFactory(title="Ship the export", step="done")
    page = open_page(member, timezone_id="Asia/Tokyo")
    page.goto("/")
    page.get_by_label("What needs doing?").fill("Post a digest of finished cards every Monday at 9")
    page.get_by_role("radio", name="Workflow").check()
    page.get_by_role("button", name="Start now").click()
    expect(page.locator('.column[data-step="in_progress"]')).to_contain_text("queued")
    model.reply(weekly("0 9 * * 1"))
    work()
    page.get_by_role("link", name="Post a digest").click()
    expect(page.locator("#forecast")).to_contain_text("At 09:00 on Monday")
    expect(page.locator("#proposal-zone")).to_have_text("Its schedule is in Tokyo time.")
    shows_only_words(page)

    words = page.get_by_label("Revise in words")
    words.fill("make it Blursday")
    words.press("Enter")
    expect(page.locator("#revising")).to_contain_text("The builder is at work")
    model.reply({"automatable": False, "reason": "There is no such day."})
    work()
    expect(page.locator("#revising")).to_contain_text("no such day. The proposal is as it was.")
    expect(words).to_have_value("make it Blursday")
    words.fill("make it Tuesday, as we discussed")
    page.get_by_role("button", name="Revise").dblclick()
    expect(page.get_by_role("button", name="Apply")).to_be_disabled()
    page.get_by_label("Another name").fill("Team news")
    answer = weekly("0 9 * * 2")
    answer["workflow"]["nodes"][2]["agent"] = "writer"
    model.reply(answer)
    work()
    page.get_by_role("button", name="Leave out: Teammate").dblclick()
    expect(page.locator("#left-out")).to_contain_text("left out by")
    expect(page.get_by_role("row", name="Schedule").get_by_role("cell")).to_have_text(
        ["At 09:00 on Monday", "At 09:00 on Tuesday", "Leave out"]
    )
    shows_only_words(page)
    page.set_viewport_size(PHONE["viewport"])
    page.get_by_role("button", name="Apply").dblclick()
    expect(page.locator("#made h2")).to_be_in_viewport()
    expect(page.locator("#made")).to_contain_text("waits for an operator to switch it on")
    page.locator("#made").get_by_role("link", name="Team news").click()
    expect(page.locator("#definition")).to_contain_text("At 09:00 on Tuesday")
    shows_only_words(page)

    page.get_by_role("link", name="Edit", exact=True).click()
    page.get_by_role("button", name="Insert a step between write and").click()
    form = page.locator("#graph-panel")
    form.get_by_role("button", name="Approval").click()
    form.get_by_label("Question", exact=True).fill("Send it?")
    shows_only_words(page)
    form.get_by_role("button", name="Done").click()
    expect(page.locator("#picture")).to_be_in_viewport(ratio=0.9)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("Saved as version 2")
    expect(page.locator("#switched-off")).to_contain_text("is switched off. It was set by")
    page.goto(Workflow.objects.get(name="Team news").get_absolute_url())
    page.get_by_role("button", name="Run now").click()
    page.wait_for_url("**/runs/*/")
    model.reply("We shipped the export.")
    work()
    assert not ChannelMessage.objects.exists()

    phone = open_page(member, **PHONE)
    phone.goto("/")
    phone.get_by_role("link", name="Needs you").first.tap()
    expect(phone.locator("main")).to_contain_text("Send it?")
    expect(phone.locator("main")).to_contain_text("We shipped the export.")
    shows_only_words(phone)
    approve = phone.get_by_role("button", name="Approve")
    approve.scroll_into_view_if_needed()
    assert is_reachable(approve)
    assert (scrolls_sideways(phone), serious_faults(phone)) == (False, [])
    approve.tap()
    expect(approve).to_have_count(0)
    work()
    assert ChannelMessage.objects.get().text.startswith("We shipped the export.")
    assert len(model.requests) == 4
