"""What other tools' files mean, and what Kandev says where it does otherwise."""

import subprocess

import pytest

from tests.workflows.runner.walking import ERROR, Walk, verdict
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.editing.patching.source import patch_source
from workflows.formats.files import read_path, read_paths
from workflows.formats.registry import read_text, write
from workflows.runner.machine.changes import Asked
from workflows.runner.prompts import missing_inputs, with_goal
from workflows.validation.checking import check

# The notices that every real graph for another runner gets.
GENERAL = {"missing_tool", "own_defaults"}


def graph(body):
    return check(read_text(f"digraph G {{ {body} }}")[0])


def played(body, **replies):
    report = graph(body)
    assert report.problems == ()
    return Walk(report.ir, report.ceiling).play(**replies)


def codes(remarks):
    return [remark.code for remark in remarks]


def board(*steps):
    return check(read_text(f"kind: pipeline\nname: B\nsteps: [{', '.join(steps)}]")[0])


def test_templates_take_the_goal_inputs_and_defaults():
    prompt = "{{ goal }} in {{inputs.town}}, {{ inputs.day | default('at | noon') }}"
    prompt += ' {{ inputs.town|default("Rome") }} {{ inputs.count|default(2) }}'
    inputs = {"town": "Bergen"}
    assert with_goal(prompt, "Sail", inputs) == "Sail in Bergen, at | noon Bergen 2"
    assert missing_inputs(prompt, {}) == ["town"]


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ('prompt="{{ goal }} for $goal, at $5 in $HOME"', []),
        ('prompt="{% if inputs.a %}A{% endif %}"', ["template_not_filled"]),
        ('prompt="{{ inputs.a | upper }}"', ["template_not_filled"]),
        ('prompt="Mend ${tool.test.output} for $ticket"', ["template_not_filled"]),
        ('script="echo {{ inputs.a }}"', ["template_in_script"]),
        ('script="echo {{ inputs.a | upper }}"', ["template_in_script"]),
        ('script="$context.lint"', ["template_in_script"]),
        ("script=\"for f in *; do docker ps --format '{{.ID}}' > $file.txt; done\"", []),
    ],
)
def test_a_template_that_is_not_filled_in_gets_a_notice(attribute, expected):
    assert codes(graph(f"a [{attribute}]; start -> a -> exit").notices) == expected


@pytest.mark.parametrize(
    ("last", "edge", "reply"),
    [
        ('script="echo broken; exit 1"', "", (1, "")),
        ('script="notify"', '[condition="outcome=failed"]', (0, "")),
        ('prompt="Say why."', "", "It broke."),
    ],
)
def test_a_failure_may_end_in_a_last_step(last, edge, reply):
    body = f"""ping [script=ping]; tell [{last}]; start -> ping; ping -> tell {edge}
        ping -> exit [condition="outcome=succeeded"]"""
    assert codes(graph(body).notices) == ["last_step"]
    assert played(body).code == "succeeded"
    failed = played(body, ping=(1, ""), tell=reply)
    assert (failed.path, failed.code in ("no_route", "command_failed", "node_failed")) == (
        "start ping tell",
        True,
    )


def test_a_node_that_success_reaches_still_needs_an_edge():
    body = 'b [script=make]; start -> a -> b; a -> exit [condition="outcome=failed"]'
    assert codes(graph(body).problems) == ["dead_end"]


GATED = """draft [prompt="Draft.", max_visits=3]; start -> draft -> exit
    exit [goal_gate="%s", retry_target=draft]"""


def test_an_output_sends_the_run_back_until_its_condition_holds():
    body = GATED % "outcome = success"
    assert (graph(body).ceiling, graph(body).notices) == (3, ())
    walk = played(body, draft=[verdict("failed"), "Good."])
    assert (walk.path, walk.code) == ("start draft exit draft exit", "succeeded")
    assert played(body, draft=verdict("failed")).code == "visit_limit"
    assert graph(body.replace(", max_visits=3", "")).is_blocked
    unmet = played(body.replace(", retry_target=draft", ""), draft=verdict("failed"))
    assert (unmet.code, unmet.delivered) == ("goal_gate", [])


@pytest.mark.parametrize("gate", ["exit", "draft"])
def test_a_goal_condition_may_test_the_context(gate):
    body = (GATED % "score >= 8").replace("exit [", f"{gate} [")
    assert graph(body).ir.steps[1].verdict.keys == ("score",)
    walk = played(body, draft=[verdict(score=3), verdict(score=9)])
    assert (walk.starts, walk.code) == ("draft draft", "succeeded")
    for format in ("dot", "yaml", "toml", "json"):
        [again] = read_text(write([graph(body).definition], format))
        assert check(again).ir == graph(body).ir


def test_a_failure_does_not_pass_through_a_condition_that_ignores_it():
    walk = played(GATED % "score != 0", draft=verdict("failed", score=1))
    assert (walk.path, walk.delivered) == ("start draft", [])


@pytest.mark.parametrize(("text", "code"), [("ture", "wrong_type"), ("a = = b", "bad_condition")])
def test_a_goal_gate_that_means_nothing_is_refused(text, code):
    assert codes(graph(GATED % text).problems) == [code]


def test_a_human_node_asks_its_question():
    body = 'ask [shape=hexagon, label=Gate, question="Ship it?"]; start -> ask -> exit'
    assert ([each.prompt for each in played(body).all(Asked)], graph(body).notices) == (
        ["Ship it?"],
        (),
    )


@pytest.mark.parametrize(("word", "notices"), [("route", []), ("succeed", ["ignored_attribute"])])
def test_fabros_failure_policies_go_on(word, notices):
    body = f"lint [script=lint, on_failure={word}]; start -> lint -> exit"
    assert (played(body, lint=(1, "")).code, codes(graph(body).notices)) == ("succeeded", notices)


def test_a_python_script_runs_as_python():
    report = graph("""a [language=python, script="print('$x', 6 * 7)"]; start -> a -> exit""")
    printed = subprocess.check_output(["/bin/sh", "-c", report.ir.steps[1].script], text=True)
    assert (printed, report.notices) == ("$x 42\n", ())


def test_another_runners_key_is_read_or_pointed_out():
    body = 'a [script=a]; start -> a -> exit; a -> b [condition="%s contains red"]; b -> exit'
    for key in ("command.output", "tool.a.output"):
        assert played(body % key, a=(0, "red")).starts == "a b"
    for printed, starts in (("green\nred\n", "a b"), ("red\ngreen\n", "a")):
        assert played(body % "context.tool.last_line", a=(0, printed)).starts == starts
    assert codes(graph(body % "context.failure_class").notices) == ["doubtful_condition"]


@pytest.mark.parametrize("node", ['import="./part.dot"', 'type=subgraph, graph_ref="part.dot"'])
def test_an_imported_graph_is_a_child(tmp_path, node):
    (tmp_path / "part.dot").write_text("digraph Part { start -> a -> b -> exit }")
    (tmp_path / "all.dot").write_text(f"digraph All {{ part [{node}]; start -> part -> exit }}")
    assert check(read_path(tmp_path / "all.dot")[0]).ceiling == 2


def test_the_hidden_folders_that_hold_workflows_are_searched(tmp_path):
    files = {
        ".fabro/workflows/a/workflow.fabro": "digraph A { start -> exit }",
        ".fabro/workflows/a/workflow.toml": '_version = 1\n[workflow]\ngraph = "workflow.fabro"',
        "app/.kandev/b.dot": "digraph B { start -> exit }",
        ".cache/c.dot": "digraph C { start -> exit }",
        "home/.kandev/kandev.sqlite3": "",
        "home/.kandev/copies/d.dot": "digraph D { start -> exit }",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [draft.data["name"] for _, draft in read_paths([tmp_path])] == ["A", "B"]


@pytest.mark.parametrize(
    ("names", "stages"),
    [
        ("Backlog, In Progress, Review, Done", "todo in_progress in_review done"),
        (
            "1. To-do, DOING, Code review, ✅ Done, Stuck",
            "todo in_progress in_review done in_review",
        ),
        ("New, in_progress, Blocked", "todo in_progress in_review"),
        ("New, Not done, Live", "todo todo done"),
        ("New, Doing, Live, Cancelled, Won't fix", "todo in_progress done in_review in_review"),
        ("New, Doing, Rejected", "todo in_progress in_review"),
    ],
)
def test_stages_come_from_names_and_then_from_places(names, stages):
    steps = board(*(f"{{name: {name}}}" for name in names.split(", "))).definition.steps
    assert [step.stage for step in steps] == stages.split()


def test_a_step_that_completes_its_task_is_done_wherever_it_stands():
    report = board("{name: A}", "{name: B, complete_task_on_enter: true}", "{name: C}")
    assert [step.stage for step in report.definition.steps] == ["todo", "done", "in_review"]
    assert not report.notices


def test_a_boards_yaml_may_say_yes_for_a_switch_and_have_a_number_for_a_name():
    report = board("{name: No, allow_manual_move: no}", "{name: 2025, is_start_step: Yes}")
    first, second = report.definition.steps
    assert (first.name, first.allow_manual_move) == ("No", False)
    assert (second.name, second.is_start_step) == ("2025", True)
    assert [each.code for each in board("{name: A, is_start_step: maybe}").problems] == [
        "wrong_type"
    ]


RESCUE = """name = "Rescue"
node = [{id="start", kind="trigger"}, {id="alarm"}, {id="next", kind="%s"},
        {id="work", on_error="route", retry={max_attempts=3, backoff_ms=100}},
        {id="exit", kind="output"}]
edge = [{from="start", to="work"}, {from="work", to="alarm", label="error"},
        {from="work", to="next"}, {from="next", to="exit"},
        {from="alarm", to="exit"}]"""


@pytest.mark.parametrize(("kind", "reply"), [("agent", "Done."), ("condition", verdict("success"))])
def test_opencompanys_error_edge_is_taken_only_after_its_attempts_have_failed(kind, reply):
    report = check(read_text(RESCUE % kind)[0])
    assert (report.notices, report.ceiling) == ((), 4)
    for last, path in [(reply, "start work next exit"), (ERROR, "start work alarm exit")]:
        assert Walk(report.ir, report.ceiling).play(work=[ERROR, ERROR, last]).path == path


def test_the_edges_after_an_error_edge_keep_their_lines_and_can_be_edited():
    text = RESCUE % "agent"
    (notice,) = check(read_text(text.replace('"alarm", to', '"alarm", odd=1, to'))[0]).notices
    assert notice.line == 7
    wanted = check(read_text(text)[0]).definition.to_json()
    wanted["edges"][-1]["to"] = "next"
    patched = patch_source(text, graph := Graph.model_validate(wanted)).text
    assert check(read_text(patched)[0]).ir == check(Draft(graph.to_json())).ir


def test_a_step_is_told_of_the_placeholders_and_tools_that_it_lacks():
    prompt = "{task_id}, try {step_entry_number}: {{task_prompt}} Finish with move_task_kandev."
    events = "{on_enter: [{type: auto_start_agent}]}"
    unfilled, tool = board(f'{{name: Fix, prompt: "{prompt}", events: {events}}}').notices
    assert unfilled.message.startswith("'{step_entry_number}' is sent as written")
    assert "no tool move_task_kandev. No move that Kandev fires leaves 'Fix'" in tool.message


def test_an_edge_for_an_unanswered_question_is_pointed_out():
    body = """ask [shape=hexagon]; start -> ask; ask -> go [label=Go]; go -> exit
        ask -> exit [condition="outcome!=succeeded"]"""
    assert codes(graph(body).notices) == ["doubtful_condition"]


def test_a_template_in_a_stylesheet_is_its_default():
    body = 'model_stylesheet="* { model: {{ inputs.size%s }}; }"; start -> a -> exit'
    report = graph(body % " | default('small')")
    assert (report.ir.steps[1].model, codes(report.notices)) == ("small", ["template_not_filled"])
    assert codes(graph(body % "").problems) == ["bad_stylesheet"]


def test_a_condition_may_test_the_label_chosen_at_a_named_node():
    body = """ask [shape=hexagon]; start -> ask; ask -> a [label=Fast]; a -> exit; b -> exit
        a -> b [condition="human.gate.ask.label=Fast"]"""
    walk = played(body)
    walk.answer("Fast")
    assert walk.play().starts == "a b"


@pytest.mark.parametrize(
    ("body", "code", "told"),
    [
        ('a [label="Mend $ticket"]', "template_not_filled", "'$ticket'"),
        ('a [prompt="Mend {{ .Ticket }}"]', "template_not_filled", "'{{ .Ticket }}'"),
        ("a [shape=parallelogram, prompt=load]", "unknown_kind", "runs as an agent"),
        ("a -> end [label=\"reply == 'ok'\", weight=-1]", "doubtful_condition", "is not tested"),
        ('a [prompt="Write {dir}/status.json"]', "status_file", "does not read that file"),
        ('a [model="{{ inputs.model }}"]', "template_not_filled", "never filled in"),
        ('model_stylesheet="* { model: $big }"', "template_not_filled", "'$big'"),
        ('a -> end [condition="n = {{ inputs.n }}"]', "template_not_filled", "never filled in"),
        ('a [child_graph="part.dot"]', "unknown_attribute", "That file is not run"),
        ("a [fallback_retry_target=exit]", "ignored_attribute", "only a goal gate uses it"),
        (
            "retry_target=start; a [goal_gate=true, fallback_retry_target=a]",
            "ignored_attribute",
            "'start', comes first",
        ),
        (
            'a [shape=hexagon]; a -> end [label=Ship, condition="score > 8"]',
            "doubtful_condition",
            "the person's answer decides",
        ),
    ],
)
def test_what_another_runner_would_act_on_gets_a_notice(body, code, told):
    [notice] = graph(f"start -> a -> exit; {body}").notices
    assert (notice.code, told in notice.message) == (code, True)


@pytest.mark.parametrize(("script", "count"), [("ls $out_dir", 1), ("out_dir=x; ls $out_dir", 0)])
def test_a_prompts_variable_in_a_script_gets_a_notice_unless_the_script_sets_it(script, count):
    report = graph(f'a [prompt="Fill $out_dir"]; b [script="{script}"]; start -> a -> b -> exit')
    assert codes(report.notices).count("template_in_script") == count


@pytest.mark.parametrize(
    ("script", "needs_bash"),
    [
        ("make | tee log; exit ${PIPESTATUS[0]}", True),
        ("set -euo pipefail; make", True),
        ("if [[ -f a ]]; then make; fi", True),
        ("cd a && source env.sh", True),
        ("diff <(ls a) <(ls b)", True),
        ("bash -c 'set -o pipefail; make | tee log'", False),
        ("grep -E '^[[:space:]]|^<<<<<<< ' source >log 2>&1", False),
    ],
)
def test_a_script_that_was_written_for_bash_gets_a_notice(script, needs_bash):
    report = graph(f'a [script="{script}"]; start -> a -> exit')
    assert codes(report.notices) == ["needs_bash"] * needs_bash


def test_a_handler_that_names_a_kind_is_the_type():
    report = graph("f [handler=parallel]; a [handler=mine]; start -> f -> {a b} -> exit")
    assert [step.kind for step in report.ir.steps[1:3]] == ["fork", "agent"]
    assert codes(report.notices) == ["unknown_attribute"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "a [shape=diamond, prompt=Judge, on_failure=route]; a -> exit",
            ["unknown_kind", "missing_tool", "own_defaults"],
        ),
        ("a [timeout=60000]; a -> exit", ["doubtful_duration"]),
        ("a [timeout=36000]; a -> exit", []),
        ("a -> exit [label=Ship]; a -> end [label=Ask, weight=9]", ["verdict_required"]),
        ("a -> exit [label=Ship]; a -> end [weight=9]", []),
    ],
)
def test_some_notices_are_only_for_a_graph_that_is_drawn_as_attractors_are(body, expected):
    assert codes(graph(f"start [shape=Mdiamond]; start -> a; {body}").notices) == expected
    assert graph(f"start -> a; {body}").notices == ()


def test_on_error_continue_goes_on_after_a_failure():
    line = "start -> a -> b -> exit"
    assert played(f"a [on_error=continue]; {line}", a=ERROR).starts == "a b"
    assert played(f"a [on_error=continue, on_failure=exit]; {line}", a=ERROR).starts == "a"
    assert graph(f"a [on_error=continue]; {line}").notices == ()


@pytest.mark.parametrize(
    ("body", "reply", "told"),
    [
        ('a -> exit [condition="outcome=failed"]', verdict("succeeded"), "a success"),
        ("g [shape=diamond, field=ok]; a -> g; g -> exit [label=yes]", verdict(ok=False), "no"),
        ("g [shape=diamond, field=ok]; a -> g; g -> exit [label=False]", verdict(ok=True), "yes"),
    ],
)
def test_an_ordinary_result_that_no_edge_takes_gets_a_notice(body, reply, told):
    [notice] = graph(f"start -> a; {body}").notices
    assert played(f"start -> a; {body}", a=reply).code == notice.code == "no_route"
    assert f"{told}, so the run then fails" in notice.message


def test_a_move_to_a_position_that_no_step_has_names_the_position():
    move = "{type: move_to_step, config: {step_position: 7}}"
    report = board(f"{{name: Work, events: {{on_turn_complete: [{move}]}}}}", "{name: Done}")
    assert (codes(report.problems), report.notices) == (["missing_target"], ())
    assert "step_position 7" in report.problems[0].message


@pytest.mark.parametrize(("trigger", "is_typo"), [("on_entre", True), ("on_comment", False)])
def test_only_a_misspelt_trigger_gets_a_suggestion(trigger, is_typo):
    [notice] = board(f"{{name: Work, events: {{{trigger}: []}}}}").notices
    assert ("Did you mean" in notice.message) == is_typo


def test_a_board_with_prompts_and_no_events_is_told_by_its_own_keys():
    text = "name: B\nsteps: [{name: Work, prompt: Go, show_in_command_panel: true}, {name: Done}]"
    assert check(read_text(text)[0]).kind == "pipeline"
