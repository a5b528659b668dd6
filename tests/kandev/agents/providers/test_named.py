import subprocess
import sys

import pytest
from django.core import serializers
from django.db import connection
from django.utils import timezone

from kandev.agents.health import check_model
from kandev.agents.models import NamedProvider, Outage, Teammate
from kandev.agents.providers.base import Message, ModelError, Prompt
from kandev.agents.providers.registry import get_model
from kandev.models import AuditEntry
from kandev.runs.models import Run, Usage
from tests.factories import WorkflowFactory, line
from tests.support.accounts import browser_of
from tests.support.model_server import ModelServer
from tests.support.services import KEY, Groq, Plain, format_of
from tests.support.work import work

HEADER = "wrkspc_secret_value"
READY = {"status": "ready", "note": None}
HI = Prompt("", (Message("user", "Hi"),), max_tokens=50)
ADMIN = "/admin/agents/namedprovider/"


@pytest.fixture
def entry(stand_in, settings):
    settings.KANDEV_MODEL = ""
    secrets = {"key": KEY, "headers": {"X-Team": HEADER}}
    return {"id": "work", "protocol": "openai", "url": stand_in.url, **secrets}


@pytest.fixture
def added(api, entry):
    return api.create("providers/", entry)


def sent_to(server):
    get_model("work:small").complete(HI, 60)
    return server.requests[-1].headers["Authorization"], server.requests[-1].headers["X-Team"]


def one_step(**node):
    step = {"id": "write", "kind": "agent", **node}
    return line({"id": "start", "kind": "trigger"}, step, {"id": "end", "kind": "output"})


@pytest.mark.parametrize(
    ("protocol", "route"),
    [("openai", "chat/completions"), ("openai-responses", "responses"), ("anthropic", "messages")],
)
def test_a_teammate_uses_a_provider_beside_the_default(api, entry, model, protocol, route):
    with ModelServer("From work.") as other:
        api.create("providers/", entry | {"protocol": protocol, "url": other.url})
        Teammate.objects.filter(pk="writer").update(model="work:llama3:8b")
        card = api.add_card(assignee="writer")
        card.move("in_progress")
        work()
    [request] = other.requests
    assert (request.path, request.body["model"]) == (f"/v1/{route}", "llama3:8b")
    assert (request.headers["Authorization"], request.headers["X-Team"]) == (
        f"Bearer {KEY}",
        HEADER,
    )
    assert (card.runs[0]["status"], Usage.objects.get().model) == ("succeeded", "work:llama3:8b")
    assert model.requests == []


def test_secrets_are_encrypted_never_read_back_and_masked(api, added, stand_in):
    assert (added["has_key"], added["header_names"]) == (True, ["x-team"])
    stand_in.fail(401, f"Neither {KEY} nor {HEADER}")
    refusal = api.post("providers/work/test/", {"model": "small"}, 424)
    assert "Neither (hidden) nor (hidden)" in refusal["message"]
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM agents_namedprovider")
        stored = cursor.fetchall()
    dump = serializers.serialize("json", NamedProvider.objects.all())
    seen = f"{added}{api.get('providers/')}{stored}{dump}{list(AuditEntry.objects.values())}"
    assert KEY not in seen + repr(get_model("work:small"))
    assert HEADER not in seen + repr(get_model("work:small"))
    for row in serializers.deserialize("json", dump):
        row.save()
    assert sent_to(stand_in) == (f"Bearer {KEY}", HEADER)


def test_secrets_stay_through_an_edit_and_never_follow_to_another_url(api, added, stand_in):
    api.put("providers/work/", added | {"url": f"{stand_in.url}/", "headers": {"X-TEAM": None}})
    assert sent_to(stand_in) == (f"Bearer {KEY}", HEADER)
    with ModelServer() as elsewhere:
        api.patch("providers/work/", {"url": elsewhere.url, "headers": {"X-Team": None}}, 400)
        assert not api.patch("providers/work/", {"url": elsewhere.url})["has_key"]
        assert sent_to(elsewhere) == (None, None)
    entries = AuditEntry.objects.filter(subject="provider work").order_by("id")
    assert [each.action for each in entries] == ["added", "changed"]
    assert entries[1].detail == f"Its url, key, headers, now at {elsewhere.url}"


@pytest.mark.parametrize("change", [{"protocol": "anthropic"}, {"preset": "groq"}])
def test_a_key_does_not_follow_to_another_services_own_address(api, change):
    api.create("providers/", {"id": "work", "protocol": "openai", "key": KEY})
    assert not api.patch("providers/work/", change)["has_key"]
    with pytest.raises(ModelError, match="needs a key"):
        get_model("work:small")


def test_the_query_and_the_limits_reach_the_server(api, added, stand_in):
    change = {
        "url": f"{stand_in.url}/chat/completions?a=1",
        "query": {"api-version": "2024 10"},
        "max_completion_tokens": True,
        "models": {"small": {"context_tokens": 8000, "reply_tokens": 20}},
    }
    api.patch("providers/work/", change)
    sent_to(stand_in)
    [request] = stand_in.requests
    assert request.path == "/v1/chat/completions?a=1&api-version=2024+10"
    assert (request.body["max_completion_tokens"], "max_tokens" in request.body) == (20, False)
    assert [get_model(f"work:{name}").context_tokens for name in ("small", "big")] == [8000, None]


def test_the_builder_keeps_to_the_context_size(api, entry, stand_in):
    api.create(
        "providers/", entry | {"preset": "ollama", "models": {"tiny": {"context_tokens": 2048}}}
    )
    for name in ("usual", "tiny"):
        api.put("provider/", {"model": f"work:{name}"})
        card = api.add_card(deliverable="workflow", note=f"First. {'word ' * 4000}Last.")
        card.move("in_progress")
        work()
    [request] = stand_in.requests
    assert len(request.text) < 4096 * 3
    assert "First." in request.text
    assert "Last." in request.text
    assert "context size" in card.runs[0]["error"]["message"]


@pytest.mark.parametrize(
    "change",
    [
        *({"id": id} for id in ("openai", "anthropic", "local", "none", "Work", "a:b")),
        {"protocol": "grpc"},
        {"preset": "unknown"},
        {"preset": "azure", "url": ""},
        {"url": "localhost:11434"},
        {"url": "http://me:secret-value@localhost/v1"},
        {"url": "http://localhost/v1?api_key=secret-value"},
        {"key": "secret-value and more"},
        {"key": "encrypted:secret-value"},
        {"headers": {"X-A": "secret-value\r\nHost: b"}},
        {"headers": {"X-A: secret-value": "b"}},
        {"headers": {"Host": "secret-value"}},
        {"headers": {"X-A": None}},
        {"headers": ["secret-value"]},
        {"query": {"a": 1}},
        {"models": {"m": {"context_tokens": "many"}}},
        {"models": {"m": {"context_tokens": 2000, "reply_tokens": 2000}}},
        {"models": {"m": 7}},
        {"models": {"\0": {}}},
    ],
)
def test_a_wrong_entry_is_refused_and_not_repeated(api, entry, change):
    assert "secret-value" not in str(api.post("providers/", entry | change, 400))
    assert not NamedProvider.objects.exists()


def test_an_id_is_taken_once_and_never_changes(api, added, entry):
    assert api.post("providers/", entry, 409)["code"] == "id_taken"
    api.patch("providers/work/", {"id": "other"}, 400)


def test_the_default_may_be_named_and_the_reserved_ids_never_mean_it(
    api, added, settings, admin_user
):
    api.put("provider/", {"model": "missing:small"}, 400)
    api.put("provider/", {"model": "work:small", "key": "another"}, 400)
    assert api.put("provider/", {"model": "work:small"})["model"] == get_model().spec
    with pytest.raises(ModelError, match="No openai: server"):
        get_model("openai:llama3")
    settings.KANDEV_MODEL, settings.KANDEV_MODEL_KEY = "work:big", "sk-of-the-environment"
    assert (get_model().spec, get_model().endpoint.key) == ("work:big", KEY)
    settings.KANDEV_MODEL = "missing:big"
    assert "no provider 'missing'" in check_model().advice
    assert browser_of(admin_user).get("/agents/").status_code == 200


def test_a_bare_name_with_a_colon_still_goes_to_the_default_server(transactional_db, api, model):
    api.post(f"workflows/{WorkflowFactory(**one_step(model='llama3:8b')).pk}/run/", expect=202)
    work()
    assert model.requests[0].body["model"] == "llama3:8b"


def test_a_provider_in_use_is_not_deleted(api, added):
    api.put("provider/", {"model": "work:small"})
    Teammate.objects.filter(pk="writer").update(fallback_model="Work:big")
    styled = one_step() | {"model_stylesheet": "* { provider: work; model: big; }"}
    graphs = [WorkflowFactory(**graph) for graph in (one_step(model="work:a"), styled, one_step())]
    refusal = api.delete("providers/work/", 409)
    assert sorted(refusal["used_by"]) == sorted(
        [
            "the default model",
            "the teammate 'writer'",
            *(f"the workflow '{g.name}'" for g in graphs[:2]),
        ]
    )
    assert "the teammate 'writer'" in refusal["message"]
    api.delete("provider/")
    Teammate.objects.update(fallback_model="")
    for graph in graphs:
        api.delete(f"workflows/{graph.pk}/")
    api.delete("providers/work/")
    assert AuditEntry.objects.filter(action="deleted", subject="provider work").exists()


def test_a_new_key_ends_the_wait_for_the_old_one(api, added):
    for key in ("work", "work:big", "workshop"):
        Outage.objects.create(key=key, since=timezone.now())
    api.patch("providers/work/", {"key": "sk-mended"})
    assert [each.key for each in Outage.objects.all()] == ["workshop"]


def test_the_test_finds_that_schemas_are_enforced_and_that_tools_are_not_used(api, added, stand_in):
    stand_in.reply(READY)
    stand_in.fail(400, "small does not support tools")
    found = api.post("providers/work/test/", {"model": "small"})
    assert (found["calls_tools"], "does not support tools" in found["message"]) == (False, True)
    assert api.get("providers/work/")["models"] == {"small": {"schema_mode": "json_schema"}}
    assert Usage.objects.count() == 2
    assert Run.objects.with_titles().get().title == "Test of work:small"
    for name in ("small", "untested"):
        get_model(f"work:{name}").complete(Prompt("", HI.messages, {"type": "object"}), 60)
    assert [format_of(each) for each in stand_in.requests[2:]] == ["json_schema", None]


def test_a_model_that_writes_no_json_fails_the_test(api, added):
    assert api.post("providers/work/test/", {"model": "small"}, 424)["code"] == "unreadable_answer"
    assert api.get("providers/work/")["models"] == {}


def test_the_defaults_test_passes_only_what_can_build(api, entry):
    with Plain() as plain, Groq() as groq:
        tried = {"model": "openai:openai/gpt-oss-20b", "key": KEY}
        refusal = api.post("provider/test/", tried | {"url": plain.url}, 424)
        assert "Add it as a provider" in refusal["message"]
        assert api.post("provider/test/", tried | {"url": groq.url}) == {"reply": "Done."}
    assert [(format_of(each), each.tools) for each in groq.requests] == [
        ("json_schema", ["count_cards"]),
        ("json_schema", []),
    ]


def test_doctor_faults_a_provider_only_if_it_is_in_use(api, added, model, settings):
    assert "The provider 'work' answers." in check_model().message
    settings.SECRET_KEY = "of another home"
    assert (check_model().status, "secret_key" in check_model().advice) == ("warning", True)
    Teammate.objects.filter(pk="writer").update(model="work:small")
    assert check_model().status == "fault"


def test_the_admin_writes_by_the_same_rules(admin_user, entry, stand_in):
    browser = browser_of(admin_user)
    typed = {"id": "work", "protocol": "openai", "url": stand_in.url}
    secrets = {"new_key": KEY, "new_headers": f'{{"X-Team": "{HEADER}"}}'}
    assert "reserved" in browser.post(f"{ADMIN}add/", typed | {"id": "local"}).text
    assert browser.post(f"{ADMIN}add/", typed | secrets).status_code == 302
    page = browser.get(f"{ADMIN}work/change/").text
    assert ("x-team" in page, KEY in page, HEADER in page) == (True, False, False)
    kept = typed | {"new_headers": '{"x-team": null}', "query": '{"a": "b"}'}
    assert browser.post(f"{ADMIN}work/change/", kept).status_code == 302
    assert sent_to(stand_in) == (f"Bearer {KEY}", HEADER)
    moved = browser.post(f"{ADMIN}work/change/", kept | {"url": "http://localhost/v1"})
    assert "None is stored for this URL" in moved.text
    moved = browser.post(f"{ADMIN}work/change/", typed | {"url": "http://localhost/v1"})
    assert ("Enter it again" in moved.text, NamedProvider.objects.get().key) == (True, KEY)
    assert AuditEntry.objects.filter(subject="provider work").count() == 2
    Teammate.objects.filter(pk="writer").update(model="work:small")
    assert "writer" in browser.post(f"{ADMIN}work/delete/", {"post": "yes"}).text
    Teammate.objects.update(model="")
    assert browser.post(f"{ADMIN}work/delete/", {"post": "yes"}).status_code == 302
    assert not NamedProvider.objects.exists()


LOADS = """
import sys, django
HEAVY = {"pydantic_ai", "openai", "anthropic", "genai_prices", "networkx"}
def loaded(): print(*HEAVY & sys.modules.keys())
django.setup()
from django.urls import get_resolver
get_resolver().url_patterns
import kandev.asgi, kandev.agents.health, kandev.agents.templatetags.providers
import workflows.management.commands.check_workflows
from kandev.agents.providers.base import Message, Prompt
from kandev.agents.providers.endpoint import Endpoint
from kandev.agents.providers.openai import OpenAIModel
loaded()
class Slow:
    def find_spec(name, *_):
        if name == "pydantic_ai":
            import time
            now = time.monotonic
            time.monotonic = lambda: now() + 1000
sys.meta_path.insert(0, Slow)
OpenAIModel("small", Endpoint(sys.argv[1])).complete(Prompt("", (Message("user", "Hi"),)), 100)
loaded()
"""


def test_only_a_call_loads_an_sdk_and_that_is_not_on_its_deadline(stand_in):
    """The script's clock jumps past the deadline while pydantic-ai is being imported."""
    argv = [sys.executable, "-c", LOADS, stand_in.url]
    ran = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    before, after = ran.stdout.splitlines()
    assert (before, "openai" in after, "anthropic" in after) == ("", True, False)
