"""Set-up pages after what they show was changed or deleted, or their reader was demoted."""

import pytest
from playwright.sync_api import expect

from board.coding.models import Repository
from kandev.access.people import change_person
from kandev.access.roles import Actor
from kandev.agents.models import NamedProvider
from kandev.models import Token
from tests.support.browser import PHONE, scrolls_sideways, serious_faults
from tests.support.mcp_git import git, make_repository

pytestmark = pytest.mark.browser


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_a_repositorys_form_keeps_what_was_typed(open_page, operator, tmp_path):
    (make_repository(tmp_path) / "Makefile").write_text("test:\n\ttrue\n")
    git(tmp_path, "add", "Makefile")
    git(tmp_path, "commit", "-m", "Make")
    Repository.objects.create(id="app", name="App", path=tmp_path)
    page = open_page(operator)
    page.goto("/repositories/app/edit/")
    name, toast = page.get_by_label("Name"), page.locator("#toast")
    name.fill("Mine")
    page.get_by_role("link", name="Suggest from its files").click()
    expect(page.get_by_label("Verification")).to_have_value("make test")

    Repository.objects.update(name="Theirs")
    press(page, "Save and try")
    expect(page.get_by_text("Someone else changed this to “Theirs”")).to_be_in_viewport()
    change_person(operator, Actor(), role="viewer")
    press(page, "Save and try")
    expect(toast).to_contain_text("Your role does not allow this")
    change_person(operator, Actor(), role="operator")
    Repository.objects.all().delete()
    press(page, "Save and try")
    expect(toast).to_contain_text("someone may have deleted it")
    expect(name).to_have_value("Mine")
    assert "Someone may have deleted it." in page.reload().text()


def test_a_key_does_not_follow_a_colleagues_url_and_a_demotion_is_named(
    open_page, operator, member, stand_in, settings
):
    settings.KANDEV_MODEL = ""
    NamedProvider.objects.create(id="p", protocol="openai", url=stand_in.url)
    page = open_page(operator, color_scheme="dark", **PHONE)
    page.goto("/agents/providers/p/")
    page.get_by_label("Key").fill("mine")
    NamedProvider.objects.update(url=f"{stand_in.url}/theirs", key="planted")
    press(page, "Save")
    expect(page.get_by_role("dialog").locator("pre")).to_have_text(
        [f"{stand_in.url}/theirs", "(hidden)"]
    )
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
    press(page, "Save mine over it")
    toast = page.locator("#toast")
    expect(toast).to_contain_text("Saved.")
    assert NamedProvider.objects.values_list("url", "key").get() == (stand_in.url, "mine")

    page.route("**/events/", lambda _: None)  # so that the live pages go stale
    Token.issue(member)
    for url, buttons, words in (
        ("/agents/", ["Connect"], "Your role does not allow this"),
        ("/people/", ["Revoke", "Revoke"], "it still works"),
    ):
        change_person(operator, Actor(), role="operator")
        page.goto(url)
        page.locator("#provider [name=model], #new-token [name=name]").fill("p:m")
        change_person(operator, Actor(), role="viewer")
        for button in buttons:
            press(page, button)
        expect(toast).to_contain_text(words)
