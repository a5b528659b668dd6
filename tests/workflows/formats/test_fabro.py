"""Fabro's failure rules and run configurations, by its documents."""

import pytest

from tests.workflows.formats.test_dialects import GENERAL, codes, graph, played
from tests.workflows.runner.walking import ERROR, Walk, verdict
from workflows.formats.files import read_paths
from workflows.formats.registry import read_text
from workflows.runner.prompts import with_goal
from workflows.validation.checking import check
from workflows.validation.problems import UnreadableError

LINE = "a -> b"
FALLBACK = 'a -> b; a -> exit [condition="outcome=succeeded"]'
LABELS = "a -> b [label=One]; a -> exit [label=Two]"


def fabro(body):
    return check(read_text(f"digraph G {{ {body} }}", name="workflow.fabro")[0])


def checked_in(folder, files, *paths):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    found = read_paths([folder / path for path in paths])
    return {source.removeprefix(f"{folder}/"): check(draft) for source, draft in found}


@pytest.mark.parametrize(
    ("body", "fabro_goes_on", "told"),
    [
        (LINE, True, "After a failure at 'a', Kandev does not take"),
        (f"{LINE}; a [retry_target=exit]", True, "After a failure at 'a', Kandev does not take"),
        (FALLBACK, True, "After a timeout or another error at 'a'"),
        (f'{LINE}; a -> b [condition="outcome=failed && n=1"]', True, "another error at 'a'"),
        (f"{LINE}; on_failure=route", True, ""),
        (f"{LABELS}; on_failure=route", True, "takes none of its labelled edges"),
        (f"{LINE}; on_failure=exit", False, ""),
        (f"{LINE}; on_failure=route; a [on_failure=exit]", False, ""),
        (f"{LINE}; on_failure=exit; a [on_failure=route]", True, ""),
        (f"{FALLBACK}; on_failure=exit", False, "Despite on_failure=\"exit\", a failure at 'a'"),
        ("a -> gate -> b; gate [shape=diamond, on_failure=route]", True, ""),
        ("a -> gate -> b; gate [shape=diamond]", True, "After a failure at 'gate'"),
        ('a -> exit; a -> b [condition="outcome=failed"]', True, ""),
        (f"{LINE}; on_failure=exit; retry_target=b", True, "Fabro goes to a fallback_retry_target"),
    ],
)
def test_there_is_a_notice_just_where_a_failure_routes_otherwise(body, fabro_goes_on, told):
    report = fabro(f"start -> a; b [on_failure=route]; b -> exit; {body}")
    walks = [Walk(report.ir, report.ceiling).play(a=each) for each in (verdict("failed"), ERROR)]
    is_alike = all(("b" in walk.path.split()) == fabro_goes_on for walk in walks)
    notices = [notice for notice in report.notices if notice.code != "verdict_required"]
    assert codes(notices) == ([] if is_alike else ["differs_from_fabro"])
    assert is_alike == (not told)
    assert all(told in notice.message for notice in notices)


def test_one_notice_names_the_nodes_and_kandevs_own_files_get_none():
    body = "start -> a -> b -> c -> d -> e -> exit"
    [notice] = fabro(body).notices
    assert "'a', 'b', 'c', 'd' and 'e'" in notice.message
    assert graph(f"{body}; start [shape=Mdiamond]; written_for=kandev").notices == ()
    assert "differs_from_fabro" in codes(
        graph(f"{body}; start [shape=Mdiamond]; a [fidelity=full, script=lint]").notices
    )


def test_the_graphs_failure_policy_holds_for_its_nodes():
    body = "on_failure=%s; lint [script=lint]; start -> lint -> exit"
    assert played(body % "route", lint=(1, "")).code == "succeeded"
    assert played(body % "exit", lint=(1, "")).code == "node_failed"
    assert codes(graph(body % "succeed").notices) == ["ignored_attribute"]
    assert codes(graph(body % "panic").notices) == ["unknown_attribute"]


def test_a_script_on_a_shape_that_fabro_runs_as_another_kind_is_pointed_out():
    report = fabro("on_failure=exit; a [shape=box, script=ls]; start -> a -> exit")
    assert codes(report.notices) == ["differs_from_fabro"]


def test_the_type_prompt_is_an_agent_with_no_tools():
    report = graph("a [type=prompt, prompt=Sum]; start -> a -> exit")
    assert (report.ir.steps[1].no_tools, report.notices) == (True, ())


GRAPH = """digraph G { goal=Own; on_failure=exit; start -> a -> exit
    a [prompt="{{ goal }}: {{ inputs.town }}, {{ inputs.days | default(1) }}"] }"""
CONFIG = """_version = 1
[run]
goal = "Visit {{ inputs.town }}"
[run.inputs]
town = "Bergen"
days = 3
path = 'C:\\maps'
[[run.prepare.steps]]
script = "make"
"""


@pytest.mark.parametrize(
    "paths", [["w"], ["w/workflow.toml"], ["w/workflow.fabro"], ["w/workflow.toml", "w"]]
)
def test_a_run_configuration_gives_its_graph_a_goal_and_defaults(tmp_path, paths):
    files = {"w/workflow.fabro": GRAPH, "w/workflow.toml": "\ufeff" + CONFIG.replace("\n", "\r\n")}
    [(source, report)] = checked_in(tmp_path, files, *paths).items()
    assert (source, with_goal(report.ir.goal, "")) == ("w/workflow.fabro", "Visit Bergen")
    assert with_goal(report.ir.steps[1].prompt, "Go") == "Go: Bergen, 3"
    assert with_goal(report.ir.steps[1].prompt, "Go", {"town": "Oslo"}) == "Go: Oslo, 3"
    assert [notice.message for notice in report.notices if notice.code not in GENERAL] == [
        "In workflow.toml, Kandev does not use 'run.prepare' and 'run.inputs.path'."
    ]


@pytest.mark.parametrize(
    "config",
    [
        '[workflow]\ngraph = "flows/a.dot"\n[run.goal]\nfile = "goal.md"',
        'version = 1\ngraph = "flows/a.dot"\ngoal = "Sail"',
    ],
)
def test_a_run_configuration_may_name_another_graph_and_a_goals_file(tmp_path, config):
    files = {"run.toml": config, "flows/a.dot": GRAPH, "goal.md": "Sail"}
    assert checked_in(tmp_path, files, "run.toml")["flows/a.dot"].ir.goal == "Sail"


def test_a_run_configuration_leaves_the_other_graphs_beside_it_alone(tmp_path):
    files = {"workflow.toml": CONFIG, "workflow.fabro": GRAPH, "other.fabro": GRAPH}
    assert checked_in(tmp_path, files, "other.fabro")["other.fabro"].ir.goal == "Own"


@pytest.mark.parametrize(
    ("config", "code"),
    [
        ('graph = "../outside.fabro"', "not_a_workflow"),
        ('graph = "missing.fabro"', "not_a_workflow"),
        ('graph = "a\\u0000"', "not_a_workflow"),
        ('graph = "workflow.toml"', "not_a_workflow"),
        ('_version = 1\nrun.goal.file = "../outside.fabro"', "bad_include"),
        ("_version = 1\nrun.goal = 7", "wrong_type"),
    ],
)
def test_a_run_configuration_that_leads_outside_or_nowhere_is_refused(tmp_path, config, code):
    files = {"w/workflow.toml": config, "w/workflow.fabro": GRAPH, "outside.fabro": GRAPH}
    [report] = checked_in(tmp_path, files, "w/workflow.toml").values()
    assert codes(report.problems) == [code]


def test_defaults_that_would_make_a_graph_too_large_are_refused(tmp_path):
    files = {
        "workflow.toml": f'_version = 1\nrun.inputs.town = "{"x" * 10_000}"',
        "workflow.fabro": GRAPH.replace("{{ inputs.town }}", "{{ inputs.town }}" * 300),
    }
    [report] = checked_in(tmp_path, files, "workflow.toml").values()
    assert codes(report.problems) == ["too_large"]


def test_an_uploaded_run_configuration_says_which_file_to_use():
    with pytest.raises(UnreadableError, match=r"Fabro's configuration.*'workflow\.fabro'"):
        read_text(CONFIG)


def test_the_notices_of_a_childs_file_are_shown_once(tmp_path):
    files = {
        "part.fabro": 'digraph P { a [prompt="$ticket", no_tools=true]; start -> a -> exit }',
        "all.fabro": """digraph A { on_failure=exit; model_stylesheet="* { model: small }"
            one [import="part.fabro"]; two [import="part.fabro"]
            start -> one -> two -> exit }""",
    }
    notices = checked_in(tmp_path, files, "all.fabro")["all.fabro"].notices
    assert codes(notices) == [
        *("ignored_attribute", "differs_from_fabro"),
        *("template_not_filled", "differs_from_fabro", "own_defaults"),
    ]
    assert notices[2].message.startswith("In the child 'part.fabro': The prompt of node 'a'")
    files["twin.fabro"] = files["part.fabro"]
    files["all.fabro"] = files["all.fabro"].replace("part", "twin", 1)
    twins = checked_in(tmp_path, files, "all.fabro")["all.fabro"].notices
    assert codes(twins) == codes(notices)
    assert twins[2].message.startswith("In the children 'twin.fabro' and 'part.fabro': ")


AGAIN = 'a -> exit; a -> a [condition="again"]'


@pytest.mark.parametrize(
    ("body", "told"),
    [
        (f"{AGAIN}; a [max_visits=2]", "At 'a', Kandev allows as many visits"),
        (f"{AGAIN}; max_node_visits=2", "At 'a', Kandev allows as many visits"),
        ("a -> exit; a [retry_target=a, max_visits=2]", "At 'a', Kandev allows as many visits"),
        ('a -> exit; a -> a [condition="again", max_visits=2]', "only on nodes"),
        ("a -> exit; a [max_visits=2]; max_node_visits=2", ""),
        (AGAIN, ""),
    ],
)
def test_a_limit_that_fabro_counts_otherwise_gets_a_notice(body, told):
    notices = fabro(f"on_failure=route; start -> a; {body}").notices
    assert codes(notices) == ["differs_from_fabro"] * bool(told)
    assert all(told in notice.message for notice in notices)
    assert graph(f"on_failure=route; start -> a; {body}").notices == ()


@pytest.mark.parametrize(
    ("schema", "told"), [("routing", ["differs_from_fabro"]), ("@a.json", ["unknown_attribute"])]
)
def test_a_verdict_is_read_whatever_the_schema_and_the_difference_is_named(schema, told):
    report = fabro(
        f'on_failure=route; a [script=look, output_schema="{schema}"]; '
        'start -> a -> exit; a -> b [condition="found"]; b -> exit'
    )
    walk = Walk(report.ir, report.ceiling).play(a=(0, '{"context_updates": {"found": true}}'))
    assert "b" in walk.path.split()
    assert codes(report.notices) == told


def test_for_each_is_said_to_run_its_branch_once():
    report = fabro(
        'on_failure=route; f [shape=component, for_each="context.jobs", auto_status=false]; '
        "start -> f -> a -> b -> exit"
    )
    *_, notice = report.notices
    assert "Each branch runs once, and not once for each item" in notice.message
    assert Walk(report.ir, report.ceiling).play().starts == "a b"
