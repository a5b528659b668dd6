"""Against a real Gitea, and against a stand-in that answers as GitHub's API is described."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from kandev.connections.kinds import forge, limits
from tests.support import http_source as answers
from tests.support.gitea import Gitea
from tests.support.http_source import HttpSource, as_json, status
from tests.support.outside_tools import SECRET, connect, failure, read, request, tool_of

API = "/api/v3/repos/acme/widgets"


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture
def repository(gitea):
    return gitea.repository(labels=["bug", "needs info"])


@pytest.fixture
def connection(repository):
    return connect("forge", repository.gitea.token, url=repository.url)


@pytest.fixture
def github(source):
    return connect("forge", SECRET, url=f"{source.url}/api/v3", repository="acme/widgets")


def keys(connection, name, since=None, **args):
    return [int(item.key) for item in read(connection, name, since, **args)]


def test_reads_issues_and_pull_requests_apart(repository, connection):
    bug = repository.open_issue("Crash", "On start", ["bug"])
    both = repository.open_issue("Vague", labels=["bug", "needs info"])
    repository.close(closed := repository.open_issue("Old"))
    pull = repository.open_pull_request("Fix it")

    assert keys(connection, "issues", number=bug) == [bug]
    assert keys(connection, "issues", number=bug, labels=["needs info"]) == []
    item = read(connection, "issues")[-1]
    assert item.data == {
        "number": bug,
        "title": "Crash",
        "body": "On start",
        "labels": ["bug"],
        "author": "tester",
        "state": "open",
        "url": f"{repository.url}/issues/{bug}",
        "created_at": item.data["created_at"],
        "updated_at": item.time.astimezone(UTC).isoformat(),
    }
    assert keys(connection, "issues") == [both, bug]
    assert keys(connection, "issues", state="closed") == [closed]
    assert keys(connection, "issues", labels=["Bug", "needs info"]) == [both]
    assert keys(connection, "pull_requests") == [pull]
    assert bug in keys(connection, "issues", item.time)
    assert keys(connection, "issues", datetime.now(UTC) + timedelta(hours=1)) == []
    assert "bug, needs info" in failure(read, connection, "issues", labels=["bgu"]).message


def test_reads_every_page(repository, connection):
    numbers = [repository.open_issue(f"Issue {n}") for n in range(51)]
    assert sorted(keys(connection, "issues")) == numbers
    sample = forge.KIND.sample(connection)
    assert (len(sample.items), sample.is_partial) == (50, True)


def test_a_comment_is_found_again_by_its_key_alone(repository, connection):
    number, tool = repository.open_issue("Crash"), tool_of(connection, "comment")
    first, other = (request(key, number=number, body="Thanks") for key in "ab")
    assert tool.look_up(first) is None
    receipt = tool.write(first)
    assert receipt.url.startswith(f"{repository.url}/issues/{number}#")
    assert (tool.look_up(first), tool.look_up(other)) == (receipt, None)
    assert [body.partition("\n")[0] for body in repository.comments_on(number)] == ["Thanks"]


def test_a_models_comment_rings_nobody_and_forges_no_marker(repository, connection):
    number, tool = repository.open_issue("Crash"), tool_of(connection, "comment")
    later = request("later", number=number, body="Hello")
    body = f"@tester &#64;acme/all me@example.com {forge._marker(later)} {connection.secret}"
    tool.write(request(number=number, body=body))
    tool.write(request("fixed", fixed=["body"], number=number, body="@tester"))

    models, authors = repository.comments_on(number)
    assert models.startswith("@\u200btester @\u200bacme/all me@example.com &lt;!--")
    assert connection.secret not in models
    assert authors.startswith("@tester")
    assert tool.look_up(later) is None


def test_adds_existing_labels_and_creates_none(repository, connection):
    number, tool = repository.open_issue("Crash", labels=["bug"]), tool_of(connection, "label")
    unknown = request(number=number, labels=["needs info", "urgent"])
    error = failure(tool.write, unknown)
    assert "'urgent'. Its labels are: bug, needs info." in error.message
    assert (error.may_have_written, repository.labels_of(number)) == (False, ["bug"])

    known = request(number=number, labels=["Needs Info"])
    assert tool.look_up(known) is None
    assert tool.write(known).url == tool.look_up(known).url == f"{repository.url}/issues/{number}"
    assert repository.labels_of(number) == ["bug", "needs info"]


def test_adds_an_organizations_label(gitea):
    gitea.api("POST", "orgs", {"username": "acme"})
    gitea.api("POST", "orgs/acme/labels", {"name": "shared", "color": "#336699"})
    repository = gitea.repository(organization="acme")
    number = repository.open_issue("Crash")
    connection = connect("forge", gitea.token, url=gitea.url, repository=repository.name)
    tool_of(connection, "label").write(request(number=number, labels=["shared"]))
    assert repository.labels_of(number) == ["shared"]


def test_a_wrong_or_weak_token_is_a_final_failure(gitea, repository):
    wrong = connect("forge", SECRET, url=repository.url)
    assert failure(read, wrong, "issues").code == "source_unauthorized"
    tool = tool_of(connect("forge", gitea.new_token("read:issue"), url=repository.url), "comment")
    error = failure(tool.write, request(number=repository.open_issue("Crash"), body="Hi"))
    assert error.code == "source_forbidden"
    assert (error.is_passing, error.may_have_written) == (False, False)


def test_githubs_pages_are_followed_without_leaving_the_repository(github, source):
    issue = {"title": "Crash", "body": None, "user": None, "updated_at": "2025-03-04T12:00:00Z"}
    listed = [issue | {"number": n} for n in range(1_000, 0, -1)]
    listed[0] |= {"pull_request": {"merged_at": None}, "draft": True}
    source.serve(f"{API}/issues", answers.pages(listed, 100, f"{source.url}/repositories/1/issues"))

    assert keys(github, "issues", datetime(2025, 3, 1, tzinfo=UTC)) == list(range(999, 0, -1))
    query = {"state": "open", "per_page": "100", "since": "2025-03-01T00:00:00Z", "page": "10"}
    assert source.requests[-1].query == query
    (pull,) = read(github, "pull_requests")
    assert (pull.key, pull.data["draft"]) == ("1000", True)


def test_github_is_sent_label_names(github, source):
    label = {"id": 5, "name": "bug"}
    source.serve(f"{API}/labels", as_json([label]))
    source.serve(f"{API}/issues/3", as_json({"number": 3, "title": "Crash"}))
    source.serve(f"{API}/issues/3/labels", as_json([label]), as_json([]))
    write, wanted = tool_of(github, "label").write, request(number=3, labels=["BUG"])
    assert write(wanted).title == "Labelled #3: bug"
    assert json.loads(source.requests[-1].body) == {"labels": ["bug"]}
    assert "did not keep the label 'bug'" in failure(write, wanted).message


@pytest.mark.parametrize(
    ("reply", "is_passing", "may_have_written"),
    [
        (status(422), False, False),
        (status(429), True, False),
        (status(403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1"}), True, False),
        (answers.redirect(f"{API}/issues/4/comments", 307), False, False),
        (status(502), True, True),
        (answers.hang_up, True, True),
        (answers.hang, True, True),
        (answers.html(), False, True),
    ],
)
def test_a_write_is_one_attempt_that_tells_its_fate(
    github, source, monkeypatch, reply, is_passing, may_have_written
):
    if reply is answers.hang:
        monkeypatch.setattr(limits, "WRITE_SECONDS", 1.5)
    source.serve(f"{API}/issues/3", as_json({"number": 3, "title": "Crash"}))
    source.serve(f"{API}/issues/3/comments", reply)
    error = failure(tool_of(github, "comment").write, request(number=3, body="Hi"))
    assert (error.is_passing, error.may_have_written) == (is_passing, may_have_written)
    assert [sent.command for sent in source.requests] == ["GET", "POST"]


def test_a_write_to_a_stopped_server_was_not_made():
    with HttpSource() as stopped:
        tool = tool_of(connect("forge", url=f"{stopped.url}/acme/widgets"), "comment")
    error = failure(tool.write, request(number=3, body="Hi"))
    assert (error.is_passing, error.may_have_written) == (True, False)


def test_another_services_json_is_a_clear_error(github, source):
    source.serve(f"{API}/issues", as_json({"issues": []}))
    assert "not GitHub's or Gitea's" in failure(read, github, "issues").message
