"""Real Chromium. `page` is signed in as the seeded operator on `site`."""

import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from kandev.live import events
from kandev.models import LoginLink
from tests.support.browser import launch
from tests.support.coding import Bench
from tests.support.work import eventually

PATIENCE = 30_000  # milliseconds; no test waits for it unless it fails

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in this thread."""
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield launch(playwright)


@pytest.fixture
def site(transactional_db):
    """The product's ASGI application in a thread, so that events stream and settings are shared."""
    from kandev.asgi import application

    server = uvicorn.Server(uvicorn.Config(application, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        eventually(lambda: server.started)
        yield SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        events.stopping.set()
        server.should_exit = True
        thread.join()
        events.stopping.clear()


@pytest.fixture
def open_page(browser, site):
    """Opens a browser of its own for a user. A script's error or a breach of the policy fails."""
    contexts, faults = [], []

    def open_page(user=None, **options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "console", lambda line: "Content Security" in line.text and faults.append(line.text)
        )
        if user:
            page.request.get(f"/login/{LoginLink.issue(user)}/", max_redirects=0)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def blank_page(open_page):
    return open_page()


@pytest.fixture
def page(open_page, admin_user):
    return open_page(admin_user)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path, "git")
    monkeypatch.setenv("HOME", str(bench.home))
    return bench
