import pytest

from kandev.runs.models import Run
from tests.support.html_forms import Page
from tests.support.running import checked, stored
from tests.support.tool_graphs import offer_tool, saved, tool
from workflows.services.run_inputs import Input, inputs_of


def test_a_default_tells_the_type_unless_the_uses_disagree():
    report = checked(
        """goal="{{ inputs.city }}"; start -> a -> exit
        a [prompt="{{ inputs.days | default(3) }} {{ inputs.dry | default(false) }}
        {{ inputs.zip | default('01') }}
        {{ inputs.n | default(1) }} {{ inputs.n | default('') }}"]"""
    )
    assert inputs_of(report) == {
        "city": Input(is_needed=True),
        "days": Input(False, "number", 3),
        "dry": Input(False, "boolean", False),
        "zip": Input(False, "text", "01"),
        "n": Input(False, "text", ""),
    }


def test_a_tools_schema_tells_the_type_at_any_depth(db):
    row = {
        "size": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "ids": {"type": ["array", "null"], "items": {"type": "integer"}},
        "either": {"type": ["string", "number"]},
        "note": {"type": "string"},
        "ring": {"$ref": "#/$defs/ring"},
    }
    name = offer_tool(
        {"rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}},
        row={"type": "object", "properties": row},
        ring={"anyOf": [{"$ref": "#/$defs/ring"}] * 2},
    )
    uses = {key: f"{{{{ inputs.{key} }}}}" for key in row}
    report = saved(tool("read", name, args={"rows": [uses]})).current.report
    assert {name: each.type for name, each in inputs_of(report).items()} == {
        "size": "number",
        "tags": "list",
        "ids": "numbers",
        **dict.fromkeys(("either", "note", "ring"), "text"),
    }


@pytest.mark.parametrize(
    ("type", "text", "value"),
    [("numbers", "1, -2.5,", [1, -2.5]), ("list", "a b, 1", ["a b", "1"]), ("text", "07", "07")],
)
def test_a_line_is_read_by_its_type(type, text, value):
    assert Input(type=type).read(text) == value


def test_the_admins_run_form_keeps_the_types(member, model):
    prompt = "{{ inputs.days | default(3) }} {{ inputs.dry | default(true) }}"
    stored(f'a [prompt="{prompt}"]; start -> a -> exit')
    page = Page.open(member, "/admin/workflows/workflow/test/run/")
    for text, fault in (("days=nan", "days: Enter a number."), ("dry=?", "dry: Enter yes or no.")):
        assert f"Line 1, {fault}" in page.fill({"inputs": text}).press("Run now").text
    page.fill({"inputs": "days=7\ndry=No\nother=7"}).press("Run now")
    assert repr(sorted(Run.objects.get().order["inputs"].items())) == (
        "[('days', 7), ('dry', False), ('other', '7')]"
    )
