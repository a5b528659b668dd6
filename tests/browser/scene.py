"""A home with something on every page, made by the product's own write paths and runs."""

from datetime import timedelta

from django.utils import timezone

from board.services.cards import move_card
from board.services.revisions import revise_workflow
from kandev.access.roles import Actor
from kandev.runs.models import Budget, Usage
from tests.factories import CardFactory, WorkflowFactory, build_and_review, proposal
from tests.support.api import Api
from tests.support.landing import Morning, hear_from_forge
from tests.support.tool_graphs import agent, graph, tool
from tests.support.work import work
from workflows.examples import example_files
from workflows.formats.files import read_paths
from workflows.runner.starting import RunOptions, start_run
from workflows.services.import_export import ImportOptions, import_drafts
from workflows.services.saving import find_by_name

REPLY = """\
Three things changed this week:

- **Exports** now stream, so a large report no longer times out.
- The `retry` flag is respected by the importer.
- Two flaky tests were fixed."""


def add_landings(bench, user, name=str):
    """Coding cards: one landed, one was refused, and one has a pull request open."""
    morning = Morning(Api.of(user), bench, work, name=name("Storefront")[:100])
    morning.land(morning.card("touch src/export.py", name("Stream the order export")))
    refused = morning.card("touch src/login.py", name("Fix the flaky login test"))
    bench.write("src/login.py", "Work that is not committed.")
    morning.land(refused)
    proposed = morning.card("touch src/prices.py", name("Cache the price list"))
    proposed.post("land", expect=202)
    hear_from_forge(proposed, "open")


def set_scene(model, user, name=str):
    """The path of each page, by a short name. `name` may change every name that people choose."""
    actor = Actor(user)
    import_drafts(list(read_paths(example_files())), actor, ImportOptions(confirm_all=True))
    model.default = REPLY

    def card(title, step=None, **fields):
        made = CardFactory(title=name(title), **fields)
        if step:
            move_card(made.pk, step, actor)
            work()
        return made

    def digest(title, schedule):
        since_last_run = {"stage": "done", "since": "last_run"}
        return graph(
            tool("read", "board.cards", args=since_last_run) | {"name": name("Finished cards")},
            agent("write", "Write a digest of these cards.", name=name("Write"), agent="writer"),
            name=name(title),
            trigger={"schedule": schedule},
        )

    def run(workflow):
        started = start_run(workflow.pk, actor, RunOptions())
        work()
        return started

    card("Upgrade the linter", "done", assignee_id="engineer")
    card("Draft the launch announcement", "done", assignee_id="writer")
    talked = card("Summarise what shipped this week", "in_progress", note=name("For the team."))
    model.fail(500)
    card("Compare three hosting providers", "in_progress", assignee_id="researcher")
    summary = name("Posts a digest of the finished cards to the inbox every Monday.")
    model.reply(proposal(digest("Monday digest", "0 9 * * 1")) | {"summary": summary})
    task = "Post a digest of the finished cards every Monday at 9"
    proposed = card(task, "in_progress", deliverable="workflow")
    steps = build_and_review(approval=True)
    for step in steps:
        step["name"] = name(step["name"])
    looped = WorkflowFactory(name=name("Delivery"), steps=steps)
    card("Ship the CSV export", workflow=looped)
    work()
    scheduled = WorkflowFactory(**digest("Friday report", "0 16 * * 5"))
    finished, gated = run(scheduled), run(find_by_name("Plan and revise"))
    later = digest("Friday report", "0 9 * * 2")
    model.reply(proposal(later) | {"summary": name("Posts the report on Tuesday mornings.")})
    revision = revise_workflow(scheduled.pk, name("make it Tuesday at 9"), actor)
    work()
    card("Triage new bug reports every morning", deliverable="workflow", assignee_id="engineer")
    card("Rewrite the onboarding guide", assignee_id="writer")
    move_card(
        card("Find out why the nightly build is slow", assignee_id="engineer").pk,
        "in_progress",
        actor,
    )
    for days, call in enumerate(Usage.objects.all()):
        Usage.objects.filter(pk=call.pk).update(
            created_at=timezone.now() - timedelta(days=days % 4 * 3)
        )
    Budget.objects.update(turns=8)
    return {
        "board": "/",
        "other-board": f"/?board={looped.pk}",
        "card": talked.get_absolute_url(),
        "proposal": proposed.get_absolute_url(),
        "revision": revision.get_absolute_url(),
        "morning": "/morning/",
        "needs-you": "/needs-you/",
        "workflows": "/workflows/",
        "pipeline": looped.get_absolute_url(),
        "pipeline-editor": f"/workflows/{looped.pk}/edit/",
        "graph": scheduled.get_absolute_url(),
        "graph-editor": "/workflows/new/graph/?example=plan-and-revise.dot",
        "version": f"/workflows/{scheduled.pk}/versions/1/",
        "versions": f"/workflows/{scheduled.pk}/versions/",
        "examples": "/workflows/new/examples/",
        "runs": "/runs/",
        "run": finished.get_absolute_url(),
        "gate": gated.get_absolute_url(),
        "repositories": "/repositories/",
        "connections": "/connections/",
        "connection": "/connections/board/",
        "new-connection": "/connections/new/mcp/",
        "channels": "/channels/",
        "channel": "/channels/inbox/",
        "notifications": "/notifications/",
        "spend": "/spend/",
        "agents": "/agents/",
        "teammate": "/agents/teammates/writer/",
        "setup": "/setup/",
        "budgets": "/spend/budgets/",
    }
