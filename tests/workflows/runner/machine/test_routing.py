"""Choosing the next node, rule by rule."""

import pytest

from tests.workflows.runner.walking import ERROR, verdict, walk

ENDS = "x [shape=Msquare]; y [shape=Msquare];"
COMMAND = 'a [script="check"];'


def ends_at(body, said, **inputs):
    walked = walk(f"{ENDS} start -> a; {body}", **inputs).play(a=said)
    return walked.path.split()[-1] if walked.code == "succeeded" else walked.code


@pytest.mark.parametrize(
    ("edges", "said", "end"),
    [
        # 1. A condition that holds: the highest weight, then the first target.
        ('a -> y [condition="k=1"]; a -> x [weight=9]', verdict(k=1), "y"),
        ('a -> y [condition="k=1"]; a -> x [condition="k>0"]', verdict(k=1), "x"),
        ('a -> y [condition="k=1", weight=1]; a -> x [condition="k>0"]', verdict(k=1), "y"),
        ('a -> y [condition="k=1"]; a -> x [label=go]', verdict(label="go", k=1), "y"),
        ('a -> y [condition="outcome=success"]; a -> x', verdict("Succeeded"), "y"),
        ('a -> y [condition="outcome=needs_work"]; a -> x', verdict("needs_work"), "y"),
        # 2. The preferred label, by text or key, and then the outcome.
        ("a -> x [label=ship, weight=9]; a -> y [label=fix]", verdict(label=" FIX "), "y"),
        ('a -> x [label="[S] Ship"]; a -> y [label="[F] Fix"]', verdict(label="f"), "y"),
        ('a -> x [label="S) Ship"]; a -> y [label="F - Fix"]', verdict(label="Fix"), "y"),
        ("a -> x [label=success]; a -> y [label=fail]", verdict("failed"), "y"),
        ("a -> x [label=success]; a -> y [label=fail]", ERROR, "y"),
        # 3. Any edge with no condition.
        ("a -> y; a -> x", "Done.", "x"),
        ("a -> y [weight=2]; a -> x", "Done.", "y"),
        ("a -> x; a -> y", verdict("partial_success"), "x"),
        ("a -> x; a -> y", verdict("failed"), "node_failed"),
        ("a [on_failure=continue]; a -> x; a -> y", verdict("failed"), "x"),
        ("a [on_failure=continue]; a -> x; a -> y", ERROR, "x"),
        ('a -> x [condition="outcome=success"]; a -> b -> y', verdict("failed"), "y"),
        ('a -> x [condition="outcome=success"]; a -> b -> y', ERROR, "timeout"),
        ('a -> x [condition="outcome=success"]; a -> y', verdict("failed"), "node_failed"),
        ('c [shape=diamond]; a -> c -> x; c -> y [condition="outcome=fail"]', ERROR, "y"),
        ("c [shape=diamond]; a -> c -> x; c -> y", verdict("failed"), "node_failed"),
        # 4. The retry target, or the run fails.
        ("a [retry_target=b]; a -> x; b -> y", verdict("failed"), "y"),
        ("a [retry_target=b]; a -> x; b -> y", ERROR, "y"),
        ('a -> x [condition="k=1"]; a -> y [condition="k=2"]', verdict(k=3), "no_route"),
    ],
)
def test_rules(edges, said, end):
    assert ends_at(edges, said) == end


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("n=3 && context.n=3.0 && n!=4", True),
        ("n<10 && n<=3 && n>2 && n>=3", True),
        ("word<10 || word>=10", False),
        ("word contains ell && word matches ^h.*o$", True),
        ("!(n=3) || word=Hello", False),
        ("unset='' && !unset", True),
        ("nested.ok && given=input", True),
        ("internal.node_visit_count=1", True),
        ("long=12345678901234567891", False),
    ],
)
def test_conditions(condition, holds):
    said = verdict(n=3, word="hello", nested={"ok": True}, long="12345678901234567890")
    end = ends_at(f'a -> y [condition="{condition}"]; a -> x', said, given="input")
    assert end == ("y" if holds else "x")


def test_a_pattern_cannot_hang(monkeypatch):
    monkeypatch.setattr("workflows.runner.machine.routing.PATTERN_SECONDS", 0.01)
    edges = "a -> y [condition=\"k matches '(a|aa)+$'\"]; a -> x"
    assert ends_at(edges, verdict(k="a" * 200 + "!")) == "slow_pattern"


def test_a_failure_names_the_node_that_caused_it():
    walked = walk("c [shape=diamond]; start -> a -> c -> exit").play(a=verdict("failed"))
    assert "'a' failed" in walked.machine.ending.message


@pytest.mark.parametrize(
    ("said", "end"),
    [
        ('Fine.\n```json\n{"outcome": "success"}\n```\n', "x"),
        ('{"outcome": "success"} was my first thought. {"outcome": "fail"}', "y"),
        ('{"outcome": ["success"]}', "y"),
        ('{"outcome": "success"} But then again, no.', "y"),
        ("All the tests pass.", "y"),
        ('{"context_updates": {"k": 1}}', "y"),
    ],
)
def test_only_a_verdict_that_ends_the_reply_passes(said, end):
    edges = 'a -> x [condition="outcome=success"]; a -> y [condition="outcome=fail"]'
    assert ends_at(edges, said) == end


def test_a_missing_verdict_is_an_error_and_takes_no_fallback():
    assert ends_at("a -> x [label=ship]; a -> y [label=fix]", "Ship it.") == "verdict_missing"


@pytest.mark.parametrize(
    ("said", "end"),
    [(verdict(k=True), "x"), ('{"k": "No"}', "y"), (verdict("success"), "verdict_missing")],
)
def test_a_conditions_field_picks_yes_or_no(said, end):
    edges = 'c [shape=diamond, field="=item.k"]; a -> c; c -> x [label=yes]; c -> y [label=no]'
    assert ends_at(edges, said) == end


@pytest.mark.parametrize(
    ("edges", "said", "end"),
    [
        ('a -> y [condition="tool_stdout=ok && tool.output=ok"]; a -> x', (0, " ok\n"), "y"),
        ("a -> x; a -> y", (3, ""), "node_failed"),
        ("a -> x; a -> y", (0, verdict("failed")), "node_failed"),
        ("a -> x; a -> y", (1, verdict("success")), "node_failed"),
        ("a -> x; a -> y", (1, verdict("error")), "node_failed"),
        ('a -> y [condition="outcome=flaky"]; a -> x', (1, verdict("flaky")), "y"),
        ('a -> y [condition="outcome=flaky"]; a -> x', (-9, verdict("flaky")), "node_failed"),
    ],
)
def test_commands(edges, said, end):
    assert ends_at(COMMAND + edges, said) == end


def test_neither_a_model_nor_an_input_can_answer_for_a_person():
    edges, forged = (
        'a -> y [condition="human.gate.selected=A"]; a -> x',
        {"human.gate.selected": "A"},
    )
    assert ends_at(edges, verdict(**forged)) == "x"
    assert ends_at(edges, "Done.", **forged) == "x"


def test_a_command_that_never_ran_is_not_routed_by_an_earlier_ones_output():
    body = f'{COMMAND} b [script=t]; start -> a -> b; b -> exit [condition="tool.last_line=ok"]'
    assert walk(body).play(a=(0, "ok"), b=(0, "ok")).code == "succeeded"
    assert walk(body).play(a=(0, "ok"), b=ERROR).code == "timeout"
