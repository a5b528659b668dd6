"""What Kandev says of a board that was written for another tool."""

import json

import pytest

from tests.support.formats import exported_and_imported, report_of
from tests.support.graphs import codes
from tests.support.pipelines import step
from workflows.definitions.draft import Directory
from workflows.services.stored_stages import with_stored_stages
from workflows.validation.pipelines import validate_pipeline

DONE = step("done", auto=False)


def board(*steps):
    workflows = [{"name": "Errands", "steps": steps}]
    return report_of(json.dumps({"type": "kandev_workflow", "workflows": workflows}, indent=1))


def last(name, **keys):
    return step("end", auto=False, **keys) | {"name": name}


def test_a_profiles_settings_are_pointed_out_even_when_a_teammate_matches():
    profile = {"agent_name": "Owl", "model": "big", "mode": "plan", "config_options": {}}
    data = {"name": "P", "steps": [step("a", agent_profile=profile)]}
    for directory in (None, Directory(teammates={"owl": "Owl"}, channels={})):
        (notice,) = validate_pipeline(data, directory)[2]
        assert (notice.code, notice.field) == ("unused_profile_setting", "steps[0].agent_profile")
        assert "no effect: mode 'plan', model 'big'. " in notice.message
    assert board(step("a", agent_profile=profile, agent="owl")).notices == ()


def test_a_persons_gate_is_not_advised_to_move_by_itself():
    gate = step("gate", auto=False, prompt="Take a note. Never call move_task_kandev.")
    (notice,) = board(gate, DONE).notices
    assert notice.code == "unused_prompt"
    assert "not with a person's message" in notice.message


@pytest.mark.parametrize(
    ("prompt", "signal", "ending"),
    [
        ("If it fails, move_task_kandev.", True, "send a card back, or choose its next step."),
        ("失败时用move_task_kandev退回", True, "send a card back, or choose its next step."),
        ("Then step_complete_kandev.", True, '{"outcome": "succeeded"} instead.'),
        ("Then step_complete_kandev.", False, "no tool step_complete_kandev."),
    ],
)
def test_a_missing_tool_is_told_with_what_happens_instead(prompt, signal, ending):
    work = step("work", "next", prompt=prompt, auto_advance_requires_signal=signal)
    (notice,) = board(work, DONE).notices
    assert notice.message.endswith(ending)


@pytest.mark.parametrize(
    ("end", "stage", "said"),
    [
        (last("Over to you"), "done", ["guessed_stage"]),
        (last("Over to you", stage="done"), "done", []),
        (last("Shipped"), "done", []),
        (last("Owner's decision"), "in_review", []),
        (last("Awaiting customer"), "in_review", []),
    ],
)
def test_a_last_step_never_finishes_cards_by_a_silent_guess(end, stage, said):
    report = board(end | {"position": 1}, step("work", "next", position=0))
    assert (report.definition.steps[-1].stage, codes(report.notices)) == (stage, said)
    assert [notice.field for notice in report.notices] == ["steps[0].stage"] * len(said)
    assert exported_and_imported(report, "yaml").notices == ()


def test_a_stored_board_keeps_the_last_step_that_finished_its_cards():
    stored = board(step("work", "next"), last("Decision", stage="done")).definition
    data = {"name": "Errands", "steps": [step("work", "next"), last("Decision")]}
    assert with_stored_stages(data, stored)["steps"][-1]["stage"] == "done"


def test_a_limit_that_only_people_meet_is_pointed_out():
    (notice,) = board(step("a", "next", wip_limit=4), step("b", "next", wip_limit=2), DONE).notices
    assert (notice.code, notice.field) == ("soft_limit", "steps[0].wip_limit")


def test_a_saved_prompt_that_is_never_sent_is_not_said_to_be():
    report = board(step("gate", auto=False, prompt="Follow @house-rules."), DONE)
    assert codes(report.notices) == ["unused_prompt"]
