"""Who is shown, and who is told of, what needs a person."""

import pytest

from board.models import Card
from kandev.runs.models import Pause, Run
from tests.factories import (
    TeammateFactory,
    WorkflowFactory,
    build_and_review,
    digest,
    move,
    quorum,
    step,
)
from tests.support.api import Api
from tests.support.running import finish, go_on, stored
from tests.support.work import work
from workflows.models import Delivery, Notification, Workflow

PAGE, COUNT = "/needs-you/", "/needs-you/count/"


def failed_run(model, workflow, **options):
    model.fail(400, "The prompt is too rude.")
    run = finish(workflow, **options)
    assert run.status == "failed"
    return run


def failed_card(model, user, title="Compare hosts"):
    model.fail(400, "The prompt is too rude.")
    card = Api.of(user).add_card(title=title, step="in_progress")
    work()
    return card


def test_a_failed_card_is_listed_and_its_maker_told(model, member, viewer, read, settings):
    settings.EMAIL_HOST, member.email = "127.0.0.1", "mia@example.com"
    member.save()
    model.fail(400, "The prompt is too rude.")
    card = Api.of(member).add_card(title="Compare hosts", step="in_progress")
    go_on(Run.objects.get())  # and no more, so that the email stays in the outbox
    shown = read(member, PAGE)
    assert all(words in shown for words in ("Compare hosts failed", "too rude", "Retry Dismiss"))
    assert (read(member, COUNT), read(viewer, COUNT)) == ("1", "")
    told = Notification.objects.get()
    assert (told.user, told.subject) == (member, "Failed: Compare hosts")
    assert Delivery.objects.get().text.endswith(f"/cards/{card.id}/")
    card.post("retry")
    assert "Nothing needs you" in read(member, PAGE)


def test_a_workflows_failures_are_one_row_until_it_recovers(model, member, read):
    workflow = WorkflowFactory(**digest())
    failed_run(model, workflow), failed_run(model, workflow)
    assert "Weekly digest failed 2 times" in read(member, PAGE)
    failed_run(model, workflow, cause="webhook")
    finish(workflow)
    assert "Weekly digest failed" in read(member, PAGE)  # nothing has done the webhook's work
    assert "times" not in read(member, PAGE)
    Api.of(member).delete(f"workflows/{workflow.pk}/")
    assert "Nothing needs you" in read(member, PAGE)


def test_dismissing_spares_a_later_failure_and_is_undone_by_a_retry(model, member, read):
    api, workflow = Api.of(member), WorkflowFactory(**digest())
    _, seen, later = (failed_run(model, workflow) for _ in range(3))
    for _ in range(2):
        api.post(f"runs/{seen.pk}/dismiss/")
    assert seen.events.filter(kind="dismissed").count() == 1
    assert list(Run.objects.filter(is_dismissed=False)) == [later]
    api.post(f"runs/{later.pk}/dismiss/")
    assert "Nothing needs you" in read(member, PAGE)
    api.post(f"runs/{later.pk}/retry/", expect=202)
    assert api.post(f"runs/{later.pk}/dismiss/", expect=409)["code"] == "not_failed"
    model.fail(400)
    work()
    assert read(member, COUNT) == "1"


def test_each_role_sees_only_what_it_can_act_on(model, operator, member, viewer, read):
    finish(stored('ask [shape=hexagon]; start -> ask; ask -> exit [label="Go"]', "Gated"))
    finish(stored('t [shape=parallelogram, script="false"]; start -> t -> exit', "Scripted"))
    board = WorkflowFactory(steps=build_and_review(approval=True))
    Api.of(member).add_card(title="Approvable", workflow=board.pk)
    work()
    card = failed_card(model, operator, "Programmed")
    Card.objects.filter(pk=card.id).update(assignee=TeammateFactory(executor="command"))
    WorkflowFactory(**digest("Disarmed"))
    Workflow.objects.filter(name="Disarmed").update(disarmed_because="It failed five times.")
    Pause.objects.create(by="olive")
    names = ("Gated", "Approvable", "Scripted", "Programmed", "Disarmed")

    def seen_by(user):
        page = read(user, PAGE)
        return [name for name in names if name in page], read(user, COUNT)

    assert seen_by(operator) == (list(names), "6")
    assert seen_by(member) == (["Gated", "Approvable"], "2")
    assert seen_by(viewer) == ([], "")


def test_a_members_schedule_waits_for_an_operator(api, operator, member, read):
    api.create("workflows/", digest("Mine"))
    workflow = Api.of(member).create("workflows/", digest("Theirs"))["id"]
    assert "Theirs Its schedule is switched off. It was set by mia" in read(operator, PAGE)
    assert (read(operator, COUNT), read(member, COUNT)) == ("1", "")
    api.post(f"workflows/{workflow}/disarm/")
    assert read(operator, COUNT) == ""


@pytest.mark.parametrize(("reviewers", "told"), [([], "mia"), (["olive", "vic"], "olive")])
def test_an_approval_notifies_the_reviewers_who_can_act_or_else_the_maker(
    model, member, operator, viewer, reviewers, told
):
    board = WorkflowFactory(steps=build_and_review(approval=True))
    card = Api.of(member).add_card(title="Ship it", workflow=board.pk, reviewers=reviewers)
    work()
    rows = Notification.objects.values_list("user__username", "subject", "card_id")
    assert list(rows) == [(told, "Approval needed: Ship it", card.id)]


def test_reviewers_are_told_when_a_card_reaches_their_vote(api, member):
    steps = [step("draft"), step("vote", complete=[move("next", **quorum("all_approve"))])]
    board = WorkflowFactory(steps=[*steps, step("done")])
    card = api.add_card(title="Ship it", workflow=board.pk, reviewers=["mia"])
    assert not member.notifications.exists()
    card.post("move", {"step": "vote"})
    assert member.notifications.get().subject == "To review: Ship it"
    api.patch(f"cards/{card.id}/", {"reviewers": ["mia", "olive"]})
    told = Notification.objects.values_list("user__username", "count")
    assert sorted(told) == [("mia", 1), ("olive", 1)]


def test_unread_marks_are_each_persons_own_and_return_with_a_repeat(model, member, operator, read):
    failed_card(model, member), failed_card(model, operator)
    api = Api.of(member)
    assert "unread Failed: Compare hosts" in read(member, "/notifications/")
    (seen,) = api.list("notifications/")
    api.post("notifications/read/", {"id": operator.notifications.get().pk}, 204)
    api.post("notifications/read/", {"until": seen["created_at"]}, 204)
    assert "unread" not in read(member, "/notifications/")
    assert [read(each, "/notifications/count/") for each in (member, operator)] == ["", "1 new"]
    failed_card(model, member)
    api.post("notifications/read/", {"until": seen["created_at"]}, 204)  # from a stale page
    assert [(each["count"], each["is_read"]) for each in api.list("notifications/")] == [(2, False)]


def test_leave_off_from_a_stale_page_does_not_undo_a_colleagues_switch_on(api):
    path = f"workflows/{WorkflowFactory(**digest()).pk}/"
    api.post(f"{path}disarm/?leave_off=true")
    api.post(f"{path}arm/")
    assert api.post(f"{path}disarm/?leave_off=true", expect=409)["code"] == "switched_on"
    assert api.get(path)["enabled"]
