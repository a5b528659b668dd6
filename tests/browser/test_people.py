from playwright.sync_api import expect

from tests.support.accounts import PASSWORD
from tests.support.api import Api
from tests.support.browser import PHONE, is_reachable, scrolls_sideways

LONG_NAME = "z" * 120


def test_from_an_invitation_to_a_deactivation_on_a_phone(open_page, operator):
    page = open_page(operator, **PHONE)
    page.goto("/people/")
    page.get_by_label("Username").fill(LONG_NAME)
    page.get_by_role("button", name="Invite").click()
    secret = page.locator("#secret").inner_text().split("/")[-2]
    assert is_reachable(page.get_by_role("button", name="Done"))
    page.get_by_role("button", name="Done").click()

    theirs = open_page(**PHONE)
    theirs.goto(f"/password/{secret}/")
    theirs.get_by_label("New password").fill(PASSWORD)
    theirs.get_by_label("The same again").fill(PASSWORD)
    theirs.get_by_role("button", name="Set it and sign in").click()
    expect(theirs.get_by_role("link", name="People")).to_be_attached()

    page.get_by_label(f"Role of {LONG_NAME}").select_option("viewer")
    expect(page.locator("#entries")).to_contain_text("From member to viewer")
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Deactivate").click()
    page.get_by_role("dialog").get_by_role("button", name="Deactivate").click()
    expect(page.get_by_role("button", name="Reactivate")).to_be_visible()
    assert theirs.request.get("/api/v1/me/").status == 401


def test_a_viewer_issues_and_revokes_a_token(open_page, viewer, site):
    page = open_page(viewer)
    page.goto("/people/")
    page.get_by_label("Name").fill("My editor")
    page.get_by_role("button", name="Issue a token").click()
    api = Api.at(site.url, page.locator("#secret").inner_text())
    page.get_by_role("button", name="Done").click()
    assert api.get("me/")["username"] == "vic"
    page.get_by_role("button", name="Revoke").click()
    page.get_by_role("dialog").get_by_role("button", name="Revoke").click()
    expect(page.locator("#tokens")).to_have_count(0)
    api.get("me/", 401)
