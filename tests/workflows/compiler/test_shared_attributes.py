"""`tools`, `max_calls`, `missed`, `on_error` and `filter`, whose names other programs use too."""

from dataclasses import replace

import pytest

from workflows.contracts import DIRECTORY
from workflows.formats import registry
from workflows.validation.checking import check

ALL = """digraph All {
    start [schedule="0 9 * * 1", missed=skip]
    look [prompt="Look.", tools="board.cards", max_calls=4, on_error=stop]
    keep [script="grep x", filter=true, on_error="Stop"]
    start -> look -> keep -> exit
}"""


def checked(text, directory=None):
    (draft,) = registry.read_text(text)
    return check(draft, directory=directory)


def agent_with(attributes, directory=None):
    return checked(f"digraph A {{ a [prompt=Go, {attributes}]; start -> a -> exit }}", directory)


def test_they_reach_the_ir():
    report = checked(ALL, DIRECTORY)
    start, look, keep, _ = report.ir.steps
    assert report.notices == ()
    assert start.missed == "skip"
    assert (look.tools, look.max_calls, look.stops_on_error) == (["board.cards"], 4, True)
    assert (keep.filter, keep.stops_on_error) == (True, True)
    assert report.ceiling == 1


@pytest.mark.parametrize("format", ["dot", "json", "toml", "yaml"])
def test_they_survive_every_format(format):
    report = checked(ALL)
    text = registry.write([report.definition], format)
    assert "kandev_json" not in text
    assert checked(text).definition == report.definition


def test_missed_stands_beside_a_linear_schedule():
    text = "name: A\nschedule: 0 9 * * 1\nmissed: skip\nsteps: [{id: a, script: date}]"
    assert checked(text).ir.steps[0].missed == "skip"


@pytest.mark.parametrize("tools", ["b.x, a.y", "a.y b.x a.y", '[\\"a.y\\", \\"b.x\\"]'])
def test_dot_lists_tools_in_several_ways(tools):
    assert agent_with(f'tools="{tools}"').ir.steps[1].tools == ["a.y", "b.x"]


@pytest.mark.parametrize(
    "attribute",
    ['tools="Read,Edit"', "max_calls=500", "on_error=route", 'filter="*.py"', "missed=3"],
)
def test_another_programs_value_is_kept_and_has_no_effect(attribute):
    report = agent_with(attribute, DIRECTORY)
    assert [notice.code for notice in report.notices] == ["ignored_attribute"]
    assert report.ir == agent_with("").ir
    assert checked(registry.write([report.definition], "dot")).definition == report.definition


@pytest.mark.parametrize(
    ("attributes", "code"),
    [
        ('tools="board.crads"', "unknown_tool"),
        ('tools="board.cards,bash"', "unknown_tool"),
        ('tools="board.create_card"', "invalid_value"),
        ('tools="board.cards", max_calls=0', "invalid_value"),
        ('tools="board.cards", max_calls=101', "invalid_value"),
        ('tools="board.cards", max_calls=many', "wrong_type"),
        ('tools="board.cards", agent=writer', "misplaced_attribute"),
    ],
)
def test_wrong_tools_are_problems(attributes, code):
    directory = replace(DIRECTORY, is_coding_agent=lambda teammate: teammate == "writer")
    (problem,) = agent_with(attributes, directory).problems
    assert (problem.code, problem.node_id) == (code, "a")


def test_no_tools_wins():
    report = agent_with('tools="board.cards", no_tools=true')
    assert report.ir.steps[1].tools == []
    assert [notice.code for notice in report.notices] == ["ignored_attribute"]


def test_an_agent_with_tools_has_data():
    text = 'digraph A { start [schedule="0 9 * * *"]; a [prompt=Go, %s]; start -> a -> exit }'
    assert [notice.code for notice in checked(text % "").notices] == ["no_data"]
    assert checked(text % 'tools="board.cards"').notices == ()
