"""Whatever is sent to whichever route: a message that names the place, and nothing half done."""

import base64
import random
import re
from contextlib import contextmanager
from copy import deepcopy
from functools import cache

import pytest
from django.apps import apps
from django.db import connection, transaction
from drf_spectacular.generators import SchemaGenerator

from board.models import Card
from kandev.models import Token
from kandev.runs.models import Budget
from tests.factories import WorkflowFactory, build_and_review, digest, move, proposal, quorum, step

WRONG = [None, True, -1, 1.5, 10**30, "", "x" * 3000, [], [[None]], {}, {"a": {}}, "a\0", "\ud800"]
MALFORMED = [b"{", b"null", b"[]", b"7", b"\xff\xfe\xfd", b'{"a":1,"a":2}', b"NaN", b"[" * 5000]
BAD_IDS = ["9" * 30, "-1", "%00", "%ff", "%C2%B2"]
BAD_QUERIES = ["9" * 30, "-1", "x", "%00", "%ff"]
TRIES_A_PLACE = 3

STEPS = [
    step("a", auto=True, complete=[move("b", requires_approval=True, **quorum("all_approve"))]),
    step("b", position=1, stage="done", wip_limit=1, agent="writer", agent_profile={"name": "x"}),
]
CARD = {
    "title": "A",
    "note": "B",
    "assignee": "writer",
    "reviewers": ["olive"],
    "workflow": "board",
    "step": "done",
    "deliverable": "workflow",
    "plan": {"steps": ["C"], "verification": "D"},
}
OPTIONS = {"version": 1, "confirm": ["x"], "move_cards": {"a": "b"}}
# A sound body for each route that reads one. Any other route is sent its schema's own fields.
BODIES = {
    "POST providers/": {"id": "spare", "protocol": "openai", "url": "http://127.0.0.1:9/v1"},
    "POST cards/": CARD,
    "PATCH cards/{id}/": CARD,
    "POST workflows/": {"name": "New", "description": "A", "steps": STEPS},
    "PUT workflows/{id}/": digest() | OPTIONS,
    "POST workflows/analyze/": {"steps": build_and_review(), "baseline": [{"id": "a"}]},
    "POST workflows/import/": {
        "text": "digraph A { start -> a -> exit }",
        "file_name": "a.dot",
        "bound_loops": 2,
        "replace": True,
    },
    "POST workflows/{id}/restore/": {"number": 1, **OPTIONS},
    "POST workflows/{id}/run/": {"inputs": {"a": "b"}, "model": "", "repository": ""},
    "POST workflows/{id}/rehearse/": {"inputs": {}, "outcomes": {"write": ["failed"]}, "seed": 1},
    "POST schedules/preview/": {
        "schedule": "0 9 * * 1",
        "timezone": "UTC",
        "after": "2027-01-01T00:00",
        "count": 1,
    },
    "POST connections/": {
        "id": "tracker",
        "kind": "http",
        "secret": "a",
        "config": {"url": "https://tracker.invalid/", "items": "data", "format": "json"},
    },
    "POST prices/": {"model": "openai:m", "input": 1, "output": 2, "cache_read": 1},
    "POST budgets/": {
        "scope": "run",
        "target": "weekly-digest",
        "turns": 1,
        "tokens": 1,
        "cost": 1,
    },
}


@cache
def schema():
    return SchemaGenerator().get_schema(public=True)


@pytest.fixture
def routes(api, model, settings):
    """Each operation in the schema, with the path of an object that exists."""
    settings.KANDEV_LEASE = 600
    WorkflowFactory(**digest())
    card = api.add_card(step="in_progress")
    Card.objects.update(proposal={**proposal(), "run_id": 1, "ceiling": 1, "diagnostics": []})
    own = {"id": "own", "url": model.url}
    ids = {
        "cards": card.id,
        "runs": card["run"],
        "workflows": "weekly-digest",
        "hooks": "weekly-digest",
        "teammates": "writer",
        "channels": "inbox",
        "connections": "board",  # it reaches no server
        "providers": api.create("providers/", BODIES["POST providers/"] | own)["id"],
        "prices": api.create("prices/", {"model": "openai:own", "input": 1, "output": 2})["id"],
        "budgets": Budget.objects.first().pk,
    }
    found = []
    for route, operations in schema()["paths"].items():
        route = route.removeprefix("/api/v1/")
        path = re.sub(r"\{\w+\}", str(ids.get(route.split("/")[0], 1)), route)
        found += [(method.upper(), route, path, each) for method, each in operations.items()]
    return found


def everything_stored():
    tables = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    with connection.cursor() as cursor:
        return {
            table: cursor.execute(f'SELECT * FROM "{table}"').fetchall()
            for table in tables
            # A wrong password is meant to be counted.
            if not table.startswith(("auth_", "django_", "kandev_attempt"))
        }


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def attempt(api, routes):
    """The refusal's message, or None if the request was taken. Either way nothing is left."""
    before = everything_stored()

    def attempt(method, path, body=None):
        request = f"{method} {path[:100]} {body!a:.600}"
        with undone():
            try:
                response = api.send(method, path, body)
            except Exception as error:
                raise AssertionError(request) from error
            # A draft that was sound reaches the stand-in, whose answer is none.
            if response.status_code < 400 or response.status_code == 424:
                return None
            assert response.status_code < 500, request
            assert response.json()["code"], request
            is_noted = "/proposal/apply/" in path and response.json().get("problems")  # on its card
            assert method == "GET" or is_noted or everything_stored() == before, request
            return response.json()["message"]

    return attempt


def fields_of(operation):
    content = operation.get("requestBody", {}).get("content", {})
    name = content.get("application/json", {}).get("schema", {}).get("$ref", "").split("/")[-1]
    return schema()["components"]["schemas"].get(name, {}).get("properties", {})


def places(value, place=()):
    inside = enumerate(value) if isinstance(value, list) else ()
    for key, inner in value.items() if isinstance(value, dict) else inside:
        yield (*place, key)
        yield from places(inner, (*place, key))


def with_value(body, place, value):
    body = holder = deepcopy(body)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    return body


def test_wrong_values_anywhere_in_a_body(routes, attempt):
    chance, refusals = random.Random(2), 0
    for method, route, path, operation in routes:
        sound = BODIES.get(f"{method} {route}")
        if sound:
            assert attempt(method, path, sound) is None, route
        body = sound or dict.fromkeys(fields_of(operation), "a")
        for place in places(body):
            for value in chance.sample(WRONG, TRIES_A_PLACE):
                if message := attempt(method, path, with_value(body, place, value)):
                    refusals += 1
                    assert len(message) < 3000, (route, place)
    assert refusals > 300


def test_a_wrong_type_is_refused_by_its_fields_name(routes, attempt):
    other_type = {"string": [7], "integer": "7", "boolean": "yes", "array": {"a": 1}, "object": 7}
    for method, route, path, operation in routes:
        if route.startswith(("coding-runs/{", "repositories/{")):
            continue  # there is none here, so no body is read
        for name, field in fields_of(operation).items():
            if field.get("type") in other_type:
                body = BODIES.get(f"{method} {route}", {}) | {name: other_type[field["type"]]}
                message = attempt(method, path, body) or ""
                # A list of the other kind is refused for that, before its type is looked at.
                assert name in message or "Keep one kind" in message, (route, name, message)


def test_malformed_bodies(routes, attempt):
    for method, route, path, operation in routes:
        for body in MALFORMED if "requestBody" in operation else ():
            assert attempt(method, path, body), (method, route, body)


def test_a_method_that_no_route_takes(routes, attempt):
    for path in {path for _, _, path, _ in routes}:
        assert attempt("OPTIONS", path), path


def test_bad_ids(routes, attempt):
    for method, route, _, _ in routes:
        for bad in BAD_IDS if "{" in route else ():
            assert attempt(method, re.sub(r"\{\w+\}", bad, route)), (method, route, bad)


def test_bad_queries(routes, attempt):
    cursors = [
        base64.b64encode(text.encode()).decode() for text in ("p=x", f"p={'9' * 30}", "r=1&o=-1")
    ]
    for method, _, path, operation in routes:
        names = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
        without = attempt(method, path) if names else None
        for name in names:
            for bad in BAD_QUERIES + cursors * (name == "cursor"):
                message = attempt(method, f"{path}?{name}={bad}")
                assert message in (None, without) or name in message, (path, name, bad, message)
    assert "limit" in attempt("GET", "cards/?limit=many")
    assert "card" in attempt("GET", "runs/?card=x")


def test_an_oversized_body_names_the_limit(api):
    refusal = api.post("cards/", {"title": "A", "note": "x" * 2**21}, 413)
    assert (refusal["code"], "2 MB" in refusal["message"]) == ("too_large", True)


def test_slips_of_a_person_with_curl(client, operator):
    headers = {"Authorization": f"Bearer {Token.issue(operator)}"}
    as_form = client.post("/api/v1/cards/", {"title": "A"}, headers=headers)
    assert (as_form.status_code, "application/json" in as_form.json()["message"]) == (415, True)
    no_slash = client.post("/api/v1/cards", {"title": "A"}, "application/json", headers=headers)
    assert (no_slash.status_code, no_slash["Location"]) == (308, "/api/v1/cards/")
    assert client.get("/api/v1/crads/", headers=headers).json()["code"] == "not_found"
    assert client.put("/api/v1/cards/", headers=headers).json()["code"] == "method_not_allowed"
