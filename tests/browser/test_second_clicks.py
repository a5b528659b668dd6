"""A double click does each thing once, even if the answer comes between its two clicks."""

import pytest
from playwright.sync_api import expect

from tests.factories import WorkflowFactory, digest, move, step
from tests.support.browser import Traffic, settle
from workflows.models import Workflow
from workflows.triggers.webhooks import is_secret

pytestmark = pytest.mark.browser


def press_twice(page, name):
    """Waits for the page between the clicks, as a slow hand or a quick server makes it."""
    button = page.get_by_role("button", name=name, exact=True)
    button.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        if not page.get_by_role("dialog").count():
            settle(page)


def test_in_the_console(page, model, api):
    WorkflowFactory(**digest())
    page.goto("/workflows/weekly-digest/")
    traffic = Traffic(page)
    press_twice(page, "Switch on")
    expect(page.get_by_role("button", name="Switch off")).to_be_visible()
    press_twice(page, "Open the webhook")
    assert is_secret("weekly-digest", page.locator("#secret").inner_text())
    page.get_by_role("button", name="Done").click()
    assert [each.split("/")[-2] for each in traffic.writes] == ["arm", "hook"]

    press_twice(page, "Replace its secret")
    theirs = api.post("workflows/weekly-digest/hook/")["secret"]
    page.get_by_role("dialog").get_by_role("button", name="Replace its secret").click()
    expect(page.locator("#toast")).to_contain_text("so it stays as it is now")
    assert is_secret("weekly-digest", theirs)

    page.goto("/channels/")
    page.get_by_label("A new channel's name").fill("Inbox")
    press_twice(page, "Add")
    expect(page.get_by_role("alert")).to_have_text("That name is taken. Choose another.")

    page.goto("/people/")
    page.get_by_label("Address").fill("me@example.com")
    press_twice(page, "Save address")
    expect(page.locator("#members")).to_contain_text("me@example.com")
    assert traffic.writes.count("POST /api/v1/me/email/") == 1


def test_in_the_admin_where_pickers_also_follow_a_name(page):
    WorkflowFactory(name="Delivery", steps=[step("a", complete=[move("b")]), step("b")])
    page.goto("/admin/workflows/workflow/delivery/change/?step=1")
    page.locator("[name=step-1-name]").fill("Ship")
    expect(page.locator("[name=step-0-on_turn_complete-0-target] :checked")).to_have_text("Ship")
    traffic = Traffic(page)
    page.get_by_role("button", name="Save", exact=True).dblclick(delay=30)
    expect(page.locator(".messagelist")).to_contain_text("as version 2")
    assert len(traffic.writes) == 1
    assert Workflow.objects.get(pk="delivery").current.number == 2

    page.goto("/admin/workflows/workflow/delivery/delete/")
    page.locator("#content [type=submit]").dblclick(delay=30)
    expect(page.locator(".messagelist")).to_contain_text("deleted successfully")
    assert len(traffic.writes) == 2
