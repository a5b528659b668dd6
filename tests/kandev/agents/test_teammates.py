"""Choosing a teammate's tools and models, in the API, the admin and the console."""

import pytest

from kandev.access.roles import COMMAND_LINE, Actor
from kandev.agents.models import Teammate
from kandev.agents.teammates import models_in_use, save_teammate
from kandev.connections.services import create_connection, delete_connection
from kandev.exceptions import Forbidden, Gone
from kandev.models import AuditEntry
from kandev.ops.backups.restore import restore_backup
from tests.support.accounts import browser_of
from tests.support.api import Api
from tests.support.html_forms import Page
from tests.support.tiers import ROOT

BOARD_TOOLS = ["board.cards", "board.runs", "board.spend"]
WRITER = "teammates/writer/"
ADMIN = "/admin/agents/teammate/writer/change/"


@pytest.fixture
def tracker(api):
    """A connection whose tool the writer has."""
    create_connection(COMMAND_LINE, id="tracker", kind="http", config={"url": "http://127.0.0.1/"})
    api.patch(WRITER, {"tools": ["tracker.get"]})


def writer():
    return Teammate.objects.get(pk="writer")


def trail():
    entries = AuditEntry.objects.filter(subject="teammate writer").order_by("pk")
    return [(each.by, each.detail) for each in entries]


def test_a_new_homes_teammates_read_the_board_and_an_added_one_has_no_tools(api):
    assert [each["tools"] for each in api.list("teammates/")] == [BOARD_TOOLS] * 4
    added = api.create("teammates/", {"id": "new"})
    assert (added["tools"], added["max_calls"], added["fallback_model"]) == ([], 10, "")


def test_the_upgrade_grants_no_tools(transactional_db, settings, tmp_path):
    settings.KANDEV_HOME = tmp_path
    restore_backup(ROOT / "tests/stored/0.1.0.tar.gz")
    stored = dict(Teammate.objects.values_list("id", "tools"))
    assert {"assistant", "writer", "coder"} <= stored.keys()
    assert not any(stored.values())


def test_a_change_is_stored_and_audited_once(api):
    change = {"tools": ["git.search", "board.cards", "git.search"], "max_calls": 3}
    change |= {"fallback_model": "local", "seen": api.get(WRITER)}
    for _ in range(2):  # a second click
        assert api.patch(WRITER, change)["tools"] == ["git.search", "board.cards"]
    assert (writer().max_calls, writer().fallback_model) == (3, "local")
    detail = "granted git.search; revoked board.runs, board.spend; set max_calls to 3"
    assert trail() == [("olive", f"{detail}; set fallback_model to local")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tools": ["board.create_card"]}, "'board.create_card' writes"),
        ({"tools": ["board.cards", "board.crads"]}, "no tool 'board.crads'"),
        ({"tools": "board.cards"}, "list"),
        ({"tools": ["board.cards"] * 101}, "100"),
        ({"tools": ["git.search"], "executor": "claude"}, "coding agent"),
        ({"max_calls": 0}, "1"),
        ({"max_calls": 101}, "100"),
        ({"max_calls": "3"}, "integer"),
        ({"model": "nobody:gpt-5"}, "nobody"),
        ({"fallback_model": "nobody:gpt-5"}, "nobody"),
    ],
)
def test_a_wrong_choice_is_refused_by_its_field(api, change, words):
    before = api.get(WRITER)
    assert words in api.patch(WRITER, change, 400)["fields"][next(iter(change))]
    assert words in api.post("teammates/", {"id": "new", **change}, 400)["message"]
    assert (api.get(WRITER), trail()) == (before, [])


@pytest.mark.parametrize("spec", ["openai:gpt-5", "Anthropic: claude", "local", "none", ""])
def test_a_built_in_provider_may_be_named_before_it_is_set_up(api, spec):
    assert api.patch(WRITER, {"model": spec, "fallback_model": spec})["model"] == spec


def test_a_named_provider_may_be_chosen_once_it_exists(api):
    choice = {"model": "lab:llama3:8b", "fallback_model": "lab:small"}
    assert "no provider 'lab'" in api.patch(WRITER, choice, 400)["message"]
    api.create("providers/", {"id": "lab", "protocol": "openai", "url": "http://127.0.0.1:9/v1"})
    assert api.patch(WRITER, choice)["fallback_model"] == "lab:small"


def test_a_fallback_is_among_the_models_in_use(api):
    api.patch(WRITER, {"fallback_model": "local:small"})
    assert "local:small" in models_in_use()


def test_one_that_becomes_a_coding_agent_loses_its_tools(api):
    assert api.put(WRITER, api.get(WRITER) | {"executor": "claude"})["tools"] == []
    api.patch(WRITER, {"tools": ["board.cards"]}, 400)


def test_only_an_operator_in_person_grants_tools(agent_api, member, operator):
    for caller in (agent_api, Api.of(member)):
        caller.patch(WRITER, {"tools": ["git.search"]}, 403)
    teammate = writer()
    teammate.tools.append("git.search")
    with pytest.raises(Forbidden, match="grant tools"):
        save_teammate(teammate, Actor(operator, is_agent=True))
    assert writer().tools == BOARD_TOOLS


def test_a_stale_edit_does_not_grant_again_what_was_revoked(api, operator):
    seen, page = api.get(WRITER), Page.open(operator, ADMIN)
    api.patch(WRITER, {"tools": []})
    stale = {"tools": seen["tools"], "max_calls": 4, "seen": seen}
    assert api.patch(WRITER, stale, 409)["code"] == "edit_conflict"
    page.fill({"max_calls": "4"}).press("Save")
    assert (writer().tools, writer().max_calls) == ([], 4)


def test_saving_does_not_bring_back_a_deleted_teammate(api):
    teammate = writer()
    api.delete(WRITER)
    with pytest.raises(Gone):
        save_teammate(teammate, COMMAND_LINE)


def test_a_connection_knows_its_teammates(api, tracker):
    [use] = api.get("connections/tracker/")["used_by"]
    assert (use["id"], use["tools"]) == ("teammate:writer", ["tracker.get"])
    api.delete("connections/tracker/")
    assert AuditEntry.objects.latest("pk").detail == "Used by teammate:writer"


def test_a_tool_that_has_gone_is_shown_and_blocks_no_edit(api, operator, tracker):
    delete_connection("tracker", COMMAND_LINE)
    edited = api.patch(WRITER, {"tools": ["tracker.get", "board.cards"], "role": "Writes."})
    assert edited["missing_tools"] == ["tracker.get"]
    assert "tracker.get is missing" in browser_of(operator).get("/agents/").text
    page = Page.open(operator, ADMIN)
    assert "tracker.get (missing)" in page.text
    page.fill({"max_calls": "2"}).press("Save")
    assert (writer().tools, writer().max_calls) == (["tracker.get", "board.cards"], 2)
    api.patch("teammates/engineer/", {"tools": ["tracker.get"]}, 400)


def test_the_admin_offers_reading_tools_and_refuses_what_the_api_does(operator, viewer):
    page = Page.open(operator, ADMIN)
    assert "git.search" in page.boxes["tools"]
    assert "board.create_card" not in page.boxes["tools"]
    page = page.fill({"tools": ["git.search"], "executor": "claude"}).press("Save")
    assert "cannot be granted any" in page.text
    page = page.fill({"executor": "", "fallback_model": "nobody:x"}).press("Save")
    assert (writer().tools, "errorlist" in page.html) == (BOARD_TOOLS, True)
    page.fill({"fallback_model": ""}).press("Save")
    assert writer().tools == ["git.search"]
    assert "git.search" in Page.open(viewer, ADMIN).text


def test_the_console_has_forms_only_for_those_who_may_change_teammates(api, operator, member):
    api.patch("teammates/engineer/", {"executor": "claude"})
    assert browser_of(operator).get("/agents/teammates/writer/").text.count('name="max_calls"') == 1
    page = Page.open(member, "/agents/")
    assert "max_calls" not in page.values
    assert "Reads with board.cards board.runs board.spend" in page.text
    assert "The local model is offered none" in page.text
