import pytest
from playwright.sync_api import expect

from board.coding.models import Repository
from board.models import Card
from tests.factories import TeammateFactory

pytestmark = pytest.mark.browser


def test_a_chain_is_typed_and_a_link_is_removed(page, model):
    Repository.objects.create(id="app", name="App", path="/nowhere")
    page.goto("/")
    page.get_by_label("Repository").select_option("app")
    page.reload()
    expect(page.get_by_label("Repository")).to_have_value("app")
    for count, button in enumerate(("Start now", "Start after it", "Start after it"), 1):
        page.get_by_label("What needs doing?").fill(f"Part <b>{count}")
        page.get_by_role("button", name=button).click()
        expect(page.locator(".card")).to_have_count(count)
        page.get_by_label("Waits for").select_option("previous")
    first, second, third = Card.objects.filter(repository="app").order_by("pk")
    assert [list(card.after.all()) for card in (second, third)] == [[first], [second]]
    expect(page.locator(f"#card-{third.pk}")).to_contain_text(f"after #{second.pk}")
    page.goto(third.get_absolute_url())
    expect(page.locator("#card-main #blocked")).to_contain_text("“Part <b>2”")
    page.get_by_label("A card to wait for").select_option(str(first.pk))
    page.get_by_role("button", name="Wait", exact=True).click()
    expect(page.locator(f"#parent-{first.pk}")).to_contain_text("under way")
    page.get_by_label(f"Remove #{second.pk}").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(f"#parent-{second.pk}")).to_have_count(0)
    assert list(third.after.all()) == [first]


def test_a_new_card_that_names_what_was_deleted_says_what_to_choose_again(page, api):
    parent, teammate = api.add_card(), TeammateFactory(id="tom")
    page.goto("/")
    box = page.get_by_role("form", name="New card")
    box.get_by_label("What needs doing?").fill("Next")
    box.get_by_label("Teammate").select_option("tom")
    box.get_by_label("Waits for").select_option(str(parent.id))
    api.delete(parent.path)
    teammate.delete()
    box.get_by_role("button", name="Add card").click()
    expect(box.get_by_role("alert")).to_have_text("“tom” is not there any more. Choose another.")
    box.get_by_label("Teammate").select_option("writer")
    box.get_by_role("button", name="Add card").click()
    expect(page.locator("#toast")).to_have_text(
        f"#{parent.id} has been deleted, so nothing was done. Choose another card to wait for."
    )
    expect(box.get_by_label("What needs doing?")).to_have_value("Next")
