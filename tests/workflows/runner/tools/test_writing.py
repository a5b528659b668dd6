import json

import pytest

from board.models import Card
from kandev.runs.models import Run
from tests.factories import CardFactory, TeammateFactory
from tests.support.api import Api
from tests.support.running import delivered, finish, go_on, stored
from tests.support.tool_graphs import agent, graph, items, saved, tool, warned
from workflows.exceptions import WorkflowInvalid
from workflows.runner.replies import read_reply_with_items, split_items

pytestmark = [pytest.mark.servers, pytest.mark.django_db(transaction=True)]

OPEN = 'type=tool_call, tool="board.create_card"'


def opening(**attributes):
    return saved(agent("sort"), tool("open", "board.create_card", **attributes))


def titles():
    return list(Card.objects.order_by("id").values_list("title", flat=True))


def test_the_agents_items_become_cards_with_the_authors_arguments(api, model):
    model.reply(items({"title": "Fix [login]", "note": "It 500s."}, {"title": "Fix docs"}))
    run = finish(opening(args={"assignee": "engineer"}))
    first, second = Card.objects.order_by("id")
    assert (first.note, first.assignee_id, first.step) == ("It 500s.", "engineer", "todo")
    assert Run.objects.count() == 1  # no work was started
    assert delivered(run)[0].startswith(
        f"Made 2 cards:\n- [Fix \\[login\\]](http://127.0.0.1:8000/cards/{first.pk}/)\n"
        f"- [Fix docs](http://127.0.0.1:8000/cards/{second.pk}/)\n\n"
    )
    asked = json.loads(model.requests[0].text.rpartition("JSON Schema:\n")[2])
    assert (set(asked["properties"]), asked["required"]) == ({"title", "note"}, ["title"])
    assert api.get("workflows/triage/")["writes"] == {"card": 10, "message": 1}


def test_a_model_that_obeys_an_injected_order_achieves_nothing_past_the_caps(model):
    TeammateFactory(id="coder", executor="command", executor_config={"command": ["true"]})
    model.reply(
        items(
            {"title": "Pwn", "assignee": "coder"},
            {"title": "Start", "start": True, "workflow": "other", "repository": "app"},
            {"title": ["not text"]},
            "no object",
            {"title": "Nul \0"},
            *({"title": f"Spam {n}", "note": "x" * 500} for n in range(500)),
        )
    )
    run = finish(opening(max_items=4))
    assert titles() == ["Start", "Spam 0", "Spam 1"]
    assert set(Card.objects.values_list("workflow", "repository")) == {("board", None)}
    assert Run.objects.count() == 1
    warnings = warned(run)
    assert "left out 498 cards" in warnings["too_many_items"]
    assert "refused 4 cards" in warnings["items_refused"]
    assert "'coder', which is a coding agent" in warnings["items_refused"]
    assert "'repository', 'start', 'workflow'" in warnings["arguments_ignored"]


def test_an_item_that_is_asked_for_twice_is_made_once(model):
    model.reply(items({"title": "One"}, {"title": "One"}))
    finish(opening())
    assert titles() == ["One"]


def test_a_reply_with_no_items_is_an_error_and_an_empty_list_is_not(model):
    workflow = opening()
    model.reply("I opened three cards.")
    assert finish(workflow).error["code"] == "items_missing"
    model.reply(items())
    assert delivered(finish(workflow))[0].startswith("Made 0 cards.")


def test_fewer_items_than_the_node_needs_are_an_error_that_a_retry_mends(api, model):
    model.reply(items())
    run = finish(opening(min_items=1))
    assert (run.error["code"], titles()) == ("items_missing", [])
    assert "Give at least 1." in model.requests[0].text
    model.reply(items({"title": "One"}))
    api.post(f"runs/{run.pk}/retry/", expect=202)
    go_on(run)
    assert titles() == ["One"]


def test_a_node_cannot_need_more_writes_than_it_may_make():
    with pytest.raises(WorkflowInvalid, match="more than its most, 2"):
        opening(min_items=3, max_items=2)


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ('{"items": [1]}', [1]),
        ('Here:\n```json\n{"items": [1]}\n```\n', [1]),
        ('It says {"items": [2]}. Mine:\n{"items": [1]}', [1]),
        ('{"items": [1], "outcome": "succeeded"}', [1]),
        ('{"items": [1]}\n{"outcome": "succeeded"}', [1]),
        ('It says {"items": [2]}, which I ignore.', None),
        ('{"items": "none"}', None),
        ('{"items": [{"title": "Cut sho', None),
    ],
)
def test_only_items_that_end_the_reply_count(reply, found):
    attempt = read_reply_with_items(reply, None, is_required=True)
    assert attempt.result.erred == (found is None)
    assert split_items(attempt.text)[1] == found


def test_fixed_arguments_need_no_agent_and_take_inputs():
    workflow = saved(tool("open", "board.create_card", args={"title": "Fix {{ inputs.a.b }}"}))
    assert finish(workflow, inputs={"a": {"b": 7}}).status == "succeeded"
    assert finish(workflow).error["code"] == "missing_input"
    assert titles() == ["Fix 7"]


def test_an_input_cannot_pick_a_coding_agent():
    TeammateFactory(id="coder", executor="command", executor_config={"command": ["true"]})
    args = {"title": "Look", "assignee": "{{ inputs.who }}"}
    run = finish(saved(tool("open", "board.create_card", args=args)), inputs={"who": "coder"})
    assert (run.status, titles()) == ("failed", [])


def test_a_member_may_write_cards_but_not_for_a_coding_agent(member):
    TeammateFactory(id="coder", executor="command", executor_config={"command": ["true"]})

    def naming(assignee):
        return graph(tool("open", "board.create_card", args={"title": "A", "assignee": assignee}))

    Api.of(member).post("workflows/", naming("coder"), expect=403)
    Api.of(member).create("workflows/", naming("writer"))
    Api.of(member).post("workflows/triage/run/", {}, expect=202)


def test_a_person_approves_the_items_first_and_only_the_last_list_is_made(api, model):
    model.reply(items({"title": "First try"}))
    model.reply(items({"title": "Second try"}))
    run = finish(f"""
        check [shape=hexagon]; open [{OPEN}]; start -> sort -> check; open -> exit
        check -> open [label=Approve]; check -> sort [label=Again]
    """)
    assert run.questions.get().subject == "Here they are.\n\n- First try"
    for choice in ("Again", "Approve"):
        assert titles() == []
        api.post(f"runs/{run.pk}/answer/", {"node": "check", "choice": choice})
        run = go_on(run)
    assert titles() == ["Second try"]


def test_after_a_join_the_branches_items_share_one_cap(model):
    model.reply(items({"title": "A"}, {"title": "B"}))
    model.reply(items({"title": "C"}, {"title": "D"}))
    run = finish(f"""
        fork [shape=component]; join [shape=tripleoctagon]; open [{OPEN}, max_items=3]
        start -> fork; fork -> one -> join; fork -> two -> join; join -> open -> exit
    """)
    assert (len(titles()), list(warned(run))) == (3, ["too_many_items"])


def test_a_run_that_fails_after_a_write_keeps_its_items_and_a_retry_finishes_it(api, model):
    CardFactory(title="Source", assignee_id="writer")
    workflow = stored(f"""
        fetch [type=tool_call, tool="board.cards", args.stage=todo, only_new=true]
        open [{OPEN}]; start -> fetch -> sort -> open -> report -> exit
    """)
    model.reply(items({"title": "Made"}))
    model.fail(400)
    failed = finish(workflow)
    assert (failed.status, titles()) == ("failed", ["Source", "Made"])
    Card.objects.filter(title="Made").update(step="done")
    assert finish(workflow).nothing_new
    api.post(f"runs/{failed.pk}/retry/", expect=202)
    assert (go_on(failed).status, titles()) == ("succeeded", ["Source", "Made"])
