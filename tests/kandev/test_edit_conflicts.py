"""Two operators who edit one thing, through the API and the admin."""

import json

import pytest
from django.test import Client

from kandev.agents.models import NamedProvider, Price
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.setup import seen_of
from kandev.connections.models import Connection
from kandev.edits.conflicts import values_of
from kandev.runs.models import Budget
from tests.support.html_forms import Page
from tests.support.races import interleaved, on_a_server
from workflows.models import Channel

URL = "http://127.0.0.1:9"
PROVIDER = {"id": "p", "protocol": "openai", "url": URL}
FEED = {"id": "news", "kind": "feed", "config": {"url": URL}}
BUDGET = {"scope": "teammate", "target": "writer", "turns": 1}
PRICE = {"model": "openai:m", "input": 0.1, "output": 1}
CODER = {"id": "coder", "executor": "claude"}


def added(api, route, body):
    row = api.create(f"{route}/", body)
    return f"{route}/{row['id']}/", row | row.get("digests", {})


@pytest.mark.parametrize(
    ("route", "body", "field", "theirs", "mine"),
    [
        ("budgets", BUDGET, "turns", 2, 0),
        ("prices", PRICE, "input", 0.0003, 4),
        ("channels", {"id": "c"}, "description", "Hers", "His"),
        ("teammates", {"id": "t"}, "tools", ["board.runs"], ["board.cards"]),
        ("providers", PROVIDER, "query", {"a": "1"}, {"a": "2"}),
        ("connections", FEED, "config", {"url": f"{URL}/hers"}, {"url": f"{URL}/his"}),
    ],
)
def test_the_second_edit_of_a_field_is_shown_the_first(api, route, body, field, theirs, mine):
    path, seen = added(api, route, body)
    for _ in range(2):  # the same edit again is no conflict
        api.patch(path, {field: theirs, "seen": seen})
    refusal = api.patch(path, {field: mine, "seen": seen}, 409)
    assert (refusal["code"], refusal["current"]) == ("edit_conflict", {field: theirs})
    assert api.get(path)[field] == theirs
    assert api.patch(path, {field: mine, "seen": refusal["seen"]})[field] == mine
    assert api.patch(path, {field: theirs})[field] == theirs  # a program that sends no `seen`


@pytest.mark.parametrize(
    ("route", "body", "field", "form"),
    [
        ("channels", {"id": "c"}, "webhook_url", f'"{URL}/%s"'),
        ("providers", PROVIDER, "key", '"%s"'),
        ("providers", PROVIDER, "headers", '{"X-Team": "%s"}'),
        ("connections", FEED, "secret", '"%s"'),
        ("connections", FEED, "config", f'{{"url": "{URL}/?token=%s"}}'),
        ("teammates", CODER, "executor_config", '{"env": {"KEY": "%s"}}'),
    ],
)
def test_a_secret_conflicts_by_its_digest_and_is_never_shown(api, route, body, field, form):
    first, theirs, mine = (json.loads(form % f"planted-{n}") for n in range(3))
    path, seen = added(api, route, body | {field: first})
    api.patch(path, {field: theirs, "seen": seen})
    refusal = api.patch(path, {field: mine, "seen": seen}, 409)
    assert "(hidden)" in str(refusal["current"][field])
    assert "planted" not in f"{refusal}{seen}"
    api.patch(path, {field: mine, "seen": {field: theirs}}, 409)  # a right guess is not confirmed
    api.patch(path, {field: mine, "seen": refusal["seen"]})


def test_one_secret_in_two_places_has_two_digests(api):
    rows = [api.create("providers/", PROVIDER | {"id": id, "key": "same"}) for id in "ab"]
    assert rows[0]["digests"]["key"] != rows[1]["digests"]["key"]


def test_another_field_and_what_a_browser_rounds_are_no_conflict(api):
    path, seen = added(api, "budgets", BUDGET | {"tokens": 2**62 + 1})
    api.patch(path, {"turns": 9})
    saved = api.patch(path, {"tokens": 5, "seen": seen | {"tokens": float(2**62)}})
    assert (saved["turns"], saved["tokens"]) == (9, 5)
    assert list(api.patch(path, {"turns": 1, "seen": [1]}, 400)["fields"]) == ["seen"]


def test_the_default_model_and_a_role(api, member, settings):
    settings.KANDEV_MODEL = ""
    api.put("provider/", {"model": "openai:a", "url": URL, "key": "planted-1"})
    seen = seen_of(current_provider())
    api.put("provider/", {"model": "openai:b", "url": URL, "key": "planted-2"})
    refusal = api.put("provider/", {"model": "local", "seen": seen}, 409)
    assert refusal["current"] == {"model": "openai:b", "key": "(hidden)"}
    api.put("provider/", {"model": "local", "seen": refusal["seen"]})

    path = f"people/{member.pk}/"
    api.patch(path, {"role": "viewer", "seen": {"role": "member"}})
    refusal = api.patch(path, {"role": "operator", "seen": {"role": "member"}}, 409)
    assert refusal["current"] == {"role": "viewer"} == {"role": api.get(path)["role"]}


@pytest.mark.parametrize(
    ("model", "route", "body", "field", "other"),
    [
        (Budget, "budgets", BUDGET, "turns", {"tokens": 7}),
        (Price, "prices", PRICE, "output", {"input": 7}),
        (Channel, "channels", {"id": "c", "description": "a\nb"}, "name", {"description": "7"}),
        (NamedProvider, "providers", PROVIDER, "url", {}),
        (Connection, "connections", FEED, "name", {}),
    ],
)
def test_the_admin_shows_theirs_and_keeps_mine(api, operator, model, route, body, field, other):
    path, row = added(api, route, body)
    theirs, mine = (f"{URL}/2", f"{URL}/3") if field in ("url", "name") else (2, 3)
    meta = model._meta
    page = Page.open(operator, f"/admin/{meta.app_label}/{meta.model_name}/{row['id']}/change/")
    api.patch(path, {field: theirs, **other})
    page = page.fill({field: str(mine)}).press("Save")
    assert f"Someone else changed this to “{theirs}" in page.text
    assert (page.values[field], api.get(path)[field]) == (str(mine), theirs)
    page.press("Save")
    assert api.get(path).items() >= {field: mine, **other}.items()


def test_pages_carry_no_secret_in_what_they_have_seen(api, operator):
    api.create("providers/", PROVIDER | {"key": "planted", "headers": {"X": "planted"}})
    api.create("channels/", {"id": "c", "webhook_url": f"{URL}/planted"})
    api.create(
        "connections/", FEED | {"config": {"url": f"{URL}?key=planted"}, "secret": "planted"}
    )
    client = Client()
    client.force_login(operator)
    for url in ("/agents/providers/p/", "/channels/c/settings/", "/connections/news/"):
        page = client.get(url).text
        assert 'data-seen="{&quot;' in page
        assert "planted" not in page


@on_a_server
def test_of_two_edits_at_one_moment_the_later_is_refused(api):
    path, _ = added(api, "budgets", BUDGET)
    seen = values_of(Budget.objects.get(target="writer"))
    answers = interleaved(
        lambda: api.send("PATCH", path, {"turns": 2, "seen": seen}),
        lambda: api.send("PATCH", path, {"turns": 3, "seen": seen}),
        after="UPDATE runs_budget",
    )
    assert [answer.status_code for answer in answers] == [200, 409]
    assert api.get(path)["turns"] == 2
