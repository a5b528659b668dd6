"""Deliveries as each sender's documents describe them."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from urllib.parse import urlencode

import pytest

from kandev.runs.models import Run
from tests.factories import ChannelFactory, UserFactory
from tests.support.running import TO_INBOX, dot, go_on, path, stored
from tests.support.work import at_once
from workflows.compiler.templates import filled
from workflows.models import Alert, HookDelivery, Notification, Workflow
from workflows.validation.checking import check

ISSUE = {"action": "opened", "issue": {"title": "It crashes", "labels": [{"name": "bug"}]}}
BODY = json.dumps(ISSUE).encode()


def hexed(secret, body):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


def github(secret, body, id, event="issues"):
    signature = f"sha256={hexed(secret, body)}"
    return {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": id, "X-GitHub-Event": event}


def gitlab(secret, body, id):
    return {"X-Gitlab-Token": secret, "Idempotency-Key": id, "X-Gitlab-Event": "Issue Hook"}


def sentry(secret, body, id):
    signature = hexed(secret, body)
    return {"Sentry-Hook-Signature": signature, "Request-ID": id, "Sentry-Hook-Resource": "issue"}


def standard(secret, body, id, age=0):
    at = int(time.time()) - age
    digest = hmac.digest(b64decode(secret), f"{id}.{at}.".encode() + body, "sha256")
    signatures = f"v1,b2xk v1,{b64encode(digest).decode()}"
    return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": signatures}


@pytest.fixture
def hook(api, client):
    def opened(graph="start -> exit", **body):
        stored(graph)
        secret = api.post("workflows/test/hook/", body)["secret"]

        def send(sender=github, id="1", body=BODY, kind="application/json", key=secret, **more):
            headers = sender(key, body, id, **more)
            return type(client)().post("/api/v1/hooks/test/", body, kind, headers=headers)

        return send

    return opened


def inputs():
    return Run.objects.get().order["inputs"]


@pytest.mark.parametrize(
    ("sender", "event"),
    [(github, "issues"), (gitlab, "Issue Hook"), (sentry, "issue"), (standard, None)],
)
def test_each_sender_starts_one_run_for_each_delivery(hook, api, sender, event):
    send = hook()
    answers = [send(sender, key="00" * 32), send(sender), send(sender)]
    assert [each.status_code for each in answers] == [401, 202, 200]
    assert answers[1].json()["id"] == answers[2].json()["id"]
    assert inputs() == ISSUE | ({"event": event} if event else {})
    assert send(sender, id="2").status_code == 202
    fates = [each["fate"] for each in api.list("workflows/test/hook-deliveries/")]
    assert fates == ["started", "repeated", "started", "unproven"]


def test_giteas_replay_has_a_new_id(hook):
    def gitea(secret, body, id):
        return {"X-Gitea-Signature": hexed(secret, body), "X-Gitea-Delivery": id}

    send = hook()
    answers = [send(gitea, "1"), send(gitea, "2"), send(gitea, "3", b"{}")]
    assert [each.status_code for each in answers] == [202, 200, 202]


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_delivery_sent_twice_at_once_starts_one_run(hook):
    send = hook()
    assert sorted(each.status_code for each in at_once(send, send, send)) == [200, 200, 202]


def test_a_changed_body_or_an_old_signature_is_refused(hook):
    send = hook()
    assert send(lambda key, body, id: github(key, b"{}", id)).status_code == 401
    assert send(standard, age=600).status_code == 401
    assert send(lambda *_: {"X-Hub-Signature-256": "é"}).status_code == 401
    assert (Run.objects.count(), HookDelivery.objects.count()) == (0, 1)


def test_a_senders_own_secret_is_stored_encrypted(hook, api):
    send = hook(secret="the-client-secret-of-sentry")
    assert send(sentry, key="the-client-secret-of-sentry").status_code == 202
    assert "client-secret" not in str(Workflow.objects.values())
    api.post("workflows/test/hook/", {"secret": "short"}, expect=400)


def test_a_secret_of_which_only_a_digest_is_kept_works_as_a_token(hook):
    send = hook()
    Workflow.objects.update(encrypted_hook_secret="")
    assert (send(gitlab).status_code, send(key="").status_code) == (202, 401)
    assert "Replace the secret" in HookDelivery.objects.first().note


FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("body", "kind", "expected"),
    [
        (urlencode({"payload": BODY}), FORM, ISSUE),
        ("name=J%C3%B6+K&n=1", FORM, {"name": "Jö K", "n": "1"}),
        ('{"a": "b&c"}', FORM, {"a": "b&c"}),
        ("[1, 2]", "application/json", {"items": [1, 2]}),
        ('\ufeff{"a": 1}\r\n', "application/json; charset=utf-8", {"a": 1}),
    ],
)
def test_bodies(hook, body, kind, expected):
    assert hook()(body=body.encode(), kind=kind).status_code == 202
    assert inputs() == {"event": "issues", **expected}


def test_a_payloads_own_event_is_kept(hook):
    hook()(body=b'{"event": {"id": 7}}')
    assert inputs() == {"event": {"id": 7}, "webhook_event": "issues"}


def test_an_unwanted_event_costs_nothing(hook, settings, client, viewer):
    settings.KANDEV_HOOKS_A_MINUTE = 1
    send = hook('start [condition="event=issues && issue.labels.0.name=bug"]; start -> exit')
    unwanted = [send(event="ping"), send(event="<b>push"), send(body=b'{"issue": {}}')]
    assert {(each.status_code, each.json()["fate"]) for each in unwanted} == {(200, "ignored")}
    assert [send(id=id).status_code for id in "121"] == [202, 429, 200]
    client.force_login(viewer)
    page = client.get("/workflows/test/").text
    for said in ("&lt;b&gt;push", "condition does not hold", "runs a minute at most", "repeat of"):
        assert said in page
    assert "hook-form" not in page


@pytest.mark.parametrize(
    ("condition", "why"),
    [
        ("event=issues && action=closed && number=1", "action is 'opened'"),
        ("event=push || label.name=bug", "event is 'issues' and label.name is not set"),
        ("!(event=push || action=opened)", "action is 'opened'"),
        ("!(event=issues && action=opened)", "event is 'issues' and action is 'opened'"),
        ("inputs.action=opened", "inputs.action is not set (write action)"),
        ("token=x", "token is (hidden)"),
        ("outcome=success", "outcome is 'failed'"),
        ("outcome=failed && !(event=issues && draft) && (draft || action=opened)", None),
    ],
)
def test_an_ignored_delivery_names_the_fields_that_ruled_it_out(hook, condition, why):
    body = json.dumps(ISSUE | {"token": "hunter2", "outcome": "failed"}).encode()
    answer = hook(f'start [condition="{condition}"]; start -> exit')(body=body).json()
    assert answer.get("note") == (why and f"The trigger's condition does not hold for it: {why}.")
    assert Run.objects.exists() == (why is None)


def test_a_wrong_content_type_is_listed_and_any_accept_header_will_do(hook):
    send = hook()
    refused = send(kind="text/plain")
    assert (refused.status_code, refused.json()["code"]) == (415, "unsupported_media_type")
    assert "application/json" in HookDelivery.objects.get(fate="refused").note
    assert send(lambda *sent: github(*sent) | {"Accept": "text/plain"}).status_code == 202


def test_a_delivery_that_starts_nothing_is_told_once_and_can_be_sent_again(hook):
    ChannelFactory(id="alerts", gets_failures=True)
    news = ChannelFactory(id="news")
    send = hook('exit [destination="channel:news"]; start -> exit')
    Workflow.objects.update(owner=UserFactory())
    news.delete()
    assert [send(id=id).status_code for id in "12"] == [400, 400]
    assert send(key="wrong").status_code == 401
    note, alert = Notification.objects.get(), Alert.objects.get()
    assert (note.count, alert.subject) == (2, "Test refused a webhook delivery")
    assert "'news'" in alert.text
    assert "/workflows/test/" in note.markdown
    send(body=b"{")
    assert len({each.fold_key for each in Alert.objects.all()}) == 2
    ChannelFactory(id="news")
    assert send(id="1").status_code == 202


def test_a_condition_that_cannot_be_read_is_a_problem():
    (problem,) = check(dot('start [condition="event is x"]; start -> exit')).problems
    assert problem.code == "bad_condition"


@pytest.mark.django_db(transaction=True)
def test_a_large_payload_reaches_conditions_and_prompts_whole(hook, model):
    text = "word " * 14_000 + "THE END"
    filler = {f"link_{number}": "https://forge.example/x" for number in range(300)}
    graph = f"""{TO_INBOX} gate [shape=diamond]; say [prompt="Sum up: {{{{ inputs.issue.body }}}}"]
        start -> gate; gate -> say [condition="issue.body contains \\"THE END\\""]; gate -> exit
        say -> exit"""
    assert (
        hook(graph)(body=json.dumps(filler | {"issue": {"body": text}}).encode()).status_code == 202
    )
    run = go_on(Run.objects.get())
    assert (path(run), model.requests[0].text.count(text)) == ("start gate say exit", 2)
    assert not run.warnings.exists()


def test_a_prompt_reaches_a_field_whose_name_holds_dots():
    inputs = {"labels": {"org.image.url": "here"}}
    assert filled("See {{ inputs.labels.org.image.url }}", "", inputs) == "See here"


@pytest.mark.parametrize("kind", ["application/json", "application/vnd.api+json"])
def test_a_services_nul_or_half_an_emoji_does_not_lose_the_event(hook, kind):
    body = json.dumps({"log": "a\0b \ud83d 😀 \\u0000"}).encode()
    assert hook()(sentry, body=body, kind=kind).status_code == 202
    assert inputs()["log"] == "a\ufffdb \ufffd 😀 \\u0000"
