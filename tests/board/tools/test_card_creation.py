"""`board.create_card`."""

import pytest

from board.models import Card
from kandev.access.roles import Actor
from kandev.connections.registry import find_tool
from kandev.connections.tools import ToolError, WriteRequest
from kandev.exceptions import Forbidden, Refusal
from kandev.runs.models import Run
from tests.factories import TeammateFactory, WorkflowFactory, digest, step
from tests.support.accounts import browser_of
from tests.support.tool_graphs import agent, graph, tool


@pytest.fixture
def run(db):
    return Run.objects.create(kind="workflow", workflow_id="triage", status="succeeded")


@pytest.fixture(autouse=True)
def coder(db):
    return TeammateFactory(id="coder", executor="command", executor_config={"argv": ["true"]})


def write(run, fixed=None, **chosen):
    fixed = fixed or {}
    return find_tool("board.create_card").write(WriteRequest(chosen | fixed, "k", run, set(fixed)))


def authorize(user, **args):
    find_tool("board.create_card").authorize(args, Actor(user))


def test_the_card_says_which_run_made_it(run, api, viewer):
    TeammateFactory(id="qa", name="Test Lead")
    receipt = write(run, title=" Fix\nthe <b>crash\0", note="Steps", assignee="test lead")
    [card] = api.list("cards/")
    assert (card["title"], card["note"], card["assignee"]) == ("Fix the <b>crash", "Steps", "qa")
    assert (card["step"], card["created_by_run"]) == ("todo", run.pk)
    path = f"/cards/{card['id']}/"
    assert receipt.url.endswith(path)
    name, link = str(run), f'href="{run.get_absolute_url()}"'
    assert link in browser_of(viewer).get(path).text
    run.delete()
    page = browser_of(viewer).get(path).text
    assert (name in page, link in page) == (True, False)


def test_it_starts_no_work_where_the_first_step_would(run):
    board = WorkflowFactory(steps=[step("a", auto=True), step("b")])
    write(run, {"workflow": board.pk, "start": False}, title="Later")
    assert (Card.objects.get().step, list(Run.objects.all())) == ("a", [run])


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"title": " \n"}, "needs a title"),
        ({"title": "x" * 501}, "needs a title"),
        ({"title": "A", "assignee": "nobody"}, "no teammate 'nobody'"),
        ({"title": "A", "assignee": "coder"}, "coding agent"),
        ({"title": "A", "assignee": "CODER "}, "coding agent"),
        ({"title": "A", "repository": "app"}, "no repository 'app'"),
    ],
)
def test_a_bad_item_makes_no_card(run, chosen, cause):
    with pytest.raises(ToolError, match=cause) as raised:
        write(run, **chosen)
    assert (raised.value.code, Card.objects.count()) == ("bad_item", 0)


def test_only_an_author_who_may_run_programs_can_reach_a_coding_agent(run, member, operator):
    board = WorkflowFactory(steps=[step("a"), step("b", agent="coder")])
    for args in ({"assignee": "coder"}, {"workflow": board.pk}):
        with pytest.raises(Forbidden, match="coding agent"):
            authorize(member, **args)
        with pytest.raises(ToolError, match="coding agent"):
            write(run, title="From an input", **args)
        authorize(operator, **args)
        write(run, args, title="Fixed")
    assert [card.title for card in Card.objects.all()] == ["Fixed", "Fixed"]
    authorize(member, assignee="assistant", start=False)
    offered = find_tool("board.create_card").parameters["properties"]["assignee"]["description"]
    assert ("assistant" in offered, "coder" in offered) == (True, False)


def test_what_the_author_got_wrong_is_refused_and_is_no_bad_item(run, operator):
    with pytest.raises(Refusal) as refused:
        authorize(operator, start=True)
    with pytest.raises(ToolError) as failed:
        write(run, {"start": True}, title="A")
    assert refused.value.code == failed.value.code == "start_needs_assignee"


def test_an_argument_that_names_nothing_is_a_problem_at_its_node(api, run):
    for name, value, code in (
        ("assignee", "nobody", "unknown_teammate"),
        ("workflow", WorkflowFactory(**digest()).pk, "unknown_board"),
        ("repository", "app", "unknown_repository"),
    ):
        opening = tool("open", "board.create_card", args={name: value})
        [problem] = api.post("workflows/", graph(agent("sort"), opening), expect=400)["problems"]
        assert (problem["code"], problem["node_id"]) == (code, "open")
        assert problem["field"] == f"nodes[2].args.{name}"
        with pytest.raises(ToolError) as failed:
            write(run, {name: value}, title="A")
        assert failed.value.code == code
    assert problem["message"].endswith("There is no repository 'app'. Add it, or choose another.")
    opening["args"] = {"repository": "{{ inputs.repository }}"}
    api.post("workflows/", graph(agent("sort"), opening), expect=201)


def test_a_full_step_takes_no_card(run):
    fixed = {"workflow": WorkflowFactory(steps=[step("a", wip_limit=1), step("b")]).pk}
    write(run, fixed, title="One")
    with pytest.raises(ToolError, match="limit of 1") as raised:
        write(run, fixed, title="Two")
    assert raised.value.code == "step_full"
