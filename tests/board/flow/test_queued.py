"""Messages that are sent while a card is busy."""

import re

from tests.factories import move, proposal, step
from tests.support.work import work, work_once


def texts(card):
    return [message["text"] for message in card.messages]


def test_a_queued_message_is_listed_after_the_reply_that_it_waited_for(
    card_on, model, admin_client
):
    for reply in ("First.", "Second.", "Third."):
        model.reply(reply)
    card = card_on(step("a", auto=True), title="Start")
    card.say("One")
    card.say("Two")
    work_once()
    assert texts(card) == ["Start", "First.", "One", "Two"]
    work()
    expected = ["Start", "First.", "One", "Second.", "Two", "Third."]
    paged, path = [], f"{card.path}messages/?limit=1"
    while path:
        page = card.api.get(path)
        paged += page["results"]
        path = page["next"] and page["next"].partition("/api/v1/")[2]
    assert [message["text"] for message in paged] == expected
    shown = re.findall(r'id="message-(\d+)"', admin_client.get(f"/cards/{card.id}/").text)
    assert shown == [str(message["id"]) for message in paged]


def test_a_move_to_done_withdraws_what_is_queued_and_keeps_its_text(api, model, admin_client):
    card = api.add_card("Start", step="in_progress")
    card.say("Also this")
    assert card.move("done")["status"] == "idle"
    card.move("in_review")
    work()
    assert (model.requests, [run["status"] for run in card.runs]) == ([], ["cancelled"])
    assert (
        card.messages[-1].items() >= {"text": "Also this", "queued": False, "unsent": True}.items()
    )
    assert "not sent" in admin_client.get(f"/cards/{card.id}/").text

    card.say("This instead")
    work()
    assert "Also this" not in model.requests[0].text


def test_applying_a_proposal_withdraws_what_is_queued(api, model):
    model.reply(proposal())
    card = api.add_card(deliverable="workflow", step="in_progress")
    work()
    card.say("One")
    card.say("Two")
    applied = card.post("proposal/apply")
    assert (applied["step"], applied["status"], card.messages[-1]["unsent"]) == (
        "done",
        "idle",
        True,
    )


def test_an_approval_that_finishes_the_card_withdraws_what_is_queued(card_on, model):
    gated = step("work", start=[move("next", requires_approval=True)])
    card = card_on(gated, step("done", stage="done"))
    card.say("One")
    card.say("Two")
    card.decide("approve")
    work()
    unsent = [message["text"] for message in card.messages if message["unsent"]]
    assert (card["step"], unsent) == ("done", ["Two"])
    assert not any("Two" in request.text for request in model.requests)


def test_a_message_is_answered_though_the_turn_before_it_finishes_the_card(card_on, model):
    card = card_on(step("work", auto=True, complete=[move("next")]), step("done", stage="done"))
    card.say("Also this")
    work()
    assert (card["step"], "Also this" in model.requests[-1].text) == ("done", True)
