"""What a revision did not ask for stays as it was: Kandev leaves it out, or a person does."""

import random
from copy import deepcopy

import pytest

from builder.grounding import Grounding
from builder.revising.restraint import as_asked
from builder.revising.shape import merged, shown
from builder.revising.undoing import without
from tests.builder.graphs import reviewed_loop
from tests.builder.test_revising import (  # noqa: F401
    TUESDAY,
    commands,
    differences,
    inserted,
    node,
    page_text,
    removed,
    revise,
    stored,
    updated,
)
from tests.factories import WorkflowFactory, digest, line, proposal
from tests.support.work import work
from workflows.definitions.graph import Graph
from workflows.editing.comparison import compare
from workflows.services.directory import current_directory

# ruff: noqa: F811

GROUNDING = Grounding({"assistant": "", "writer": ""}, {"inbox": "Inbox", "ops": "Ops"}, [])
OPS = {"kind": "channel", "target": "ops"}
VAGUE = "make it Tuesday, and improve it"
TO_TUESDAY = updated("start", schedule=TUESDAY)
POLISH = inserted("write", {"kind": "agent", "name": "Polish", "prompt": "Polish it."})


def all_of(*changes):
    def change(graph):
        for each in changes:
            each(graph)

    return change


def weekly(prompt="Write the digest."):
    start, write, send = digest()["nodes"]
    read = {"id": "read", "kind": "tool_call", "tool": "board.cards", "args": {"since": "7d"}}
    nodes = start | {"timezone": "Asia/Tokyo"}, read, write | {"prompt": prompt}, send
    return Graph.model_validate({"name": "Weekly digest", **line(*nodes)})


def changed(graph, change, words=""):
    answer = shown(graph)
    change(answer)
    return Graph.model_validate(merged(graph, answer, words))


def kept(words, change, before=None):
    before = before or weekly()
    return as_asked(before, changed(before, change, words), (words,), GROUNDING)


MEDDLING = {
    "schedule": updated("start", schedule="0 8 * * 1"),
    "zone": updated("start", timezone="Europe/Paris"),
    "destination": updated("send", destination=OPS),
    "teammate": updated("write", agent="writer"),
    "name": lambda graph: graph.update(name="News"),
    "prompt": updated("write", prompt="Write a cheerful digest."),
    "argument": updated("read", args={"since": "7d", "stage": "todo"}),
    "step": POLISH,
    "removal": removed("read"),
}


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("an hour earlier, please", "schedule"),
        ("Paris time", "zone"),
        ("send it to ops", "destination"),
        ("let the writer do it", "teammate"),
        ("call it News", "name"),
    ],
)
def test_only_what_was_asked_for_is_taken_from_the_answer(words, asked):
    wanted = changed(weekly(), MEDDLING[asked], words).to_json()
    assert kept(words, all_of(*MEDDLING.values())) == wanted


@pytest.mark.parametrize(
    ("old", "models", "prompt"),
    [
        ("Write the Monday digest.", "Write the Tuesday digest. Add a joke.", None),
        ("It is Monday. Be brief.", "It is Tuesday. Be chatty.", "It is Tuesday. Be brief."),
        ("Write the digest.", "Write the Tuesday digest.", "Write the digest."),
        ("Monday: list it all.", "Give the team a full list each Tuesday", ...),
        ("Schreibe den Bericht für Montag.", "Schreibe den Bericht für Dienstag.", ...),
    ],
)
def test_words_that_the_request_makes_untrue_may_change(old, models, prompt):
    change = all_of(TO_TUESDAY, updated("write", prompt=models))
    prompt = {None: "Write the Tuesday digest.", ...: models}.get(prompt, prompt)
    assert node(kept("make it Tuesday", change, weekly(old)), "write")["prompt"] == prompt


def test_how_far_back_it_reads_may_follow_how_often_it_runs():
    daily = all_of(updated("start", schedule="0 9 * * *"), updated("read", args={"since": "1d"}))
    assert node(kept("make it daily", daily), "read")["args"] == {"since": "1d"}


def test_an_approval_keeps_its_steps_and_nothing_else():
    gate = inserted("write", {"kind": "human", "prompt": "Send it?"})
    assert kept("ask me first", all_of(gate, TO_TUESDAY)) == changed(weekly(), gate).to_json()


@pytest.mark.parametrize(
    "words",
    [
        VAGUE,
        "Tuesday instead of Monday with a polish",
        "every other Tuesday with a polish",
        "make it Tuesday https://example.com/style",
        "make it Tuesday and send it to ops",  # which the model did not read so
        "make it Tuesday, and call it News with a polish",
        "make it Tuesday." + " " * 600 + "Polish it.",
        "Dienstag bitte",
    ],
)
def test_in_doubt_nothing_is_dropped(words):
    assert kept(words, all_of(TO_TUESDAY, POLISH)) is None


def test_the_proposal_says_what_was_left_out(revise, client, member):
    WorkflowFactory(**digest())
    before = deepcopy(stored().definition)
    card = revise(all_of(TO_TUESDAY, POLISH, updated("write", prompt="Write <b>more</b>.")))
    now = card["proposal"]
    assert [what for what, *_ in differences(card)] == ["Schedule"]
    assert (now["ceiling"], now["summary"], now["mismatches"]) == (1, "", [])
    left_out = [(each["what"], each["by"]) for each in now["revision"]["left_out"]]
    assert left_out == [("Instructions of “write”", None), ("New step “Polish”", None)]
    assert "Write <b>more</b>. (not asked for)" in page_text(client, member, f"/cards/{card.id}/")
    card.post("proposal/apply")
    node(before, "start")["schedule"] = TUESDAY
    assert stored().definition == before


def leave_out(card, what, expect=200):
    listed = card["proposal"]["revision"]["differences"]
    [chosen] = [each["id"] for each in listed if each["what"] == what]
    return card.post("proposal/leave-out", {"difference": chosen}, expect)


def test_a_person_leaves_a_difference_out(api, model, revise):
    WorkflowFactory(**digest())
    card = revise(all_of(TO_TUESDAY, POLISH), VAGUE)
    seen = card["proposal"]
    ids = {each["what"]: each["id"] for each in seen["revision"]["differences"]}
    assert (seen["ceiling"], ids["After “write”"]) == (2, None)
    for _ in range(2):
        now = card.post("proposal/leave-out", {"difference": ids["New step “Polish”"]})["proposal"]
    assert (now["ceiling"], len(now["revision"]["left_out"]), len(model.requests)) == (1, 1, 1)
    assert [what for what, *_ in differences(card)] == ["Schedule"]

    def refusal(action, difference=ids["Schedule"]):
        return api.post(f"cards/{card.id}/proposal/{action}", {"difference": difference}, 409)

    assert refusal("apply/?left_out=0")["code"] == "stale_proposal"
    assert refusal("leave-out/", "0123")["code"] == "stale_proposal"
    assert refusal(f"leave-out/?run_id={seen['run_id'] + 1}")["code"] == "stale_proposal"
    card.post("proposal/revise", {"text": "let the writer do it"}, 202)
    assert refusal("leave-out/")["code"] == "build_running"
    model.reply(proposal(digest(schedule=TUESDAY, agent="writer")))
    work()
    leave_out(card, "Teammate of “write”")
    api.post(f"cards/{card.id}/proposal/apply/?left_out=1")
    assert shown(stored().parsed)["nodes"][1:] == shown(Graph(**digest()))["nodes"][1:]
    assert refusal("leave-out/")["code"] == "no_proposal"


def test_a_removed_approval_comes_back_and_its_warning_goes(revise):
    graph = reviewed_loop() | {"max_node_visits": 3}
    WorkflowFactory(**graph)
    card = revise(digest(schedule=TUESDAY), VAGUE)
    assert [each["code"] for each in card["proposal"]["mismatches"]] == ["step_removed"]
    assert leave_out(card, "Removed step “gate”")["proposal"]["mismatches"] == []
    assert [what for what, *_ in differences(card)] == ["Schedule"]


def test_what_the_rest_needs_cannot_be_left_out(revise):
    WorkflowFactory(**digest())

    def loop(graph):
        inserted("write", {"kind": "condition"})(graph)
        graph["edges"][-1]["condition"] = "outcome=succeeded"
        graph["edges"].append({"from": "new", "to": "write", "condition": "outcome=failed"})
        node(graph, "write")["max_visits"] = 3

    card = revise(loop, "check it")
    before = card["proposal"]
    refusal = leave_out(card, "Most rounds of “write”", 409)
    assert (refusal["code"], card["proposal"]) == ("difference_needed", before)
    assert "no person acting" in refusal["message"]


def test_leaving_out_holds_to_the_rules_for_commands(commands, revise):
    gate = inserted("deploy", {"kind": "human", "prompt": "Go on?"})
    card = revise(all_of(gate, updated("write", prompt="Be short.")), "be short, and careful")
    assert [each["code"] for each in card["proposal"]["mismatches"]] == ["feeds_a_command"]
    assert leave_out(card, "Instructions of “write”")["proposal"]["mismatches"] == []
    assert leave_out(card, "New step “new”")["proposal"]["workflow"] == stored().definition


def test_a_forbidden_change_is_refused_though_it_would_be_left_out(commands, revise):
    card = revise(all_of(TO_TUESDAY, removed("gate")))
    assert (card["proposal"], card["error"]["code"]) == (None, "workflow_invalid")


def test_leaving_out_one_difference_keeps_the_others_in_any_order(db):
    chance, before, directory = random.Random(17), weekly(), current_directory()

    def gate(graph):
        graph["nodes"] += [{"id": "ask", "kind": "human"}, {"id": "no", "kind": "output"}]
        next(edge for edge in graph["edges"] if edge["to"] == "send")["to"] = "ask"
        graph["edges"] += [
            {"from": "ask", "to": "no", "label": "Reject"},
            {"from": "ask", "to": "send", "label": "Approve"},
        ]

    def listed(graph):
        found = compare(before, graph, directory)
        return {each.id: each for each in found if each.id and each.node_id != "no"}

    changes = [*MEDDLING.values(), gate]
    for _ in range(60):
        chosen = [each for each in changes if chance.random() < 0.6]
        graph = changed(before, all_of(*chosen), "rename")
        while left := listed(graph):
            difference = left.pop(chance.choice(sorted(left)))
            graph = Graph.model_validate(without(difference, before, graph))
            assert listed(graph).keys() == left.keys(), difference
        assert compare(before, graph, directory) == []
