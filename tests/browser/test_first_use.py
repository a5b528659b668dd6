"""A new home: the local model's download, and connecting a provider instead."""

import pytest
from playwright.sync_api import expect

from kandev.agents.local.status import Status, status_file
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.specs import DEFAULT_LOCAL_MODEL

pytestmark = pytest.mark.browser


def test_the_download_shows_its_progress_and_a_provider_is_tested_and_connected(
    page, settings, stand_in
):
    settings.KANDEV_MODEL = ""
    report, notice = status_file(DEFAULT_LOCAL_MODEL), page.locator("#model-notice")
    report.publish(Status("downloading", "Downloading it.", 0.25))
    page.goto("/")
    expect(notice.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    report.publish(Status("ready", "It is ready."))
    expect(notice).to_contain_text("good for drafts only")
    report.withdraw()

    notice.get_by_role("link").click()
    page.get_by_role("textbox", name="Model").fill("openai:stand-in")
    page.get_by_label("Key").fill("sk-typed-key")
    page.get_by_label("Server").fill(stand_in.url)
    stand_in.fail(401)
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#toast")).to_contain_text("401")
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#toast")).to_contain_text("It answered")
    assert current_provider().source == "default"
    page.get_by_role("button", name="Connect").click()
    expect(notice).to_have_count(0)
    assert current_provider().key == "sk-typed-key"
    expect(page.get_by_label("Key")).to_have_value("")
    assert "sk-typed-key" not in page.content()

    page.get_by_label("Server").fill(stand_in.url.replace("127.0.0.1", "localhost"))
    expect(page.get_by_label("Key")).to_have_attribute("placeholder", "Enter it for the new server")
    page.get_by_role("button", name="Connect", exact=True).click()
    page.get_by_role("button", name="Enter the key").click()
    expect(page.get_by_role("textbox", name="Key")).to_be_focused()
    page.get_by_label("Key").fill("sk-wrong-key")
    stand_in.fail(401)
    page.get_by_role("button", name="Connect", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("401")
    page.get_by_role("button", name="Back to the settings").click()
    assert (current_provider().key, current_provider().url) == ("sk-typed-key", stand_in.url)
