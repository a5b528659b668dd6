"""What holds on every page: it fits a phone, it is accessible, and text stays text."""

import pytest
from playwright.sync_api import expect

from tests.browser.scene import add_landings, set_scene
from tests.factories import CardFactory
from tests.support.browser import (
    PHONE,
    Traffic,
    is_reachable,
    scrolls_sideways,
    serious_faults,
    settle,
)
from tests.support.work import work

pytestmark = pytest.mark.browser

MARKUP = "<img src=x id=planted onerror=alert(1)>"


def awkward(name):
    """Markup, and then 120 characters with nowhere to break."""
    return f"{MARKUP} {name.replace(' ', '').ljust(120, 'W')}"


def test_on_a_phone_in_the_dark_with_awkward_names(open_page, admin_user, model, site, bench):
    add_landings(bench, admin_user, awkward)
    paths = set_scene(model, admin_user, awkward)
    page = open_page(admin_user, **PHONE, color_scheme="dark")
    traffic, faults = Traffic(page), {}
    for name, path in paths.items():
        assert page.goto(path).ok
        settle(page)
        found = serious_faults(page) + ["sideways"] * scrolls_sideways(page)
        if found := found + ["markup"] * page.locator("#planted").count():
            faults[name] = found
    assert faults == {}

    page.goto(paths["proposal"])
    expect(page.locator('.node[data-node="write"]')).to_contain_text("<img src=x")
    for path, button in (
        (paths["proposal"], "Rehearse"),
        (paths["graph"], "Delete"),
        (paths["graph-editor"], "Describe it"),
    ):
        page.goto(path)
        page.get_by_role("button", name=button, exact=True).tap()
        expect(page.get_by_role("dialog")).to_be_visible()
        assert all(map(is_reachable, page.locator("dialog footer button").all()))
        assert not scrolls_sideways(page)
        assert serious_faults(page) == []
    assert traffic.hosts == {site.url.removeprefix("http://")}


def test_on_a_wide_screen_in_the_light(page, blank_page, admin_user, model):
    faults = {}
    for name, path in set_scene(model, admin_user).items():
        page.goto(path)
        settle(page)
        expect(page.locator("nav .count"), name).not_to_be_empty()  # the first event was heard
        if found := serious_faults(page):
            faults[name] = found
    assert faults == {}
    blank_page.goto("/")
    expect(blank_page.locator("h1")).to_have_text("Sign in")
    assert serious_faults(blank_page) == []


def test_a_reply_can_neither_load_an_image_nor_run_a_script(page, model, site):
    image = f"{model.url}/pixel.png"
    model.reply(
        f"![a]({image}) <img src='{image}'> <script>alert(1)</script> [b](javascript:alert(1))"
    )
    card, traffic = CardFactory(step="in_progress"), Traffic(page)
    work()
    response = page.goto(card.get_absolute_url())
    reply = page.locator(".message.agent")
    expect(reply).to_contain_text("<script>alert(1)</script>")
    expect(reply.locator("img, script, a[href^=javascript]")).to_have_count(0)
    assert traffic.hosts == {site.url.removeprefix("http://")}
    assert "unsafe" not in response.headers["content-security-policy"]


def test_the_api_reference_works_under_the_policy(page):
    page.goto("/api/docs/")
    expect(page.get_by_text("/api/v1/audit/")).to_be_visible()  # it draws only what is in view
