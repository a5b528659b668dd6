"""Whole runs, in which a model or a command says less than it seems to."""

import pytest

from tests.support.running import TO_INBOX, delivered, finish, path, stored
from workflows.exceptions import WorkflowInvalid
from workflows.models import Notification

pytestmark = pytest.mark.django_db(transaction=True)

RELEASE = f"""{TO_INBOX} judge [label="Is the release safe?", %s]; start -> judge;
    judge -> exit [condition="outcome=succeeded"];
    judge -> alarm [condition="outcome=failed"]; alarm -> exit"""


def test_a_verdict_that_is_denied_does_not_ship(model):
    model.reply('Two tests fail, so you will not get {"outcome": "succeeded"}')
    run = finish(RELEASE % "prompt=Judge")
    assert path(run) == "start judge alarm exit"
    assert "no verdict" in run.warnings.get(code="step_failed").message


def test_a_record_with_an_outcome_is_delivered_whole(model):
    record = '{"order": 7, "outcome": "returned", "total": 30}'
    model.reply(record)
    assert delivered(finish(f"{TO_INBOX} start -> extract -> exit")) == [record]


@pytest.mark.parametrize(("word", "sent"), [("ALARM", []), ("disk", ["disk is fine"])])
def test_a_filter_sends_only_what_it_keeps(word, sent):
    run = finish(f"""{TO_INBOX} list [script="echo disk is fine; echo mail is fine"];
        keep [script="grep {word} || true", filter=true]; start -> list -> keep -> exit""")
    assert (run.status, run.nothing_new, delivered(run)) == ("succeeded", not sent, sent)


@pytest.mark.parametrize("work", ["prompt=Judge", 'script="./no-such-check"'])
def test_everyone_learns_of_a_step_that_could_not_run(model, operator, work):
    if "prompt" in work:
        model.fail(402)
    run = finish(stored(RELEASE % work))
    (warning,) = run.warnings.all()
    assert (run.status, warning.code) == ("succeeded", "step_failed")
    assert warning.message.startswith("'Is the release safe?' (judge) could not run. ")
    assert "(judge) could not run" in model.requests[-1].text
    assert Notification.objects.filter(run=run, text__contains=warning.message).count() == 1


def test_on_error_stop_fails_the_run_instead(model, operator):
    model.fail(402)
    run = finish(stored(RELEASE % "on_error=stop"))
    assert (run.status, path(run), delivered(run)) == ("failed", "start judge", [])
    assert len(model.requests) == 1


def test_a_long_reply_is_stored_whole(model):
    model.reply("word " * 60_000 + "end")
    assert len(finish("start -> write -> exit").steps.get(node="write").output) == 300_003


def test_work_that_is_built_into_another_runner_never_passes_for_done(monkeypatch):
    theirs = "default_max_retry=0; start [shape=Mdiamond]; on_failure=route"
    body = f'{theirs}; a [type="vault.unseal"]; start -> a -> exit'
    with pytest.raises(WorkflowInvalid) as refusal:
        finish(body)
    assert [(each.code, each.node_id) for each in refusal.value.problems] == [
        ("missing_script", "a")
    ]
    monkeypatch.setattr("workflows.runner.starting.obstacles", lambda *_: ())
    run = finish(body)
    assert (run.status, path(run)) == ("failed", "start a")
