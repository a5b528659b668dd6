"""An operator's budgets and prices, and what every form does with a refusal."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from kandev.agents.models import Price
from kandev.runs.models import Budget
from tests.support.browser import (
    PHONE,
    Traffic,
    is_reachable,
    scrolls_sideways,
    serious_faults,
    settle,
)

pytestmark = pytest.mark.browser


def test_budgets_and_prices_are_kept_on_a_phone_beside_a_colleague(open_page, operator, api):
    page = open_page(operator, **PHONE)
    page.goto("/")
    bar = page.locator("nav > :is(a, button)")
    assert [is_reachable(each) for each in bar.all()] == [True] * 4
    page.get_by_role("button", name="Menu").tap()
    assert {is_reachable(each) for each in page.locator("#more-pages a").all()} == {True}
    assert serious_faults(page) == []
    page.get_by_role("link", name="Set-up").tap()
    page.get_by_role("link", name="Budgets").click()
    adding, toast = page.locator("#new-budget"), page.locator("#toast")
    add = adding.get_by_role("button")
    adding.get_by_label("For").select_option(label="Writer, each day")
    add.click()
    expect(adding.get_by_role("alert")).to_contain_text("It has no limit")
    adding.get_by_label("Cost").fill("999999999999")
    add.click()
    expect(adding.get_by_role("alert")).to_have_text("Cost: Enter a smaller number.")
    expect(adding.get_by_role("alert")).to_be_in_viewport()
    adding.get_by_label("Cost").fill("0.004")
    traffic = Traffic(page)
    add.dblclick(delay=150)
    writers = page.get_by_role("form", name="Writer, each day")
    expect(writers.get_by_label("Cost")).to_have_value("0.004")
    assert traffic.writes == ["POST /api/v1/budgets/"]

    budget = Budget.objects.get(target="writer")
    writers.get_by_label("Turns").fill("5")
    api.patch(f"budgets/{budget.pk}/", {"tokens": 900})
    writers.get_by_role("button", name="Save").click()
    expect(writers.get_by_label("Tokens")).to_have_value("900")
    budget.refresh_from_db()
    assert (budget.turns, budget.tokens, budget.cost) == (5, 900, Decimal("0.004"))

    writers.get_by_label("Turns").fill("6")
    api.patch(f"budgets/{budget.pk}/", {"turns": 70})
    for answer, turns in (("Back to editing", 70), ("Save mine over it", 6)):
        writers.get_by_role("button", name="Save").click()
        expect(page.get_by_role("dialog").locator("pre")).to_have_text("70")
        page.get_by_role("dialog").get_by_role("button", name=answer).click()
        settle(page)
        assert Budget.objects.get(pk=budget.pk).turns == turns

    writers.get_by_role("button", name="Delete").click()
    api.delete(f"budgets/{budget.pk}/")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(toast).to_contain_text("someone may have deleted it meanwhile")

    page.get_by_role("link", name="Prices").click()
    for label, value in (("Model", "openai:mine"), ("Input", "1.5"), ("Output", "3")):
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Add the price").click()
    mine = page.get_by_role("form", name="openai:mine")
    mine.get_by_label("Output").fill("4")
    Price.objects.update(output=9)
    mine.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Save mine over it").click()
    expect(toast).to_contain_text("The price is saved")
    assert Price.objects.values_list("input", "output").get() == (1.5, 4)
    settle(page)
    assert (scrolls_sideways(page), serious_faults(page)) == (False, [])
    mine.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(mine).to_have_count(0)
    assert not Price.objects.exists()


def test_the_admin_learns_the_readers_zone_and_reads_a_time_in_it(open_page, admin_user, member):
    member.date_joined = datetime(2026, 7, 1, 12, tzinfo=UTC)
    member.save()
    page = open_page(admin_user, timezone_id="Asia/Tokyo")
    page.goto(f"/admin/auth/user/{member.pk}/change/", wait_until="commit")
    expect(page.locator("#zone")).to_have_text("Times are in Asia/Tokyo.")
    expect(page.locator("#id_date_joined_1")).to_have_value("21:00:00")
    page.wait_for_load_state()
    page.locator("#id_date_joined_1").fill("22:00:00")
    page.evaluate("document.cookie = 'kandev_zone=Europe/Paris; path=/'")  # as another tab might
    page.get_by_role("button", name="Save", exact=True).click()
    page.wait_for_url("**/admin/auth/user/")
    member.refresh_from_db()
    assert member.date_joined == datetime(2026, 7, 1, 13, tzinfo=UTC)
