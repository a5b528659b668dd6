"""New versions from a dropped file, and restoring old ones."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.test_graphs import drop
from tests.factories import CardFactory, WorkflowFactory, digest, step
from tests.support.browser import PHONE, scrolls_sideways, serious_faults
from workflows.models import Workflow

pytestmark = pytest.mark.browser


def test_a_dropped_file_shows_its_faults_or_becomes_a_new_version(open_page, member, api):
    WorkflowFactory(**digest())
    page = open_page(member, **PHONE)
    page.goto("/workflows/")
    dialog = page.get_by_role("dialog")

    two = {"workflows": [digest("One"), digest("Two", agent="writter")]}
    drop(page, "two.json", json.dumps(two, indent=1).encode())
    expect(dialog).to_contain_text("Did you mean 'writer'?")
    expect(dialog.locator("pre")).to_have_text('"agent": "writter",')
    dialog.get_by_role("button", name="Close").click()

    drop(page, "digest.json", json.dumps(digest(agent="writer")).encode())
    expect(dialog).to_contain_text("Weekly digest becomes version 2")
    expect(dialog.locator(".added")).to_contain_text("writer")
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
    assert Workflow.objects.get(kind="graph").current.number == 1
    api.put("workflows/weekly-digest/", digest(schedule="0 5 * * *"))
    dialog.get_by_role("button", name="Save as a new version").click()
    expect(dialog).to_contain_text("someone has changed what is stored meanwhile")
    expect(dialog.locator(".removed").first).to_contain_text("0 5 * * *")
    dialog.get_by_role("button", name="Save as a new version").click()
    page.wait_for_url("/workflows/weekly-digest/")
    assert Workflow.objects.get(kind="graph").current.parsed.nodes[1].agent == "writer"

    api.post("workflows/weekly-digest/arm/")
    page.goto("/workflows/")
    drop(page, "a.json", json.dumps({"name": "Weekly digest", "steps": [step("a")]}).encode())
    expect(dialog).to_contain_text("This is a board, not a graph")
    dialog.get_by_role("button", name="Save as a new version").click()
    page.wait_for_url("/workflows/weekly-digest/")
    assert api.get("workflows/weekly-digest/")["disarmed_because"] == ""

    board = {"name": "Delivery", "steps": [step("a"), step("b"), step("c")]}
    card = CardFactory(workflow=WorkflowFactory(**board), step="c")
    page.goto("/workflows/")
    drop(page, "board.json", json.dumps(board | {"steps": board["steps"][:2]}).encode())
    dialog.get_by_label("The step C holds 1 card. They go to").select_option(label="B")
    dialog.get_by_role("button", name="Go on").click()
    dialog.get_by_role("button", name="Save as a new version").click()
    page.wait_for_url("/workflows/delivery/")
    card.refresh_from_db()
    assert card.step == "b"


def test_restoring_from_a_stale_page_asks_where_the_cards_go(page, api):
    workflow = WorkflowFactory(name="Delivery", steps=[step("a"), step("b")])
    api.patch("workflows/delivery/", {"description": "Second"})
    page.goto("/workflows/delivery/versions/1/")
    api.patch("workflows/delivery/", {"steps": [step("a"), step("b"), step("c")]})
    card = CardFactory(workflow=Workflow.objects.get(pk=workflow.pk), step="c")
    page.get_by_role("button", name="Restore this version").dblclick()
    page.get_by_role("button", name="Restore anyway").click()
    page.get_by_label("go to").select_option(label="B")
    page.get_by_role("button", name="Move them and restore").click()
    page.wait_for_url("/workflows/delivery/")
    card.refresh_from_db()
    assert (card.step, api.get("workflows/delivery/")["version"]) == ("b", 4)
