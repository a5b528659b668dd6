"""The graph editor, imports, versions, and following a run."""

import pytest
from playwright.sync_api import expect

from tests.factories import CardFactory, WorkflowFactory, build_and_review, digest, proposal
from tests.support.browser import Traffic
from tests.support.running import stored
from tests.support.work import call_in_flight, work
from workflows.models import Workflow

pytestmark = pytest.mark.browser

LOOP = """\
// Keep this comment.
digraph Rework {
    start -> write -> check
    check -> exit  [condition="outcome=succeeded"]
    check -> write [condition="outcome=failed"]
}
"""


def drop(page, name, content):
    page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [name, list(content)],
    )


def test_problems_show_on_their_lines_and_nodes_as_the_author_types(page):
    traffic = Traffic(page)
    page.goto("/workflows/new/graph/")
    expect(page.locator("#ceiling")).to_have_text("Ceiling: 1 turn; writes at most 1 message")
    page.get_by_role("button", name="Show source").click()
    page.get_by_label("Source").fill(
        "digraph A {\n start -> write -> exit\n write [agent=asistant]\n}"
    )
    expect(page.locator("#findings")).to_contain_text("Did you mean 'assistant'?")
    expect(page.locator("#gutter mark")).to_have_text(["3"])
    expect(page.locator(".node.error")).to_have_attribute("data-node", "write")
    page.get_by_label("Source").fill("digraph A {\n start -> \n}")
    expect(page.locator("#ceiling")).to_have_text("Not checked")
    expect(page.locator(".node")).to_have_count(3)
    assert traffic.writes == []


def test_a_dropped_loop_opens_in_the_editor_and_one_button_limits_it(page):
    page.goto("/workflows/")
    drop(page, "rework.dot", LOOP.replace("\n", "\r\n").encode("utf-16"))
    page.wait_for_url("/workflows/new/graph/")
    expect(page.locator("#diagnostics")).to_contain_text("Blocking")
    expect(page.locator(".node.blocking")).to_have_count(2)
    expect(page.locator(".way.blocking")).to_have_count(2)
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#error")).to_contain_text("would loop")
    page.get_by_label("Rounds").fill("4")
    page.get_by_role("button", name="Limit to 4 rounds").click()
    expect(page.locator("#ceiling")).to_contain_text("Ceiling: 8 turns")
    expect(page.locator("#error")).to_be_hidden()
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("/workflows/rework/")
    assert Workflow.objects.get(pk="rework").current.source_text.startswith("// Keep this comment.")


def test_a_described_workflow_arrives_as_text_and_is_not_stored(page, model):
    model.reply(proposal())
    page.goto("/workflows/new/graph/")
    page.get_by_role("button", name="Describe it").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("A digest on Mondays")
    page.get_by_role("button", name="Draft it").click()
    expect(page.locator("#ceiling")).to_have_text(
        "Ceiling: 1 turn, 5 a month; writes at most 1 message"
    )
    assert 'digraph "Weekly digest"' in page.get_by_label("Source").input_value()
    assert Workflow.objects.count() == 1


def test_a_stale_save_keeps_the_text_and_an_old_version_is_compared_and_restored(page, api):
    workflow = WorkflowFactory(**digest())
    page.goto(f"/workflows/{workflow.pk}/edit/")
    page.get_by_role("button", name="Show source").click()
    source = page.get_by_label("Source")
    mine = source.input_value().replace("Write the digest.", "Write a poem.")
    source.fill(mine)
    api.patch(f"workflows/{workflow.pk}/", {"description": "Theirs"})
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#error")).to_contain_text("someone else has saved version 2")
    expect(source).to_have_value(mine)
    page.get_by_role("button", name="Save mine over it").click()
    expect(page.locator("#toast")).to_contain_text("Saved as version 3")

    page.goto(f"/workflows/{workflow.pk}/versions/3/")
    expect(page.locator(".diff .added")).to_contain_text("Write a poem.")
    page.get_by_role("link", name="Earlier").click()
    page.get_by_role("button", name="Restore this version").click()
    page.wait_for_url(workflow.get_absolute_url())
    assert api.get(f"workflows/{workflow.pk}/")["description"] == "Theirs"


def test_an_example_is_saved_run_answered_retried_and_followed_live(page, model):
    page.goto("/workflows/new/examples/")
    page.get_by_role("link", name="Use Plan and revise").click()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Run now").click()
    page.wait_for_url("/runs/*/")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#run-heading")).to_contain_text("queued")
    with call_in_flight(model, "The plan."):
        expect(page.locator(".node.working")).to_contain_text("running")
    expect(page.locator(".node.waiting")).to_contain_text("needs you")
    expect(page.locator(".way.succeeded")).to_have_count(2)
    expect(page.locator("#steps")).to_contain_text("11 tokens in, 7 out")
    page.get_by_role("textbox").fill("Shorter, please.")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#run-heading")).to_contain_text("queued")
    work()
    assert "Shorter, please." in model.requests[-1].text
    expect(page.locator("graph-picture")).to_contain_text("needs you")
    page.get_by_role("link", name="Needs you").click()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()


def test_approvals_and_the_pause_are_dealt_with_from_one_list(page, model):
    card = CardFactory(workflow=WorkflowFactory(steps=build_and_review(approval=True)))
    work()
    page.goto("/spend/")
    expect(page.locator("#figures")).to_contain_text("2 of 1,000")
    page.get_by_role("button", name="Pause all agents").click()
    expect(page.locator(".side .count")).to_have_text("2")
    page.goto("/needs-you/")
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Nothing needs you.")).to_be_visible()
    card.refresh_from_db()
    assert card.step == "build"


def test_a_failed_check_is_taken_back_by_one_that_works(page):
    page.route("**/sources/check/", lambda route: route.abort())
    page.goto("/workflows/new/graph/")
    expect(page.locator("#error")).to_contain_text("has not been checked")
    page.unroute("**/sources/check/")
    page.get_by_role("button", name="Show source").click()
    page.get_by_label("Source").press("Enter")
    expect(page.locator("#ceiling")).to_have_text("Ceiling: 1 turn; writes at most 1 message")
    expect(page.locator("#error")).to_be_hidden()


def test_a_click_is_not_lost_while_the_scripts_are_on_their_way(page):
    def late(route):
        page.wait_for_timeout(500)
        route.continue_()

    page.route("**/graph-editor.js", late)
    page.goto("/workflows/new/graph/", wait_until="commit")
    page.get_by_role("button", name="Describe it").click()
    expect(page.get_by_role("dialog")).to_contain_text("What should it do")


@pytest.mark.parametrize("width", [1280, 360])
def test_an_edge_from_a_node_to_itself_leaves_it_and_comes_back(page, width):
    stored("start -> a -> b -> exit; a [max_visits=3]; a -> a [label=again]", "Again")
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/workflows/again/")
    gaps = (
        page.locator(".way", has_text="again")
        .locator("path")
        .evaluate(
            """(path) => {
            const box = document.querySelector("[data-node=a] rect").getBBox();
            const gap = (at, from, size) => Math.max(from - at, at - from - size, 0);
            return [0, 0.5, 1].map((part) => {
                const { x, y } = path.getPointAtLength(part * path.getTotalLength());
                return Math.round(gap(x, box.x, box.width) + gap(y, box.y, box.height)) > 0;
            });
        }"""
        )
    )
    assert gaps == [False, True, False]
