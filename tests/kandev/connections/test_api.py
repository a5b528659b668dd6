"""Connections in the API, the admin, backups, the audit trail and doctor."""

import logging
import tarfile
from pathlib import Path

import pytest
from django.contrib.auth.models import Permission
from django.core.management import call_command
from django.db import connection as database

from kandev.connections.health import check_connections
from kandev.connections.models import Connection
from kandev.encryption import encrypt
from kandev.exceptions import Refusal
from kandev.models import AuditEntry
from kandev.ops.backups.backup import take_backup
from kandev.ops.backups.restore import restore_backup
from tests.factories import UserFactory
from tests.support import mcp_git
from tests.support.accounts import browser_of
from tests.support.api import Api
from tests.support.html_forms import Page
from tests.support.http_source import HttpSource, as_json, status
from tests.support.tool_graphs import graph, saved, tool
from tests.support.work import work

SECRET = "planted-tracker-secret"
TRACKER = "connections/tracker/"
PROGRAM = {
    "command": "no-such-program",
    "args": ["--token", "planted-1", "--key=planted-2", "db://me:planted-3@host/db", "--verbose"],
    "env": {"ANY": "planted-4"},
}


@pytest.fixture
def source():
    with HttpSource() as server:
        issues = [{"number": n, "title": f"Issue {n}", "body": "x" * 900} for n in range(7)]
        server.serve("/issues", as_json({"data": issues}))
        yield server


@pytest.fixture
def tracker(api, source):
    config = {"url": f"{source.url}/issues", "items": "data", "id": "number"}
    body = {"id": "tracker", "kind": "http", "config": config, "secret": f" {SECRET}\n"}
    assert api.create("connections/", body)["config"] == config
    return api.get(TRACKER)


def stored(id="tracker"):
    return Connection.objects.get(pk=id)


def test_the_built_in_connections_stay_and_stay_single(api):
    assert [each["id"] for each in api.list("connections/")] == ["board", "git"]
    assert api.delete("connections/git/", 409)["code"] == "built_in"
    assert "built in" in api.post("connections/", {"id": "b", "kind": "board"}, 400)["message"]
    assert api.patch("connections/git/", {"secret": "x"}, 400)["fields"].keys() == {"secret"}
    api.add_card("A real card")
    assert api.post("connections/board/test/")["items"][0]["title"] == "A real card"
    assert api.post("connections/git/test/")["count"] == 0


def test_they_come_back_after_a_flush_and_with_an_old_backup(transactional_db, settings, tmp_path):
    call_command("flush", interactive=False, verbosity=0)
    assert [each.pk for each in Connection.objects.all()] == ["board", "git"]
    settings.KANDEV_HOME = tmp_path
    restore_backup(Path(__file__).parents[2] / "stored/0.1.0.tar.gz")
    assert [each.pk for each in Connection.objects.all()] == ["board", "git"]


def test_tools_are_listed_for_every_reader(tracker, viewer):
    tools = {tool["name"]: tool for tool in Api.of(viewer).list("tools/")}
    assert [name for name, tool in tools.items() if tool["writes"]] == ["board.create_card"]
    assert {"board.cards", "git.commits", "tracker.get"} < tools.keys()
    assert tools["board.cards"].keys() == {"name", "description", "writes", "parameters"}
    assert tools["board.create_card"]["parameters"]["required"] == ["title"]


def test_a_test_shows_a_few_real_items_or_the_failure(api, tracker, source):
    sample = api.post(f"{TRACKER}test/")
    assert (sample["count"], len(sample["items"])) == (7, 5)
    assert (sample["items"][1]["title"], len(sample["items"][1]["data"]["body"])) == (
        "Issue 1",
        501,
    )
    assert source.requests[0].headers["Authorization"] == f"Bearer {SECRET}"
    source.serve("/issues", status(401))
    assert "'tracker'" in api.post(f"{TRACKER}test/", expect=424)["message"]


def test_the_secret_is_kept_unless_it_is_given(api, tracker):
    assert ("secret" in tracker, tracker["has_secret"]) == (False, True)
    api.put(TRACKER, tracker)
    for body in ({"name": "Ours"}, {"secret": None}, {"secret": "(hidden)"}):
        api.patch(TRACKER, body)
    assert (stored().secret, stored().name) == (SECRET, "Ours")
    assert not api.patch(TRACKER, {"secret": ""})["has_secret"]


def test_the_secret_does_not_follow_the_address_to_another_server(api, tracker, source):
    api.patch(TRACKER, {"config": {"url": f"{source.url}/other"}})
    for url in ("http://127.0.0.1:1/", source.url.replace("http", "https"), "http://a.invalid"):
        assert api.patch(TRACKER, {"config": {"url": url}}, 400)["fields"].keys() == {"secret"}
    assert (stored().secret, stored().config) == (SECRET, {"url": f"{source.url}/other"})
    api.patch(TRACKER, {"config": {"url": "http://a.invalid"}, "secret": "another"})
    assert stored().secret == "another"


@pytest.mark.parametrize(
    ("wrong", "place"),
    [
        ({"id": "a.b"}, "id"),
        ({"kind": "ftp"}, "kind"),
        ({"config": []}, "config"),
        ({"config": {}}, "config.url"),
        ({"config": {"url": "tracker.invalid"}}, "config.url"),
        ({"config": {"url": "http://a.invalid/?key=(hidden)"}}, "config.url"),
        ({"config": {"url": "http://a.invalid", "itmes": "x"}}, "config.itmes"),
        ({"kind": "mcp", "config": {"command": "x", "args": [1]}}, "config.args[0]"),
        ({"kind": "mcp", "config": {"command": "x", "env": {"A": "(hidden)"}}}, "config.env"),
        ({"secret": "two\nlines"}, "secret"),
        ({"secret": "x" * 4_001}, "secret"),
    ],
)
def test_a_fault_names_its_field(api, wrong, place):
    body = {"id": "new", "kind": "http", "config": {"url": "http://a.invalid"}} | wrong
    assert list(api.post("connections/", body, 400)["fields"]) == [place]
    assert Connection.objects.count() == 2


def test_an_id_a_kind_and_a_newer_change_are_not_overwritten(api, tracker):
    assert api.post("connections/", tracker, 409)["code"] == "id_taken"
    assert list(api.patch(TRACKER, {"kind": "feed"}, 400)["fields"]) == ["kind"]
    seen = {"seen": tracker["digests"]}
    api.patch(TRACKER, {"secret": "new", **seen})
    assert api.patch(TRACKER, {"secret": "stale", **seen}, 409)["code"] == "edit_conflict"


def test_credentials_in_settings_are_hidden_and_survive_being_sent_back(api, agent_api, member):
    feed = {"url": "https://a.invalid/rss?lang=en&api_key=planted-5"}
    for kind, config in (("mcp", PROGRAM), ("feed", feed)):
        shown = api.create("connections/", {"id": kind, "kind": kind, "config": config})
        assert "planted" not in str(shown)
        api.put(f"connections/{kind}/", shown)
        assert config.items() <= stored(kind).config.items()
    assert shown["config"]["url"].endswith("?lang=en&api_key=(hidden)")
    for reader in (agent_api, Api.of(member)):
        assert set(reader.get("connections/mcp/")["config"]["args"]) == {"(hidden)"}
        assert "lang=(hidden)" in reader.get("connections/feed/")["config"]["url"]
    moved = {"url": shown["config"]["url"].replace("a.invalid", "b.invalid")}
    assert list(api.patch("connections/feed/", {"config": moved}, 400)["fields"]) == ["config.url"]


def test_only_who_may_run_programs_sets_up_a_program(api, tmp_path):
    user = UserFactory(role="member")
    user.user_permissions.set(Permission.objects.filter(content_type__app_label="connections"))
    theirs, started = Api.of(user), tmp_path / "started"
    program = {"command": "touch", "args": [str(started)], "reads": ["any"]}
    theirs.post("connections/", {"id": "a", "kind": "mcp", "config": program}, 403)
    theirs.create("connections/", {"id": "a", "kind": "mcp", "config": {"url": "http://a.invalid"}})
    theirs.patch("connections/a/", {"config": program}, 403)
    assert not started.exists()
    api.create("connections/", {"id": "b", "kind": "mcp", "config": PROGRAM})
    theirs.patch("connections/b/", {"config": {"url": "http://a.invalid"}}, 403)


def test_a_real_servers_tools_are_listed_ticked_and_checked_by_doctor(api, tmp_path):
    server = mcp_git.connection(mcp_git.make_repository(tmp_path), writes=["git_commit"])
    api.create("connections/", {"id": "repo", **server})
    ticked = {t["name"]: t["writes"] for t in api.list("tools/") if t["name"].startswith("repo.")}
    assert ticked == {"repo.git_log": False, "repo.git_commit": True}
    offered = api.post("connections/repo/discover/")["tools"]
    assert "git_status" in [each["name"] for each in offered]
    assert "writes with git_commit" in AuditEntry.objects.get(action="added").detail
    config = stored("repo").config
    config["tools"]["git_log"]["parameters"] = {"type": "object"}
    Connection.objects.filter(pk="repo").update(config=config)
    finding = check_connections()
    assert (finding.status, "repo.git_log" in finding.message) == ("warning", True)


def test_a_server_that_speaks_no_mcp_is_not_quoted(api, source):
    config = {"url": f"{source.url}/issues"}
    api.create("connections/", {"id": "a", "kind": "mcp", "config": config})
    assert api.post("connections/a/discover/", expect=424)["message"] == (
        "The connection 'a' did not answer as an MCP server does. Check its address or its command."
    )
    assert AuditEntry.objects.filter(action="listed the tools of").count() == 1


def test_a_member_uses_a_tool_and_cannot_test_it(transactional_db, tracker, member, source):
    theirs = Api.of(member)
    theirs.post(f"{TRACKER}test/", expect=403)
    assert source.requests == []
    theirs.create("workflows/", graph(tool("fetch", "tracker.get")))
    run = theirs.post("workflows/triage/run/", expect=202)
    work()
    run = theirs.get(f"runs/{run['id']}/")
    assert (run["status"], run["sources"][0]["items"]) == ("succeeded", 7)


def test_deleting_says_which_workflows_use_it(api, tracker, operator):
    saved(tool("a", "tracker.get"), tool("b", "tracker.get"), tool("c", "board.runs"))
    saved(tool("a", "board.cards"), name="Digest")
    used_by = {each["id"]: each["used_by"] for each in api.list("connections/")}
    assert used_by["tracker"] == [{"id": "triage", "name": "Triage", "tools": ["tracker.get"]}]
    workflows = [use["id"] for use in used_by["board"] if not use["id"].startswith("teammate:")]
    assert (workflows, used_by["git"]) == (["digest", "triage"], [])
    assert "Used by Triage" in Page.open(operator, "/connections/tracker/").text

    client, admin = browser_of(operator), "/admin/connections/connection/"
    selected = {"action": "delete_selected", "_selected_action": "tracker"}
    for response in (client.get(f"{admin}tracker/delete/"), client.post(admin, selected)):
        assert "lose its tools: 'Triage'." in Page(client, response).text
    api.delete(TRACKER)
    api.delete(TRACKER, 404)
    assert AuditEntry.objects.get(action="deleted").detail == "Used by triage"


def test_the_admin_tests_a_selection(tracker, source, operator, member):
    def page_after_testing(user):
        client = browser_of(user)
        selected = {"action": "test", "_selected_action": ["git", "tracker"]}
        return Page(client, client.post("/admin/connections/connection/", selected, follow=True))

    page_after_testing(member)
    assert source.requests == []
    assert "read 7 items, starting with 'Issue 0'," in page_after_testing(operator).text
    source.serve("/issues", status(401))
    text = page_after_testing(operator).text
    assert ("HTTP 401" in text, "'git' read 0 commits." in text) == (True, True)


def test_each_write_and_test_is_in_the_audit_trail(api, tracker, source):
    api.post(f"{TRACKER}test/")
    source.serve("/issues", status(401, message=SECRET))
    code = api.post(f"{TRACKER}test/", expect=424)["code"]
    api.put(TRACKER, tracker)
    api.patch(TRACKER, {"secret": "new", "config": tracker["config"] | {"id": "title"}})
    api.delete(TRACKER)
    entries = AuditEntry.objects.filter(subject="connection tracker").order_by("id")
    assert list(entries.values_list("by", "action", "detail")) == [
        ("olive", "added", "Of the kind http"),
        ("olive", "tested", ""),
        ("olive", "tested", f"It failed ({code})"),
        ("olive", "changed", "Its secret, id"),
        ("olive", "deleted", ""),
    ]


def test_a_secret_shows_nowhere_though_its_server_repeats_it(
    api, tracker, source, admin_user, viewer, caplog
):
    caplog.set_level(logging.DEBUG)
    api.create("connections/", {"id": "mcp", "kind": "mcp", "config": PROGRAM})
    source.serve("/issues", as_json({"data": [{"title": SECRET}]}), status(401, message=SECRET))
    places = {"sample": api.post(f"{TRACKER}test/"), "error": api.post(f"{TRACKER}test/", {}, 424)}
    paths = ["/connections/", "/api/v1/connections/", "/api/v1/tools/"]
    for id in ("", "tracker/", "mcp/"):
        paths += [f"/connections/{id}", f"/admin/connections/connection/{id}"]
    for user, own in ((admin_user, ["/people/audit/"]), (viewer, [])):
        for path in paths + own:
            page = browser_of(user).get(path, follow=True)
            assert page.status_code == 200
            places[f"{path} as {user}"] = page.text
    places |= {"doctor": check_connections(), "log": caplog.text}
    assert [place for place, text in places.items() if "planted" in str(text)] == []
    with database.cursor() as cursor:
        cursor.execute("SELECT * FROM connections_connection")
        rows = str(cursor.fetchall())
    assert (SECRET in rows, PROGRAM["env"]["ANY"] in rows) == (False, False)
    probe = "/admin/connections/connection/?config__args__icontains=planted"
    assert browser_of(viewer).get(probe).status_code == 400


def test_a_backup_restores_its_secrets(transactional_db, api, tracker, settings, tmp_path):
    settings.KANDEV_HOME = tmp_path / "home"
    settings.KANDEV_HOME.mkdir()
    api.create("connections/", {"id": "mcp", "kind": "mcp", "config": PROGRAM})
    take_backup(path := tmp_path / "backup.tar.gz")
    with tarfile.open(path) as tar:
        [rows] = [tar.extractfile(e).read() for e in tar if "/connections_connection/" in e.name]
    assert (b"tracker" in rows, SECRET.encode() in rows) == (True, False)
    api.delete(TRACKER)
    with pytest.raises(Refusal, match="already holds work"):
        restore_backup(path)
    restore_backup(path, replace=True)
    assert (stored().secret, stored("mcp").config["env"]) == (SECRET, PROGRAM["env"])
    assert api.post(f"{TRACKER}test/")["count"] == 7


def test_doctor_reads_each_connection(tracker, source, settings):
    def fault():
        finding = check_connections()
        assert (finding.status, "'tracker'" in finding.message) == ("fault", True)
        return finding.message

    finding = check_connections()
    assert (finding.status, "tracker read 7 items" in finding.message) == ("ok", True)
    source.serve("/issues", status(401))
    assert "401" in fault()
    Connection.objects.filter(pk="tracker").update(config={})
    assert "wrong setting" in fault()
    Connection.objects.filter(pk="tracker").update(secret=encrypt(SECRET))
    settings.SECRET_KEY = "another"
    assert "another secret_key" in fault()


def test_the_admin_writes_by_the_same_rules(operator):
    page = Page.open(operator, "/admin/connections/connection/add/")
    typed = {"id": "tracker", "kind": "http", "new_secret": SECRET}
    page = page.fill(typed | {"settings": '{"url": "nowhere"}'}).press("Save")
    assert "url: Enter a whole address" in page.text
    page.fill(typed | {"settings": '{"url": "http://a.invalid"}'}).press("Save")

    change = "/admin/connections/connection/tracker/change/"
    stale = Page.open(operator, change)
    Page.open(operator, change).fill({"name": "Ours"}).press("Save")
    assert (stored().name, stored().secret) == ("Ours", SECRET)
    assert "Someone else changed this to “Ours”" in stale.press("Save").text
    moved = Page.open(operator, change).fill({"settings": '{"url": "http://b.invalid"}'})
    refused = moved.press("Save")
    assert "Enter the secret again" in refused.text
    refused.fill({"remove_secret": True}).press("Save")
    assert (stored().secret, stored().config) == ("", {"url": "http://b.invalid"})

    client = browser_of(operator)
    assert client.post(change.replace("tracker/change", "board/delete")).status_code == 403
    client.post(change.replace("change/", "delete/"), {"post": "yes"})
    actions = AuditEntry.objects.filter(subject="connection tracker").order_by("id")
    assert [entry.action for entry in actions] == ["added", "changed", "changed", "deleted"]
