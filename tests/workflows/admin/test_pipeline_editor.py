import json

import pytest

from board.models import Card
from kandev.access.roles import Actor
from tests.factories import (
    CardFactory,
    TeammateFactory,
    WorkflowFactory,
    build_and_review,
    move,
    quorum,
    step,
)
from tests.support.html_forms import Page
from tests.support.pipelines import ring
from tests.support.tiers import shared
from tests.support.work import work
from workflows.definitions.draft import Draft
from workflows.formats.documents import decode
from workflows.formats.registry import read_text
from workflows.models import Workflow, WorkflowVersion
from workflows.services.saving import Change, save_workflow
from workflows.validation.checking import check

ADD = "/admin/workflows/workflow/add/"
TRACE = "Build --on_turn_complete--> Review --on_turn_complete--> Build"
WAY_BACK = {
    "step-1-on_turn_complete-0-type": "move_to_step",
    "step-1-on_turn_complete-0-target": "build",
}
APPROVED = {"step-1-on_turn_complete-0-requires_approval": True}
ODD = {
    "name": " Odd\none ",
    "prompt": "\n\nHouse rules\r\n",
    "color": {"deep": [1, None, 2.5]},
    "steps": [
        {
            "id": "a b:c\nd",
            "name": "</textarea><script>alert(1)</script>",
            "position": 10,
            "prompt": "  one\r\ntwo\rthree\n",
            "wip_limit": 0,
            "allow_manual_move": True,
            "agent_profile": {"name": "Nobody"},
            "color": None,
            "events": {
                "on_heartbeat": [{"type": "move_to_next"}],
                "on_exit": [],
                "on_enter": [{"type": "ring_bell"}, {"type": "enable_plan_mode", "why": 1}],
                "on_turn_complete": [
                    {"type": "move_to_next", "config": {"if": {"moon": "full"}, "note": "x"}},
                    {"type": "post_summary"},
                    move("z", wait_for_quorum={"role": "lead", "threshold": "n_approve:2"}),
                    move("a b:c\nd", requires_approval=False, **quorum("most")),
                ],
            },
        },
        {"id": "z", "position": 20},
    ],
}


def editor(user, workflow):
    return Page.open(user, f"/admin/workflows/workflow/{workflow.pk}/change/")


def stored(workflow):
    return Workflow.objects.get(pk=workflow.pk).current


def order(workflow):
    return [each.id for each in stored(workflow).parsed.steps]


def plant(steps):
    """A pipeline stored before the guard would have refused it."""
    workflow = WorkflowFactory(steps=[step("only")])
    definition = check(Draft({"name": workflow.name, "steps": steps})).definition.to_json()
    WorkflowVersion.objects.filter(workflow=workflow).update(definition=definition)
    return workflow


@pytest.fixture
def delivery(db):
    return WorkflowFactory(name="Delivery", steps=build_and_review(back=False))


def test_a_pipeline_is_built_from_fields(member):
    TeammateFactory(id="ada")
    page = Page.open(member, ADD).fill({"name": "Release", "new_step": "Sign off"})
    page = page.press("Add step").press("Move Sign off up")
    page.fill(
        {
            "step-3-stage": "in_review",
            "step-3-agent": "ada",
            "step-3-prompt": "Check it.\n{{task_prompt}}",
            "step-3-wip_limit": "2",
            "step-3-is_start_step": True,
            "step-3-allow_manual_move": False,
            "step-3-auto_advance_requires_signal": True,
            "step-3-on_enter-auto_start_agent": True,
            "step-3-on_enter-reset_agent_context": True,
            "step-3-on_exit-disable_plan_mode": True,
            "step-3-on_turn_complete-0-type": "move_to_step",
            "step-3-on_turn_complete-0-target": "done",
            "step-3-on_turn_complete-0-guard": "n_approve",
            "step-3-on_turn_complete-0-count": "2",
            "step-3-on_turn_complete-0-requires_approval": True,
        }
    )
    assert "Saved “Release” as version 1" in page.press("Save").text
    workflow = Workflow.objects.get(pk="release")
    assert workflow.owner == workflow.current.author == member
    assert workflow.current.definition["steps"][3] == {
        "id": "sign_off",
        "name": "Sign off",
        "position": 3,
        "stage": "in_review",
        "agent": "ada",
        "prompt": "Check it.\n{{task_prompt}}",
        "wip_limit": 2,
        "is_start_step": True,
        "allow_manual_move": False,
        "auto_advance_requires_signal": True,
        "events": {
            "on_enter": [{"type": "reset_agent_context"}, {"type": "auto_start_agent"}],
            "on_turn_complete": [move("done", requires_approval=True, **quorum("n_approve:2"))],
            "on_exit": [{"type": "disable_plan_mode"}],
        },
    }


def test_saving_without_a_change_makes_no_version(member):
    workflow = WorkflowFactory(**ODD)
    page = editor(member, workflow)
    assert "<script>alert" not in page.html
    assert "on_heartbeat: move_to_next" in page.text
    assert "Nothing was changed" in page.press("Check").press("Save").text
    assert stored(workflow).number == 1


def test_an_edit_changes_that_field_alone(member):
    workflow = WorkflowFactory(**ODD)
    expected = stored(workflow).definition
    moves = expected["steps"][0]["events"]["on_turn_complete"]
    moves[0]["config"]["requires_approval"] = True
    moves[2]["config"]["wait_for_quorum"]["threshold"] = "any_reject"
    editor(member, workflow).fill(
        {
            "step-0-on_turn_complete-0-requires_approval": True,
            "step-0-on_turn_complete-1-guard": "any_reject",
        }
    ).press("Save")
    assert stored(workflow).definition == expected


def test_other_peoples_pipelines_pass_through_unchanged(member):
    saved = 0
    for path in sorted(shared("corpus/pipelines").glob("*.y*ml")):
        draft = read_text(decode(path.read_bytes()), name=path.name)[0]
        report = check(draft)
        if report.valid and report.notices and not report.is_blocked:
            workflow = WorkflowFactory(**draft.data | {"name": path.name})
            assert "Nothing was changed" in editor(member, workflow).press("Save").text, path
            saved += 1
    assert saved > 3


def test_moves_are_reordered_and_removed_around_other_actions(member):
    workflow = WorkflowFactory(**ODD)
    first, other, second, _ = ODD["steps"][0]["events"]["on_turn_complete"]
    page = editor(member, workflow).press("raise-move:0:on_turn_complete:1")
    page.press("remove-move:0:on_turn_complete:2").press("Save")
    events = stored(workflow).definition["steps"][0]["events"]
    assert events["on_turn_complete"] == [second, other, first]


def test_a_blocked_save_shows_the_trace_and_keeps_what_was_typed(member, delivery):
    page = editor(member, delivery).fill({**WAY_BACK, "step-0-prompt": "Typed."}).press("Save")
    assert TRACE in page.text
    assert page.text.count("in a cycle") == 2
    assert not [label for label in page.labels if "anyway" in label]
    assert page.values["step-0-prompt"] == "Typed."
    assert page.values["step-1-on_turn_complete-0-target"] == "build"

    identity = page.response.context["findings"].report.diagnostics[0].identity
    page.client.post(page.url, page.values | {"do": "confirm", "shown": identity})
    assert TRACE in page.fill({"name": "Copy"}).press("Save as new").text
    assert (stored(delivery).number, Workflow.objects.count()) == (1, 2)


def test_a_warning_is_saved_only_by_apply_anyway(member, delivery):
    page = editor(member, delivery).fill(WAY_BACK | APPROVED).press("Save").press("Save")
    assert TRACE in page.text
    assert page.buttons[[each.get("name") for each in page.buttons].index("do")]["value"] == "save"
    assert stored(delivery).number == 1
    page = page.press("Apply anyway")
    assert stored(delivery).number == 2
    assert TRACE in page.text
    page.fill({"step-0-name": "Make"}).press("Save")
    assert stored(delivery).number == 3


def test_apply_anyway_confirms_only_what_was_shown(member, delivery):
    page = editor(member, delivery).fill(WAY_BACK | APPROVED).press("Save")
    page = page.fill({"step-1-on_turn_complete-0-target": "review"}).press("Apply anyway")
    assert "Review --on_turn_complete--> Review" in page.text
    assert stored(delivery).number == 1
    page.press("Apply anyway")
    assert stored(delivery).number == 2


def test_a_copy_is_judged_as_new(member):
    original = WorkflowFactory(name="Delivery", steps=build_and_review(approval=True))
    page = editor(member, original).press("Save as new")
    assert "already exists" in page.text
    page.fill({"name": "Copy"}).press("Save as new").press("Create anyway")
    assert Workflow.objects.get(pk="copy").pipeline.steps == original.pipeline.steps
    assert stored(original).number == 1


@pytest.mark.parametrize("button", ["Move Wait down", "delete:1"])
def test_reordering_and_deleting_meet_the_guard(member, button):
    build, review = build_and_review()
    workflow = WorkflowFactory(steps=[build, step("wait"), review])
    assert TRACE in editor(member, workflow).press(button).press("Save").text
    assert stored(workflow).number == 1


def test_a_stored_cycle_is_shown_and_can_be_edited_away(member):
    workflow = plant(build_and_review())
    page = editor(member, workflow)
    assert TRACE in page.text
    page = page.fill({"name": "Renamed"}).press("Save")
    assert TRACE not in page.press("remove-move:1:on_turn_complete:0").press("Save").text
    assert stored(workflow).number == 3


def test_a_stale_version_shows_the_conflict_and_keeps_what_was_typed(member, delivery):
    page = editor(member, delivery).fill({"description": "Mine"})
    save_workflow(Change(Draft({"description": "Theirs"}), delivery.pk, partial=True), Actor())
    page = page.press("Check").press("Save").press("Save")
    assert "someone saved version 2" in page.text
    assert page.values["description"] == "Mine"
    assert stored(delivery).definition["description"] == "Theirs"
    page.press("Save over version 2")
    assert stored(delivery).definition["description"] == "Mine"


def test_a_form_without_its_version_is_stale(member, delivery):
    page = editor(member, delivery).fill({"name": "Renamed"})
    del page.values["version"]
    assert "someone saved version 1" in page.press("Save").text


def test_a_deleted_step_asks_where_its_cards_go(member):
    workflow = WorkflowFactory(steps=[step("a/b"), step("b"), step("c")])
    page = editor(member, workflow).press("delete:0")
    card = CardFactory(workflow=workflow)  # it arrives while the page is open
    page = page.press("Save")
    assert "holds 1 card. Move its cards to" in page.text
    assert stored(workflow).number == 1
    page.fill({"cards-of-a%2Fb": "c", "step-1-id": "last"}).press("Save")
    assert order(workflow) == ["b", "last"]
    assert Card.objects.get(pk=card.pk).step == "last"


def test_moves_and_cards_follow_a_new_id(member):
    workflow = WorkflowFactory(steps=[step("a"), step("b", complete=[move("a")])])
    card = CardFactory(workflow=workflow)
    page = editor(member, workflow).fill({"step-0-id": "x"}).press("Check")
    page.fill({"step-0-id": "y"}).press("Save")
    assert stored(workflow).definition["steps"][1]["events"]["on_turn_complete"] == [move("y")]
    assert Card.objects.get(pk=card.pk).step == "y"


@pytest.mark.parametrize(
    ("presses", "here", "there"),
    [
        ([{"step-0-id": "x", "step-0-name": "X"}], "x", "b"),
        ([{"step-1-id": "y", "step-1-name": "Y"}, {"step-0-id": "x"}, {}], "x", "y"),
        ([{"step-0-id": "b", "step-1-id": "a"}], "b", "a"),
        (None, "x", "y"),
    ],
    ids=["its step", "both, over several pages", "swapped", "in the text"],
)
def test_a_pending_approval_follows_a_new_id(member, api, model, presses, here, there):
    moves = [move("b", requires_approval=True)]
    workflow = WorkflowFactory(steps=[step("a", auto=True, complete=moves), step("b")])
    card = api.add_card(workflow=workflow.pk)
    work()
    if presses:
        page = editor(member, workflow)
        for typed in presses[:-1]:
            page = page.fill(typed).press("Check")
            assert "lose their step" not in page.text
        page.fill(presses[-1]).press("Save")
    else:
        page = Page.open(member, f"/admin/workflows/workflow/{workflow.pk}/source/")
        text = page.values["text"].replace("id: a\n", "id: x\n").replace("id: b\n", "id: y\n")
        page.fill({"text": text}).press("Save")
    assert card["step"] == here
    assert card.decide("approve")["step"] == there


def test_a_second_press_deletes_no_more_and_saves_no_more_and_a_deletion_is_undone(member):
    steps = [step("a"), step("b", prompt="Mine", complete=[move("a")]), step("c")]
    workflow = WorkflowFactory(steps=steps)
    first = editor(member, workflow)
    first.press("delete:1")
    page = first.press("delete:1").fill({"step-0-id": "x", "description": "Typed since"})
    assert "“B” is deleted from this draft" in page.text
    page = page.press("Undo")
    assert "Undo" not in page.labels
    page.press("Save")
    assert "Nothing was changed, so it stays at version 2" in page.press("Save").text
    saved = stored(workflow)
    assert (order(workflow), saved.parsed.description) == (["x", "b", "c"], "Typed since")
    assert saved.definition["steps"][1]["events"]["on_turn_complete"] == [move("x")]


def test_a_removed_move_is_brought_back_to_its_place_after_renames(member):
    moves = [move("b", requires_approval=True), move("c")]
    workflow = WorkflowFactory(steps=[step("a", complete=moves), step("b"), step("c")])
    page = editor(member, workflow).press("remove-move:0:on_turn_complete:0").press("delete:2")
    page = page.fill({"step-0-id": "x", "step-1-id": "y"}).press("Undo")
    assert "A move of “A” is deleted from this draft" in page.text
    page.press("Undo").press("Save")
    assert order(workflow) == ["x", "y", "c"]
    events = stored(workflow).definition["steps"][0]["events"]
    assert events["on_turn_complete"] == [move("y", requires_approval=True), move("c")]


def test_a_move_to_a_deleted_step_is_named_not_dropped(member):
    workflow = WorkflowFactory(steps=[step("a"), step("b", complete=[move("a")])])
    page = editor(member, workflow).press("delete:0").press("Save")
    assert "leads to 'a', which is no step's id" in page.text
    assert page.values["step-0-on_turn_complete-0-target"] == "a"


def test_a_new_start_step_replaces_the_old(member):
    workflow = WorkflowFactory(steps=[step("a", is_start_step=True), step("b")])
    editor(member, workflow).fill({"step-1-is_start_step": True}).press("Save")
    assert stored(workflow).parsed.start_step.id == "b"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"step-0-wip_limit": "-1"}, "greater than or equal to 0"),
        ({"step-0-id": "review"}, "Another step has this id"),
        ({"step-0-id": ""}, "required"),
        ({"step-0-prompt": "a\0b"}, "Null characters"),
        ({"step-1-on_turn_start-0-type": "move_to_step"}, "Choose the step"),
        ({"step-0-on_turn_complete-0-guard": "n_approve"}, "Say how many"),
        ({"name": ""}, "has no name"),
    ],
)
def test_a_mistyped_field_is_named_and_kept(member, delivery, typed, message):
    page = editor(member, delivery).fill({**typed, "description": "Kept"}).press("Save")
    assert message in page.text
    assert page.values.items() >= {**typed, "description": "Kept"}.items()
    assert stored(delivery).number == 1


def test_a_damaged_form_saves_nothing(member, delivery):
    page = editor(member, delivery)
    drafts = ["", "[]", "[" * 5000, '{"steps": [1]}', '{"name": "\\ud800"}', '{"steps": []}']
    entry = {"index": 0, "label": "", "item": {}}
    lost = [{"deleted": [entry | more]} for more in ({}, {"trigger": "a", "step_id": "build"})]
    for history in ("{", "[]", '{"renamed": {"build": "\\u0000"}}', *map(json.dumps, lost)):
        damaged = page.values | {"history": history, "do": "undelete"}
        assert page.client.post(page.url, damaged).status_code == 200
    commands = ["up:9", "delete:x", "remove-move:0:on_exit:0", "raise-move:0:on_turn_start:7", ""]
    for damage in [*({"draft": each} for each in drafts), *({"do": each} for each in commands)]:
        assert page.client.post(page.url, page.values | damage, follow=True).status_code == 200
    assert stored(delivery).number == 1


def test_a_step_far_down_a_long_pipeline_is_edited_and_placed(member):
    workflow = WorkflowFactory(steps=[step(f"s{n}", complete=[move("s0")]) for n in range(500)])
    page = editor(member, workflow).fill({"step-0-name": "First"}).press("Open S400")
    page.fill({"step-400-on_turn_complete-0-target": "s499", "step-400-place": "2"})
    assert "500 steps at most" in page.fill({"new_step": "More"}).press("Add step").text
    page.fill({"new_step": ""}).press("Save")
    steps = stored(workflow).definition["steps"]
    assert [each["name"] for each in steps[:3]] == ["First", "S400", "S1"]
    assert steps[1]["events"]["on_turn_complete"] == [move("s499")]


def test_the_page_grows_no_faster_than_the_pipeline(member):
    small, large = (len(editor(member, plant(ring(size))).html) for size in (55, 165))
    assert large < 3 * small


def test_every_warning_that_is_confirmed_is_named(member):
    steps = [
        step(f"s{n}", auto=True, complete=[move(f"s{n}", requires_approval=True)]) for n in range(8)
    ]
    page = editor(member, WorkflowFactory(steps=steps)).fill({"name": "Copy"}).press("Save as new")
    assert len(page.values["shown"].split()) == page.text.count("Warning:") == 8
    assert json.loads(page.values["draft"])["name"] == "Copy"
