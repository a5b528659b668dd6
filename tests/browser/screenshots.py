"""`make screenshots` makes the README's pictures. SCREENSHOTS=FOLDER makes every page's."""

import os
from pathlib import Path

from playwright.sync_api import expect

from kandev.ops.heartbeats import SERVICES, record_heartbeat
from tests.browser.scene import add_landings, set_scene
from tests.support.browser import PHONE, settle
from tests.support.tiers import ROOT

WIDE = {"viewport": {"width": 1280, "height": 800}}
IN_THE_README = ("board", "proposal", "morning")


def test_take_them(open_page, admin_user, model, bench):
    everything = os.environ.get("SCREENSHOTS")
    if everything:  # a refusal names a temporary folder, which the README should not show
        add_landings(bench, admin_user)
    paths = set_scene(model, admin_user)
    folder = Path(everything or ROOT / "docs" / "images")
    looks = {"": WIDE}
    if everything:
        dark = {"color_scheme": "dark"}
        looks |= {"-dark": WIDE | dark, "-narrow": PHONE, "-narrow-dark": PHONE | dark}
    for suffix, options in looks.items():
        page = open_page(admin_user, **options)
        for name in os.environ.get("PAGES", "").split() or (paths if everything else IN_THE_README):
            for service in SERVICES:  # the scene's runs were executed in this process
                record_heartbeat(service)
            assert page.goto(paths[name]).ok
            settle(page)
            expect(page.locator("nav .count")).not_to_be_empty()
            page.screenshot(path=folder / f"{name}{suffix}.png", full_page=bool(everything))
