import pytest
from playwright.sync_api import expect

from kandev.access.roles import Actor
from kandev.connections.models import Connection
from kandev.connections.registry import all_tools
from kandev.connections.services import create_connection, delete_connection, update_connection
from tests.support import mcp_git
from tests.support.browser import PHONE, Traffic, scrolls_sideways, serious_faults, settle
from tests.support.http_source import HttpSource, as_json, status
from tests.support.tool_graphs import saved, tool

pytestmark = pytest.mark.browser

MARKUP = "<img src=x id=planted>" + "W" * 90


def test_adding_testing_and_deleting_on_a_phone(open_page, operator):
    page = open_page(operator, **PHONE)
    traffic = Traffic(page)
    page.goto("/connections/")
    page.get_by_role("link", name="Add: Web API").click()
    page.get_by_label("Id", exact=True).fill("tracker")
    page.get_by_label("Address").fill("tracker.invalid")
    page.get_by_label("Secret", exact=True).fill("a-long-secret")
    page.get_by_role("button", name="Add and test").click()
    expect(page.locator('[data-field="config.url"] .fault')).to_contain_text("a whole address")
    expect(page.get_by_label("Address")).to_be_focused()

    with HttpSource() as source:
        issue = {"id": 1, "title": MARKUP, "url": "javascript:alert(1)"}
        page.get_by_label("Address").fill(source.serve("/issues", as_json([issue]), status(401)))
        page.get_by_role("button", name="Add and test").dblclick()
        sample = page.locator("#sample")
        expect(sample).to_contain_text("It read 1 item.")
        sample.get_by_text(MARKUP).first.click()
        expect(sample.locator("img, a")).to_have_count(0)
        assert traffic.writes.count("POST /api/v1/connections/") == 2
        assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
        page.get_by_role("button", name="Test", exact=True).click()
        expect(sample).to_contain_text("401")
        assert source.requests[-1].headers["Authorization"] == "Bearer a-long-secret"

    saved(tool("fetch", "tracker.get"), name="Made since the page was loaded")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Made since the page was loaded")
    page.get_by_role("button", name="Delete anyway").click()
    expect(page.locator("#connections > li")).to_have_count(2)


def test_a_test_points_out_a_missed_list_and_a_missing_key(page):
    with HttpSource() as source:
        url = source.serve("/issues", as_json({"data": [{"number": 1}, {"number": 2}]}))
        create_connection(Actor(), id="tracker", kind="http", config={"url": url})
        page.goto("/connections/tracker/")
        page.get_by_role("button", name="Test", exact=True).hover()
        for count in (1, 2):  # the answer comes between the clicks
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            settle(page)
        assert len(source.requests) == 1
        hint = page.locator("#sample .warning")
        expect(hint).to_contain_text("set Items to data.")
        page.get_by_label("Items", exact=True).fill("data")
        page.get_by_role("button", name="Save and test").click()
        expect(hint).to_contain_text("no field “id”")
        page.get_by_label("Key of an item").fill("number")
        with page.expect_navigation():
            page.get_by_role("button", name="Save and test").click()
        expect(page.locator("#sample")).to_contain_text("It read 2 items.")
        expect(hint).to_have_count(0)


def test_a_stale_page_overwrites_nothing(page):
    create_connection(Actor(), id="news", kind="feed", config={"url": "https://a.invalid/rss"})
    page.goto("/connections/news/")
    update_connection("news", Actor(), name="Theirs")
    page.get_by_label("Name").fill("Mine")
    page.get_by_role("button", name="Test", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("Save your changes first")
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_role("dialog")).to_contain_text("Their nameTheirs")
    page.get_by_role("button", name="Back to editing").click()
    assert Connection.objects.get(pk="news").name == "Theirs"
    delete_connection("news", Actor())
    page.get_by_role("button", name="Save and test").click()
    expect(page.locator(".fault")).to_contain_text("someone may have deleted it meanwhile")


def test_ticking_a_real_servers_tools(open_page, operator, tmp_path):
    config = mcp_git.connection(mcp_git.make_repository(tmp_path))["config"]
    page = open_page(operator, **PHONE)
    page.goto("/connections/new/mcp/")
    page.get_by_label("Id", exact=True).fill("repo")
    page.get_by_label("Command").fill(config["command"])
    page.get_by_label("Arguments").fill("\n".join(config["args"]))
    page.get_by_label("Environment").fill("oops")
    page.get_by_role("button", name="Add and test").click()
    expect(page.locator('[data-field="config.env"] .fault')).to_contain_text("NAME=value")
    page.get_by_label("Environment").fill('export MY_TOKEN="planted=token"')
    page.get_by_role("button", name="Add and test").click()

    page.get_by_role("radiogroup", name="git_log").get_by_label("Reads").check()
    page.get_by_role("radiogroup", name="git_commit").get_by_label("Writes").check()
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
    page.get_by_role("button", name="Save the ticks").click()
    expect(page.locator("#tools > li")).to_have_count(2)
    page.locator("#tools summary").last.click()
    expect(page.locator("#tools details[open]")).to_contain_text("repo_pathRequired.")
    assert not scrolls_sideways(page)
    expect(page.locator("#sample")).to_contain_text("The server answered")
    expect(page.get_by_role("radiogroup", name="git_log").get_by_label("Reads")).to_be_checked()
    expect(page.locator("#ticks .warning")).to_have_count(0)
    tools = all_tools()
    assert (tools["repo.git_log"].writes, tools["repo.git_commit"].writes) == (False, True)
    assert Connection.objects.get(pk="repo").config["env"] == {"MY_TOKEN": "planted=token"}
