import pytest

from tests.support.graphs import step_of
from workflows.compiler.ir import Verdict
from workflows.compiler.verdicts import MAX_WORDS

BOTH = ("succeeded", "failed")
DIAMOND = "c [shape=diamond]; a -> c;"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a -> exit", None),
        ("a -> exit [label=Next]", None),
        ('a -> exit [condition="outcome=success"]', Verdict(required=True, outcomes=BOTH)),
        (
            'a -> exit [condition="outcome=skip"]; a -> end',
            Verdict(required=True, outcomes=(*BOTH, "skip")),
        ),
        (
            "a -> exit [label=Ship]; a -> end [label=Drop]",
            Verdict(required=True, labels=("Drop", "Ship")),
        ),
        ("a -> exit [label=Fix]; a -> end", Verdict(required=False, labels=("Fix",))),
        ('a -> exit [condition="preferred_label=Done"]', Verdict(required=True, labels=("Done",))),
        ('a -> exit [condition="context.score > 3"]', Verdict(required=False, keys=("score",))),
        (
            'a -> exit [condition="outcomes_seen > 3"]',
            Verdict(required=False, keys=("outcomes_seen",)),
        ),
        ('a -> exit [condition="internal.node_visit_count > 3 || tool_stdout=x"]', None),
        ("a [goal_gate=true]; a -> exit", Verdict(required=False, outcomes=BOTH)),
        (f'{DIAMOND} c -> exit [condition="outcome=fail"]', Verdict(required=True, outcomes=BOTH)),
        (
            f'{DIAMOND} d [shape=diamond]; c -> d -> c; d -> exit [condition="outcome=fail"]',
            Verdict(required=True, outcomes=BOTH),
        ),
        (
            f'{DIAMOND} c [field="=item.ok"]; c -> exit [label=yes]; c -> end [label=no]',
            Verdict(required=True, fields=("ok",)),
        ),
        # A condition with a prompt is an agent, which gives its own verdict.
        (f'{DIAMOND} c [prompt=Judge]; c -> exit [condition="outcome=fail"]', None),
    ],
)
def test_what_an_agent_is_asked_for(body, expected):
    assert step_of(f"start -> a; {body}", "a").verdict == expected


def test_an_agent_is_offered_only_so_many_labels():
    edges = "".join(f"a -> exit [label=l{n}];" for n in range(MAX_WORDS + 1))
    assert len(step_of(f"start -> a; {edges}", "a").verdict.labels) == MAX_WORDS
