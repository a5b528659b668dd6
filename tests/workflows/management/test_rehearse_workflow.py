import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from kandev.runs.models import Run
from tests.support.api import Api
from tests.support.running import stored
from workflows.models import ChannelMessage

pytestmark = pytest.mark.django_db


@pytest.fixture
def graph(tmp_path):
    return f"""goal="a note"; write [prompt="Write $goal", max_visits=2]; ask [shape=hexagon];
        check [script="touch {tmp_path}/ran", retry_target=write]; w [shape=insulator, duration=1d];
        exit [destination="channel:inbox"]; no [shape=Msquare];
        start -> write -> check -> w -> ask; ask -> exit [label="[Y] Yes"]; ask -> no [label=No]"""


@pytest.fixture
def rehearse(graph, tmp_path):
    (tmp_path / "graph.dot").write_text(f"digraph G {{ {graph} }}")

    def run(*arguments):
        call_command(
            "rehearse_workflow", tmp_path / "graph.dot", *arguments, stdout=(out := StringIO())
        )
        return out.getvalue()

    return run


def test_it_shows_the_path_the_prompts_and_the_delivery_and_does_nothing(rehearse, model, tmp_path):
    shown = rehearse(
        "--outcome", "check=fail,success", "--outcome", "ask=y", "--input", "goal=a poem"
    )
    assert "Path: start -> write -> check -> write -> check -> w -> ask -> exit" in shown
    assert "Write a poem" in shown
    assert "Would send to channel inbox" in shown
    assert (model.requests, (tmp_path / "ran").exists()) == ([], False)
    assert (Run.objects.count(), ChannelMessage.objects.count()) == (0, 0)


def test_json_and_seeds(rehearse):
    walked = json.loads(rehearse("--json"))
    assert (walked["status"], walked["turns"], walked["ceiling"]) == ("succeeded", 1, 2)
    picks = ("--outcome", "write=success", "--outcome", "check=success", "--seed")
    shown = [rehearse(*picks, str(seed % 6)) for seed in range(12)]
    assert shown[:6] == shown[6:]
    assert len(set(shown)) == 2


@pytest.mark.parametrize(
    ("pick", "status", "words"),
    [
        ("check=fail", 1, "visit_limit"),
        ("write=error", 1, "'write' failed"),
        ("wrte=fail", 2, "'write'"),
        ("ask=maybe", 2, "Its choices are"),
    ],
)
def test_exit_codes(rehearse, pick, status, words):
    with pytest.raises(CommandError, match=words) as refusal:
        rehearse("--outcome", pick)
    assert refusal.value.returncode == status


def test_a_viewer_rehearses_through_the_api(graph, viewer):
    route, api = f"workflows/{stored(graph).pk}/rehearse/", Api.of(viewer)
    assert api.post(route, {"outcomes": {"ask": ["No"]}})["steps"][-1]["node"] == "no"
    assert api.post(route, {"outcomes": {"nobody": ["x"]}}, 400)["code"] == "bad_outcome"


def test_a_retry_that_no_edge_names_is_an_error_as_in_a_real_run(rehearse):
    with pytest.raises(CommandError, match="names none of the ways"):
        rehearse("--outcome", "write=retry")


def test_a_step_that_is_told_to_time_out_errs(rehearse):
    with pytest.raises(CommandError, match="told to time out"):
        rehearse("--outcome", "write=timeout")
