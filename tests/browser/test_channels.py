import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, scrolls_sideways, serious_faults
from tests.support.running import stored
from tests.support.sinks import ChatSink
from workflows.models import Channel
from workflows.triggers.webhooks import is_secret

pytestmark = pytest.mark.browser


def test_adding_testing_and_deleting_on_a_phone(open_page, operator):
    page = open_page(operator, **PHONE)
    page.goto("/channels/")
    page.get_by_label("A new channel's name").fill("営業")
    page.get_by_role("button", name="Add").dblclick()
    page.get_by_role("link", name="Settings of 営業").click()
    outcome, url = page.locator("#outcome"), page.get_by_label("Webhook URL")
    url.fill("ftp://example.com/hook")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(outcome).to_contain_text("must be a whole address")
    url.fill("https://discord.com/api/webhooks/1/never-saved")
    expect(page.get_by_label("Service")).to_have_value("discord")

    Channel.objects.filter(name="営業").update(description="A colleague's")
    with ChatSink("discord") as sink:
        sink.failures[1] = (404, '{"message": "Unknown Webhook"}', {})
        url.fill(sink.url)
        page.get_by_label("Failures").check()
        page.get_by_role("button", name="Save and send a test").dblclick()
        expect(outcome).to_contain_text('404: {"message": "Unknown Webhook"}')
        expect(outcome).to_be_in_viewport()
        page.get_by_role("button", name="Save and send a test").click()
        expect(outcome).to_contain_text("Sent. The webhook answered 200")
        assert len(sink.posts) == 2
    channel = Channel.objects.get(name="営業")
    assert (channel.gets_failures, channel.description) == (True, "A colleague's")
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])

    page.get_by_label("Description").fill("Mine")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("A colleague's")
    page.get_by_role("button", name="Back to editing").click()
    expect(outcome).to_contain_text("Not saved")
    assert Channel.objects.get(name="営業").description == "A colleague's"

    stored(f'exit [destination="channel:{channel.pk}"]; start -> exit', "Made since")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Made since")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#channels > li")).to_have_count(1)


def test_opening_a_webhook_and_replacing_its_secret_on_a_phone(open_page, operator):
    stored('start [condition="event=issues && action=labeled"]; start -> exit')
    page = open_page(operator, **PHONE)
    page.goto("/workflows/test/")
    page.get_by_role("button", name="Open the webhook").dblclick()
    first = page.locator("#secret").inner_text()
    assert is_secret("test", first)
    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Replace its secret").click()
    page.get_by_role("dialog").get_by_role("button", name="Replace its secret").click()
    second = page.locator("#secret").inner_text()
    page.get_by_role("button", name="Done").click()
    for secret, action, status in ((first, "", 401), (second, "", 200), (second, "labeled", 202)):
        headers = {"X-Kandev-Secret": secret, "X-GitHub-Event": "issues"}
        sent = page.request.post("/api/v1/hooks/test/", headers=headers, data={"action": action})
        assert sent.status == status
    expect(page.locator("#hook-deliveries > li")).to_have_count(3)
    expect(page.locator("#webhook")).to_contain_text("Only this machine can reach")
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
