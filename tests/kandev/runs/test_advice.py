"""In the console, a failure says who can mend it and where, and names no setting or flag."""

import re

import pytest
from django.utils.html import strip_tags

from tests.factories import WorkflowFactory, digest
from tests.support.work import work

SETTING_OR_FLAG = re.compile(r"\b(?:KANDEV|EMAIL)_[A-Z_]+|\s--[a-z]+")


@pytest.mark.parametrize(
    ("setting", "value", "named"),
    [("KANDEV_MODEL", "none", "KANDEV_MODEL"), ("KANDEV_MODEL_KEY", "a key", "KANDEV_MODEL_KEY")],
)
def test_a_model_that_is_set_up_wrong(
    api, model, settings, client, member, operator, setting, value, named
):
    setattr(settings, setting, value)
    WorkflowFactory(**digest())
    run = api.post("workflows/weekly-digest/run/", {}, 202)
    card = api.add_card(step="in_progress")
    work()
    assert named in card["error"]["message"]
    assert named in api.get(f"runs/{run['id']}/")["error"]["message"]
    for user, said in ((member, "Ask an operator."), (operator, '"/agents/">Open Agents')):
        client.force_login(user)
        for path in (f"/cards/{card.id}/", f"/runs/{run['id']}/", "/needs-you/", "/morning/"):
            page = client.get(path).text
            assert (path, said in page, SETTING_OR_FLAG.findall(strip_tags(page))) == (
                path,
                True,
                [],
            )


def test_only_a_token_is_told_of_settings_when_a_run_cannot_start(api, client, operator):
    graph = digest()
    graph["nodes"][1]["model"] = "local:unserved"
    graph["nodes"][2]["destination"] = {"kind": "email", "target": "jo@example.com"}
    WorkflowFactory(**graph)
    path = "workflows/weekly-digest/run/"
    told = [each["message"] for each in api.post(path, {}, 400)["problems"]]
    assert SETTING_OR_FLAG.findall(" ".join(told)) == ["EMAIL_HOST", " --model"]
    client.force_login(operator)
    refusal = client.post(f"/api/v1/{path}", {}, "application/json")
    assert (refusal.status_code, SETTING_OR_FLAG.findall(refusal.text)) == (400, [])
