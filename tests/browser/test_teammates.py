import pytest
from playwright.sync_api import expect

from kandev.agents.models import Teammate
from kandev.models import AuditEntry
from tests.factories import CardFactory, WorkflowFactory, step
from tests.support.browser import PHONE, scrolls_sideways, serious_faults

pytestmark = pytest.mark.browser


def test_choosing_tools_on_a_phone_while_someone_else_does(open_page, operator, api):
    Teammate.objects.filter(pk="writer").update(tools=["board.cards", "gone.get"])
    page = open_page(operator, **PHONE)
    page.goto("/agents/")
    edit, save = page.get_by_label("Edit Writer"), page.get_by_role("button", name="Save")
    edit.click()
    page.get_by_label("git.search").check()
    page.get_by_label("Most model calls").fill("04")
    save.dblclick()
    expect(page.locator("#teammate-writer")).to_contain_text("git.search")
    stored = api.get("teammates/writer/")
    assert (stored["tools"], stored["max_calls"]) == (["gone.get", "board.cards", "git.search"], 4)
    assert AuditEntry.objects.filter(subject="teammate writer").count() == 1

    edit.click()
    for name in stored["tools"]:
        page.get_by_label(name).uncheck()
    page.get_by_label("Model", exact=True).fill("nowhere:m")
    save.click()
    expect(page.get_by_role("alert")).to_contain_text("Model: ")
    expect(page.get_by_label("Model", exact=True)).to_be_focused()
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])

    page.get_by_label("Model", exact=True).fill("")
    api.patch("teammates/writer/", {"max_calls": 7, "tools": ["board.runs"]})
    save.click()
    expect(page.get_by_role("dialog")).to_contain_text("Their toolsboard.runs")
    page.get_by_role("button", name="Save mine over it").click()
    expect(edit).to_be_visible()
    stored = api.get("teammates/writer/")
    assert (stored["tools"], stored["max_calls"]) == ([], 7)


def test_a_coding_agent_is_added_changed_and_deleted_in_the_console(page):
    page.goto("/agents/add-teammate/")
    page.get_by_label("Name", exact=True).fill("営業")
    page.get_by_label("Played by").select_option("command")
    page.get_by_label("Environment").fill('export TOKEN="planted"\n')
    page.get_by_role("button", name="Add the teammate").click()
    expect(page.get_by_role("alert")).to_have_text("Name the program to run.")
    page.get_by_label("Program and").fill("my-agent\n--quiet")
    page.get_by_role("button", name="Add the teammate").click()
    page.get_by_label("Edit 営業").click()
    page.get_by_label("Most that one turn").fill("0.5")
    assert "planted" not in page.content()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Edit 営業").click()
    added = Teammate.objects.get(name="営業")
    config = {"argv": ["my-agent", "--quiet"], "env": {"TOKEN": "planted"}, "budget": 0.5}
    assert (added.executor_config, added.tools) == (config, [])

    WorkflowFactory(name="Sales", steps=[step("call", agent=added.pk)])
    CardFactory(assignee=added)
    page.get_by_role("button", name="Delete").dblclick()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(
        ["Sales", "1 open card"]
    )
    page.get_by_role("button", name="Delete anyway").click()
    expect(page.locator("#teammates")).to_be_visible()
    assert not Teammate.objects.filter(name="営業").exists()
