import pytest
from playwright.sync_api import expect

from board.models import Card
from kandev.live import events
from tests.factories import CardFactory, WorkflowFactory, digest, proposal, step
from tests.support.browser import PHONE, Traffic
from tests.support.tool_graphs import agent, graph, tool
from tests.support.work import call_in_flight, eventually, work
from workflows.models import Channel, Workflow

pytestmark = pytest.mark.browser


def cards_in(page, step_id):
    return page.locator(f'.column[data-step="{step_id}"] .card')


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, card, step_id):
    page.mouse.move(*centre(card))
    page.mouse.down()
    page.mouse.move(*centre(page.locator(f'.column[data-step="{step_id}"]')), steps=5)
    expect(page.locator(f'.column[data-step="{step_id}"] .sortable-ghost')).to_have_count(1)
    page.mouse.up()


def proposed(model, graph=None):
    model.reply(proposal(graph))
    card = CardFactory(deliverable="workflow", step="in_progress")
    work()
    return card


def test_from_a_new_card_to_a_delivered_result(page, model):
    traffic = Traffic(page)
    read = tool("read", "board.cards", args={"stage": "done", "since": "last_run"})
    weekly = graph(read, agent("write"), name="Weekly digest", trigger={"schedule": "0 9 * * 1"})
    model.reply(proposal(weekly))
    model.reply("This week we **shipped**.")
    page.goto("/")
    expect(page.locator("#empty")).to_contain_text("No cards yet")
    page.get_by_label("What needs doing?").fill("Ship the export")
    page.get_by_label("What needs doing?").press("Enter")
    expect(cards_in(page, "todo")).to_have_count(1)
    drag(page, cards_in(page, "todo"), "done")
    expect(cards_in(page, "done")).to_have_count(1)
    page.get_by_label("What needs doing?").fill("Post a digest every Monday at 9")
    page.get_by_role("radio", name="Workflow").check()
    page.get_by_label("What needs doing?").press("Enter")
    expect(cards_in(page, "todo")).to_have_count(1)
    expect(page.get_by_role("radio", name="Once")).to_be_checked()
    drag(page, cards_in(page, "todo"), "in_progress")
    expect(cards_in(page, "in_progress")).to_contain_text("queued")
    work()
    expect(cards_in(page, "in_review")).to_contain_text("needs you")
    expect(page.locator(".side .count")).to_have_text("1")

    cards_in(page, "in_review").get_by_role("link").click()
    expect(page.locator("graph-picture .node")).to_have_count(4)
    expect(page.locator("#forecast")).to_contain_text("board.cards")
    expect(page.locator("#forecast")).to_contain_text("At 09:00 on Monday, Europe/Berlin")
    expect(page.locator("#forecast")).to_contain_text("at most 5 a month")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#made")).to_contain_text("schedule off")
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#made")).to_contain_text("queued")
    work()
    expect(page.locator("#made .markdown strong")).to_have_text("shipped")

    page.goto("/channels/inbox/")
    expect(page.locator(".message")).to_contain_text("This week we shipped.")
    expect(page.locator(".message")).to_contain_text("Made from 1 finished card.")
    assert "Ship the export" in model.requests[1].text
    shipped, card = Card.objects.order_by("pk")
    assert traffic.writes == [
        "POST /api/v1/chat/",
        f"POST /api/v1/cards/{shipped.pk}/move/",
        "POST /api/v1/chat/",
        f"POST /api/v1/cards/{card.pk}/move/",
        f"POST /api/v1/cards/{card.pk}/proposal/apply/",
        "POST /api/v1/workflows/weekly-digest/run/",
    ]
    assert (card.step, len(model.requests)) == ("done", 2)


def test_the_keyboard_moves_a_card_past_a_step_without_starting_its_agent(page):
    card, traffic = CardFactory(title="Tidy up"), Traffic(page)
    page.goto("/")
    page.get_by_role("button", name="Move Tidy up").focus()
    for key in ("Enter", "ArrowRight", "Escape", "Space", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#announcer")).to_have_text("Moved to In Review.")
    expect(cards_in(page, "in_review").get_by_role("button")).to_be_focused()
    assert traffic.writes == [f"POST /api/v1/cards/{card.pk}/move/"]
    assert card.live_run() is None


def test_a_finger_drags_a_card(open_page, admin_user):
    card, page = (
        CardFactory(),
        open_page(admin_user, **PHONE | {"viewport": {"width": 740, "height": 900}}),
    )
    page.goto("/")
    screen = page.context.new_cdp_session(page)

    def touch(phase, *points):
        places = [{"x": x, "y": y} for x, y in points]
        screen.send("Input.dispatchTouchEvent", {"type": phase, "touchPoints": places})

    x, y = centre(cards_in(page, "todo"))
    touch("touchStart", (x, y))
    expect(page.locator(".sortable-chosen")).to_have_count(1)
    for further in (20, 120, 240):
        touch("touchMove", (x + further, y + 40))
    expect(page.locator('[data-step="in_progress"] .sortable-ghost')).to_have_count(1)
    touch("touchEnd")
    eventually(lambda: Card.objects.get(pk=card.pk).step == "in_progress")


def test_a_refused_move_says_why_and_puts_the_card_back(page, api):
    board = WorkflowFactory(steps=[step("todo"), step("done")])
    CardFactory(workflow=board)
    page.goto(f"/?board={board.pk}")
    page.locator(".grip").click()
    api.patch(
        f"workflows/{board.pk}/", {"steps": [step("todo"), step("done", allow_manual_move=False)]}
    )
    page.locator('.column[data-step="done"]').click()
    expect(page.locator("#toast")).to_contain_text("Only the pipeline's own moves")
    expect(cards_in(page, "todo")).to_have_count(1)
    expect(cards_in(page, "done")).to_have_count(0)


def test_a_second_browser_sees_a_move_and_catches_up_after_a_dropped_connection(
    page, open_page, viewer
):
    CardFactory()
    watching = open_page(viewer)
    watching.goto("/")
    watching.evaluate("window.isTheSamePage = true")
    expect(watching.locator(".grip, .composer")).to_have_count(0)
    page.goto("/")
    drag(page, cards_in(page, "todo"), "in_review")
    expect(cards_in(watching, "in_review")).to_have_count(1)

    watching.context.set_offline(True)
    events.stopping.set()
    expect(watching.get_by_text("Reconnecting")).to_be_visible()
    events.stopping.clear()
    drag(page, cards_in(page, "in_review"), "done")
    eventually(lambda: Card.objects.get().step == "done")
    expect(cards_in(watching, "done")).to_have_count(0)
    watching.context.set_offline(False)
    expect(cards_in(watching, "done")).to_have_count(1)
    expect(watching.get_by_text("Reconnecting")).to_be_hidden()
    assert watching.evaluate("window.isTheSamePage")


def test_search_and_filters_narrow_the_board_and_survive_a_reload(page):
    CardFactory(title="Fix the importer", assignee_id="engineer")
    CardFactory(title="Write the guide", note="About the importer", assignee_id="writer")
    CardFactory(title="Order lunch")
    page.goto("/")
    page.keyboard.press("/")
    page.keyboard.type("IMPORTER")
    expect(page.locator(".card")).to_have_count(2)
    page.get_by_label("Show the cards of").select_option("writer")
    expect(page.locator(".card .title")).to_have_text(["Write the guide"])
    page.reload()
    expect(page.locator(".card .title")).to_have_text(["Write the guide"])
    page.get_by_label("Show only").select_option("failed")
    expect(page.locator("#empty")).to_contain_text("No card matches")


def test_an_update_never_wipes_what_is_being_typed(page, api):
    card = api.add_card("Old title", note="Old note")
    page.goto(f"/cards/{card.id}/")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Note").fill("My note")
    page.get_by_label("Message").fill("Half a sen")
    api.patch(card.path, {"title": "New title", "step": "done"})
    expect(page.locator("h1")).to_have_text("New title")
    page.keyboard.type("tence")
    expect(page.get_by_label("Message")).to_have_value("Half a sentence")
    expect(page.get_by_label("Step")).to_have_value("done")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#note")).to_have_text("My note")
    assert card["title"] == "New title"
    expect(page.get_by_label("Title")).to_have_value("New title")


def test_a_reply_shows_as_it_streams(page, model):
    card = CardFactory()
    page.goto(card.get_absolute_url())
    page.get_by_label("Message").fill("Go on")
    page.keyboard.press("Enter")
    expect(page.locator(".message.user")).to_contain_text("Go on")
    expect(page.get_by_label("Message")).to_have_value("")
    gates = model.stream("First **half**", ", then the rest.")
    with call_in_flight(model, "unused"):
        expect(page.locator("#streaming strong")).to_have_text("half")
        for gate in gates:
            gate.set()
    expect(page.locator("#streaming")).to_have_count(0)
    expect(page.locator(".message.agent")).to_contain_text("First half, then the rest.")
    expect(page.locator("#facts")).to_contain_text("Tokens18")


def test_a_refused_apply_marks_its_node_and_a_taken_name_can_be_changed(page, model, api):
    Channel.objects.create(id="news", name="News")
    card = proposed(model, digest(channel="news"))
    page.goto(card.get_absolute_url())
    api.delete("channels/news/")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#toast")).to_contain_text("does not exist")
    expect(page.locator(".node.error")).to_have_attribute("data-node", "send")
    expect(page.locator(".node.error")).to_contain_text("unknown channel")

    api.create("channels/", {"id": "news"})
    WorkflowFactory(**digest())
    expect(page.locator("#proposal")).to_contain_text("Rename the proposal")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#rename [role=alert]")).to_be_in_viewport()
    expect(page.get_by_label("Another name")).to_be_focused()
    page.get_by_label("Another name").fill("Second digest")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#proposal h2")).to_have_text("Proposal: Second digest")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#made")).to_contain_text("Second digest")


def test_a_proposal_is_rehearsed_with_no_call_and_then_rejected(page, model):
    page.goto(proposed(model).get_absolute_url())
    page.get_by_role("button", name="Rehearse").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Would send to channel inbox")
    dialog.get_by_text("Pick the outcomes").click()
    dialog.get_by_label("write").select_option(label="error, every time")
    expect(dialog).to_contain_text("This path fails")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#proposal")).to_have_count(0)
    assert (len(model.requests), Workflow.objects.count()) == (1, 1)


def test_what_is_typed_while_a_form_is_sent_stays(page):
    card, held = CardFactory(), []
    page.goto(card.get_absolute_url())
    page.route("**/api/v1/cards/**", lambda route: held.append(route))

    def type_during(send, field, text):
        with page.expect_request("**/api/v1/cards/**"):
            send()
        field.press("End")
        field.press_sequentially(text)
        held.pop().continue_()

    message, title = page.get_by_label("Message"), page.get_by_label("Title")
    message.fill("First")
    type_during(lambda: message.press("Enter"), message, "Second")
    expect(page.locator(".message.user")).to_contain_text("First")
    expect(message).to_have_value("Second")
    page.get_by_text("Edit", exact=True).click()
    title.fill("Saved")
    type_during(lambda: title.press("Enter"), title, " and more")
    expect(page.locator("h1")).to_have_text("Saved")
    expect(title).to_have_value("Saved and more")


def test_deleting_a_card_leads_to_its_board(page):
    page.goto(CardFactory().get_absolute_url())
    page.get_by_text("Edit", exact=True).click()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#empty")).to_contain_text("No cards yet")
