"""Where Kandev tells the author of an Attractor graph that it routes otherwise."""

import pytest

from tests.workflows.formats.test_dialects import GENERAL, codes, graph, played
from tests.workflows.formats.test_fabro import checked_in
from tests.workflows.runner.walking import ERROR, Walk, verdict
from workflows.formats.registry import read_text, write
from workflows.validation.checking import check

FORK = "f [shape=component]; j [shape=tripleoctagon]; start -> f -> {a b} -> j -> exit"
ASKS = 'start -> a; a -> exit [condition="outcome=success"]; a -> end [condition="outcome=fail"]'


def attractor(body):
    report = graph(f"start [shape=Mdiamond]; {body}")
    assert report.problems == ()
    return report


@pytest.mark.parametrize(
    ("body", "is_told", "goes_on"),
    [
        ("a [script=lint]; a -> b", True, False),
        ("a [goal_gate=true]; retry_target=b; a -> exit", True, False),
        ("a [script=lint]; gate [shape=diamond]; a -> gate -> b", True, False),
        ("a [script=lint]; a -> b; on_failure=route", False, True),
        ("a [script=lint]; a -> b; on_failure=exit", False, False),
        ("a [script=lint, retry_target=b]; a -> exit", False, True),
        ('a [script=lint]; a -> exit; a -> b [condition="outcome=fail"]', False, True),
        ("a -> b", True, False),
    ],
)
def test_a_failure_that_was_planned_for_and_ends_the_run_gets_a_notice(body, is_told, goes_on):
    report = attractor(f"start -> a; b -> exit; {body}")
    failure = (1, "") if "script" in body else verdict("failed")
    assert ("b" in Walk(report.ir, report.ceiling).play(a=failure).path.split()) == goes_on
    assert codes(report.notices) == ["differs_from_attractor"] * is_told


def test_a_last_command_ends_the_run_either_way():
    assert attractor("a [script=lint]; start -> a -> exit").notices == ()


def test_a_fan_in_is_said_to_pick_no_branch():
    notice, _ = attractor(f"{FORK}; on_failure=route").notices
    assert (notice.code, notice.node_id) == ("differs_from_attractor", "j")
    assert "pick the best" in notice.message


@pytest.mark.parametrize(
    "body",
    [
        ASKS,
        ASKS.replace("start -> a", "a [shape=diamond]; start -> judge -> a"),
        "start -> a; a -> exit [label=Ship]; a -> end [label=Drop]",
    ],
)
def test_an_agent_that_must_give_a_verdict_is_named(body):
    report = attractor(body)
    [notice] = [each for each in report.notices if "then succeeds" not in each.message]
    walk = Walk(report.ir, report.ceiling).play(**{notice.node_id: "Looks fine."})
    assert notice.code == "verdict_required"
    assert "exit" not in walk.path.split()


@pytest.mark.parametrize("body", [FORK, ASKS, "b [script=lint]; start -> b -> a -> exit"])
@pytest.mark.parametrize("ours", ['exit [destination="channel:inbox"]', "a [on_error=stop]"])
def test_a_graph_with_kandevs_own_words_is_not_compared_with_attractor(body, ours):
    assert attractor(body).notices != ()
    assert attractor(f"{body}; {ours}").notices == ()


def test_a_manager_runs_the_child_that_its_graph_names(tmp_path):
    files = {
        "all.dot": """digraph A { stack.child_dotfile="one.dot"; start -> a -> b -> exit
            a [shape=house]; b [shape=house, stack.child_dotfile="two.dot"] }""",
        "one.dot": "digraph One { start -> first -> exit }",
        "two.dot": "digraph Two { start -> second -> exit }",
    }
    report = checked_in(tmp_path, files, "all.dot")["all.dot"]
    assert (report.problems, report.notices) == ((), ())
    agents = [step.name for step in report.ir.steps if step.kind == "agent"]
    assert agents == ["first", "second"]


@pytest.mark.parametrize(
    "naming",
    ["house, stack_child_dotfile", "house, manager.child_dotfile", "component, compose.dotfile"],
)
def test_a_child_may_be_named_in_a_runners_own_words(tmp_path, naming):
    files = {
        "all.dot": f'digraph {{ a [shape={naming}="./b.dot"]; start -> a -> exit }}',
        "b.dot": "digraph B { start -> inner -> exit }",
    }
    report = checked_in(tmp_path, files, "all.dot")["all.dot"]
    assert "inner" in [step.name for step in report.ir.steps]


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ('prompt="Mend $ARGUMENTS"', ["template_not_filled"]),
        ('prompt="Build on ${Plan.output}"', ["template_not_filled"]),
        ('prompt="Look in $HOME and $USER.bak"', []),
        ('script="make $ARGUMENTS"', ["template_in_script"]),
        ('script="ARGUMENTS=-k; make $ARGUMENTS"', []),
    ],
)
def test_a_runners_variable_in_capitals_gets_a_notice(attribute, expected):
    report = attractor(f"a [{attribute}]; start -> a -> exit; on_failure=route")
    assert [code for code in codes(report.notices) if code not in GENERAL] == expected


@pytest.mark.parametrize("start", ["shape=Mdiamond", "shape=circle, type=start"])
@pytest.mark.parametrize(
    ("key", "is_told"),
    [
        ("context.a.grade", True),
        ("nodes.a.rounds", True),
        ("human.reply", True),
        ("human.gate.label", False),
        ("internal.node_visit_count", False),
        ("context.grade", False),
    ],
)
def test_a_dotted_key_that_kandev_does_not_set_gets_a_notice(start, key, is_told):
    body = f'on_failure=route; start -> a -> exit; a -> end [condition="{key}=2"]'
    assert codes(graph(f"start [{start}]; {body}").notices) == ["doubtful_condition"] * is_told
    assert graph(body).notices == ()


@pytest.mark.parametrize(
    ("attributes", "tool"),
    [
        ("tool_command=lint, thread_id=one", "attractor"),
        ("script=lint, thread_id=one", "fabro"),
        ("tool_command=lint, backend=cli", "attractor"),
    ],
)
def test_an_attribute_that_both_tools_have_gives_way_to_attractors_spelling(attributes, tool):
    report = attractor(f"a [{attributes}]; start -> a -> b -> exit")
    assert codes(report.notices) == [f"differs_from_{tool}", "unknown_attribute"]


def test_an_edge_that_loses_to_the_same_condition_is_named_though_its_node_is_reached():
    report = graph(
        'start -> a; a -> exit [label=Good, condition="outcome=success"]; '
        'a -> redo [label=Bad, condition="outcome = success"]; '
        'a -> redo [condition="outcome=fail"]; redo -> exit'
    )
    reply = '{"outcome": "succeeded", "preferred_label": "Bad"}'
    assert "redo" not in Walk(report.ir, report.ceiling).play(a=reply).path.split()
    assert codes(report.notices) == ["branch_never_runs"]
    assert "from 'a' to 'redo' is never taken: the one to 'exit'" in report.notices[0].message


def exported(report):
    return check(read_text(write([report.definition], "dot"))[0])


@pytest.mark.parametrize(
    ("policy", "code"), [("wait_all", "timeout"), ("first_success", "succeeded")]
)
def test_a_branch_whose_failure_fails_the_fork_gets_a_notice(policy, code):
    report = attractor(f"{FORK}; f [join_policy={policy}]")
    assert Walk(report.ir, report.ceiling).play(a=ERROR).code == code
    assert any("After a failure at 'a' and 'b'" in each.message for each in report.notices)


@pytest.mark.parametrize("join", ["shape=tripleoctagon", 'type="parallel.fan_in"'])
def test_a_fan_in_with_a_prompt_is_asked_once_though_another_join_follows(join):
    report = attractor(
        f"""f, g [shape=component]; vote [{join}, prompt=Count]; j [shape=tripleoctagon]
        start -> f -> {{a b}} -> vote -> g -> {{c d}} -> j -> exit"""
    )
    assert Walk(report.ir, report.ceiling).play().starts == "a b vote c d"
    assert report.ceiling == 5
    assert exported(report).ir == report.ir


@pytest.mark.parametrize(("limit", "is_told"), [("", True), ("max_parallel=8", False)])
def test_a_fork_that_runs_more_at_once_than_in_attractor_gets_a_notice(limit, is_told):
    report = attractor(f"f [shape=component {limit}]; start -> f -> {{a b c d e}} -> z -> exit")
    assert any("and Attractor 4" in notice.message for notice in report.notices) == is_told


@pytest.mark.parametrize(
    ("attributes", "kind"),
    [
        ('type="approval", shape=hexagon, prompt="Ship it?"', "human"),
        ('type="wait.human.freeform", shape=hexagon', "human"),
        ('type="shell", tool_command="make", prompt="Build"', "command"),
        ("type=humna, shape=hexagon", None),
    ],
)
def test_a_runners_own_type_gives_way_only_to_a_shape_that_does_the_work(attributes, kind):
    report = graph(f"start [shape=Mdiamond]; a [{attributes}]; start -> a -> exit")
    assert codes(report.problems) == ([] if kind else ["unknown_kind"])
    if kind:
        assert report.ir.steps[1].kind == kind
        assert any(f"runs as a plain {kind} node" in each.message for each in report.notices)
        assert exported(report).definition == report.definition


@pytest.mark.parametrize(("policy", "turns"), [("none", 1), ("standard", 5), ("patient", 3)])
def test_a_retry_policy_sets_the_attempts_and_the_ceiling(policy, turns):
    report = graph(f"a [retry_policy={policy}, max_retries=1]; start -> a -> exit")
    assert Walk(report.ir, report.ceiling).play(a=ERROR).starts.split() == ["a"] * turns
    assert (report.ceiling, report.notices) == (turns, ())


def test_the_outcome_retry_repeats_the_node_unless_an_edge_names_it():
    line, again = "a [max_retries=1]; start -> a -> exit", verdict("retry")
    assert played(line, a=[again, "Done."]).starts == "a a"
    assert played(line, a=again).code == "verdict_missing"
    assert played(f'{line}; a -> b [condition="outcome=retry"]; b -> exit', a=again).starts == "a b"


@pytest.mark.parametrize(
    ("choice", "text", "taken"), [("Approve", "", "a"), ("Fix", "", "f"), ("", "Hm", "typed")]
)
def test_an_answers_key_is_its_initial_or_freeform(choice, text, taken):
    walk = played(
        """ask [shape=hexagon]; gate [shape=diamond]; start -> ask; {a f typed} -> exit
        ask -> gate [label=Approve]; ask -> gate [label=Fix]; ask -> gate [freeform=true]
        gate -> a [condition="human.gate.selected=A"]; gate -> f [condition="human.gate.selected=F"]
        gate -> typed [condition="human.gate.selected=freeform"]"""
    )
    assert walk.answer(choice, text).working == [taken]


def test_what_holds_for_many_nodes_is_said_once():
    notice, *_ = attractor('a, b, c [prompt="Do $task"]; start -> a -> b -> c -> exit').notices
    assert notice.node_id == "a"
    assert notice.message.endswith("The same holds for 'b' and 'c'.")


@pytest.mark.parametrize("goal", ["$goal", "{{ goal }}"])
def test_a_goal_that_only_names_itself_asks_for_an_input(goal):
    notices = attractor(f'goal="{goal}"; start -> a -> exit').notices
    assert sum("Give each run the input goal" in each.message for each in notices) == 1


def test_a_folders_dag_files_are_read_only_if_they_are_dot(tmp_path):
    files = {"a.dag": "// Mine\ndigraph A { start -> exit }", "jobs.dag": "JOB A a.sub\n"}
    assert [report.name for report in checked_in(tmp_path, files, ".").values()] == ["A"]
