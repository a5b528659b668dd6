"""What the lists of runs, a run's page and Spend say."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from kandev.agents.models import Price
from kandev.agents.templatetags.providers import without_a_price
from kandev.runs.models import Budget, Run
from kandev.templatetags.console import cost, money
from tests.factories import CardFactory, WorkflowFactory, digest
from tests.support.running import checked, finish, stored
from tests.support.tool_graphs import agent, saved, tool
from tests.support.work import work
from workflows.editing.pictures import picture_of_run
from workflows.templatetags.workflow_runs import named_inputs


def test_runs_are_listed_by_title_with_their_cost(model, member, read):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            read(member, "/runs/")
        return len(captured)

    CardFactory(title="Compare hosts", step="in_progress")
    work()
    queries()
    few = queries()
    Price.objects.create(model="openai:stand-in", input=100, output=100)
    finish(WorkflowFactory(**digest()))
    newer, _, older = read(member, "/runs/").partition("Compare hosts succeeded")
    assert "Weekly digest succeeded" in newer
    assert ("cost 0.0018" in newer, "cost unknown" in older) == (True, True)
    assert queries() == few


def test_a_queued_run_is_not_said_to_be_running(model, member, read):
    card = CardFactory(title="Compare hosts", step="in_progress")
    run = Run.objects.get()
    for path in ("/", card.get_absolute_url(), run.get_absolute_url(), "/runs/?status=pending"):
        page = read(member, path)
        assert "queued" in page
        assert "pending" not in page.lower()
        assert "running" not in page.partition("Compare hosts")[2]
        assert "is working on" not in page


def test_retry_says_when_it_runs_an_old_version(model, api, operator, read):
    workflow = WorkflowFactory(**digest())
    model.fail(400)
    run = finish(workflow)
    pages = (run.get_absolute_url(), "/needs-you/")
    assert not any("Retry goes on" in read(operator, page) for page in pages)
    api.patch(f"workflows/{workflow.pk}/", {"description": "Mended"})
    assert all("Retry goes on with version 1" in read(operator, page) for page in pages)
    assert "Run version 2 from the start" in read(operator, pages[0])


def test_a_failed_run_is_started_anew_once_and_only_as_the_version_seen(model, api, operator, read):
    workflow = WorkflowFactory(**digest())
    model.fail(400)
    run = finish(workflow, inputs={"order": 2**60 + 1})
    restart, retry = f"runs/{run.pk}/restart/", f"runs/{run.pk}/retry/"
    for words in ("Mended", "Mended again"):
        api.patch(f"workflows/{workflow.pk}/", {"description": words})
    assert "at version 3 now" in api.post(restart, {"version": 2}, 409)["message"]
    new = Run.objects.get(pk=api.post(restart, {"version": 3}, 202)["id"])
    assert (new.version, new.order["inputs"]) == (3, {"order": 2**60 + 1})
    said = f"olive started {new} in its place."
    assert all(said in api.post(path, expect=409)["message"] for path in (restart, retry))
    page = read(operator, run.get_absolute_url())
    assert (said in page, "Retry" in page, "from the start" in page) == (True, False, False)
    assert "Nothing needs you" in read(operator, "/needs-you/")
    assert "under way already" in api.post(f"runs/{new.pk}/retry/", expect=409)["message"]


def test_a_gate_says_when_and_how_it_will_answer_itself(member, read, clock):
    ways = 'start -> ask; ask -> exit [label="[Y] Yes"]; ask -> exit [label="No"]'
    run = finish(f'ask [shape=hexagon, timeout="2h", "human.default_choice"="Yes"]; {ways}')
    due = timezone.localtime() + timedelta(hours=2)
    for page in (run.get_absolute_url(), "/needs-you/"):
        assert f"{due:%H:%M %Z} , it answers itself with “Yes”" in read(member, page)
    patient = finish(f"ask [shape=hexagon]; {ways}")
    assert "answers itself" not in read(member, patient.get_absolute_url())


def test_a_delivery_to_the_owner_is_on_its_runs_page(model, member, read):
    workflow = saved(agent("a"), destination={"kind": "owner"})
    model.default = "All quiet."
    first, repeat = finish(workflow), finish(workflow)
    assert "Delivered to its owner, operator All quiet." in read(member, repeat.get_absolute_url())
    assert "To its owner, operator." in read(member, first.get_absolute_url())


@pytest.mark.parametrize(
    ("outcomes", "mark"),
    [
        (["failed", "succeeded"], "✓ succeeded, visit 2"),
        (["succeeded", "succeeded", "failed"], "✕ failed, visit 3"),
        (["succeeded", "succeeded"], "✓ succeeded \N{MULTIPLICATION SIGN}2"),
    ],
)
def test_a_node_is_marked_only_with_what_happened(outcomes, mark):
    picture = picture_of_run(checked("start -> a -> exit").ir, [("a", o) for o in outcomes], [])
    assert [node["mark"] for node in picture["nodes"] if node["id"] == "a"] == [mark]


def test_money_is_never_rounded_to_nothing():
    amounts = ["0", "0.00001", "0.004", "0.5", "1234.56789"]
    shown = ["0.00", "under 0.0001", "0.004", "0.50", "1,234.5679"]
    assert [money(Decimal(each)) for each in amounts] == shown
    least = ["unknown", "unknown", "at least 0.004", "at least 0.50", "at least 1,234.5678"]
    assert [cost(Decimal(each), has_unpriced=True) for each in amounts] == least


def test_no_price_is_asked_for_a_provider_that_is_gone(db):
    assert without_a_price(["gone:m1", "openai:m1", "claude:m1"]) == ["openai:m1", "claude:m1"]


def test_spend_tells_an_unknown_cost_from_none_and_names_the_model(model, operator, read):
    finish(WorkflowFactory(**digest()))
    Budget.objects.update(cost="0.004")
    page = read(operator, "/spend/?measure=cost")
    assert "Cost today unknown of 0.004" in page
    assert "0.00 " not in page
    assert "No price is set for openai:stand-in. Set prices" in page
    Price.objects.create(model="openai:stand-in", input=100, output=100)
    Budget.objects.update(cost=None)
    finish(WorkflowFactory(**digest("Priced")))
    page = read(operator, "/spend/?measure=cost")
    assert "Cost today at least 0.0018" in page
    assert "Set prices" not in page


def test_an_agent_that_reports_no_usage_is_not_said_to_be_free(operator, read):
    Run.objects.create(kind="turn", status="succeeded").calls.create(teammate="coder", model="cli")
    assert "coder unknown unknown" in read(operator, "/spend/?measure=cost")
    assert "In all 1 0 unknown" in read(operator, "/morning/")


def test_the_inputs_that_a_graph_names_are_offered():
    report = checked(
        """a [prompt="{{ inputs.city }} {{ inputs.days | default(3) }} {{ goal }}"]
        t [shape=parallelogram, script="echo $INPUT_UNITS"]; start -> a -> t -> exit"""
    )
    needed = {name: each["is_needed"] for name, each in named_inputs(report).named.items()}
    assert needed == {"city": True, "days": False, "units": False}


def test_a_rehearsal_offers_the_outcomes_that_edges_test(api):
    workflow = stored(
        """start -> a; a -> exit; a -> b [condition="outcome=escalate"]; b -> exit
        a -> c [condition="context.risk=high"]; c -> exit"""
    )
    path = f"workflows/{workflow.pk}/rehearse/"
    assert api.post(path)["picks"]["a"] == ["failed", "error", "escalate", "risk=high"]
    for word, reached in (("escalate", "b"), ("risk=high", "c")):
        steps = api.post(path, {"outcomes": {"a": [word]}})["steps"]
        assert steps[2]["name"] == reached


def test_a_workflow_that_reads_can_be_rehearsed_on_real_data(member, read):
    workflow = saved(tool("read", "board.cards"), agent("a"))
    assert "Rehearse on today's data" in read(member, workflow.get_absolute_url())
