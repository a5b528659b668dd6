"""A hosted model's proposals that read, write and mail."""

import json

import pytest

from kandev.connections.models import Connection
from tests.factories import proposal
from tests.support.tool_graphs import agent, graph, tool

READ = tool("read", "board.cards", args={"stage": "done", "since": "last_run"})
WRITE = tool("open", "board.create_card", max_items=3)
MAIL = {"kind": "email", "target": "jo@example.com"}


def codes(remarks):
    return [remark["code"] for remark in remarks]


def test_the_model_sees_the_tools_and_no_address_or_secret(model, build):
    config = {"url": "http://127.0.0.1:9/private"}
    Connection.objects.create(id="tracker", kind="http", config=config, secret="s3cret-token")
    build()
    [request] = model.requests
    assert all(name in request.text for name in ("tracker.get", "board.create_card", "tool_call"))
    assert not any(hidden in json.dumps(request.body) for hidden in ("s3cret", "/private"))


def test_a_proposal_says_what_it_reads_and_the_most_that_it_writes(admin_client, build):
    as_text = READ | {"args": json.dumps(READ["args"])}
    card = build(proposal(graph(as_text, agent("sort"), WRITE)))
    stamped = card["proposal"]
    assert stamped["tool_calls"] == [
        "Reads cards (stage: done), since its last run, through board.cards.",
        "Writes at most 3 cards, through board.create_card.",
    ]
    assert stamped["writes"]["card"] == 3
    page = admin_client.get(f"/cards/{card['id']}/").text
    assert all(words in page for words in ("since its last run", "3 cards", "data-real-reads"))


@pytest.mark.parametrize(("since", "words"), [("7d", "7 days"), ("24h", "day"), ("2h", "2 hours")])
def test_how_far_back_it_reads_is_in_words(build, since, words):
    card = build(proposal(graph(READ | {"args": {"since": since}}, agent("sort"))))
    assert f"of the last {words}," in card["proposal"]["tool_calls"][0]


def test_a_scheduled_proposal_that_reads_nothing_has_a_notice(build):
    assert "no_data" in codes(build()["proposal"]["notices"])


def test_a_proposal_says_why_it_could_not_run_today(admin_client, build, settings):
    mailing = proposal(graph(READ, agent("write"), destination=MAIL))
    card = build(mailing, title="Mail JO@example.com.")
    assert codes(card["proposal"]["obstacles"]) == ["email_not_configured"]
    assert "no server is set up" in admin_client.get(f"/cards/{card['id']}/").text
    settings.EMAIL_HOST = "127.0.0.1"
    assert card["proposal"]["obstacles"] == []
    settings.KANDEV_MODEL = "none"
    assert codes(card["proposal"]["obstacles"]) == ["no_model"]


def test_the_owner_needs_no_address(build):
    owner = {"kind": "owner", "target": None}
    card = build(proposal(graph(READ, agent("write"), destination=owner)), title="Send me it")
    assert (card["step"], card["proposal"]["obstacles"]) == ("in_review", [])


REFUSED = {
    "invented address": (graph(agent("write"), destination=MAIL), "does not name"),
    "unknown tool": (graph(tool("read", "jira.issues"), agent("write")), "jira"),
    "wrong argument": (graph(READ | {"args": {"colour": "red"}}, agent("write")), "colour"),
    "arguments that are no JSON": (graph(READ | {"args": "{stage"}, agent("write")), "args"),
    "a write with no agent": (graph(READ, WRITE), "open"),
    "the author's choice": (
        graph(agent("sort"), WRITE | {"args": {"workflow": "board"}}),
        "only a person may choose",
    ),
}


@pytest.mark.parametrize(("refused", "saying"), REFUSED.values(), ids=REFUSED)
def test_what_the_model_may_not_propose_never_reaches_review(build, refused, saying):
    shown = build(proposal(refused), title="Mail mojo@example.com").read()
    assert (shown["step"], shown["error"]["code"]) == ("todo", "workflow_invalid")
    assert saying in shown["error"]["message"]


@pytest.mark.parametrize("automatable", [True, False])
def test_a_task_that_lacks_a_connection_stays_marked(model, build, automatable):
    answer = {"automatable": automatable, "reason": "No data.", "missing": "Connect Jira."}
    shown = build(answer).read()
    assert (shown["step"], shown["deliverable"], shown["proposal"]) == ("todo", "workflow", None)
    assert (shown["error"]["code"], len(model.requests)) == ("decided_nothing", 1)
    assert "Connect Jira." in shown["note"]
