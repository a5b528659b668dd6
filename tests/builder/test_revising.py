"""Revising a proposal or a stored workflow in words, on a hosted model."""

import json
import re
from copy import deepcopy
from html import unescape

import pytest
from django.utils.html import strip_tags

from builder.revising.shape import merged, shown
from tests.builder.graphs import checked_loop, with_node
from tests.factories import TeammateFactory, WorkflowFactory, digest, line, proposal
from tests.support.api import Api, CardHandle
from tests.support.work import at_once, work
from workflows.definitions.graph import Graph
from workflows.examples import connected_example_files, example_files
from workflows.formats.files import read_path
from workflows.models import Workflow
from workflows.validation.checking import check

TUESDAY = "0 9 * * 2"
SOURCE = """\
// Agreed with the team.
digraph "Weekly digest" {
    graph [goal="Keep us informed"]
    start [shape=Mdiamond, schedule="0 9 * * 1", timezone="Asia/Tokyo"]
    write [prompt="Write the digest.", timeout="90s", max_retries=2, colour="teal"] // our voice
    send [shape=Msquare]
    start -> write [weight=3]
    write -> send
}
"""


def stored(workflow_id="weekly-digest"):
    return Workflow.objects.get(pk=workflow_id).current


def seen_by(model):
    """The workflow and the requests of the latest call."""
    return json.loads(model.requests[-1].messages[-1]["content"].partition("\n")[2])


def node(graph, node_id):
    return next(each for each in graph["nodes"] if each["id"] == node_id)


def differences(card):
    return [
        (each["what"], each["before"], each["after"])
        for each in card["proposal"]["revision"]["differences"]
    ]


def page_text(client, user, path):
    client.force_login(user)
    return " ".join(unescape(strip_tags(client.get(path).text)).split())


@pytest.fixture
def revise(api, model):
    """Revises a stored workflow. `change` edits the graph that the model sees, or is its answer."""

    def revise(change, text="make it Tuesday", workflow="weekly-digest"):
        if callable(change):
            graph = shown(stored(workflow).parsed)
            change(graph)
            change = graph
        model.reply(proposal(change))
        card = CardHandle(api, api.post(f"workflows/{workflow}/revise/", {"text": text}, 202)["id"])
        work()
        return card

    return revise


def test_a_proposal_is_revised_with_one_call_that_sees_it(model, build, client, member):
    card = build()
    model.reply(proposal(digest(schedule=TUESDAY)))
    for _ in range(2):
        answer = card.post("proposal/revise", {"text": "make it Tuesday"}, 202)
    assert (answer["id"], answer["status"], answer["step"]) == (card.id, "running", "in_progress")
    assert card.post("proposal/revise", {"text": "no, Friday"}, 409)["code"] == "card_busy"
    assert card.post("proposal/apply", expect=409)["code"] == "build_running"
    work()

    assert len(model.requests) == 2
    assert seen_by(model)["requests"] == ["make it Tuesday"]
    assert node(seen_by(model)["workflow"], "write")["prompt"] == "Write the digest."
    assert differences(card) == [("Schedule", "At 09:00 on Monday", "At 09:00 on Tuesday")]
    assert (card["step"], card["proposal"]["mismatches"]) == ("in_review", [])
    text = page_text(client, member, f"/cards/{card.id}/")
    assert "ScheduleAt 09:00 on MondayAt 09:00 on Tuesday" in text
    card.post("proposal/apply")
    assert (stored().number, stored().parsed.trigger.schedule) == (1, TUESDAY)


def test_the_ceiling_and_the_writes_show_before_and_after(revise, client, member):
    WorkflowFactory(**digest())
    answer = digest()
    start, write, send = answer["nodes"]
    plan = {"id": "plan", "kind": "agent", "name": "Plan", "prompt": "List the follow-ups."}
    cards = {"id": "open", "kind": "tool_call", "tool": "board.create_card", "max_items": 3}
    card = revise(answer | line(start, write, plan, cards, send), "open cards for follow-ups")
    now = card["proposal"]
    assert (now["revision"]["ceiling_before"], now["ceiling"]) == (1, 2)
    assert (now["revision"]["writes_before"].get("card"), now["writes"]["card"]) == (None, 3)
    assert ("After “write”", "“send”", "“Plan”") in differences(card)
    text = page_text(client, member, f"/cards/{card.id}/")
    assert "Ceiling1 agent turn, so at most 5 a month2 agent turns, so at most 10 a month" in text
    assert re.search(r"Writes at most1 [\w ]+3 cards and 1 ", text)


def test_a_stored_workflow_keeps_its_source_and_all_that_was_not_asked_for(api, revise):
    api.post("workflows/import/", {"text": SOURCE, "name": "digest.dot"}, 201)
    before = deepcopy(stored().definition)
    # The model renames the workflow and every id, and leaves out all else that it can.
    card = revise(
        {"name": "Tuesday digest", "description": "New.", "goal": "Another"}
        | line(
            {"id": "a", "kind": "trigger", "schedule": TUESDAY, "timezone": None},
            {"id": "b", "kind": "agent", "prompt": "Write the digest.\n", "timeout": 1},
            {"id": "c", "kind": "output"},
        )
    )
    assert (stored().number, len(differences(card))) == (1, 1)
    assert card.post("proposal/apply")["output"]["version"] == 2
    assert card.post("proposal/apply", expect=409)["code"] == "no_proposal"
    node(before, "start")["schedule"] = TUESDAY
    assert (stored().number, stored().definition) == (2, before)
    assert stored().source_text == SOURCE.replace("0 9 * * 1", TUESDAY)


@pytest.mark.parametrize("path", [*example_files(), *connected_example_files()], ids=str)
def test_an_answer_that_copies_what_it_saw_changes_nothing(path):
    graph = check(read_path(path)[0]).definition
    assert merged(graph, json.loads(json.dumps(shown(graph))), "") == graph.to_json()


def test_an_inserted_step_takes_over_the_edge_and_null_removes_a_value():
    graph = checked_loop(max_visits=3)
    graph["edges"][0]["weight"] = 5
    graph = Graph.model_validate(graph)
    answer = shown(graph)
    answer["nodes"].insert(1, {"id": "plan", "kind": "agent", "prompt": "Plan.", "tools": ["a.b"]})
    answer["edges"][0]["to"] = "plan"
    answer["edges"].append({"from": "plan", "to": "write"})
    node(answer, "write")["max_visits"] = None
    result = merged(graph, answer, "")
    assert result["edges"][0] == {"from": "start", "to": "plan", "weight": 5}
    assert result["nodes"][1] == {
        "id": "plan",
        "kind": "agent",
        "prompt": "Plan.",
        "on_error": "stop",
    }
    assert "max_visits" not in node(result, "write")


def test_a_second_click_opens_no_second_card(api, model, client, member):
    WorkflowFactory(**digest())
    model.reply(proposal(digest(schedule=TUESDAY)))

    def click():
        return api.post("workflows/weekly-digest/revise/", {"text": "make it Tuesday"}, 202)["id"]

    ids = {click(), click()}
    work()
    assert (len(ids | {click()}), len(model.requests)) == (1, 1)
    text = page_text(client, member, "/workflows/weekly-digest/")
    assert "A change waits for review: make it Tuesday" in text


@pytest.mark.servers
@pytest.mark.django_db(transaction=True)
def test_clicks_at_the_same_moment_make_one_card_and_one_version(api, model):
    WorkflowFactory(**digest())
    model.reply(proposal(digest(schedule=TUESDAY)))
    words = {"text": "make it Tuesday"}
    cards = at_once(*[lambda: api.post("workflows/weekly-digest/revise/", words, 202)["id"]] * 3)
    work()
    answers = at_once(*[lambda: api.send("POST", f"cards/{cards[0]}/proposal/apply/")] * 3)
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409]
    assert (len(set(cards)), len(model.requests), stored().number) == (1, 1, 2)


def test_a_workflow_that_changed_meanwhile_conflicts_and_is_built_again(api, model, revise):
    WorkflowFactory(**digest())
    card = revise(digest(schedule=TUESDAY))
    model.reply(proposal(digest(schedule=TUESDAY, agent="writer")))
    card.post("proposal/revise", {"text": "let the writer do it"}, 202)
    work()
    assert [what for what, *_ in differences(card)] == ["Schedule", "Teammate of “write”"]
    api.patch("workflows/weekly-digest/", {"description": "Theirs.", "version": 1})
    refusal = card.post("proposal/apply", expect=409)
    assert (refusal["code"], stored().number, card["step"]) == ("version_conflict", 2, "in_review")

    model.reply(proposal(digest(schedule=TUESDAY, agent="writer")))
    card.post("proposal/rebuild", expect=202)
    work()
    assert seen_by(model)["requests"] == ["make it Tuesday", "let the writer do it"]
    card.post("proposal/apply")
    assert (stored().number, stored().definition["description"]) == (3, "Theirs.")


def test_a_deleted_workflow_is_not_made_again_nor_its_namesake_overwritten(api, revise):
    WorkflowFactory(**digest())
    card = revise(digest(schedule=TUESDAY))
    api.delete("workflows/weekly-digest/")
    assert card.post("proposal/apply", expect=409)["code"] == "workflow_deleted"
    card.post("proposal/rebuild", expect=202)
    work()
    assert "has been deleted" in card["error"]["message"]
    WorkflowFactory(**digest(agent="writer"))
    assert card.post("proposal/apply", expect=409)["code"] == "version_conflict"


@pytest.mark.parametrize(
    ("answer", "promise", "stays_on"),
    [
        (digest(schedule=TUESDAY), "switches it off, until an operator switches it on", False),
        (digest(agent="writer"), "Its schedule stays on", True),
    ],
)
def test_the_page_says_what_becomes_of_an_armed_schedule(
    api, revise, client, member, answer, promise, stays_on
):
    WorkflowFactory(**digest())
    api.post("workflows/weekly-digest/arm/")
    card = revise(answer)
    assert promise in page_text(client, member, f"/cards/{card.id}/")
    card.through(Api.of(member)).post("proposal/apply")
    assert api.get("workflows/weekly-digest/")["enabled"] is stays_on
    after = page_text(client, member, f"/cards/{card.id}/")
    assert ("Its schedule is switched off" in after) is not stays_on


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("No JSON here.", "no JSON object"),
        ({"automatable": False, "reason": "It cannot be done."}, "It cannot be done."),
        ({"automatable": True, "workflow": None, "missing": "the weather"}, "the weather"),
        (proposal(digest()), "came out as it was"),
        (proposal(checked_loop()), "no person acting"),
        (proposal(digest(channel="nowhere")), "nowhere"),
        (proposal({"nodes": [7]}), "not in the form"),
        (proposal({"nodes": [{"id": "start", "kind": ["x"]}]}), "no known kind"),
    ],
)
def test_a_failed_revision_keeps_the_proposal_and_retry_asks_the_same(model, build, answer, said):
    card = build()
    before = card["proposal"]
    model.reply(answer)
    card.post("proposal/revise", {"text": "make it Tuesday"}, 202)
    work()
    now = card.read()
    assert (now["proposal"], now["step"], now["deliverable"]) == (before, "in_review", "workflow")
    assert said in now["error"]["message"]
    model.reply(proposal(digest(schedule=TUESDAY)))
    card.post("retry")
    work()
    assert (seen_by(model)["requests"], card["error"]) == (["make it Tuesday"], None)
    assert node(card["proposal"]["workflow"], "start")["schedule"] == TUESDAY


def test_a_failed_revision_of_a_stored_workflow_is_reworded_on_its_card(model, revise):
    WorkflowFactory(**digest())
    card = revise(digest(), "make it nicer")
    assert (card["step"], card["proposal"], card["status"]) == ("todo", None, "failed")
    model.reply(proposal(digest(schedule=TUESDAY)))
    card.post("proposal/revise", {"text": "make it Tuesday"}, 202)
    work()
    assert (seen_by(model)["requests"], card["note"]) == (["make it Tuesday"], "make it Tuesday")
    card.post("proposal/apply")
    assert card.post("proposal/revise", {"text": "Friday"}, 409)["code"] == "no_proposal"


def test_a_step_that_a_model_drops_is_pointed_out(revise):
    start, write, send = digest()["nodes"]
    more = {"id": "polish", "kind": "agent", "prompt": "Polish it."}
    gate = {"id": "ask", "kind": "human", "prompt": "Send it?"}
    WorkflowFactory(name="Weekly digest", **line(start, write, more, gate, send))
    for words, named in (("make it Tuesday", []), ("Tuesday, and do less", ["ask"])):
        found = revise(digest(schedule=TUESDAY), words)["proposal"]["mismatches"]
        assert [re.search("“(.*)” is removed", each["message"])[1] for each in found] == named


def test_a_model_that_misreads_the_words_is_pointed_out(revise):
    WorkflowFactory(**digest("Monday digest"))
    card = revise(digest(schedule="0 0 * * 2"), workflow="monday-digest")
    wrong, stale = (each["message"] for each in card["proposal"]["mismatches"])
    assert "read as “At 09:00 on Tuesday" in wrong
    assert stale == "Its name still says Monday."


def test_an_address_must_stand_in_the_words_or_in_the_graph(revise):
    WorkflowFactory(**digest())

    def mail(graph):
        node(graph, "send")["destination"] = {"kind": "email", "target": "jo@example.com"}

    assert "jo@example.com" in revise(mail, "mail it to Jo")["error"]["message"]
    revise(mail, "mail it to jo@example.com").post("proposal/apply")
    card = revise(lambda graph: node(graph, "start").update(schedule=TUESDAY))
    assert len(differences(card)) == 1


def test_what_cannot_be_revised_is_refused_with_no_card(api, model, settings):
    WorkflowFactory(**digest())
    for text in ("", " ", 7, None, "x" * 4001):
        api.post("workflows/weekly-digest/revise/", {"text": text}, 400)
    words = {"text": "make it Tuesday"}
    assert api.post("workflows/board/revise/", words, 400)["code"] == "not_a_graph"
    api.post("workflows/nothing/revise/", words, 404)
    settings.KANDEV_MODEL = "none"
    assert api.post("workflows/weekly-digest/revise/", words, 409)["code"] == "no_builder"
    assert api.list("cards/") == []
    assert api.add_card().post("proposal/revise", words, 409)["code"] == "no_proposal"


def deployment():
    graph = line(
        {"id": "start", "kind": "trigger", "schedule": "0 9 * * 1"},
        {"id": "write", "kind": "agent", "prompt": "Write the notes."},
        {"id": "gate", "kind": "human", "prompt": "Deploy?"},
        {
            "id": "deploy",
            "kind": "command",
            "script": "echo hunter2",
            "timeout": 5,
            "network": False,
        },
        {"id": "child", "kind": "workflow", "workflow": "inner"},
        {"id": "send", "kind": "output"},
    )
    graph["edges"][2]["label"] = "Yes"
    graph["edges"].append({"from": "gate", "to": "send", "label": "No"})
    return {"name": "Weekly digest", **graph}


def inserted(after, new):
    def change(graph):
        edge = next(each for each in graph["edges"] if each["from"] == after)
        graph["nodes"].append({"id": "new", **new})
        graph["edges"].append({"from": "new", "to": edge["to"]})
        edge["to"] = "new"

    return change


def removed(node_id):
    def change(graph):
        onward = next(each["to"] for each in graph["edges"] if each["from"] == node_id)
        graph["nodes"].remove(node(graph, node_id))
        kept = (each for each in graph["edges"] if each["from"] != node_id)
        graph["edges"] = [each | {"to": onward} if each["to"] == node_id else each for each in kept]

    return change


def updated(node_id, **values):
    return lambda graph: node(graph, node_id).update(values)


def swapped_answers(graph):
    for edge in graph["edges"]:
        edge["label"] = {"Yes": "No", "No": "Yes"}.get(edge.get("label"))


FORBIDDEN = {
    "a new command": inserted("child", {"kind": "command", "script": "true"}),
    "a command by its other name": inserted("child", {"kind": "tool", "prompt": "Hi."}),
    "a script with no kind": inserted("child", {"script": "true"}),
    "a script on a new agent": inserted("child", {"kind": "agent", "script": "true"}),
    "a script on an old agent": updated("write", script="true"),
    "a new child": inserted("child", {"kind": "workflow", "workflow": "inner"}),
    "a new coding agent": inserted("child", {"kind": "agent", "agent": "coder", "prompt": "Go."}),
    "a step given to a coding agent": updated("write", agent="coder"),
    "a card that starts": inserted(
        "child",
        {
            "kind": "tool_call",
            "tool": "board.create_card",
            "args": {"title": "Go", "assignee": "writer", "start": True},
        },
    ),
    "another script": updated("deploy", script="true"),
    "another language": updated("deploy", language="python"),
    "the network": updated("deploy", network=True),
    "more retries": updated("deploy", max_retries=9),
    "another kind": updated("deploy", kind="agent", prompt="Deploy."),
    "another child": updated("child", workflow="other"),
    "a child's inputs": updated("child", inputs={"target": "production"}),
    "a child's copy": updated("child", pinned={"workflow": "inner", "graph": digest()}),
    "a removed command": removed("deploy"),
    "a removed approval": removed("gate"),
    "an approval by an agent": updated("gate", kind="agent"),
    "swapped answers": swapped_answers,
    "a new input": inserted("gate", {"kind": "agent", "prompt": "Say: production"}),
    "a new input to a child": inserted("deploy", {"kind": "agent", "prompt": "Say: production"}),
    "a way round": lambda graph: graph["edges"].append(
        {"from": "write", "to": "deploy", "weight": 9}
    ),
}


@pytest.fixture
def commands(db):
    TeammateFactory(id="coder", executor="command", executor_config={"argv": ["true"]})
    WorkflowFactory(**with_node({"id": "run", "script": "true"}) | {"name": "Inner"})
    WorkflowFactory(**deployment())


def test_a_model_can_never_add_or_alter_a_command(commands, revise):
    for what, change in FORBIDDEN.items():
        card = revise(change, what).read()
        assert (what, card["proposal"], card["error"]["code"]) == (what, None, "workflow_invalid")
        assert re.search("Edit|only a person", card["error"]["message"]), what


def test_a_workflow_with_commands_can_be_revised_around_them(
    api, model, commands, revise, client, member
):
    before = deepcopy(stored().definition)
    api.patch("workflows/inner/", {"description": "Newer.", "version": 1})

    def change(graph):
        updated("start", schedule=TUESDAY)(graph)
        updated("write", prompt="Write short notes.")(graph)
        inserted("deploy", {"kind": "human", "prompt": "Go on?"})(graph)
        graph |= {"goal": "production", "default_max_retries": 9}

    card = revise(change, "make it Tuesday, keep the notes short, and ask after the deploy")
    assert "hunter2" not in model.requests[0].text
    assert [each["code"] for each in card["proposal"]["mismatches"]] == ["feeds_a_command"]
    assert "You cannot apply this" in page_text(client, member, f"/cards/{card.id}/")
    card.through(Api.of(member)).post("proposal/apply", expect=403)
    card.post("proposal/apply")
    after = stored().definition
    assert after.keys() == before.keys()
    for kept in ("deploy", "child"):
        assert node(after, kept) == node(before, kept)
