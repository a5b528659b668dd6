import html
import json
import os
import random
import re
import subprocess

import pytest

from kandev.access.roles import Actor
from kandev.runs.models import Budget
from tests.support.api import Api
from tests.support.running import (
    FORK,
    TO_INBOX,
    delivered,
    dot,
    finish,
    go_on,
    path,
    start,
    stored,
)
from tests.workflows.children.nests import random_nests
from tests.workflows.runner.tools.test_reading import READ, done
from workflows.definitions.draft import Draft
from workflows.exceptions import WorkflowInvalid
from workflows.runner.answering import answer_run
from workflows.services.saving import Change, save_workflow

pytestmark = pytest.mark.servers

threaded = pytest.mark.django_db(transaction=True)
NESTS = int(os.environ.get("RANDOM_NESTS", "4"))
CALL = "sub [workflow=child]; start -> sub -> exit"
ONE, TWO = "start -> a -> exit", "start -> a -> b -> exit"
ASK = 'ask [shape=hexagon, prompt="Ship {{ inputs.what }}?"]; start -> ask -> a -> exit'


def revise(workflow, body):
    return save_workflow(Change(dot(body, workflow.name), workflow.pk), Actor())


def refusal(save, *args):
    with pytest.raises(WorkflowInvalid) as raised:
        save(*args)
    return [problem.code for problem in raised.value.problems]


@threaded
def test_a_parent_keeps_its_version_of_the_child_until_it_takes_the_newest(
    api, client, member, model
):
    child, parent = stored(ONE, "Child"), stored(f"/* Mine. */ {CALL}", "Parent")
    revise(child, TWO)
    assert api.patch("workflows/parent/", {"description": "Renamed."})["ceiling"] == 1
    assert path(finish(parent)) == "start sub/start sub/a sub/exit sub exit"

    client.force_login(member)
    page = client.get(parent.get_absolute_url()).text
    assert all(words in page for words in ("Child, version 1", "is newer", "Use the newest"))
    assert "the ceiling would be 2 agent turns" in page
    assert "It is used by “Parent”" in client.get(child.get_absolute_url()).text
    assert revise(parent, CALL).current.report.ceiling == 2
    assert revise(parent, f"sub [version=1]; {CALL}").current.report.ceiling == 1

    api.delete("workflows/child/")
    assert finish(parent).status == "succeeded"
    assert "no longer stored" in client.get(parent.get_absolute_url()).text


def test_taking_the_newest_child_keeps_the_authors_text(api):
    child, parent = stored(ONE, "Child"), stored(f"/* Mine. */ {CALL}", "Parent")
    revise(child, TWO)
    assert api.patch("workflows/parent/", {"nodes": dot(CALL).data["nodes"]})["ceiling"] == 2
    assert "Mine." in parent.versions.get(number=2).source_text


def test_a_ring_and_a_child_that_is_not_stored_are_refused(db):
    assert refusal(stored, CALL) == ["unknown_workflow"]
    child = stored(ONE, "Child")
    stored(CALL, "Parent")
    assert refusal(revise, child, CALL) == ["workflow_ring"]
    assert refusal(revise, child, CALL.replace("child", "parent")) == ["workflow_ring"]
    assert refusal(stored, f"sub [version=2]; {CALL}") == ["unknown_workflow"]


def test_an_exponential_nest_is_refused(db):
    line = "start -> a -> b -> c -> d -> e -> f -> g -> exit"
    stored(line, "L0")
    for level in (1, 2):
        stored(f"a,b,c,d,e,f,g [workflow=l{level - 1}]; {line}", f"L{level}")
    assert refusal(stored, f"a,b,c,d,e,f,g [workflow=l2]; {line}") == ["too_many_nodes"]
    stored(f'a [prompt="{"x" * 400_000}"]; {ONE}', "Long")
    assert refusal(stored, f"a,b,c,d,e,f,g [workflow=long]; {line}") == ["too_large"]


def test_a_child_needs_the_permissions_that_it_would_alone(api, agent_api, member):
    def body(child):
        return dot(CALL.replace("child", child), f"Runs {child}").data

    stored("a [script=true]; start -> a -> exit", "Shell")
    Api.of(member).post("workflows/", body("shell"), 403)
    api.create("workflows/", body("shell"))
    Api.of(member).post("workflows/runs-shell/run/", {}, 403)

    stored(f'a [tools="board.cards"]; {ONE}', "Tools")
    assert agent_api.post("workflows/", body("tools"), 403)["code"] == "person_required"

    stored(ASK, "Gate")
    api.create("workflows/", body("gate"))
    assert agent_api.put("workflows/runs-gate/", dot(ONE).data, 403)["code"] == "person_required"
    agent_api.delete("workflows/runs-gate/", 403)


@threaded
def test_a_child_gets_inputs_and_text_and_gives_its_text_back(api, client, member, model):
    stored(
        """goal="Greet {{ inputs.who }}"; start -> a; a -> say [condition="who=Dr Ann"];
        say [script="echo $INPUT_WHO $INPUT_DAY; cat; cat $inputs_file"]; say -> exit""",
        "Child",
    )
    call = 'sub [workflow=child, inputs.who="Dr {{ inputs.who }}"];'
    parent = stored(f"{TO_INBOX} {call} start -> x -> sub -> exit")
    model.reply("From the parent.")
    run = finish(parent, inputs={"day": "Monday", "who": "Ann", "goal": "The parent's"})
    assert all(words in model.requests[1].text for words in ("Greet Dr Ann", "From the parent."))
    said = 'Dr Ann Monday\nDone.{"day": "Monday", "who": "Dr Ann"}'
    assert (delivered(run), run.steps.get(node="sub").output) == ([said], said)
    client.force_login(member)
    assert "<strong>sub/say</strong>" in client.get(run.get_absolute_url()).text
    assert finish(parent).error_code == "missing_input"

    walked = api.post("workflows/test/rehearse/", {"inputs": {"who": "Ann"}})
    assert (walked["status"], walked["turns"], walked["ceiling"]) == ("succeeded", 2, 2)
    assert "Greet Dr Ann" in walked["steps"][3]["prompt"]
    picked = {"inputs": {"who": "Ann"}, "outcomes": {"sub": ["failed"]}}
    assert api.post("workflows/test/rehearse/", picked)["status"] == "failed"


@threaded
def test_a_gate_a_cancel_a_budget_and_a_retry_go_through_a_child(api, model):
    stored(ASK, "Child")
    run = finish(stored(f"sub [inputs.what=it]; {CALL}"))
    api.post(f"runs/{run.pk}/cancel/")
    api.post(f"runs/{run.pk}/retry/", expect=202)
    (question,) = api.get(f"runs/{go_on(run).pk}/")["questions"]
    assert (question["node"], question["prompt"]) == ("sub/ask", "Ship it?")
    budget = Budget.objects.create(scope="run", target="test", turns=0)
    api.post(f"runs/{run.pk}/answer/", {"question": question["id"], "choice": "a"})
    assert (go_on(run).error_code, model.requests) == ("budget_exceeded", [])
    budget.delete()
    api.post(f"runs/{run.pk}/retry/", expect=202)
    assert path(go_on(run)) == "start sub/start sub/ask sub/a sub/exit sub exit"


@threaded
def test_a_childs_reads_are_the_runs_sources_and_it_can_find_nothing_new(model):
    stored(f"fetch [{READ}, only_new=true]; start -> fetch -> a -> exit", "Child")
    parent = stored(f"{TO_INBOX} sub [workflow=child]; start -> sub -> b -> exit")
    done("Fix login")
    assert delivered(finish(parent)) == ["Done.\n\nMade from 1 finished card."]
    again = finish(parent)
    assert (again.nothing_new, delivered(again), len(model.requests)) == (True, [], 2)

    both = f"""{FORK} sub [workflow=child]; all [{READ}]; start -> fork; fork -> sub -> join;
        fork -> all -> join; join -> b -> exit"""
    steps = path(finish(revise(parent, both))).split()  # the branches end in either order
    assert ({"sub", "all"} <= set(steps), steps[-3:]) == (True, ["join", "b", "exit"])


@threaded
def test_a_child_waits_out_its_provider_without_a_worker(model, settings):
    settings.KANDEV_PATIENCE = 60
    stored(TWO, "Child")
    model.reply("First.")
    model.fail(429, retry_after=30)
    run = finish(stored(CALL))
    assert (run.status, path(run)) == ("waiting", "start sub/start sub/a")


@pytest.mark.processes
def test_a_kill_in_a_grandchild_repeats_no_finished_step(kandev, stand_in, tmp_path):
    for name, child in (("top", "middle"), ("middle", "low")):
        body = f'a [prompt="Play {name}."]; sub [workflow="{child}.dot"]; start -> a -> sub -> exit'
        (tmp_path / f"{name}.dot").write_text(f"digraph {{ {body} }}")
    (tmp_path / "low.dot").write_text(f"digraph {{ {TWO} }}")
    for _ in range(3):
        stand_in.reply("Done.")
    stand_in.hang()
    with subprocess.Popen(
        kandev.argv("run_workflow", tmp_path / "top.dot"), env=kandev.env
    ) as process:
        try:
            stand_in.wait_for_requests(4, timeout=120)
        finally:
            process.kill()
    run = json.loads(kandev.command("run_workflow", "--resume", 1, "--json", input="").stdout)
    nodes = [step["node"] for step in run["steps"]]
    assert (run["status"], len(nodes), len(set(nodes))) == ("succeeded", 12, 12)
    assert len(stand_in.requests) == 5  # four turns, and the one that was cut short


@threaded
def test_random_nests_stay_within_their_ceilings_at_the_server(model):
    turns, draw = [], random.Random(2)
    model.default = lambda text: json.dumps(
        {"outcome": draw.choice(["succeeded"] * 4 + ["failed"])}
    )
    for number, report in zip(range(NESTS), random_nests(2), strict=False):
        data = report.definition.to_json() | {"name": f"Nest {number}"}
        workflow = save_workflow(Change(Draft(_quick(data)), confirm_all=True), Actor())
        run = start(workflow)
        for _ in range(5):
            before = len(model.requests)
            run = go_on(run)
            turns.append(len(model.requests) - before)
            assert turns[-1] <= workflow.current.report.ceiling, number
            if not (question := run.questions.filter(closed_at=None).first()):
                break
            answer_run(run, Actor(), question.node, draw.choice(question.choices))
    assert sum(turns) > NESTS


def _quick(data):
    """Makes each command and wait take no time, and each back-off little."""
    for node in data["nodes"]:
        node |= {"command": {"script": "true"}, "wait": {"duration": 0}}.get(node["kind"], {})
        node |= {"max_retries": min(node.get("max_retries", 0), 1)}
        if "pinned" in node:
            _quick(node["pinned"]["graph"])
    return data


def test_a_stale_page_takes_the_version_whose_ceiling_it_showed(api, client, member):
    child, parent = stored(ONE, "Child"), stored(CALL, "Parent")
    revise(child, TWO)
    client.force_login(member)
    page = client.get(parent.get_absolute_url()).text
    nodes = json.loads(html.unescape(re.search(r'name="nodes" value="(.*?)"', page)[1]))
    revise(child, f"{TWO}; a [max_retries=50]")
    assert api.patch("workflows/parent/", {"nodes": nodes, "version": 1})["ceiling"] == 2
