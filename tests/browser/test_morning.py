"""Catching up on a phone in another zone, and starting a run with inputs."""

from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from kandev.runs.models import Run
from tests.factories import CardFactory
from tests.support.browser import PHONE, scrolls_sideways, serious_faults
from tests.support.running import TO_INBOX, finish, stored
from tests.support.work import work

pytestmark = pytest.mark.browser


def test_a_night_is_dealt_with_in_place_and_in_the_readers_zone(open_page, admin_user, model):
    gated = finish(f'ask [shape=hexagon]; {TO_INBOX} start -> a -> ask; ask -> exit [label="Go"]')
    model.fail(400, "Too rude.")
    CardFactory(title="Compare hosts", step="in_progress")
    work()
    page = open_page(admin_user, **PHONE, timezone_id="Asia/Kathmandu", locale="en-US")
    page.goto("/morning/")
    expect(page.locator("#unread")).to_have_text("2 new")
    page.get_by_role("button", name="Go", exact=True).dblclick()
    expect(page.locator("#for-you")).to_contain_text("Nothing waits for you.")
    work()
    there = gated.channel_messages.get().created_at.astimezone(ZoneInfo("Asia/Kathmandu"))
    expect(page.locator("#results time")).to_contain_text(f"{there:%H:%M} GMT+5:45")
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
    page.locator("#failures").get_by_role("button", name="Retry").tap()
    expect(page.locator("#failures button")).to_have_count(0)
    assert Run.objects.live().get().kind == "turn"
    page.goto("/notifications/")
    page.get_by_role("button", name="Mark all as read").tap()
    expect(page.locator("#unread")).to_be_hidden()


def test_inputs_and_an_authors_outcomes_are_rehearsed_and_run(page, model):
    workflow = stored(
        """a [prompt="Report on {{ inputs.city }}."]; start -> a -> exit
        a -> pager [condition="outcome=escalate"]; pager -> exit"""
    )
    page.goto(workflow.get_absolute_url())
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Rehearse").click()
    dialog.get_by_text("Pick the outcomes").click()
    dialog.get_by_role("combobox").first.select_option(label="escalate, once")
    expect(dialog.locator("ol")).to_contain_text("pagerTeammate")
    page.set_viewport_size({"width": 360, "height": 400})
    dialog.get_by_text("Give inputs").click()
    expect(dialog.get_by_role("status")).to_be_in_viewport(ratio=0.9)
    dialog.get_by_label("city").fill("Bergen")
    page.keyboard.press("Tab")
    expect(dialog.locator("ol")).to_contain_text("Report on Bergen.")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Run now").click()
    run = dialog.get_by_role("button", name="Run", exact=True)
    dialog.get_by_role("button", name="Add another input").click()
    dialog.get_by_label("Name").fill("units")
    dialog.get_by_label("Value").fill("metric")
    dialog.get_by_label("city").fill("x" * 70_000)
    run.click()
    expect(dialog.get_by_role("alert")).to_contain_text("limited to 64 kB")
    assert serious_faults(page) == []
    dialog.get_by_label("city").fill("Oslo")
    run.dblclick()
    page.wait_for_url("/runs/*/")
    assert Run.objects.get().order["inputs"] == {"city": "Oslo", "units": "metric"}
