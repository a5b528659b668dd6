"""A notice about another runner's file must be true of what Kandev then does."""

import random

import pytest

from tests.workflows.formats.test_dialects import codes, graph
from tests.workflows.formats.test_fabro import fabro
from tests.workflows.formats.test_other_runners import LINE, THEIRS, foreign, says
from tests.workflows.runner.walking import ERROR, Walk
from workflows.compiler.peers.failures import plain_way
from workflows.definitions.topology import Topology
from workflows.runner.machine.program import Program
from workflows.runner.machine.routing import Facts, choose
from workflows.runner.machine.state import Result
from workflows.validation.problems import UnreadableError

FORK = "f [shape=component]; j [shape=tripleoctagon]; start -> f -> {a b} -> j"
LOOP = 'a [script=t]; start -> a; a -> exit [condition="outcome=success"]; fix -> a'


def test_the_way_that_notices_expect_a_failure_to_take_is_the_runners():
    dice = random.Random(7)
    marks = ["", "", "label=Go", "label=Stop", "label=Fail", 'condition="never"', "weight=2"]
    for _ in range(150):
        ends = dice.sample(["b", "c", "d", "exit"], dice.randint(1, 3))
        policy = dice.choice(["", "", "on_failure=route", "on_failure=exit"])
        edges = "; ".join(f"a -> {end} [{dice.choice(marks)}]" for end in ends)
        report = graph(
            f"d [shape=diamond]; start -> {{a b c d}}; {{b c d}} -> exit; {edges}; {policy}"
        )
        topology, program = Topology(report.definition), Program(report.ir)
        for erred in (False, True):
            facts = Facts(Result(outcome="failed", erred=erred), {}, 1)
            jump = choose(program, program.steps["a"], facts)
            expected = plain_way(topology, topology.nodes["a"], erred)
            assert (expected and expected.target) == (jump and jump.jump_to), (edges, policy)


@pytest.mark.parametrize("way", ["a -> fix [label=Fail]", "a -> fix; a [retry_target=fix]"])
def test_no_difference_is_claimed_where_an_error_goes_the_same_way(way):
    assert not says(fabro(f"{LOOP}; {way}"), "error at 'a'")
    assert says(fabro(f"{LOOP}; a -> fix"), "error at 'a'")


@pytest.mark.parametrize("read", [foreign, fabro])
@pytest.mark.parametrize("policy", ["", "on_failure=route"])
def test_a_failure_among_labels_is_told_to_get_an_edge(read, policy):
    report = read(f"start -> a; a -> b [label=Go]; a -> exit [label=Stop]; b -> exit; {policy}")
    assert says(report, "After a failure at 'a', Kandev takes none of its labelled edges")


@pytest.mark.parametrize(
    ("body", "words", "harmless"),
    [
        (f"{FORK} -> exit", "every branch", "j [join_policy=first_success]"),
        (
            f"{FORK} -> exit; j [join_policy=first_success]; f [join_policy=wait_all]",
            "every branch",
            "f [join_policy=first_success]",
        ),
        (
            f"{FORK} -> exit; j [join_policy=first_success]; f [max_parallel=1]",
            "by weight and then by id",
            "f [max_parallel=2]",
        ),
        (f'{LINE}; a [prompt="Use web_search."]', "a shell", "a [shape=tab]"),
        (f"{FORK} -> exit; a [retry_target=f]", "without passing its join", 'a [retry_target=""]'),
        (f'{LINE}; a [prompt="slot_$slot"]', "'$slot'", 'a [prompt="US$total"]'),
        (f'{LINE}; a [script="jq $i"]', "'$i'", 'a [script="jq --slurpfile i f $i"]'),
        (
            f"{LINE}; a [retry_target=a, fallback_retry_target=exit]",
            "no visits left",
            'a [retry_target=""]',
        ),
        (f"{LINE}; a [script=t]; goal=Go", "After a failure at 'a'", "on_failure=route"),
        (f"{LINE}; goal=Go", "a shell", "a [script=t]"),
        (f'{LINE}; a [prompt="Read stack.child.status"]', "does not set it", "a [prompt=Read]"),
        (f'{LINE}; a [script="sh .kilroy/package/a.sh"]', "writes none", 'a [script="sh a.sh"]'),
        (f"{LINE}; a [model=opus, provider=anthropic]", "short name", "a [model=opus-4]"),
        (f"{LINE}; a [model=m, provider=codex]", "is a coding agent", "a [provider=other]"),
        (
            f'{LINE}; a [prompt="{{{{ inputs.town }}}}"]',
            "no default for 'inputs.town'",
            'a [prompt="{{ inputs.town | default(1) }}"]',
        ),
        (
            f"{FORK} -> g -> {{c d}} -> k -> exit; g [shape=component]; k [shape=tripleoctagon]; "
            "c [retry_target=f]",
            "A branch of 'g' can lead back",
            'c [retry_target=""]',
        ),
        (f'{LINE}; a [prompt="Draw $goal"]', "$goal is empty", "goal=Owls"),
        (f"{LINE}; retry_target=a", "retry_target is ignored", "a [goal_gate=true]"),
        (f"{FORK} -> exit; f [on_failure=succeed]", "need their own", "f [on_failure=exit]"),
        (f"{LINE}; goal=Go; a [retry_target=start]", "After a failure at 'a'", "on_failure=route"),
        (f"{LINE}; a [model=sonnet, provider=anthropic]", "short name", "a [model=own-test]"),
        (
            f'{LINE}; goal=Go; a -> end [condition="has_next"]',
            "Conditions test 'has_next'",
            'a [prompt="Set has_next."]',
        ),
        (f'{LINE}; a [script="cat __RUN_ID__"]', "'__RUN_ID__'", 'a [script="cat __init__.py"]'),
        (f'{LINE}; a [prompt="End with VERDICT: PASS"]', "sign of its outcome", "a [prompt=End]"),
        (f'{LINE}; a [script="#!/bin/sh make"]', "only a comment", 'a [script="# Go.\nmake"]'),
        (f'{LINE}; a [script="(serve &); ls"]', "background", 'a [script="(a && b); ls"]'),
        (
            f'{LINE}; a [script=t]; a -> end [condition="context.preferred_label=done"]',
            "that command's own",
            'a [script=""]',
        ),
        (f"{LINE}; a [on_failure=stop]", "'route'", "a [on_failure=continue]"),
        (f"{LINE}; a [shape=tab]", "make it a box", "a [shape=box]"),
        (f"{LINE}; a [prompt=Mend]", "After a failure at 'a'", "on_failure=route"),
        ("j [shape=tripleoctagon]; start -> f -> j -> exit", "No fork", "f [shape=component]"),
        (
            f'{LINE}; a [script="set -o pipefail; bash -c x"]',
            "Bash",
            'a [script="bash -c source x"]',
        ),
        (f'{LINE}; a [prompt="$ticket"]', "sends as written", "a [script=t]"),
        (f'{LINE}; a [shape=hexagon, label="Describe it"]', "only pick", "a [mode=freeform]"),
        (f'{LINE}; a [script="git push origin HEAD"]', "no branch", 'a [script="git init"]'),
        (
            f'{LINE}; a [script="cat runs/1/a/response.md"]',
            "writes none",
            'a [script="cat a/response.md"]',
        ),
        (f'{LINE}; a [script="echo $((10#1))"]', "Bash", 'a [script="echo 10#1"]'),
        (f"{LINE}; a [model=m, provider=local]", "loads itself", "a [provider=other]"),
        (f"{LINE}; a [model=m, provider=other]", "must be added", "a [provider=openai]"),
        ("f [shape=component]; start -> f -> a -> exit", "one branch", "f -> b -> a"),
        (
            f'{LINE}; a [shape=hexagon]; start -> b -> a; b [prompt="$human.feedback"]',
            "only pick",
            "b [prompt=Go]",
        ),
        (f"{LINE}; a [provider=other]", "given no model", "a [model=m]"),
        (f"{LINE}; a [model=m]", "no provider attribute", "a [provider=other]"),
        (f'{LINE}; a [script="echo $$(date)"]', "the shell alone", 'a [script="echo $$"]'),
        (f"{LINE}; a [script=\"echo '$goal'\"]", "the shell alone", 'a [script="echo $goal"]'),
        (f'{LINE}; a [script="run(dir=$dir)"]', "'$dir'", 'a [script="dir=.; ls $dir"]'),
        (f"{LINE}; a [type=tool]", "a tool with no command", "a [script=t]"),
        ("start -> blocked -> exit", "ends with 'blocked'", 'blocked [script="exit 1"]'),
        (f'{LINE}; a [script="@run.sh"]', "no @ file", 'a [script="./run.sh"]'),
        (f'{LINE}; a [model="large-*"]', "pattern", "a [model=large]"),
        (
            f'{LINE}; a -> end [condition="tool.last_line=ok"]',
            "never an agent's reply",
            "a [script=t]",
        ),
        (
            "d [shape=diamond]; a [shape=hexagon]; start -> a -> d; d -> exit [label=Yes]; "
            "d -> end [label=No]",
            "At 'd', labelled edges",
            "a [shape=box]",
        ),
        (
            f'{LINE}; g [goal_gate=true]; a -> g [condition="outcome=success"]; g -> exit',
            "without having visited the goal gate 'g'",
            "g [goal_gate=false]",
        ),
    ],
)
def test_a_difference_is_named_only_where_it_arises(body, words, harmless):
    assert says(foreign(body), words)
    assert not says(foreign(f"{body}; {harmless}"), words)


def test_a_gate_in_a_branch_cannot_be_gone_round():
    assert not says(foreign(f"{FORK} -> exit; a [goal_gate=true]"), "without having visited")


@pytest.mark.parametrize(("key", "is_told"), [("ok", True), ("internal.node_visit_count", False)])
def test_merged_contexts_matter_only_for_keys_that_a_branch_may_set(key, is_told):
    body = f'{FORK} -> c -> exit; c -> end [condition="{key}=2"]'
    assert says(foreign(body), "merges") == is_told


def test_an_outcome_or_a_key_that_only_the_other_runner_sets_is_named():
    assert says(foreign(f'{LINE}; a -> end [condition="outcome=exhausted"]'), "Only a verdict")
    assert says(foreign(f'{LINE}; a -> end [condition="outcome=retry"]'), "at once")
    assert says(foreign(f'{LINE}; a -> end [condition="nodes.a.generation>2"]'), "may guess")


def test_the_outcome_failure_is_a_failure():
    report = foreign(f'{LINE}; a [script=t]; a -> b [condition="outcome=failure"]; b -> exit')
    assert Walk(report.ir, report.ceiling).play(a=(1, "")).starts == "a b"


def test_types_of_its_own_show_that_a_file_is_not_fabros_or_kandevs():
    assert "differs_from_fabro" not in codes(
        graph(f"{THEIRS}; a [backend=cli]; b [type=holdout]; start -> a -> b -> exit").notices
    )
    own = "a [type=holdout]; b [type=diagnosis]; c [type=scorer]; start -> a -> b -> c -> exit"
    assert "cannot_run" in codes(graph(f"start [shape=Mdiamond]; {own}").notices)


@pytest.mark.parametrize(
    ("words", "settled"),
    [
        ("Kandev's deadline", "node [timeout=60]"),
        ("one attempt", "node [retry_policy=standard]"),
        ("one attempt", "default_max_retries=2"),
    ],
)
def test_a_default_is_named_only_where_the_file_leaves_it_open(words, settled):
    body = f"goal=Build; a [script=make]; {LINE}"
    assert says(fabro(body), words)
    assert not says(fabro(f"{settled}; {body}"), words)


def test_a_failed_command_is_said_not_to_be_retried():
    report = fabro(f"a [script=make, max_retries=1]; {LINE}")
    assert says(report, "not after an exit status")
    assert Walk(report.ir, report.ceiling).play(a=(1, "")).starts == "a"


@pytest.mark.parametrize(
    ("conditions", "is_covered"),
    [
        (["outcome=fail && k=v", "outcome=fail && k!=v"], True),
        (["outcome=fail && k=v", "outcome=fail && k!=w"], False),
        (["k>1", "!(k>1)"], True),
        (["outcome!=success"], True),
        (["preferred_label=a", "preferred_label!=a"], False),  # which an error does not take
    ],
)
def test_conditions_may_take_every_error_between_them(conditions, is_covered):
    edges = "; ".join(f'a -> fix [condition="{each}"]' for each in conditions)
    assert says(fabro(f"{LOOP}; a -> fix; {edges}"), "error at 'a'") != is_covered


def test_a_child_that_is_named_by_a_variable_cannot_run():
    report = foreign(f'a [shape=folder, dot_file="$part"]; {LINE}')
    assert "cannot_run" in codes(report.notices)
    assert says(report, "$part")


def test_a_diamond_may_be_a_goal_gate():
    report = foreign(
        "a [script=t]; g [shape=diamond, goal_gate=true]; start -> a -> g; "
        'g -> exit [condition="outcome=fail"]; g -> exit [condition="outcome=success"]'
    )
    assert Walk(report.ir, report.ceiling).play(a=(1, "")).code == "goal_gate"


def test_a_quote_inside_a_value_is_told_to_be_escaped():
    with pytest.raises(UnreadableError, match="Inside quotes, write a quote"):
        graph('a [prompt="Ask "x=Max Payne" first"]')


def test_a_key_may_be_written_as_a_variable():
    plain = foreign(f'{LINE}; a -> end [condition="n>1 && !done"]')
    assert foreign(f'{LINE}; a -> end [condition="$n>1 && !$done"]').ir == plain.ir


def test_the_graphs_policy_does_not_hide_a_failure_that_stops_at_a_diamond():
    body = "on_failure=exit; a [script=t, on_failure=route]; d [shape=diamond]; start -> a -> d"
    assert says(fabro(f"{body} -> exit"), "After a failure at 'd'")


def test_an_edge_labelled_failure_takes_a_failure():
    report = foreign(
        "a [script=t]; start -> a; a -> exit [label=ok]; a -> b [label=Failure]; b -> exit"
    )
    assert Walk(report.ir, report.ceiling).play(a=(1, "")).starts == "a b"


def test_a_graph_that_says_it_is_kandevs_is_compared_with_no_other_runner():
    body = f"start [shape=Mdiamond]; rankdir=LR; a [label=Mend]; {LINE}"
    assert "missing_tool" in codes(graph(body).notices)
    own = graph(f"written_for=kandev; {body}")
    assert (own.notices, own.definition) == ((), graph(body).definition)


def test_outcomes_as_labels_are_a_sign_of_attractor_though_nothing_is_read_otherwise():
    report = graph("start -> a; a -> exit [label=success]; a -> b [label=failure]; b -> exit")
    assert says(report, "takes none of its labelled edges")
    assert "failure" in {edge.label for edge in report.definition.edges}


@pytest.mark.parametrize("read", [foreign, fabro])
def test_a_condition_that_an_error_does_not_take_is_named(read):
    report = read('start -> a; a -> exit [condition="outcome!=exhausted"]')
    assert says(report, "takes no edge whose test")
    assert "exit" not in Walk(report.ir, report.ceiling).play(a=ERROR).path.split()


def test_an_end_that_kandev_added_is_no_edge_of_the_other_runners():
    report = foreign('goal=Ship; start -> ship; start -> exit [condition="skip"]')
    assert not says(report, "After a failure")


def test_fabros_output_is_said_to_hold_both_streams():
    assert says(fabro(f'{LINE}; a -> end [condition="command.output contains x"]'), "2>&1")
