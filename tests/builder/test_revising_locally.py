"""Revisions on a local model, where rules read the words."""

import pytest

from builder.answers import NothingProposed
from builder.grounding import Grounding, gather
from builder.revising.local import revise_locally
from builder.revising.shape import merged, shown
from tests.builder.graphs import reviewed_loop, with_node
from tests.builder.test_local import judged, model  # noqa: F401
from tests.factories import digest
from tests.support.work import work
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.services.saving import Change, examine

GROUNDING = Grounding(
    {"assistant": "", "writer": ""}, {"inbox": "Inbox", "ops": "Ops"}, [], zone="Asia/Tokyo"
)
MONDAY, WEEKDAYS, MONTHLY = "30 16 * * 1", "30 16 * * 1-5", "30 16 1 * *"


def no_call(prompt):
    raise AssertionError("The rules should have settled this.")


def revised(words, cron=MONDAY, ask=no_call):
    present = shown(Graph.model_validate(digest(schedule=cron)))
    graph = revise_locally(present, (words,), GROUNDING, ask)["workflow"]
    return graph | {node["id"]: node for node in graph["nodes"]}


@pytest.mark.parametrize(
    ("before", "words", "after"),
    [
        (MONDAY, "make it Tuesday", "30 16 * * 2"),
        (MONDAY, "Make it tuesdya, please.", "30 16 * * 2"),
        (MONDAY, "No, I meant Tuesday", "30 16 * * 2"),
        (MONDAY, "Monday should be Tuesday", "30 16 * * 2"),
        (MONDAY, "Tuesdays", "30 16 * * 2"),
        (MONDAY, "Tuesday instead of Monday", "30 16 * * 2"),
        (MONDAY, "Tuesday, not Monday", "30 16 * * 2"),
        (MONDAY, "move it from Monday to Thursday", "30 16 * * 4"),
        (MONDAY, "change Monday to Friday", "30 16 * * 5"),
        (MONDAY, "make it Monday to Friday", WEEKDAYS),
        (MONDAY, "Tuesday and Friday at 8am", "0 8 * * 2,5"),
        (MONDAY, "also on Friday", "30 16 * * 1,5"),
        (MONDAY, "also at 9:30", "30 9,16 * * 1"),
        (MONDAY, "make it 10", "0 10 * * 1"),
        (MONDAY, "at 5pm instead of 4:30", "0 17 * * 1"),
        (MONDAY, "in the morning", "0 9 * * 1"),
        (MONDAY, "Friday evening", "0 18 * * 5"),
        (MONDAY, "make it daily", "30 16 * * *"),
        (MONDAY, "every day except Sunday", "30 16 * * 1-6"),
        (MONDAY, "monthly", MONTHLY),
        (MONDAY, "every 2 hours", "0 */2 * * *"),
        (MONDAY, "only on demand", None),
        (MONDAY, "remove the schedule", None),
        (WEEKDAYS, "skip Fridays", "30 16 * * 1-4"),
        (WEEKDAYS, "don't run on Fridays", "30 16 * * 1-4"),
        (WEEKDAYS, "mornings", "0 9 * * 1-5"),
        (WEEKDAYS, "hourly", "0 * * * 1-5"),
        (WEEKDAYS, "once a week", MONDAY),
        (MONTHLY, "make it the 15th", "30 16 15 * *"),
        ("0 * * * *", "daily", "0 9 * * *"),
        ("@daily", "at 6am", "0 6 * * *"),
        (None, "every Tuesday", "0 9 * * 2"),
        (MONDAY, "Can we do this an hour later?", "30 17 * * 1"),
        (MONDAY, "half an hour earlier please", "0 16 * * 1"),
        (MONDAY, "Thanks! Could you push it back by two hours?", "30 18 * * 1"),
        (MONDAY, "a day earlier", "30 16 * * 0"),
        (WEEKDAYS, "8 hours later", "30 0 * * 2-6"),
        (MONTHLY, "postpone it by 2 days", "30 16 3 * *"),
        ("0 */2 * * *", "15 minutes later", "15 */2 * * *"),
        (MONDAY, "Actually Wednesday would be better", "30 16 * * 3"),
        (MONDAY, "Monday is too busy, move it to Thursday afternoon", "0 14 * * 4"),
        (MONDAY, "I\u2019d like it on Sunday evening", "0 18 * * 0"),
        (MONDAY, "Once a month is enough", MONTHLY),
        (MONDAY, "Stop running it automatically, I'll start it myself", None),
        ("0 * * * *", "Not at the weekend please", "0 * * * 1-5"),
        ("0 * * * *", "Check twice a day, at 9 and 3", "0 9,15 * * *"),
        ("*/30 * * * 1-5", "Only during office hours", "*/30 9-16 * * 1-5"),
        ("15 * * * *", "Only between 8am and 6pm", "15 8-18 * * *"),
    ],
)
def test_only_the_named_part_of_a_schedule_changes(before, words, after):
    assert revised(words, before)["start"]["schedule"] == after


@pytest.mark.parametrize("cron", [MONTHLY, "0 0,12 * * 1", "0 9 * * 1#1", None])
def test_a_shift_that_no_schedule_can_say_is_refused(cron):
    with pytest.raises(NothingProposed, match="one schedule"):
        revised("10 hours earlier" if cron != MONTHLY else "a day earlier", cron)


@pytest.mark.parametrize("words", ["We're in Tokyo", "use my time zone", "Japan time"])
def test_the_zone_changes(words):
    assert revised(words)["start"]["timezone"] == "Asia/Tokyo"


def edited(graph, words, grounding=GROUNDING):
    return revise_locally(graph, (words,), grounding, no_call)["workflow"]


@pytest.mark.parametrize(
    "words",
    [
        "remove the approval",
        "Take the approval step out",
        "I don't need to check it first, just send it",
        "No need to ask me each time",
        "You can send it without checking with me",
    ],
)
def test_removing_an_approval_undoes_adding_one(words):
    plain = shown(Graph.model_validate(digest()))
    gated = edited(plain, "Let me approve it before anything goes out")
    assert len(gated["nodes"]) == len(plain["nodes"]) + 2
    assert edited(gated, words) == plain


def test_a_question_that_chooses_between_steps_is_not_removed():
    graph = shown(Graph.model_validate(reviewed_loop()))
    assert "gate" not in str(edited(graph, "remove the approval"))
    graph["edges"][-2]["label"] = "Publish to customers"
    with pytest.raises(NothingProposed, match="decides more"):
        edited(graph, "remove the approval")


def test_an_approval_comes_before_the_write(db):
    cards = {"id": "open", "kind": "tool_call", "tool": "board.create_card"}
    before = Graph.model_validate(with_node(cards))
    answer = edited(shown(before), "ask me first", gather())
    assert {"from": "approve", "to": "open", "label": "Approve"} in answer["edges"]
    assert list(examine(Change(Draft(merged(before, answer, "")))).problems) == []


def test_several_wishes_in_one_request():
    graph = revised(
        "Make it Friday at 8 Tokyo time, send it to ops, and let the writer do it. "
        "Ask me before sending. Call it “Ops news”."
    )
    assert (graph["start"]["schedule"], graph["start"]["timezone"]) == ("0 8 * * 5", "Asia/Tokyo")
    assert graph["send"]["destination"] == {"kind": "channel", "target": "ops"}
    assert (graph["write"]["agent"], graph["name"]) == ("writer", "Ops news")
    assert {"from": "approve", "to": "send", "label": "Approve"} in graph["edges"]


@pytest.mark.parametrize(
    ("words", "destination"),
    [
        ("email it to Jo.Li@example.com", {"kind": "email", "target": "Jo.Li@example.com"}),
        ("send it to me instead", {"kind": "owner"}),
        ("Don't send it to the inbox any more, send it to me", {"kind": "owner"}),
        ("Send it to me instead of posting it", {"kind": "owner"}),
        ("Can I get it by email?", {"kind": "owner"}),
        ("Put it in the ops channel rather than inbox", {"kind": "channel", "target": "ops"}),
        ("post it in #ops instead of the inbox", {"kind": "channel", "target": "ops"}),
    ],
)
def test_the_destination_changes(words, destination):
    assert revised(words)["send"]["destination"] == destination


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("also include the commits", "cannot do “also include the commits”"),
        ("make it Tuesday and add the weather", "cannot do “add the weather”"),
        ("move it forward an hour", "cannot do"),
        ("Monday is too busy", "cannot do"),
        ("Tuesday instead of Monday with the commits", "cannot do"),
        ("don't send it in August, and send it to ops", "cannot do"),
        ("remove the approval", "this workflow has 0"),
        ("add a short joke about Monday", "cannot do"),
        ("run the tests first", "cannot do"),
        ("also send it to ops", "delivers to one place"),
        ("send it to ops and to jo@example.com", "cannot do"),
        ("don't send it to ops", "cannot do"),
        ("send it to #nowhere", "no channel"),
        ("every other Friday", "one schedule"),
        ("Monday at 9am and Friday at 5pm", "one schedule"),
        ("send it to me and to ops", "one place"),
        ("not on Monday", "one schedule"),
        ("also on Friday at 8am", "one schedule"),
        ("Bitte schicke den Bericht jeden Dienstag", "only from English"),
        ("shorter " * 100, "at most 600"),
    ],
)
def test_what_cannot_be_done_is_said_and_nothing_is_half_done(words, said):
    with pytest.raises(NothingProposed) as refusal:
        revised(words)
    assert said in refusal.value.message


def test_the_model_is_asked_once_whether_the_rest_is_about_the_writing():
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return {"change": "length"}

    graph = revised("make it Tuesday, keep it short and use bullets", ask=ask)
    assert graph["write"]["prompt"] == "Write the digest.\n\nKeep it short. Use bullets."
    assert graph["start"]["schedule"] == "30 16 * * 2"
    [prompt] = prompts
    assert "Write the digest." in prompt.system
    with pytest.raises(NothingProposed):
        revised("list our sales", ask=lambda _: {"change": "new information"})


def test_a_local_proposal_is_revised_and_says_what_it_now_does(model, build):  # noqa: F811
    card = build(judged(), title="A digest of finished cards every Monday at 4pm")
    card.post("proposal/revise", {"text": "make it Tuesday and ask me first"}, 202)
    work()
    now = card["proposal"]
    assert now["summary"].startswith("At 16:00 on Tuesday: reads")
    assert (now["mismatches"], len(model.requests)) == ([], 1)
    assert card.post("proposal/apply")["output"]["workflow_id"] == "routine"
