import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from board.models import Card
from kandev.access.roles import Actor
from kandev.agents.models import Teammate
from kandev.runs.models import Run
from tests.factories import CardFactory, WorkflowFactory, build_and_review, digest, step
from tests.support.html_forms import Page
from workflows.definitions.draft import Draft
from workflows.formats.registry import read_text
from workflows.models import Workflow
from workflows.services.saving import Change, save_workflow

LIST = "/admin/workflows/workflow/"
DIGEST = f"{LIST}weekly-digest/"
LOOP = """\
digraph Polish {
  // Round and round.
  start [shape=Mdiamond]
  write [prompt="Write it."]
  done [shape=Msquare]
  start -> write
  write -> done [condition="outcome=succeeded"]
  write -> write
}
"""
COMMAND = 'digraph Build { start [shape=Mdiamond] end [shape=Msquare] make [shape=parallelogram, script="true"] start -> make -> end }'  # noqa: E501


@pytest.fixture
def graph(db):
    return WorkflowFactory(**digest())


def fresh(workflow):
    return Workflow.objects.get(pk=workflow.pk)


def revise(workflow, **keys):
    change = Change(Draft(keys), workflow.pk, partial=True, confirm_all=True)
    save_workflow(change, Actor())


def upload(user, content, name="file.json", **options):
    raw = content if isinstance(content, bytes) else json.dumps(content).encode()
    page = Page.open(user, f"{LIST}import/")
    return page.fill({"file": SimpleUploadedFile(name, raw), **options}).press("Import")


def act(user, action, *ids):
    page = Page.open(user, LIST).fill({"action": action, "_selected_action": list(ids)})
    return page.press("Go")


def test_the_starter_graph_saves(member):
    assert "as version 1" in Page.open(member, f"{LIST}add/graph/").press("Save").text


def test_a_loop_is_blocked_until_it_is_limited(member):
    page = Page.open(member, f"{LIST}add/graph/").fill({"text": LOOP}).press("Save")
    assert "it would loop with no person acting" in page.text
    assert page.values["text"] == LOOP
    assert "--bound-loops" not in page.text
    lines = page.fill({"bound_loops": "3"}).press("Save").values["text"].splitlines()
    assert [line for line in lines if line and "max_node_visits" not in line] == LOOP.splitlines()
    assert Workflow.objects.get(pk="polish").current.report.ceiling == 3


def test_a_limited_import_keeps_its_comments_and_is_not_replaced_by_itself(member):
    upload(member, LOOP.encode(), "polish.dot", bound_loops="3")
    again = upload(member, LOOP.encode(), "polish.dot", bound_loops="3", replace=True)
    assert "“Polish” unchanged" in again.text
    assert "// Round and round." in again.values["text"]


def test_a_boards_text_replaces_a_graph_only_when_told(member, graph):
    text = json.dumps({"name": "Other", "steps": [step("a")]})
    page = Page.open(member, f"{DIGEST}change/").fill({"text": text}).press("Save")
    assert "This is a board" in page.text
    assert (page.values["text"], fresh(graph).kind) == (text, "graph")
    page.fill({"replaces_graph": True}).press("Save")
    assert fresh(graph).kind == "pipeline"


def test_text_comes_back_as_it_was_written(member):
    text = LOOP.replace("  write -> write\n", "")
    page = Page.open(member, f"{LIST}add/graph/").fill({"text": text}).press("Save")
    assert page.values["text"] == text
    assert "Nothing was changed" in page.press("Save").text


@pytest.mark.parametrize("format", ["YAML", "JSON", "DOT", "TOML"])
def test_a_graph_is_edited_in_any_format(member, graph, format):
    page = Page.open(member, f"{DIGEST}change/").press(format)
    page.fill({"text": page.values["text"].replace("Write the digest.", "Be brief.")}).press("Save")
    version = fresh(graph).current
    assert (version.number, version.source_format) == (2, format.lower())
    assert version.parsed.nodes[1].prompt == "Be brief."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(digest(agent="asistant"), indent=1), "Line 12 :"),
        ("digraph {\n a -> \n}", "Line 3 : Not valid DOT"),
        (LOOP.replace("Write it.", "@notes.md"), "cannot name files"),
        (json.dumps({"workflows": [digest("A"), digest("B")]}), "holds 2 workflows"),
        ("", "empty"),
    ],
)
def test_a_problem_is_shown_with_its_line(member, graph, text, message):
    page = Page.open(member, f"{DIGEST}change/").fill({"text": text}).press("Save")
    assert message in page.text
    assert page.values["text"] == text
    assert fresh(graph).current.number == 1


def test_stale_text_is_kept(member, graph):
    page = Page.open(member, f"{DIGEST}change/")
    revise(graph, description="Theirs")
    text = page.values["text"].replace("Write", "Draft")
    page = page.fill({"text": text}).press("Save")
    assert "someone saved version 2" in page.text
    assert "/workflows/weekly-digest/versions/2/?since=1" in page.response.text
    assert page.values["text"] == text


def test_only_an_operator_saves_a_command(member, operator):
    for user, words in ((member, "Your role cannot save"), (operator, "as version 1")):
        page = Page.open(user, f"{LIST}add/graph/").fill({"text": COMMAND})
        assert words in page.press("Save").text


def test_the_board_cannot_be_turned_into_a_graph(member):
    page = Page.open(member, f"{LIST}board/source/").fill({"text": json.dumps(digest())})
    assert "it must stay" in page.press("Save").text
    assert Workflow.objects.get(pk="board").kind == "pipeline"


def test_a_run_starts_with_its_inputs(member, graph, model):
    page = Page.open(member, f"{DIGEST}run/").fill({"inputs": "week = 7\noops"}).press("Run now")
    assert "Line 2 is not of the form" in page.text
    page = page.fill({"inputs": "week = 7\n\nq=a=b"}).press("Run now")
    run = Run.objects.get()
    assert (run.order["inputs"], run.started_by) == ({"week": "7", "q": "a=b"}, member)
    assert page.url == run.get_absolute_url()


def test_a_refused_run_says_why(member):
    assert "Only a graph runs" in Page.open(member, f"{LIST}board/run/").press("Run now").text


def test_the_schedule_is_switched(operator, graph):
    page = Page.open(operator, f"{DIGEST}change/").press("Switch on")
    assert fresh(graph).enabled
    page = page.fill({"text": page.values["text"].replace("0 9", "0 8")}).press("Save")
    assert "now switched off" in page.text
    page.press("Switch on").press("Switch off")
    assert not fresh(graph).enabled


def test_the_webhooks_secret_works_and_is_shown_once(operator, graph, model):
    before = Page.open(operator, f"{DIGEST}change/")
    shown = before.press("Open the webhook")
    assert "so it stays as it is now" in before.press("Open the webhook").text  # a reload
    secret = shown.response.context["secret"]
    assert secret in shown.text
    assert "no-store" in shown.response["Cache-Control"]

    def call():
        headers = {"Authorization": f"Bearer {secret}"}
        url = "/api/v1/hooks/weekly-digest/"
        return Client().post(url, {}, "application/json", headers=headers).status_code

    assert call() == 202
    page = Page.open(operator, f"{DIGEST}change/")
    assert secret not in page.html
    page.press("Close the webhook")
    assert call() == 401


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_upload_is_read_as_it_was_saved(member, encoding):
    raw = LOOP.replace("it.", "café.").replace("\n", "\r\n").encode(encoding)
    assert "“Polish” created" in upload(member, raw, "polish.DOT", bound_loops="2").text
    assert Workflow.objects.get(pk="polish").current.parsed.nodes[1].prompt == "Write café."


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (b"name: caf\xe9", "Save it as UTF-8"),
        (b"", "empty"),
        (b"#" * (2**21 + 1), "limit of 2 MB"),
        (LOOP.replace("Write it.", "@notes.md").encode(), "cannot name files"),
        ({"workflows": [digest(), {"name": "B", "steps": build_and_review()}]}, "no person acting"),
    ],
    ids=["latin-1", "empty", "large", "path", "one of two blocked"],
)
def test_a_refused_upload_stores_nothing(member, raw, message):
    assert message in upload(member, raw, "file", confirm_all=True).text
    assert Workflow.objects.count() == 1


def test_an_import_with_a_warning_is_confirmed_either_way(member):
    steps = build_and_review(approval=True)
    page = upload(member, {"name": "One", "steps": steps})
    assert not Workflow.objects.filter(pk="one").exists()
    assert "“One” created" in page.press("Import anyway").text
    assert "“Two” created" in upload(member, {"name": "Two", "steps": steps}, confirm_all=True).text


def test_an_import_replaces_and_creates_only_when_asked(member, operator, graph):
    file = digest(agent="editor")
    assert "cannot add a teammate" in upload(member, file, create_missing=True, replace=True).text
    page = upload(operator, file, create_missing=True)
    assert "already exists" in page.text
    assert not Teammate.objects.filter(pk="editor").exists()
    assert "replaced" in page.fill({"replace": True}).press("Import").text
    assert Teammate.objects.filter(pk="editor").exists()


def test_every_export_downloads(viewer, graph):
    client = Page.open(viewer, f"{DIGEST}change/").client
    for format in ("json", "yaml", "dot", "toml"):
        response = client.get(f"{DIGEST}export/{format}/")
        assert response["Content-Disposition"] == f'attachment; filename="weekly-digest.{format}"'
        assert names_in(response.text) == ["Weekly digest"]
    assert "flowchart" in client.get(f"{DIGEST}export/mermaid/").text
    assert "is a pipeline" in client.get(f"{LIST}board/export/dot/", follow=True).text
    assert "is not a format" in client.get(f"{DIGEST}export/png/", follow=True).text
    assert len(names_in(act(viewer, "export", "board", graph.pk).html)) == 2


def names_in(text):
    return [draft.data["name"] for draft in read_text(text)]


def test_a_restore_meets_the_guard_and_rehouses_cards(member):
    workflow = WorkflowFactory(name="Delivery", steps=build_and_review(approval=True))
    revise(workflow, steps=[step("inbox"), *build_and_review(back=False)])
    card = CardFactory(workflow=workflow)
    assert "Version 2 (current)" in Page.open(member, f"{LIST}delivery/history/").text
    page = Page.open(member, f"{LIST}delivery/versions/1/")
    assert "requires_approval: true" in page.text
    page = page.fill({"cards-of-inbox": "review"}).press("Restore as version 3")
    assert fresh(workflow).current.number == 2
    page.press("Apply anyway")
    assert fresh(workflow).current.definition == workflow.current.definition
    assert Card.objects.get(pk=card.pk).step == "review"


def test_a_stale_restore_is_refused(member, graph):
    revise(graph, description="Two")
    page = Page.open(member, f"{DIGEST}versions/1/")
    revise(graph, description="Three")
    assert "someone saved version 3" in page.press("Restore as version 3").text


def test_deleting_cancels_its_runs(member, graph, model):
    Page.open(member, f"{DIGEST}run/").press("Run now")
    Page.open(member, f"{DIGEST}delete/").press("Yes, I’m sure")
    assert not Workflow.objects.filter(pk=graph.pk).exists()
    assert Run.objects.get().status == "cancelled"


def test_the_board_and_a_board_with_cards_stay(member):
    empty, held = (WorkflowFactory(name=name, steps=[step("a")]) for name in ("Empty", "Held"))
    CardFactory(workflow=held)
    assert "it must stay" in Page.open(member, f"{LIST}board/delete/").press("Yes, I’m sure").text
    assert (
        "holds 1 card"
        in act(member, "delete_selected", empty.pk, held.pk).press("Yes, I’m sure").text
    )
    assert Workflow.objects.count() == 3
    act(member, "delete_selected", empty.pk).press("Yes, I’m sure")
    assert Workflow.objects.count() == 2


def test_schedules_are_switched_together_or_not_at_all(operator, graph):
    plain = WorkflowFactory(**digest("Zero", schedule=None))
    assert "has no schedule" in act(operator, "arm", graph.pk, plain.pk).text
    assert not fresh(graph).enabled
    act(operator, "arm", graph.pk)
    assert fresh(graph).enabled
    act(operator, "disarm", graph.pk)
    assert not fresh(graph).enabled


def test_the_list_switches_on_no_version_that_it_did_not_show(operator, api, graph):
    page = Page.open(operator, LIST).fill({"action": "arm", "_selected_action": [graph.pk]})
    api.put(f"workflows/{graph.pk}/", {**digest(schedule="0 * * * *"), "version": 1})
    assert f"{graph}: Someone has saved version 2" in page.press("Go").text
    assert not fresh(graph).enabled


@pytest.mark.parametrize("field", ["text", "description"], ids=["a graph", "a board"])
def test_a_draft_outlives_its_deleted_workflow(member, api, field):
    WorkflowFactory(
        **digest() if field == "text" else {"name": "Weekly digest", "steps": [step("a")]}
    )
    page = Page.open(member, f"{DIGEST}change/")
    page.fill({field: f"{page.values[field]}\ndescription: Mine"})
    api.delete("workflows/weekly-digest/")
    page = page.press("Save")
    assert "someone has deleted this workflow" in page.text
    assert not Workflow.objects.filter(name="Weekly digest").exists()
    assert page.client.get(f"{DIGEST}change/").status_code == 404
    page.press("Save")
    assert "Mine" in Workflow.objects.get(name="Weekly digest").current.definition["description"]
