"""From a card's title to landed code, and a person's review on the way."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from board.services.following import follow_parents
from tests.factories import TeammateFactory
from tests.support.browser import PHONE, Traffic, is_reachable, scrolls_sideways, serious_faults
from tests.support.coding import GIT, Night
from tests.support.work import work

pytestmark = pytest.mark.browser

# Every number in src/numbers must be one more than the one before it.
MAKEFILE = "test:\n\tseq $$(wc -l < src/numbers) | diff - src/numbers\n"


def press(page, label, status=202):
    with page.expect_response(lambda response: response.request.method == "POST") as answer:
        page.get_by_role("button", name=label, exact=True).click()
    assert answer.value.status == status, answer.value.text()
    if status != 409:  # which asks whether to go on
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
    work()


def look_at(page, name):
    """Checks the page as it is, and then narrow and dark."""
    wide, folder = page.viewport_size, os.environ.get("SCREENSHOTS")
    for size, scheme in ((PHONE["viewport"], "dark"), (wide, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        assert not scrolls_sideways(page)
        if folder:
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)
    assert serious_faults(page) == []


def test_cards_added_by_title_rest_in_review_and_one_press_lands_them(page, bench):
    bench.write("Makefile", MAKEFILE)
    bench.write("src/numbers", "1\n")
    bench.sh(f"git add -A && {GIT} commit -qm Numbers")
    TeammateFactory(id="coder", executor="claude", executor_config=bench.config_of("claude"))

    page.goto("/repositories/")
    page.get_by_role("link", name="Add a repository").click()
    page.get_by_label("Where is it?").fill(str(bench.root))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Verification")).to_have_value("make test")
    page.get_by_label("Sandbox", exact=True).select_option("off")  # the script keeps notes outside
    look_at(page, "new-repository")
    page.get_by_role("button", name="Add and try").click()
    expect(page.locator("#trial-result")).to_have_text("It waits for a worker.")
    work()
    expect(page.locator("#trial-result")).to_contain_text("The base passes.")

    page.get_by_role("link", name="Add a card").click()
    box = page.get_by_role("form", name="New card")
    box.get_by_label("Teammate").select_option("coder")
    box.get_by_label("Repository").select_option("work")
    bench.will("echo 2 >> src/numbers", "echo 9 >> src/numbers", "sed -i s/9/3/ src/numbers")
    bench.will("echo 4 >> src/numbers")
    titles = ["Count to two", "Count to three", "Count to four"]
    for number, title in enumerate(titles):
        if number:
            box.get_by_label("Waits for").select_option("previous")
        box.get_by_label("What needs doing?").fill(title)
        box.get_by_role("button", name="Start").click()
        expect(page.locator(".card")).to_have_count(number + 1)
    for _ in titles:  # the sweeper's part, and the worker's
        follow_parents()
        work()
    expect(page.locator("[data-step=in_review] .card .badge")).to_have_text(["verified"] * 3)

    page.get_by_role("link", name="Needs you").click()
    page.get_by_label("Land Count to four").uncheck()
    expect(page.locator("#land-chosen")).to_have_text("Land 2 cards")
    page.get_by_label("Land Count to four").check()
    look_at(page, "ready-to-land")
    press(page, "Land 3 cards")
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    page.goto("/")
    expect(page.locator("[data-step=done] .card")).to_have_count(3)
    fresh = bench.sh("git clone -q . ../clone; cd ../clone; make -s test && git log -3 --format=%s")
    assert fresh.splitlines() == titles[::-1]
    assert (bench.folder / "clone/src/numbers").read_text() == "1\n2\n3\n4\n"


def test_a_plan_is_reviewed_with_comments_that_survive_a_reload(page, api, bench):
    night = Night(api, bench)
    night.configure(verify=[])
    card = night.add(step="todo")
    state, refusal = page.locator("#coding-state"), page.locator("#coding-refusal")

    page.goto(f"/cards/{card.id}/")
    page.get_by_label("What to do").fill("Add the next number.")
    page.get_by_label("Scope").fill("src")
    page.get_by_label("Done when").fill("It counts to four.")
    page.get_by_label("Verification").fill("true\ntrue && true")
    press(page, "Start the run", 400)
    expect(page.locator("#plan-refusal")).to_have_text(
        "Verification, line 2: No shell reads it. Put each program on a line of its own."
    )
    page.get_by_label("Verification").fill("grep -q 'four' src/app.txt")
    bench.will("sed -i 's/two/<b>four<\\/b>/' src/app.txt; seq 60 > src/long; echo x > notes.txt")
    press(page, "Start the run")
    press(page, "Verify")
    expect(page.locator("#violations")).to_have_text("notes.txt")
    bench.will("rm notes.txt")
    press(page, "Have the agent restore them")
    press(page, "Verify")
    expect(state).to_have_text("verified")
    expect(page.locator(".diff .added").first).to_contain_text("<b>four</b>")

    press(page, "Send back", 400)
    expect(refusal).to_contain_text("Write what the agent should change.")
    page.get_by_role("button", name="Comment on removed line 2").click()
    page.keyboard.type("Keep this.")
    assert is_reachable(refusal)
    assert is_reachable(page.get_by_role("button", name="Land", exact=True))
    page.get_by_label("What should the agent change?").fill("Half a thought")
    page.reload()
    expect(page.get_by_label("Your comment on removed line 2")).to_have_value("Keep this.")
    look_at(page, "coding")

    (night.root(card) / "src/long").unlink()
    night.do(card, "review")
    expect(page.locator("[data-path]")).to_have_count(1)
    expect(page.get_by_label("Your comment on removed line 2")).to_have_value("Keep this.")
    bench.will("echo 2 >> src/app.txt", "echo two >> src/app.txt")
    press(page, "Send back")
    for words in ("Keep this.", "as it was before your change", '"two"', "Half a thought"):
        assert words in bench.prompt(3)

    press(page, "Verify")
    expect(page.get_by_label("What should the agent change?")).to_have_value("")
    page.get_by_label("What should the agent change?").fill("Half a thought")
    press(page, "Send back", 409)
    press(page, "Send it again")
    press(page, "Verify")
    page.get_by_text("More", exact=True).click()
    press(page, "Accept without landing")
    expect(state).to_have_text("accepted")
    link, traffic = page.get_by_role("link", name="Download the patch"), Traffic(page)
    page.route("**/patch/", lambda route: route.abort(), times=1)
    link.click()
    expect(refusal).to_contain_text("Kandev is not answering.")
    with page.expect_download() as download:
        link.dblclick()
    assert sum(each.url.endswith("/patch/") for each in traffic.requests) == 2
    assert download.value.suggested_filename.endswith(".patch")
    assert "+<b>four</b>" in Path(download.value.path()).read_text()
