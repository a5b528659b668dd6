import pytest

from board.models import Card
from board.services import notes
from board.services.cards import move_card
from board.services.transactions import editing
from kandev.access.roles import Actor
from kandev.runs.models import Run
from tests.factories import CardFactory, WorkflowFactory, digest, step
from tests.support.html_forms import Page

CARDS = "/admin/board/card/"


def form_of(user, card):
    return Page.open(user, f"{CARDS}{card.pk}/change/")


@pytest.fixture
def small_board(db):
    return WorkflowFactory(steps=[step("open"), step("locked", allow_manual_move=False)])


def test_a_new_card_enters_its_start_step(member):
    board = WorkflowFactory(steps=[step("later"), step("work", auto=True, is_start_step=True)])
    graph = WorkflowFactory(**digest())
    page = Page.open(member, f"{CARDS}add/")
    assert page.values["workflow"] == "board"
    assert graph.pk not in page.options["workflow"]
    typed = {"title": "Ship", "note": "a\nb", "workflow": board.pk, "reviewers": [member.pk]}
    page = page.fill(typed).press("Save and continue editing")
    card = Card.objects.get()
    assert (card.step, card.note, list(card.reviewers.all())) == ("work", "a\nb", [member])
    assert card.live_run().kind == "turn"
    assert "Automatic prompt" in page.text


def test_a_move_cancels_the_turn(member):
    card = CardFactory(step="in_progress")
    form_of(member, card).fill({"step": "done", "title": "Finished"}).press("Save")
    card.refresh_from_db()
    assert (card.step, card.title) == ("done", "Finished")
    assert Run.objects.get().status == "cancelled"


def test_an_edit_does_not_undo_what_happened_while_the_form_was_open(member, viewer):
    card = CardFactory(note="one\ntwo", reviewers=[member, viewer])
    page = form_of(member, card).fill({"title": ""}).press("Save")
    move_card(card.pk, "in_progress", Actor())
    with editing(card.pk) as live:
        notes.append(live, "Added meanwhile.")
        live.reviewers.remove(viewer)
    page.fill({"title": "Renamed"}).press("Save")
    card.refresh_from_db()
    assert (card.title, card.step) == ("Renamed", "in_progress")
    assert "Added meanwhile." in card.note
    assert list(card.reviewers.all()) == [member]
    assert card.live_run()


def test_the_second_edit_of_a_note_is_shown_the_first_and_keeps_its_text(member, operator):
    card = CardFactory(note="Draft")
    mine = form_of(member, card)
    form_of(operator, card).fill({"note": "Theirs"}).press("Save")
    mine = mine.fill({"note": "Mine"}).press("Save")
    assert "Someone else changed this to “Theirs”" in mine.text
    assert (mine.values["note"], Card.objects.get().note) == ("Mine", "Theirs")
    mine.press("Save")
    assert Card.objects.get().note == "Mine"


def test_a_refused_move_is_a_form_error_and_saves_nothing(member, small_board):
    card = CardFactory(title="Old", workflow=small_board)
    page = form_of(member, card).fill({"title": "New", "step": "locked"}).press("Save")
    assert "Only the pipeline's own moves lead to Locked" in page.text
    assert page.values["title"] == "New"
    page.values["step"] = "deleted"
    assert "has no step 'deleted'" in page.press("Save").text
    card.refresh_from_db()
    assert (card.title, card.step) == ("Old", "open")


def test_a_refused_card_is_a_form_error(member, small_board):
    typed = {"title": "Automate", "workflow": small_board.pk, "deliverable": "workflow"}
    page = Page.open(member, f"{CARDS}add/").fill(typed).press("Save")
    assert (
        "needs a step of each stage" in page.response.context["adminform"].errors["deliverable"][0]
    )
    assert not Card.objects.exists()


def test_a_message_starts_a_turn_and_stays_text(member, viewer):
    card = CardFactory()
    form_of(member, card).fill({"message": "<b>Go</b>"}).press("Save")
    assert card.messages.get().author == "mia"
    assert card.live_run()
    page = form_of(viewer, card)
    assert "&lt;b&gt;Go" in page.html
    assert "message" not in page.values
    assert page.client.post(page.url, {"title": "Mine"}).status_code == 403


def test_deleting_stops_the_work(member):
    one, *others = (CardFactory(step="in_progress") for _ in range(3))
    Page.open(member, f"{CARDS}{one.pk}/delete/").press("Yes, I’m sure")
    chosen = {"action": "delete_selected", "_selected_action": [card.pk for card in others]}
    Page.open(member, CARDS).fill(chosen).press("Go").press("Yes, I’m sure")
    assert not Card.objects.exists()
    assert list(Run.objects.values_list("status", flat=True)) == ["cancelled"] * 3


def test_a_columns_link_lists_its_cards_in_few_queries(viewer, django_assert_max_num_queries):
    CardFactory.create_batch(20, step="done")
    CardFactory(title="Elsewhere")
    client = Page.open(viewer, CARDS).client
    with django_assert_max_num_queries(18):
        response = client.get(f"{CARDS}?workflow__id__exact=board&step=done")
    assert response.context["cl"].result_count == 20


def test_the_cards_that_it_waits_for_are_typed(member):
    first, second = CardFactory(), CardFactory()
    stale = form_of(member, second)
    form_of(member, second).fill({"after": f"#{first.pk},"}).press("Save")
    stale.fill({"title": "Renamed"}).press("Save")
    assert form_of(member, second).values["after"] == str(first.pk)
    for typed, saying in (
        (second.pk, "wait for each other"),
        ("soon", "numbers"),
        (404, "no card"),
    ):
        assert saying in form_of(member, first).fill({"after": str(typed)}).press("Save").text
    form_of(member, second).fill({"after": ""}).press("Save")
    assert not Card.after.through.objects.exists()


def test_what_was_typed_outlasts_the_cards_deletion(member):
    card = CardFactory()
    page = form_of(member, card).fill({"note": "A long <b>thought</b>"})
    card.delete()
    answer = page.press("Save").response
    assert "A long &lt;b&gt;thought" in answer.text
