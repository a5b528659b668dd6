"""What a card says, as people edit it and as its agent hears it."""

import pytest

from board.models import Card
from board.services import notes
from tests.factories import step
from tests.support.api import CardHandle
from tests.support.work import work


def last_said(model):
    return model.requests[-1].body["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("prompt", "sent"), [("", "New words"), ("Do: {task_title}", "Do: New words")]
)
def test_a_retry_sends_the_cards_present_words(api, card_on, model, prompt, sent):
    model.fail(400)
    card = card_on(step("a", auto=True, prompt=prompt), title="Old words")
    work()
    api.patch(card.path, {"title": "New words"})
    card.post("retry")
    work()
    assert (last_said(model), "Old words" in model.requests[-1].text) == (sent, False)
    assert [message["text"] for message in card.messages] == [sent, "Done."]


def test_a_refused_message_is_left_out_of_later_turns(api, model):
    model.reply("No.", ending="refused")
    card = api.add_card()
    for text in ("Bad words", "Good words"):
        card.say(text)
        work()
    assert (last_said(model), "Bad words" in model.requests[-1].text) == ("Good words", False)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("chat/", {"text": "Old title \r\n\r\nThe details."}),
        ("cards/", {"title": "Old title", "note": "Old title\nThe details."}),  # as 0.1.0 stored it
    ],
)
def test_a_card_of_two_lines_has_one_title(api, model, path, body):
    for edit, title in (({}, "Old title"), ({"title": "New title"}, "New title")):
        card = CardHandle(api, api.create(path, body)["id"])
        api.patch(card.path, edit | {"step": "in_progress"})
        work()
        assert last_said(model).split() == f"{title} The details.".split()


def test_a_first_line_that_was_cut_for_the_title_is_said_once(api, model):
    text = f"{'Long ' * 30}end.\nAnd more."
    api.create("chat/", {"text": text, "step": "in_progress"})
    work()
    assert last_said(model) == text


def test_the_second_of_two_edits_of_one_text_is_a_conflict(api):
    card, seen = api.add_card("Title", note="One\r\ntwo"), {"title": "Title", "note": "One\ntwo"}
    stored = Card.objects.get()
    notes.append(stored, "A line of Kandev's is nobody's edit.")
    stored.save()
    for _ in range(2):  # a double click
        api.patch(card.path, {"note": "Hers", "seen": seen})
    refusal = api.patch(card.path, {"note": "His", "assignee": "writer", "seen": seen}, 409)
    assert (refusal["code"], refusal["current"]) == ("edit_conflict", {"note": "Hers"})
    saved = api.patch(card.path, {"title": "His title", "seen": seen})
    assert (saved["title"], saved["note"], saved["assignee"]) == ("His title", "Hers", "assistant")


def test_a_reviewer_that_someone_added_is_not_dropped_unseen(api, member):
    card = api.add_card(reviewers=["mia"])
    refusal = api.patch(card.path, {"reviewers": ["olive"], "seen": {"reviewers": []}}, 409)
    assert refusal["current"] == {"reviewers": ["mia"]}
    api.patch(card.path, {"reviewers": ["olive"], "seen": refusal["current"]})
    assert card["reviewers"] == ["olive"]


def test_unknown_fields_are_named_in_a_notice(api):
    card = api.create("cards/", {"title": "A", "asignee": "writer", "priority": 1})
    assert [(notice["code"], notice["field"]) for notice in card["notices"]] == [
        ("unknown_field", "asignee"),
        ("unknown_field", "priority"),
    ]
    assert card["notices"][0]["message"].endswith("ignored. Did you mean 'assignee'?")
    path = f"cards/{card['id']}/"
    assert "notices" not in api.patch(path, card)
    for answer in (
        api.patch(path, {"due": 1}),
        api.post(f"{path}move/", {"step": "done", "due": 1}),
        api.create("chat/", {"text": "A", "due": 1}),
        api.create(f"{path}messages/", {"text": "A", "due": 1}),
    ):
        assert [notice["field"] for notice in answer["notices"]] == ["due"]
    many = api.patch(path, {f"field{n}": n for n in range(5_000)})["notices"]
    assert (len(many), many[-1]["message"]) == (21, "4,980 more were ignored too.")


def test_a_teammate_that_someone_chose_is_not_replaced_unseen(api):
    card, seen = api.add_card(), {"assignee": "assistant", "repository": None}
    for _ in range(2):
        api.patch(card.path, {"assignee": "writer", "repository": None, "seen": seen})
    refusal = api.patch(card.path, {"assignee": "engineer", "seen": seen}, 409)
    assert (refusal["current"], card["assignee"]) == ({"assignee": "writer"}, "writer")
