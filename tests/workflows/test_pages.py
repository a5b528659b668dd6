"""The list of workflows, and a workflow's own pages."""

import html
import json
import re

import pytest

from tests.factories import TeammateFactory, WorkflowFactory, digest, step
from tests.support.accounts import browser_of
from tests.support.html_forms import Page
from tests.support.work import work
from workflows.validation.problems import did_you_mean


def test_every_version_can_be_reached(api, viewer):
    WorkflowFactory(name="Delivery", steps=[step("a")])
    for number in range(2, 13):
        api.patch("workflows/delivery/", {"description": f"Number {number}"})
    assert "All 12 versions" in Page.open(viewer, "/workflows/delivery/").text
    listed = Page.open(viewer, "/workflows/delivery/versions/").html
    assert all(f"/versions/{number}/" in listed for number in range(1, 13))
    for query, since in (("3", 3), ("", 11), ("x", 11), ("99", 11)):
        page = Page.open(viewer, f"/workflows/delivery/versions/12/?since={query}")
        assert f"- description: Number {since} " in page.text


@pytest.mark.parametrize("noun", ["teammate", "channel"])
def test_what_is_deleted_in_use_is_named_before_and_missed_after(api, operator, model, noun):
    api.create("teammates/", {"id": "sales"})
    api.create("channels/", {"id": "sales"})
    WorkflowFactory(**digest(agent="sales", channel="sales"))
    WorkflowFactory(**digest("Of sales, but not by it"))
    assert [use["name"] for use in api.get(f"{noun}s/sales/uses/")] == ["Weekly digest"]
    app = {"teammate": "agents", "channel": "workflows"}[noun]
    assert "Weekly digest" in Page.open(operator, f"/admin/{app}/{noun}/sales/delete/").text
    assert api.post("workflows/weekly-digest/rehearse/")["status"] == "succeeded"
    assert "cannot run" not in Page.open(operator, "/workflows/").text

    api.delete(f"{noun}s/sales/")
    assert f"cannot run It needs the {noun} 'sales'" in Page.open(operator, "/workflows/").text
    assert "It cannot run yet" in Page.open(operator, "/workflows/weekly-digest/").text
    rehearsal = api.post("workflows/weekly-digest/rehearse/")
    assert (rehearsal["status"], rehearsal["deliveries"]) == ("failed", [])
    assert f"the {noun} 'sales'" in rehearsal["error"]["message"]


def test_a_board_misses_a_deleted_teammate(api, viewer):
    TeammateFactory(id="sales")
    WorkflowFactory(name="Calls", steps=[step("call", agent="sales")])
    api.delete("teammates/sales/")
    assert "names the teammate 'sales'" in Page.open(viewer, "/workflows/calls/").text


def test_lists_show_names_in_any_script_and_not_their_ids(transactional_db, api, viewer, model):
    teammate = api.create("teammates/", {"name": "営業"})["id"]
    channel, other = (api.create("channels/", {"name": name})["id"] for name in ("経理", "総務"))
    workflow = WorkflowFactory(**digest("週報", agent=teammate, channel=channel))
    model.default = "Done."
    card = api.add_card(assignee=teammate, step="in_progress")
    run = api.post(f"workflows/{workflow.pk}/run/", expect=202)
    work()
    pictured = (f"/workflows/{workflow.pk}/", f"/runs/{run['id']}/")
    lists = ("/workflows/", f"/runs/?workflow_id={workflow.pk}", f"/channels/{channel}/", "/spend/")
    for path in (*pictured, *lists):
        text = Page.open(viewer, path).text
        assert ("週報" in text, teammate in text) == (True, False), path
    for path in pictured:
        drawn = re.search('data-picture="({.*?)"', browser_of(viewer).get(path).text)[1]
        captions = [node["caption"] for node in json.loads(html.unescape(drawn))["nodes"]]
        assert captions[1:] == ["teammate · 営業", "end · 経理"]
    assert "Delivered to 経理" in Page.open(viewer, pictured[1]).text
    for path in ("/", f"/cards/{card.id}/"):
        assert teammate not in Page.open(viewer, path).text, path
    assert did_you_mean(channel, [other]) == ""
