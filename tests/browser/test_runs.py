"""What a run did and asks, on its own page and on its card's."""

import pytest
from playwright.sync_api import expect

from kandev.access.roles import Actor
from kandev.runs import ledger
from kandev.runs.models import Run
from tests.factories import WorkflowFactory, digest
from tests.support.browser import PHONE, scrolls_sideways, serious_faults, settle
from tests.support.running import TO_INBOX, delivered, finish, fresh, go_on
from workflows.runner.answering import answer_run

pytestmark = pytest.mark.browser

BUSY = "The provider is busy (429). Trying again at 14:05."


def add_tool_calls(run, **place):
    shared = {"round": 1, "call_id": "c", **place}
    arguments = {"stage": "done", "words": "<b>" + "long" * 30}
    run.tool_calls.create(
        number=1,
        name="board_cards",
        tool="board.cards",
        arguments=arguments,
        summary="3 cards",
        **shared,
    )
    run.tool_calls.create(number=2, name="shell", summary="Not granted.", has_failed=True, **shared)


def test_an_answer_from_a_stale_page_is_refused_and_the_new_question_shown(page, model):
    model.reply("Plan 1")
    model.reply("Plan 2 " + "and so on " * 3_000)
    run = finish(
        f"""ask [shape=hexagon]; {TO_INBOX} start -> plan -> ask
        ask -> exit [label="Approve"]; ask -> plan [label="Revise"]"""
    )
    add_tool_calls(run, node="plan", visit=1)
    page.add_init_script("window.EventSource = class { close() {} }")  # so it hears of no change
    page.goto(run.get_absolute_url())
    expect(page.locator("#steps")).to_contain_text("board.cards 3 cards")
    expect(page.locator("#tool-calls")).to_have_count(0)
    page.get_by_label("A remark").fill("Plan 1 is fine.")
    answer_run(fresh(run), Actor(), "ask", "Revise")
    go_on(run)

    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#toast")).to_contain_text("answered first, with “Revise”")
    expect(page.locator("#unsent-text textarea")).to_have_value("Plan 1 is fine.")
    assert serious_faults(page) == []
    page.locator("#unsent-text").get_by_role("button", name="Close").click()
    expect(page.get_by_label("What is being decided on")).to_contain_text("Plan 2")
    assert fresh(run).status == "waiting"
    page.get_by_label("A remark").fill("Plan 2 is fine.")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    settle(page)
    expect(page.locator("#unsent-text")).to_have_count(0)
    assert delivered(go_on(run))[0].startswith("Plan 2")


def test_a_failed_run_is_run_from_the_start_as_the_mended_version(page, model, api):
    workflow = WorkflowFactory(**digest())
    model.fail(400)
    failed = finish(workflow, inputs={"city": "Oslo"})
    mended = digest()["nodes"]
    mended[1]["prompt"] = "Write the digest for {{ inputs.city }}."
    api.patch(f"workflows/{workflow.pk}/", {"nodes": mended})
    page.goto(failed.get_absolute_url())
    page.get_by_role("button", name="Run version 2 from the start").dblclick()
    expect(page.locator("#run-heading .badge")).to_have_text("queued")
    new = Run.objects.exclude(pk=failed.pk).get()
    assert page.url.endswith(new.get_absolute_url())
    assert (new.version, delivered(go_on(new))) == (2, ["Done."])
    assert "Write the digest for Oslo." in model.requests[-1].text


def test_a_turn_shows_its_tool_calls_and_why_it_waits(page, api):
    card = api.add_card()
    card.say("What was finished?")
    run = Run.objects.get()
    add_tool_calls(run)
    run.sources.create(node="", visit=0, number=1, tool="board.cards", noun="card", count=3)
    run.warnings.create(code="items_left_out", message="It left out 2 cards.")
    run.calls.create(
        teammate="assistant", model="m", input_tokens=90, output_tokens=5, cached_tokens=64
    )
    ledger.suspend(run, BUSY, run.created_at)

    page.set_viewport_size(PHONE["viewport"])
    page.goto("/")
    expect(page.locator(f"#card-{card.id}")).to_contain_text(BUSY)
    expect(page.locator(f"#card-{card.id} .badge")).to_have_text("held")
    assert f'id="card-{card.id}"' not in page.request.get("/?show=waiting").text()
    assert "Nothing needs you" in page.request.get("/needs-you/").text()
    for address in (run.get_absolute_url(), f"/cards/{card.id}/"):
        page.goto(address)
        for words in (
            BUSY,
            "shell failed Not granted.",
            "<b>long",
            "3 cards from board.cards",
            "It left out 2 cards.",
        ):
            expect(page.locator("main")).to_contain_text(words)
        assert (scrolls_sideways(page), serious_faults(page)) == (False, [])

    shown = api.get(f"runs/{run.pk}/")
    assert shown["usage"][0]["cached_tokens"] == 64
    calls = [(call["tool"], call["has_failed"]) for call in shown["tool_calls"]]
    assert calls == [("board.cards", False), ("shell", True)]
    run.messages.create(card_id=card.id, role="agent", author="assistant", text="Three cards.")
    ledger.succeed(run)
    page.reload()
    expect(page.locator(".message.agent .calls li")).to_have_count(2)
    expect(page.locator(".message.user .calls")).to_have_count(0)


def test_a_filter_that_the_server_fails_says_so_until_one_works(page):
    page.route("**/runs/?status=failed", lambda route: route.fulfill(status=500))
    page.goto("/runs/")
    notice = page.get_by_text("it may be out of date")
    page.get_by_label("Status").select_option("Failed")
    expect(notice).to_be_visible()
    page.get_by_label("Status").select_option("Queued")
    expect(page.get_by_text("No run matches.")).to_be_visible()
    expect(notice).to_be_hidden()
