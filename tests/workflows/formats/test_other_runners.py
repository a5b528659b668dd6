"""Files in other runners' own words: what Kandev makes of them, and what it says."""

import pytest

from tests.support.accounts import command
from tests.workflows.formats.test_attractor import exported
from tests.workflows.formats.test_dialects import GENERAL, codes, graph, played
from tests.workflows.formats.test_fabro import checked_in, fabro
from tests.workflows.runner.walking import Walk
from workflows.definitions.draft import Draft
from workflows.runner.replies import read_command, read_reply
from workflows.validation.checking import check
from workflows.validation.problems import UnreadableError

THEIRS = "default_max_retry=0; start [shape=Mdiamond]"
DRAWN = "rankdir=LR; start [shape=Mdiamond]"
LINE = "start -> a -> exit"


def foreign(body):
    report = graph(f"{THEIRS}; {body}")
    assert report.problems == ()
    return report


def says(report, words):
    return any(words in notice.message for notice in report.notices)


@pytest.mark.parametrize(
    ("attributes", "step"),
    [
        ("shape=box, type=exec, command=make", {"kind": "command", "script": "make"}),
        ("type=tool, cmd=make", {"kind": "command", "script": "make"}),
        ('type="quality.gate", gate_command=make', {"kind": "command", "script": "make"}),
        ("type=tool, script=make, command=other", {"script": "make"}),
        ('type=reviewer, prompt=Look, "acp.command"=cli', {"kind": "agent"}),
        ('shape=house, question="Ship?"', {"kind": "human", "prompt": "Ship?"}),
        ("shape=point", {"kind": "condition"}),
        ("shape=doublecircle, prompt=Look", {"kind": "agent"}),
        ("shape=doubleoctagon, label=Look", {"kind": "agent", "prompt": "Look"}),
        ("""prompt='Say "hi"'""", {"prompt": 'Say "hi"'}),
    ],
)
def test_a_node_is_read_by_its_attributes(attributes, step):
    report = foreign(f"a [{attributes}]; {LINE}")
    assert {key: getattr(report.ir.steps[1], key) for key in step} == step
    assert exported(report).ir == report.ir


@pytest.mark.parametrize(
    "fork", ["shape=parallelogram", "type=fan_out", "shape=pentagon, concurrent_id=x"]
)
def test_a_fork_in_other_words_runs_every_branch(fork):
    report = foreign(f"f [{fork}, max_concurrency=3]; start -> f -> {{a b}} -> c -> exit")
    assert Walk(report.ir, report.ceiling).play().starts == "a b c"
    assert report.ir.steps[1].max_parallel == 3


def test_a_fork_that_waits_for_any_branch_takes_the_first_success():
    report = foreign("f [shape=component, join_policy=wait_any]; start -> f -> {a b} -> exit")
    assert report.ir.steps[1].join_policy == "first_success"


@pytest.mark.parametrize(
    "attributes",
    [
        "type=communication",
        "type=split",
        'type="beads.select", shape=diamond',
        "shape=parallelogram, tool=read_file",
        "shape=house, prompt=Oversee",
    ],
)
def test_work_that_is_built_into_another_runner_is_kept_and_named(attributes):
    report = foreign(f"a [{attributes}]; {LINE}")
    assert (codes(report.notices).count("cannot_run"), report.ceiling) == (1, 0)
    for again in (exported(report), check(Draft(report.definition.to_json()))):
        assert (again.ir, "cannot_run" in codes(again.notices)) == (report.ir, True)
    ours = graph(f"{THEIRS}; a [{attributes}]; {LINE}; exit [destination=owner]")
    assert len(ours.problems) == 1
    assert "Did you mean 'condition'" not in ours.problems[0].message


@pytest.mark.parametrize(
    "setting",
    [
        "retry_target=gone",
        "fallback_retry_target=gone",
        "a [join_policy=quorum]",
        'exit [goal_gate="All is done"]',
        'a [timeout="{{ inputs.limit }}"]',
        'a [max_retries="$tries"]',
        'model_stylesheet="{% if inputs.big %} * { model: big; } {% endif %}"',
    ],
)
def test_a_value_that_another_runner_lets_pass_is_left_out(setting):
    report = foreign(f"{LINE};\n{setting}")
    assert [(each.code, each.line) for each in report.notices] == [("ignored_attribute", 2)]
    assert check(Draft(report.definition.to_json())).ir == foreign(LINE).ir


@pytest.mark.parametrize(
    ("signs", "slip"),
    [
        (DRAWN, "a [type=teleport]"),
        (DRAWN, "retry_target=gone"),
        (DRAWN, 'a -> end [condition="n===1"]'),
        (THEIRS, "a [retry_target=gone]"),
        (THEIRS, "a [join_policy=wait_al]"),
        (THEIRS, "a [goal_gate=ture]"),
        (THEIRS, "a [shape=trapezium]"),
        (THEIRS, "a [shape=hexagn]"),
        (THEIRS, 'model_stylesheet="* { model }"'),
        (THEIRS, 'a [max_visits="$tries"]'),
    ],
)
def test_a_slip_is_still_an_error(signs, slip):
    assert len(graph(f"{signs}; {slip}; {LINE}").problems) == 1


def test_the_verdict_on_a_graph_that_cannot_run_says_so(tmp_path):
    (tmp_path / "a.dot").write_text(f"digraph A {{ {THEIRS}; a [type=teleport]; {LINE} }}")
    assert "is valid but cannot run yet." in command("check_workflows", tmp_path / "a.dot")


def test_paths_may_start_at_the_repositorys_root_and_an_include_is_spliced(tmp_path):
    files = {
        ".git/HEAD": "",
        "prompts/a.md": "From the root",
        "prompts/b.md": "Hidden",
        "flows/prompts/b.md": "Beside",
        "flows/base.dot": 'digraph { in [shape=point]; a [prompt="@prompts/a.md"]; in -> a }',
        "flows/child.dot": "digraph C { start -> inner -> exit }",
        "flows/all.dot": f"""digraph A {{ {THEIRS}; include="@flows/base.dot"; start -> in
            b [prompt="@prompts/b.md"]; c [shape=folder, dot_file="child.dot"]
            a -> b -> c -> exit }}""",
    }
    [report] = checked_in(tmp_path, files, "flows/all.dot").values()
    prompts = [step.prompt for step in report.ir.steps if step.kind == "agent"]
    assert (prompts, report.ceiling) == (["From the root", "Beside", "inner"], 3)
    in_folder = checked_in(tmp_path, {}, "flows")["flows/base.dot"]
    assert "bad_include" in codes(in_folder.problems)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("a.dot", "itself"),
        ("../b.dot", "outside"),
        ("c.json", "one digraph"),
        ("git+https://forge.example/a.dot", "no URL"),
    ],
)
def test_an_include_keeps_to_the_rules_of_paths(tmp_path, path, cause):
    files = {
        "in/a.dot": f'digraph {{ {THEIRS}; include="{path}"; {LINE} }}',
        "b.dot": "digraph { a [prompt=Secret] }",
        "in/c.json": '{"nodes": 1}',
    }
    [problem] = checked_in(tmp_path, files, "in/a.dot")["in/a.dot"].problems
    assert (problem.code, cause in problem.message) == ("bad_include", True)


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ('prompt="Mend $ISSUE_URL"', ["template_not_filled"]),
        ('prompt="Mend {ticket} in ${REPO:-.}"', ["template_not_filled"]),
        ('prompt="For $goal and {{ goal }}, run OUT=$HOME/a; ls $OUT"', []),
        ("script=\"bash -c 'echo $last_response'\"", ["unset_variable"]),
        ('script="ls ${WORK_DIR:-.}"', ["unset_variable"]),
        ('script="for f in $HOME/*; do read n; echo $f $n $1 $goal $INPUT_A; done"', []),
        ('script="echo {{ticket}}"', ["template_in_script"]),
        ('allowed_tools="", color="", model=""', ["unknown_attribute"]),
        ('prompt="Write outcome.json"', ["status_file"]),
        ('prompt="End with [STATUS: fail] if so"', ["status_marker"]),
        ('prompt="If it is dirty, say <abort>why</abort>"', ["status_marker"]),
        ('prompt="Call the `abort` tool"', ["status_marker"]),
        (r'prompt="End with {\"status\": \"fail\"}"', ["status_marker"]),
        ('script="ls ${run_id}"', ["unset_variable"]),
        ('script="echo set ALLOW; test $ALLOW"', ["unset_variable"]),
        ("script=\"python3 -c 'print(os.environ[KEY])'\"", ["unset_variable"]),
        ("script=\"A=1; read -r B C; for D in $A $B $C; do jq '. as $e | $e' $D; done\"", []),
        ("class=wait_for_human", ["unknown_kind"]),
        ('script="nohup serve &"', ["background_process"]),
        ('script="serve &\nwait"', []),
        ('script="echo > $A_STATUS_PATH"', ["status_file", "unset_variable"]),
    ],
)
def test_a_name_that_only_another_runner_fills_in_gets_a_notice(attribute, expected):
    body = f"goal=Mend; a [{attribute}, on_failure=continue]; {LINE}"
    assert sorted(set(codes(foreign(body).notices)) - GENERAL) == expected
    assert graph(body).notices == exported(graph(body)).notices == ()


FORK = "on_failure=route; f [shape=component]; start -> f -> {a b} -> c -> exit"
ONE_WAY = 'start -> a; a -> exit [condition="n=1"]'


@pytest.mark.parametrize(
    ("body", "alike", "told"),
    [
        ("start -> a -> b -> exit", "on_failure=route", "After a failure at 'a'"),
        (ONE_WAY, 'a -> end [condition="n!=1"]', "If no condition holds after 'a'"),
        (ONE_WAY, 'a -> end [condition="!n=1"]', "If no condition holds after 'a'"),
        (f"a [max_retries=2]; {LINE}", "a [max_retries=0]", "retry those too"),
        (f'a [prompt="Say RETRY"]; {LINE}', "default_max_retry=0", "gets one attempt"),
        (f'{FORK}; c -> end [condition="n=1"]', "f [shape=diamond]", "keeps it apart"),
        (f'{LINE}; a -> exit [condition="outcome=failed"]', "a [goal_gate=true]", "then succeeds"),
        (
            'start -> a -> b -> exit; a -> exit [condition="outcome=succeeded"]',
            "on_failure=route",
            "After an error at 'a'",
        ),
        (f'{LINE}; a -> exit [condition="n=1"]', "on_failure=route", "After a failure at 'a'"),
        (
            f"{LINE}; edge [max_visits=2]; a -> a [label=again]",
            "written_for=kandev",
            "another edge",
        ),
        (FORK, "f [shape=diamond]", "the same folder"),
        (
            "start -> a -> failed; failed [shape=Msquare]",
            'failed [goal_condition="n=1"]',
            "counts as a success",
        ),
        (f"max_node_visits=3; {LINE}; a -> a [label=again]", "max_node_visits=0", "one fewer"),
    ],
)
def test_what_attractor_routes_otherwise_is_named(body, alike, told):
    assert says(graph(f"{DRAWN}; {body}"), told)
    assert not says(foreign(f"{body}; {alike}"), told)
    assert not says(exported(graph(body)), told)


@pytest.mark.parametrize(("limit", "is_told"), [(50, True), (3, False)])
def test_a_failure_that_may_recur_more_often_than_in_fabro_is_named(limit, is_told):
    body = f'a [script=t, max_visits={limit}]; {LINE}; a -> a [condition="outcome=failed"]'
    assert says(fabro(body), "third such failure") == is_told


@pytest.mark.parametrize("schema", ["", "a [output_schema=routing]"])
def test_a_word_that_was_not_offered_is_said_to_be_an_error(schema):
    body = f'{LINE}; a -> end [condition="preferred_label=no"]; {schema}'
    assert says(fabro(body), "a word that it was not offered")


def test_attractors_spelling_is_sign_enough_without_its_shapes():
    assert says(graph("start -> a -> b -> exit; a [tool_command=make]"), "After a failure at 'a'")


@pytest.mark.parametrize(("key", "is_told"), [("tags", True), ("command.output", False)])
def test_contains_on_what_may_be_a_list_in_fabro_is_named(key, is_told):
    assert says(fabro(f'{LINE}; a -> end [condition="{key} contains x"]'), "whole item") == is_told


@pytest.mark.parametrize(
    "sign", ["start [shape=circle]; exit [shape=doublecircle]", "default_fidelity=full"]
)
def test_a_file_with_no_mdiamond_may_be_another_runners(sign):
    body = f"{sign}; start -> a; a -> exit [label=Ship]; a -> end [label=Drop]"
    assert "verdict_required" in codes(graph(body).notices)
    assert "verdict_required" not in codes(graph(f"{body}; a [on_error=stop]").notices)


@pytest.mark.parametrize(
    ("edge", "name"),
    [("[label=Claimed]", "Claimed"), ("", "b"), ('[condition="preferred_label!=Blocked"]', "b")],
)
def test_an_agent_is_offered_the_main_way_beside_a_side_exit(edge, name):
    body = f'start -> a; a -> exit [condition="preferred_label=Blocked"]; a -> b {edge}; b -> exit'
    assert graph(body).ir.steps[1].verdict.labels == ("Blocked", name)
    assert played(body, a=f'{{"preferred_label": "{name}"}}').starts == "a b"


@pytest.mark.parametrize(
    ("outcome", "read"), [("fail", "failed"), ("success", "succeeded"), ("returned", "succeeded")]
)
def test_a_verdict_with_notes_counts_unasked_and_keeps_its_text(outcome, read):
    reply = f'{{"outcome": "{outcome}", "notes": "No disk"}}'
    for attempt in (read_reply(reply, None), read_command(0, reply, "", ())):
        assert (attempt.result.outcome, attempt.text) == (read, reply)
        assert attempt.result.reason == ("No disk" if read == "failed" else "")


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        ("ctx.outcome === success", "a b"),
        ("ctx.outcome !== success", "a"),
        ("!(ctx.n = '(ctx.n === 1') && ctx.outcome=success", "a"),
        ("n !contains ctx", "a"),
        ("n not contains x9", "a b"),
        ("NOT (n CONTAINS ctx) OR outcome=fail", "a"),
        ("outcome=success and not n = 2", "a b"),
        ("n contains ctx.n or nothing", "a"),
        ("n startswith '(ctx.'", "a b"),
        ("n startswith ctx", "a"),
        ("n ends_with 1", "a b"),
    ],
)
def test_a_condition_in_another_runners_spelling_routes_as_it_does_there(condition, taken):
    body = f'{THEIRS}; {LINE}; a -> b [condition="{condition}"]; b -> exit'
    reply = '{"outcome": "success", "context_updates": {"n": "(ctx.n === 1"}}'
    assert played(body, a=reply).starts == taken


def test_a_failure_target_is_where_a_failure_goes():
    body = f"{THEIRS}; {LINE}; a [failure_target=b]; b -> exit"
    assert played(body, a='{"outcome": "failed"}').starts == "a b"


@pytest.mark.parametrize(("default", "kept"), [("gone", None), ("Y", "Y"), ("exit", "exit")])
def test_a_default_choice_that_no_edge_offers_leaves_the_choice_to_a_person(default, kept):
    node = f"a [shape=hexagon, timeout=5, default_choice={default}]"
    report = foreign(f'{node}; start -> a; a -> exit [label="[Y] Yes"]')
    assert report.definition.nodes[1].default_choice == kept
    assert says(report, "no edge leads there") == (kept is None)


@pytest.mark.parametrize("written", ["models.css", "@models.css"])
def test_a_stylesheet_may_be_a_file(tmp_path, written):
    files = {"a.dot": f'digraph A {{ model_stylesheet="{written}"; {LINE} }}'}
    assert codes(checked_in(tmp_path, files, "a.dot")["a.dot"].problems)[0] == "bad_include"
    report = checked_in(tmp_path, {"models.css": "* { model: small; }"}, "a.dot")["a.dot"]
    assert report.ir.steps[1].model == "small"


def test_where_fabro_would_fail_the_run_and_kandev_succeeds_is_named():
    schema, edge = "a [output_schema=routing]", 'a -> exit [condition="outcome=failed"]'
    assert says(fabro(f"{LINE}; {schema}"), "no verdict is a success")
    report = fabro(f"{LINE}; {schema}; {edge}")
    assert says(report, "then succeeds")
    assert not says(report, "no verdict is a success")


def test_a_custom_schema_does_not_stand_for_a_verdict():
    body = f'{LINE}; a -> end [condition="preferred_label=no"]; a [output_schema="@a.json"]'
    assert "verdict_required" in codes(fabro(body).notices)


def test_a_plain_name_in_a_script_is_said_to_be_an_input_and_not_to_be_unfillable():
    report = foreign('a [prompt="Read $path"]; b [script="cat $path"]; start -> a -> b -> exit')
    assert "unset_variable" in codes(report.notices)
    assert "template_in_script" not in codes(report.notices)


def test_a_commands_own_output_may_be_named_as_a_steps():
    body = f'{THEIRS}; {LINE}; a [script=t]; a -> b [condition="steps.a.output > 80"]; b -> exit'
    assert [played(body, a=(0, score)).starts for score in ("85", "75")] == ["a b", "a"]


def test_a_child_that_its_manager_does_not_start_is_not_read():
    node = 'a [shape=house, "stack.child_autostart"=false]'
    assert "cannot_run" in codes(foreign(f'"stack.child_dotfile"="b.dot"; {node}; {LINE}').notices)


def test_harmoniks_graph_is_read_as_its_twin_in_kandevs_words():
    theirs = graph("""start_node=in; terminal_node_ids="done, left"
        node [type="non-agentic", handler_ref=noop]; in; done; left; pass
        node [handler_ref=shell]; test [tool_command=make]
        fix [type=agentic, role="Mend it", effort=high]
        in -> fix -> test; test -> pass [condition="outcome.status == 'SUCCESS'"]; pass -> done
        test -> fix [condition="outcome.preferred_label == 'AGAIN'", traversal_cap="3"]
        test -> left""")
    ours = graph("""in [shape=Mdiamond]; done, left [shape=Msquare]; pass [shape=diamond]
        test [script=make]; fix [prompt="Mend it", reasoning_effort=high]
        in -> fix -> test; test -> pass [condition="outcome=succeeded"]; pass -> done
        test -> fix [condition="preferred_label=AGAIN", max_visits=3]
        test -> left""")
    assert (theirs.problems, theirs.ceiling, theirs.ir) == ((), 4, ours.ir)


@pytest.mark.parametrize(
    ("attribute", "reply"),
    [("outcome=fail", '{"outcome": "failed"}'), ("route=small", '{"preferred_label": "small"}')],
)
def test_an_edges_outcome_or_route_is_its_condition(attribute, reply):
    body = f"{THEIRS}; {LINE}; a -> x [{attribute}]; x -> exit"
    assert played(body, a=reply).starts == "a x"
    assert played(body, a='{"outcome": "succeeded"}').starts == "a"


def test_a_question_whose_edges_only_test_the_context_offers_their_targets():
    ways = 'a -> b [condition="n=1"]; a -> exit [condition="n=2"]; b -> exit'
    report = foreign(f"a [shape=hexagon]; start -> a; {ways}")
    assert (report.ir.steps[1].choices, says(report, "is not tested")) == (("b", "exit"), True)


def test_the_name_of_a_fabro_file_is_sign_enough():
    assert fabro(f"retry_target=gone; {LINE}").problems == ()
    assert codes(fabro(f"a [shape=house]; {LINE}").problems) == ["unsupported_kind"]


def test_a_quote_that_ends_a_text_early_is_named_as_a_likely_cause():
    with pytest.raises(UnreadableError, match=r'write a quote as \\"'):
        graph('a [prompt="Ask "Sam" first"]')


def test_harmoniks_role_is_sent_beside_a_prompt():
    report = graph("start_node=a; terminal_node_ids=b; a [type=agentic, role=R, prompt=P]; a -> b")
    assert report.ir.steps[1].prompt == "R\n\nP"


def test_harmoniks_ends_may_do_work():
    body = "start_node=a; terminal_node_ids=b; a [type=agentic]; b [tool_command=t]; a -> b"
    assert played(body).starts == "a b"


def test_the_ends_that_harmoniks_graph_is_given_get_no_notices():
    report = graph(
        'goal=Go; start_node=a; terminal_node_ids="b,give_up"; a [tool_command=t]; '
        'b [tool_command=t]; give_up [tool_command="exit 1"]; '
        'a -> b [condition="outcome=success"]; a -> give_up [condition="outcome=fail"]'
    )
    assert codes(report.notices) == ["last_step", "own_defaults"]


def test_a_failure_that_goes_round_a_goal_gate_is_not_said_to_succeed():
    body = 'start -> a -> b -> exit; b [goal_gate=true]; a -> exit [condition="outcome=fail"]'
    assert says(foreign(body), "If a goal gate has not run, the run then fails")
    assert played(body, a='{"outcome": "failed"}').code == "goal_gate"
