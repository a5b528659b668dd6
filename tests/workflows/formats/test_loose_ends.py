"""Nodes with no edge, at which another runner's run or branch ends."""

import pytest

from tests.workflows.formats.test_attractor import exported
from tests.workflows.formats.test_dialects import codes, graph
from tests.workflows.formats.test_fabro import checked_in, fabro
from tests.workflows.formats.test_other_runners import THEIRS, foreign, says
from tests.workflows.runner.walking import Walk
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.patching.source import patch_source
from workflows.formats.registry import read_text
from workflows.validation.checking import check

SHIP = 'ship [script=ship]; start -> ship; start -> exit [condition="skip"]'


def play(report, **replies):
    return Walk(report.ir, report.ceiling).play(**replies)


@pytest.mark.parametrize("read", [foreign, fabro])
@pytest.mark.parametrize("policy", ["", "on_failure=route"])
def test_the_run_ends_as_the_node_does(read, policy):
    report = read(f"{SHIP}; {policy}")
    assert codes(report.notices) == ["last_step"]
    assert play(report).code == "succeeded"
    assert play(report, ship=(1, "")).code != "succeeded"
    assert exported(report).ir == report.ir


def test_kandevs_own_graph_is_still_refused():
    assert codes(graph(f"start [shape=Mdiamond]; {SHIP}").problems) == ["dead_end"]


def test_a_node_that_only_a_failure_reaches_stays_a_last_step():
    report = foreign(
        'a [script=t]; tell [script=t]; start -> a -> exit; a -> tell [condition="outcome=fail"]'
    )
    assert play(report, a=(1, "")).code != "succeeded"


def test_a_question_with_no_choices_fails_the_run():
    report = foreign('halt [shape=hexagon]; start -> halt; start -> exit [condition="skip"]')
    assert says(report, "the choice End, which fails the run")
    steps = {step.id: step for step in report.ir.steps}
    assert (steps["halt"].choices, steps["halt_end"].script) == (("End",), "exit 1")


def test_branches_meet_at_the_join_that_their_fork_leads_to():
    report = foreign(
        "f [shape=component]; j [shape=tripleoctagon]; start -> f -> {a b j}; j -> c -> exit"
    )
    walk = play(report)
    assert (walk.starts, walk.code) == ("a b c", "succeeded")


def test_an_included_node_goes_on_in_the_graph_that_includes_it(tmp_path):
    files = {
        "part.dot": f"digraph P {{ {THEIRS}; start -> a; exit [shape=Msquare] }}",
        "all.dot": f'digraph A {{ {THEIRS}; include="part.dot"; a -> b -> exit }}',
    }
    assert play(checked_in(tmp_path, files, "all.dot")["all.dot"]).starts == "a b"


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data["nodes"][1].update(script="other"),
        lambda data: data["nodes"][-1].update(name="Shipped"),
        lambda data: data["edges"].append({"from": "ship", "to": "exit", "condition": "late"}),
    ],
)
def test_an_edit_by_form_keeps_the_added_end(change):
    text = f"digraph G {{\n// Ships it.\n{THEIRS}; {SHIP}\n}}"
    data = read_text(text)[0].data
    change(data)
    patched = patch_source(text, Graph.model_validate(data)).text
    assert "Ships it." in patched
    assert check(read_text(patched)[0]).ir == check(Draft(data)).ir


def test_an_edge_that_is_removed_by_form_is_not_drawn_again():
    text = f"digraph G {{\n{THEIRS}; {SHIP} // Ships it.\nship -> exit\n}}"
    data = read_text(text)[0].data
    data["edges"].pop()
    patched = patch_source(text, Graph.model_validate(data))
    assert not patched.is_rewritten
    assert codes(check(read_text(patched.text)[0]).problems) == ["dead_end"]


def test_a_node_that_is_called_end_ends_the_run_whatever_its_shape():
    report = foreign("end [shape=hexagon]; start -> a -> end")
    assert [step.kind for step in report.ir.steps] == ["trigger", "agent", "output"]
    assert says(report, "nobody is asked")
