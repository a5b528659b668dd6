"""Real Chromium. `page` is signed in as the seeded operator on `live_server`."""

import pytest
from playwright.sync_api import sync_playwright

from kandev.models import LoginLink
from tests.support.tiers import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    path = program("chromium", "chromium-browser", "google-chrome")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def blank_page(browser):
    context = browser.new_context()
    page = context.new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    context.close()
    assert not errors


@pytest.fixture
def page(browser, live_server, transactional_db, admin_user, blank_page):
    blank_page.goto(f"{live_server.url}/login/{LoginLink.issue(admin_user)}/")
    return blank_page
