import shutil
from io import StringIO

import pytest
from django.contrib.auth.models import Permission
from django.core.management import CommandError, call_command

from board.models import Card
from board.turns.prompts import automatic_prompt
from kandev.runs.models import Run
from tests.support.api import Api
from workflows.models import Workflow, WorkflowVersion

BOARDS = """\
# Ask Dana first.
type: kandev_workflow
workflows:
  - {name: Sales, steps: [{name: Open, events: {}}]}  # the busy one
  - {name: Legal, steps: [{name: Open, events: {}}]}
"""


def dot(name, step="write", prompt="Write.", more=""):
    return (
        f'digraph {name} {{ start [schedule="@daily"]; {step} [prompt="{prompt}"]\n'
        f"  start -> {step} -> exit; {more} }}"
    )


def run(*arguments, out=None):
    out = out or StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=out)
    return out.getvalue()


def refused(*arguments):
    out = StringIO()
    with pytest.raises(CommandError) as caught:
        run("import_workflows", *arguments, out=out)
    return f"{out.getvalue()}{caught.value}"


def stored():
    return {each.pk: (each.name, each.enabled) for each in Workflow.objects.exclude(pk="board")}


BOTH = {"digest": ("Digest", True), "audit": ("Audit", False)}


@pytest.fixture
def folder(tmp_path, api):
    folder = tmp_path / "flows"
    folder.mkdir()
    (folder / "digest.dot").write_text(dot("Digest"))
    (folder / "audit.dot").write_text(dot("Audit", "look"))
    run("import_workflows", folder)
    api.post("workflows/digest/arm/", {})
    return folder


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("digest.dot", dot("News", prompt="Write more.")),
        ("news.dot", dot("News")),
        ("news.dot", dot("News", "sum", more="id=digest")),
    ],
    ids=["same file", "same content", "same id"],
)
def test_a_renamed_workflow_stays_the_same_one(folder, file, text):
    (folder / "digest.dot").unlink()
    (folder / file).write_text(text)
    assert "It was named 'Digest'" in run("import_workflows", folder, "--replace", "--prune")
    assert stored() == BOTH | {"digest": ("News", True)}


def test_an_id_follows_any_change_but_a_copy_is_no_rename(folder):
    (folder / "digest.dot").write_text(dot("Digest", more="id=d7"))
    run("import_workflows", folder, "--replace")
    (folder / "copy.dot").write_text(dot("Copy", more="id=d7"))
    assert "created 'Copy'" in run("import_workflows", folder / "copy.dot", "--replace")
    (folder / "copy.dot").write_text(dot("Copy", more="id=d8"))
    run("import_workflows", folder, "--replace")
    (folder / "digest.dot").rename(folder / "new.dot").write_text(dot("New", "x", more="id=d7"))
    run("import_workflows", folder, "--replace")
    assert stored() == BOTH | {"digest": ("New", True), "copy": ("Copy", False)}


def test_a_scratch_file_that_a_script_reuses_renames_nothing(tmp_path, db):
    for name in ("Ann", "Bob"):
        (tmp_path / "next.dot").write_text(dot(name, prompt=f"Write to {name}."))
        run("import_workflows", tmp_path / "next.dot", "--replace")
    assert stored().keys() == {"ann", "bob"}


def test_without_replace_a_rename_is_pointed_out(folder):
    (folder / "digest.dot").write_text(dot("News"))
    assert "seems to be 'Digest' renamed" in run("import_workflows", folder)


def test_a_dry_run_shows_differences_and_ceilings_and_changes_nothing(folder):
    changed = dot("Digest", prompt="Sum up.", more="write [max_retries=2]")
    (folder / "digest.dot").write_text(changed.replace("daily", "hourly"))
    (folder / "audit.dot").unlink()
    (folder / "new.dot").write_text(dot("New", "greet"))
    versions = WorkflowVersion.objects.count()
    said = run("import_workflows", folder, "--replace", "--prune", "--dry-run")
    for part in (
        "would replace 'Digest', as digest. Its schedule would be switched off.",
        "Ceiling before: 1 agent turn",
        "Ceiling after: 3 agent turns",
        "would create 'New'",
        "audit.dot: would remove 'Audit'",
    ):
        assert part in said
    changes = [line.split() for line in said.splitlines() if "prompt:" in line]
    assert changes == [["-", "prompt:", "Write."], ["+", "prompt:", "Sum", "up."]]
    assert "needs --replace" in refused(folder, "--dry-run")
    assert (stored(), WorkflowVersion.objects.count()) == (BOTH, versions)


def test_prune_removes_only_what_that_folder_brought(folder, tmp_path, api):
    (tmp_path / "flows-2").mkdir()
    for path, name in ((tmp_path / "flows-2/a.dot", "Other"), (folder / ".b.dot", "Hidden")):
        path.write_text(dot(name, name))
        run("import_workflows", path)
    (tmp_path / "flows-2/a.dot").unlink()
    api.post("workflows/import/", {"text": dot("Sent", "s"), "file_name": "digest.dot"}, 201)
    (folder / "digest.dot").unlink()
    assert "--prune removes it" in run("import_workflows", folder)
    assert "removed" not in run("import_workflows", folder / "audit.dot", "--prune")
    said = run("import_workflows", folder, "--prune")
    assert "digest.dot: removed 'Digest' (digest). Its schedule is switched off." in said
    assert stored().keys() == {"audit", "other", "hidden", "sent"}


def test_a_mistake_prunes_nothing(folder):
    (folder / "digest.dot").write_text("digraph Digest {")
    assert "Nothing was imported" in refused(folder, "--prune")
    (folder / "digest.dot").unlink()
    assert "Nothing was imported" in refused(folder, folder / "mistyped", "--prune")
    (folder / "audit.dot").unlink()
    assert "holds no workflow" in refused(folder, "--prune")
    assert stored() == BOTH


def test_a_file_that_no_longer_looks_like_a_workflow_is_not_pruned(folder):
    (folder / "boards.yaml").write_text(BOARDS)
    run("import_workflows", folder)
    (folder / "boards.yaml").write_text("colour: red")
    run("import_workflows", folder, "--prune")
    assert {"sales", "legal"} < stored().keys()


def test_what_is_in_use_is_kept_and_switched_off(folder, api):
    (folder / "boards.yaml").write_text(BOARDS)
    reader = 'list [type=tool_call, tool="board.cards", args.workflow=legal]; start -> list -> exit'
    (folder / "reader.dot").write_text(f"digraph Reader {{ {reader} }}")
    run("import_workflows", folder)
    api.create("cards/", {"title": "Call back", "workflow": "sales"})
    Run.objects.create(kind="graph", workflow_id="digest")
    api.patch("workflows/audit/", {"description": "Mine."})
    for name in ("boards.yaml", "digest.dot", "audit.dot"):
        (folder / name).unlink()
    said = refused(folder, "--prune")
    for reason in ("holds 1 card", "used by reader", "1 run under way", "edited in Kandev"):
        assert reason in said
    assert (len(stored()), stored()["digest"]) == (5, ("Digest", False))

    (folder / "reader.dot").unlink()
    (folder / "new.dot").write_text(dot("New", "greet"))
    assert "removed 'Legal'" in refused(folder, "--prune")


def test_a_source_is_known_in_another_checkout(folder, tmp_path):
    run("import_workflows", folder, "--source", "ops")
    checkout = shutil.copytree(folder, tmp_path / "build-2")
    (checkout / "audit.dot").unlink()
    (tmp_path / "wrong").mkdir()
    (tmp_path / "wrong/a.dot").write_text(dot("Wrong", "x"))
    assert "none of the workflows" in refused(tmp_path / "wrong", "--source", "ops", "--prune")
    run("import_workflows", checkout, "--source", "ops", "--prune")
    assert stored().keys() == {"digest"}


def test_overwriting_an_edit_warns_or_is_refused(folder, api):
    api.put("workflows/digest/", api.get("workflows/digest/"))
    assert "warning" not in run("import_workflows", folder, "--replace", "--dry-run")
    api.patch("workflows/digest/", {"name": "Mine"})
    assert "'Mine' was edited in Kandev" in refused(folder, "--replace", "--keep-edits")
    assert stored()["digest"] == ("Mine", True)
    assert "warning: 'Mine' was edited in Kandev" in run("import_workflows", folder, "--replace")
    assert stored() == BOTH
    assert "warning" not in run("import_workflows", folder, "--replace")


def test_the_pages_say_where_a_workflow_comes_from(folder, api, client, operator):
    client.force_login(operator)
    admin = "/admin/workflows/workflow/"
    for url in ("/workflows/digest/", "/workflows/digest/edit/", f"{admin}digest/change/"):
        assert "comes from the file <code>digest.dot</code>" in client.get(url).text
    assert "comes from the file" not in client.get("/workflows/board/").text
    api.patch("workflows/digest/", {"description": "Mine."})
    assert "It was edited in Kandev after version 1" in client.get("/workflows/digest/").text

    form = {"text": dot("Digest"), "replace": "on"}
    assert "To import all the same" in client.post(f"{admin}import/", form).text
    assert client.post(f"{admin}import/", form | {"overwrite_edits": "on"}).status_code == 302


def test_the_api_renames_rehearses_warns_and_prunes(api, viewer):
    more = [{"text": dot("Audit", "look"), "file_name": "b.dot"}]
    sent = {"text": dot("Digest"), "file_name": "a.dot", "source": "ops"}
    api.post("workflows/import/", sent | {"more_files": more}, 201)
    api.patch("workflows/digest/", {"description": "Mine."})
    sent |= {"text": dot("News", more="write [max_retries=1]"), "replace": True, "prune": True}

    plan = api.post("workflows/import/", sent | {"dry_run": True}, 200)
    [result], [left] = plan["results"], plan["left"]
    assert (result["before"]["ceiling"], result["workflow"]["ceiling"]) == (1, 2)
    assert "+name: News" in result["differences"]
    assert [each["code"] for each in result["warnings"]] == ["edited_in_kandev"]
    assert (left["id"], left["outcome"], len(stored())) == ("audit", "removed", 2)

    refusal = api.post("workflows/import/", sent | {"keep_edits": True}, 409)
    assert refusal["workflows"] == ["digest"]
    api.post("workflows/import/", {"text": dot("News"), "prune": True}, 400)
    viewer.user_permissions.add(Permission.objects.get(codename="add_workflow"))
    Api.of(viewer).post("workflows/import/", sent | {"replace": False}, 403)
    api.post("workflows/import/", sent, 201)
    assert stored() == {"digest": ("News", False)}


def test_a_file_of_several_workflows_keeps_its_comments(api):
    api.post("workflows/import/", {"text": BOARDS}, 201)
    assert run("export_workflows", "legal", "sales") == BOARDS
    api.patch("workflows/legal/", {"description": "Slow."})
    edited = run("export_workflows", "legal", "sales")
    assert (edited.startswith("# Ask Dana first.\n"), "Slow." in edited) == (True, True)


def test_children_are_imported_before_their_parents(tmp_path, api):
    for file, name, child in (("a", "Top", "middle"), ("b", "Middle", "leaf")):
        text = f"digraph {name} {{ run [workflow={child}]; start -> run -> exit }}"
        (tmp_path / f"{file}.dot").write_text(text)
    for retries in (0, 2):
        leaf = f"digraph Leaf {{ a [max_retries={retries}]; start -> a -> exit }}"
        (tmp_path / "c.dot").write_text(leaf)
        run("import_workflows", tmp_path, "--replace")
        assert api.get("workflows/top/")["ceiling"] == retries + 1
    (tmp_path / "c.dot").unlink()
    assert "It is used by middle and top" in refused(tmp_path, "--prune")


def test_a_stored_board_keeps_the_stages_that_its_file_gave_it(api):
    names = ("Backlog", "In Progress", "Review", "Done", "Stuck")
    before = ["todo", "todo", "todo", "todo", "done"]
    steps = [{"id": name, "stage": stage} for name, stage in zip(names, before, strict=True)]
    api.create("workflows/", {"name": "Old", "steps": steps})
    text = f"name: Old\nsteps: [{', '.join(f'{{id: {name}}}' for name in names)}]"
    [result] = api.post("workflows/import/", {"text": text}, 201)["results"]
    assert [step["stage"] for step in result["workflow"]["steps"]] == before


def test_a_step_prompt_gets_the_cards_id_and_title(api):
    step = {"id": "a", "prompt": "{task_id}/{task_title}: {{task_prompt}}"}
    api.create("workflows/", {"name": "Ids", "steps": [step]})
    card = Card.objects.get(
        pk=api.create("cards/", {"title": "{task_id}", "workflow": "ids"})["id"]
    )
    assert automatic_prompt(card) == f"{card.pk}/{{task_id}}: {{task_id}}"


def test_a_workflow_that_pruning_keeps_is_started_by_no_webhook(folder, api, client):
    secret = {"X-Kandev-Secret": api.post("workflows/audit/hook/", {})["secret"]}

    def call():
        return client.post("/api/v1/hooks/audit/", {}, "application/json", headers=secret)

    assert call().status_code == 202  # its run keeps it from being deleted
    (folder / "audit.dot").unlink()
    assert "closes its webhook" in refused(folder, "--prune", "--dry-run")
    assert call().status_code == 202
    refused(folder, "--prune")
    assert (call().status_code, stored()) == (401, BOTH)


def test_a_copy_that_kept_its_name_is_pointed_out_before_and_at_the_import(folder):
    (folder / "same.dot").write_text(dot("Digest"))
    assert "name_taken" not in run("check_workflows", folder, "--strict")
    (folder / "same.dot").write_text(dot("digest", prompt="Other."))
    words = f"name_taken: Another workflow, in {folder / 'digest.dot'}, is also named 'digest'"
    assert f"same.dot: notice: {words}" in run("check_workflows", folder, "--strict")
    said = refused(folder, "--replace")
    assert f"same.dot:1: error: {words}" in said
    assert "--replace" not in said


def test_a_name_does_not_take_a_workflow_from_another_source(folder, tmp_path):
    run("import_workflows", folder, "--source", "ops")
    (other := tmp_path / "sales.dot").write_text(dot("Digest", "sell"))
    assert "digest.dot of the source 'ops'" in refused(other, "--source", "sales", "--replace")
    assert "sell" not in str(Workflow.objects.get(pk="digest").current.definition)
    assert "came from the source 'ops'" in run("import_workflows", folder, "--source", "operations")
    assert Workflow.objects.get(pk="digest").origin.source == "operations"


def test_replacing_a_workflow_whose_file_is_still_there_warns(folder, tmp_path):
    (other := tmp_path / "sales.dot").write_text(dot("Digest", "sell"))
    assert "digest.dot, which is still there" in run("import_workflows", other, "--replace")
    other.write_text(dot("Digest", "sell", "Sell more."))
    assert "still there" not in run("import_workflows", other, "--replace")


def test_an_id_does_not_take_a_workflow_from_another_source(db, tmp_path):
    for source in ("ops", "sales"):
        (tmp_path / "weekly.dot").write_text(dot(source, more="id=weekly"))
        run("import_workflows", tmp_path, "--source", source, "--replace")
    assert set(stored()) == {"ops", "sales"}
