import json
import random

import pytest

from tests.support.pipelines import move, pipeline, ring, step
from tests.support.tiers import shared
from tests.workflows.guard.every_cycle import Reference, random_edit
from workflows.guard import new_cycles
from workflows.guard.explain import explain
from workflows.guard.pipelines import analyze_pipeline


def analyze(steps, baseline=None):
    return analyze_pipeline(pipeline(*steps), baseline and pipeline(*baseline))


def summary(diagnostics):
    return [[each.step_id, each.severity, len(each.trace)] for each in diagnostics]


def hops(diagnostic):
    return tuple(
        (hop.source_id, hop.trigger, hop.action, hop.destination_id, hop.requires_user)
        for hop in diagnostic.trace
    )


def preferred(cycles_by_step):
    return [
        [step_id, *min((severity(cycle), len(cycle)) for cycle in cycles)]
        for step_id, cycles in cycles_by_step.items()
        if cycles
    ]


def severity(cycle):
    return "warning" if any(hop[4] for hop in cycle) else "blocking"


def cycles_and_new_cycles(before, after):
    old, new = Reference(before), Reference(after)
    cycles = {step_id: set(new.cycles(step_id)) for step_id in new.ids}
    return cycles, {step_id: cycles[step_id].difference(old.cycles(step_id)) for step_id in new.ids}


def test_the_shared_cases():
    lines = shared("cases/guard.jsonl").read_text().splitlines()
    assert len(lines) == 400
    for number, case in enumerate(map(json.loads, lines), 1):
        analysis = analyze(case["steps"], case["baseline"])
        assert summary(analysis.diagnostics) == case["diagnostics"], number
        assert summary(analysis.introduced) == case["introduced"], number


def test_it_agrees_with_a_list_of_every_cycle_and_chain():
    seen = set()
    for seed in range(1000):
        before, after = random_edit(random.Random(seed))
        analysis, reference = analyze(after, before), Reference(after)
        assert analysis.ceiling == reference.ceiling(), seed
        for diagnostics, cycles in zip(
            (analysis.diagnostics, analysis.introduced),
            cycles_and_new_cycles(before, after),
            strict=True,
        ):
            assert summary(diagnostics) == preferred(cycles), seed
            for each in diagnostics:
                assert hops(each) in cycles[each.step_id], seed
                assert each.runs_unattended == reference.runs_unattended(each.step_id), seed
                seen.add((each.severity, each.runs_unattended))
    assert len(seen) == 4


def test_out_of_budget_it_lets_no_new_cycle_through(monkeypatch):
    monkeypatch.setattr(new_cycles, "PRUNING_BUDGET", 0)
    monkeypatch.setattr(new_cycles, "SEARCH_BUDGET", 0)
    in_doubt = 0
    for seed in range(400):
        before, after = random_edit(random.Random(seed))
        reported = {each.step_id: each.severity for each in analyze(after, before).introduced}
        expected = preferred(cycles_and_new_cycles(before, after)[1])
        for step_id, true_severity, _ in expected:
            assert reported[step_id] in (true_severity, "blocking"), seed
        in_doubt += len(reported) > len(expected)
    assert in_doubt


def test_a_rename_or_a_removed_move_in_a_dense_ring_introduces_nothing():
    renamed, thinned = ring(200), ring(200)
    renamed[0] |= {"name": "Renamed", "prompt": "Something else."}
    thinned[7]["events"]["on_turn_complete"].pop()
    for edited in (renamed, thinned):
        analysis = analyze(edited, ring(200))
        assert (len(analysis.diagnostics), analysis.introduced) == (200, ())
    # Even the two steps that the move jumps are on a new cycle, one that goes round twice.
    restored = analyze(ring(200), thinned).introduced
    assert len(restored) == 200
    for each in restored:
        assert ("s7", "s10") in [(hop.source_id, hop.destination_id) for hop in each.trace]
        assert len(set(each.affected_step_ids)) == len(each.trace)


def test_two_agents_that_hand_a_card_back_and_forth_are_blocked():
    analysis = analyze([step("build", "next"), step("review", "previous")])
    assert summary(analysis.diagnostics) == [["build", "blocking", 2], ["review", "blocking", 2]]
    assert (analysis.introduced, analysis.ceiling) == (analysis.diagnostics, None)
    trace = explain(analysis.diagnostics[0]).trace
    assert trace == "Build --on_turn_complete--> Review --on_turn_complete--> Build"


def test_a_message_that_moves_the_card_back_replays_nothing():
    analysis = analyze([step("build", "next"), step("review", auto=False, start=["build"])])
    assert (analysis.diagnostics, analysis.ceiling) == ((), 1)


def test_a_warning_that_needs_no_person_says_so_and_has_no_ceiling():
    analysis = analyze([step("a", start=["b"]), step("b", "a", auto=False)])
    (diagnostic,) = analysis.diagnostics
    assert (diagnostic.severity, diagnostic.runs_unattended) == ("warning", True)
    assert analysis.ceiling is None
    assert "for ever with no person acting" in explain(diagnostic).unattended


@pytest.mark.parametrize(
    ("start", "wip_limit", "ceiling"),
    [(["b"], 0, 1), (["b"], 1, None), ([move("b", approval=True, guarded=True), "b"], 0, None)],
)
def test_a_turn_completes_in_its_own_step_while_a_move_waits(start, wip_limit, ceiling):
    steps = [step("a", "a", start=start), step("b", auto=False, wip_limit=wip_limit)]
    assert analyze(steps).ceiling == ceiling


def test_identity_ignores_names_and_prompts_but_not_an_approval():
    approved = [step("a", move("a", approval=True))]
    reworded = [{**approved[0], "name": "Other", "prompt": "Do it."}]
    first, second, automatic = (
        analyze(steps).diagnostics[0].identity for steps in (approved, reworded, [step("a", "a")])
    )
    assert first == second != automatic
    assert summary(analyze([step("a", "a")], approved).introduced) == [["a", "blocking", 1]]


@pytest.mark.parametrize(
    ("prompt", "source", "words"),
    [
        (" ", "task_description", "the task description, because"),
        ("Do {{task_prompt}}", "step_prompt_with_task_description", "including the task"),
        ("Do it.", "step_prompt", "replaces the task description"),
    ],
)
def test_it_tells_what_is_replayed(prompt, source, words):
    (diagnostic,) = analyze([step("a", "a", prompt=prompt)]).diagnostics
    assert diagnostic.prompt_source == source
    assert words in explain(diagnostic).replays


def test_a_draft_with_no_steps_or_with_twins_is_analysed():
    assert analyze([]).ceiling == 0
    twins = analyze([step("a", "a"), step("a", "next")])
    assert summary(twins.diagnostics) == [["a", "blocking", 1]]
