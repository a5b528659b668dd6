import json

import pytest
from django.core.management import call_command
from django.core.management.base import CommandError

from tests.support.running import dot
from tests.workflows.children.nests import nest
from workflows.definitions.draft import Draft
from workflows.editing.pictures import picture_of
from workflows.formats import registry
from workflows.formats.files import read_path
from workflows.validation.checking import check

CHILD = 'digraph Child { a [prompt="@task.md", max_retries=1]; start -> a -> exit }'
LOOP = "digraph Loop { start -> a -> b -> a; b -> exit [label=ok] }"
NODES = [
    {"id": "start", "kind": "trigger"},
    {"id": "sub", "kind": "workflow", "workflow": "parts/child.dot"},
    {"id": "exit", "kind": "output"},
]
EDGES = [{"from": "start", "to": "sub"}, {"from": "sub", "to": "exit"}]
TOML = """name = "P"
node = [{id="start", kind="trigger"}, {id="exit", kind="output"},
        {id="sub", kind="sub_workflow", config={workflow_id="%s"}}]
edge = [{from="start", to="sub"}, {from="sub", to="exit"}]"""


def parent(attributes):
    return f"digraph P {{ sub [{attributes}]; start -> sub -> exit }}"


@pytest.fixture
def checked(tmp_path):
    def write_and_check(files, **options):
        for name, text in (files | {"parts/child.dot": CHILD, "parts/task.md": "Do it."}).items():
            (path := tmp_path / "flows" / name).parent.mkdir(exist_ok=True, parents=True)
            path.write_text(text)
        return check(read_path(tmp_path / "flows" / next(iter(files)))[0], **options)

    return write_and_check


def codes(report):
    return [problem.code for problem in report.problems]


@pytest.mark.parametrize(
    "files",
    [
        {"p.fabro": parent('shape=house, stack.child_workflow="parts/child.dot"')},
        {"p.dot": parent('type="stack.manager_loop", stack.child_dotfile="parts/child.dot"')},
        {"p.dot": parent('type=workflow, workflow="parts/child.dot"')},
        {"p.json": json.dumps({"name": "P", "nodes": NODES, "edges": EDGES})},
        {"p.yaml": "name: P\nsteps: [{id: sub, kind: workflow, workflow: parts/child.dot}]"},
        {"p.toml": TOML % "parts/child.dot"},
    ],
)
def test_every_format_gives_the_same_ir_and_exports_it(checked, files):
    report = checked(files)
    assert (report.ceiling, report.step_ceiling) == (2, 6)
    expected = (
        {"differs_from_fabro", "missing_tool", "own_defaults"} if "p.fabro" in files else set()
    )
    assert {notice.code for notice in report.notices} == expected
    assert report.ir == checked({"q.dot": parent('workflow="parts/child.dot"')}).ir
    assert [step.prompt for step in report.ir.steps if step.id == "sub/a"] == ["Do it."]
    for format in ("dot", "toml", "yaml", "json"):
        (draft,) = registry.read_text(registry.write([report.definition], format))
        assert check(draft).ir == report.ir


@pytest.mark.parametrize("child", ["kid.dot", "kid"])
def test_an_export_follows_its_childs_file_and_else_keeps_its_copy(checked, tmp_path, child):
    files = {"p.dot": parent(f'workflow="{child}"'), "kid.dot": "digraph { start -> a -> exit }"}
    export = {"p.dot": registry.write([checked(files).definition], "dot")}
    assert checked(export | {"kid.dot": "digraph { start -> a -> b -> exit }"}).ceiling == 2
    assert codes(checked(export | {"kid.dot": "digraph {"})) == ["bad_include"]
    (tmp_path / "flows/kid.dot").unlink()
    assert checked(export).ceiling == 1


def test_a_child_may_be_inline_or_a_file_beside_its_parent(checked):
    inline = 'shape=house, stack.child_dot_source="digraph { start -> a -> exit }"'
    assert checked({"p.dot": parent(inline)}).ceiling == 1
    deeper = inline.replace("{ start", r"{ a [workflow=\"parts/child.dot\"]; start")
    assert checked({"p.dot": parent(deeper)}).ceiling == 2
    files = {"p.toml": TOML % "greet", "greet.dot": "digraph { start -> a -> b -> exit }"}
    assert checked(files).ceiling == 2


def test_a_stored_child_has_no_ceiling_offline_and_is_not_compiled(checked, tmp_path, capsys):
    report = checked({"p.toml": TOML % "stored"})
    assert (report.valid, report.ceiling, report.ir) == (True, None, None)
    with pytest.raises(CommandError, match="not compiled"):
        call_command("compile_workflow", tmp_path / "flows/p.toml")
    said = capsys.readouterr().err
    assert "unchecked_child" in said
    assert "was not compiled, since one of its children is not here" in said


@pytest.mark.parametrize(
    ("path", "other", "code", "words"),
    [
        ("../outside.dot", "", "bad_include", "leads outside"),
        ("link.dot", "", "bad_include", "leads outside"),
        ("gone.dot", "", "bad_include", "cannot be opened"),
        ("o.dot", "digraph {\n a -> }", "bad_include", "its line 2"),
        ("o.dot", parent('workflow="p.dot"'), "workflow_ring", "run itself"),
        ("o.dot", "digraph { start -> exit; lost -> exit }", "unreachable_node", "In it"),
        ("o.dot", '{"name": "B", "steps": [{"id": "a"}]}', "not_a_graph", "pipeline"),
    ],
)
def test_a_faulty_child_is_reported_once_at_its_node(checked, tmp_path, path, other, code, words):
    (tmp_path / "outside.dot").write_text(LOOP)
    (tmp_path / "flows").mkdir()
    (tmp_path / "flows/link.dot").symlink_to(tmp_path / "outside.dot")
    (problem,) = checked({"p.dot": parent(f'workflow="{path}"'), "o.dot": other}).problems
    assert (problem.code, problem.node_id, problem.line) == (code, "sub", 1)
    assert words in problem.message


def test_uploaded_text_follows_no_path():
    assert codes(check(dot('sub [workflow="child.dot"]; start -> sub -> exit'))) == ["bad_include"]


@pytest.mark.parametrize(
    ("levels", "width", "expected"),
    [(8, 1, set()), (9, 1, {"too_deep"}), (8, 9, {"too_many_nodes"})],
)
def test_a_nest_has_limits(checked, levels, width, expected):
    ids = [f"n{index}" for index in range(width)]
    line = " -> ".join(["start", *ids, "exit"])
    files = {
        f"{n}.dot": f'digraph {{ {",".join(ids)} [workflow="{n + 1}.dot"]; {line} }}'
        for n in range(levels)
    }
    assert (
        set(codes(checked(files | {f"{levels}.dot": "digraph { start -> a -> exit }"}))) == expected
    )


def test_a_childs_loop_blocks_its_parent_until_it_is_bounded(checked):
    files = {"p.dot": parent('workflow="loop.dot"'), "loop.dot": LOOP}
    report = checked(files)
    assert (report.is_blocked, report.ceiling) == (True, None)
    assert report.diagnostics[0].affected_step_ids == ["sub/a", "sub/b"]
    assert [box["id"] for box in picture_of(report)["nodes"] if box["tone"]] == ["sub"]
    assert checked(files, bound_loops=3).ceiling == 6


def test_every_ceiling_counts_the_child_at_each_visit():
    child = """a [tools="board.cards", max_calls=4]; exit [destination="channel:inbox"];
        w [type=tool_call, tool="board.create_card", max_items=5]; start -> a -> w -> exit"""
    body = """sub [max_visits=3]; exit [destination="channel:inbox"];
        start -> sub -> exit; sub -> sub [condition=again]"""
    report = check(Draft(nest(body, sub=child)))
    assert (report.ceiling, report.call_ceiling, report.step_ceiling) == (3, 12, 17)
    assert report.writes == {"card": 15, "message": 4}


def test_a_step_of_a_child_needs_an_id_of_its_own_that_fits():
    child = "start -> a -> exit"
    assert codes(check(Draft(nest('start -> s -> "s/a" -> exit', s=child)))) == ["duplicate_id"]
    long = "x" * 199
    assert codes(check(Draft(nest(f"start -> {long} -> exit", **{long: child})))) == [
        "invalid_value"
    ]
