"""Replies that never arrive, and pages that have missed what happened since they were drawn."""

import pytest
from playwright.sync_api import expect

from board.models import Card
from kandev.agents.providers.default import current_provider
from tests.factories import CardFactory, WorkflowFactory, digest

pytestmark = pytest.mark.browser


def lose(route):
    route.fetch()
    route.abort()


def test_a_card_is_added_once_and_show_more_keeps_the_place(page):
    CardFactory.create_batch(21)
    page.goto("/")
    box, toast = page.get_by_label("What needs doing?"), page.locator("#toast")
    page.route("**/chat/", lose, times=1)
    box.fill("Plan")
    box.press("Enter")
    expect(toast).to_contain_text("may or may not have been done")
    box.press("Enter")
    expect(toast).to_contain_text("done the first time")
    expect(box).to_have_value("")
    assert Card.objects.filter(title="Plan").count() == 1

    page.get_by_role("link", name="Show more").dblclick()
    expect(page.locator(".card")).to_have_count(22)
    expect(page.locator(".card .title").nth(19)).to_be_focused()
    expect(page.locator(".card").nth(20)).to_be_in_viewport()


def test_a_stale_page_exports_disconnects_and_signs_out(page, api, settings, stand_in, site):
    settings.KANDEV_MODEL = ""
    page.route("**/events/", lambda route: route.abort())
    toast = page.locator("#toast")
    page.goto(WorkflowFactory(**digest()).get_absolute_url())
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert "Weekly digest" in download.value.path().read_text()
    api.delete("workflows/weekly-digest/")
    page.get_by_role("link", name="Export").click()
    expect(toast).to_contain_text("someone may have deleted it")

    api.put("provider/", {"model": "openai:mine", "url": stand_in.url})
    page.goto("/agents/")
    api.put("provider/", {"model": "openai:theirs", "url": stand_in.url})
    for said, model in (("connected openai:theirs", "openai:theirs"), ("Disconnected", "local")):
        page.get_by_role("button", name="Disconnect").dblclick()
        page.get_by_role("dialog").get_by_role("button", name="Disconnect").click()
        expect(toast).to_contain_text(said)
        assert current_provider().model == model
        page.reload()

    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Sign out").click()
    expect(page.locator("[name=next]")).to_have_value(f"{site.url}/agents/")


def test_an_address_form_from_before_the_password_says_what_to_do(open_page, member):
    member.set_unusable_password()
    member.save()
    page = open_page(member)
    page.goto("/people/")
    page.get_by_label("Address", exact=True).fill("me@example.com")
    page.get_by_label("New password").fill("sakura-tree-91")
    page.get_by_role("button", name="Set password", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("Your password is set")
    page.get_by_role("button", name="Save address").click()
    expect(page.locator("#toast")).to_contain_text("Reload it, and confirm with that password")


def test_an_update_that_is_overtaken_does_not_put_the_page_back(page):
    CardFactory.create_batch(21)
    page.route("**/events/", lambda route: route.abort())
    page.goto("/")
    CardFactory()
    held = []
    page.route(page.url, lambda route: held.append(route), times=1)
    # After each update htmx sets the element up again, and forgets the request that is under way.
    page.evaluate("""() => {
        htmx.trigger(document.body, "changed");
        live.dataset.seen = "";
        htmx.process(live);
        window.answers = 0;
        live.addEventListener("htmx:afterRequest", () => window.answers++);
    }""")
    page.get_by_role("link", name="Show more").click()
    expect(page.locator(".card")).to_have_count(22)
    held[0].continue_()
    page.wait_for_function("() => window.answers === 2")
    assert page.locator(".card").count() == 22
