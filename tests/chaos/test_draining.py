"""Signals to a real worker and to `kandev up`, while work is under way."""

import signal

import pytest

from tests.support.cluster import PATIENCE, Cluster, model_at
from tests.support.server import has_ended
from tests.support.work import eventually

GRAPH = 'digraph Two { a [prompt="A."]; b [prompt="B."]; start -> a -> b -> exit }'
DEAF = """digraph Deaf { a [script="trap '' INT TERM; sleep 3600"]; start -> a -> exit }"""


@pytest.mark.processes
def test_a_worker_finishes_its_calls_and_hands_the_rest_back(tmp_path, stand_in):
    with Cluster(tmp_path, KANDEV_DRAIN="3600", **model_at(stand_in)) as cluster:
        worker, api = cluster.start("worker"), cluster.serve()
        api.create("workflows/import/", {"text": GRAPH, "file_name": "two.dot"})
        gates = [stand_in.hold("Done."), stand_in.hold("Done.")]
        card = api.add_card(step="in_progress")
        run = f"runs/{api.post('workflows/two/run/', expect=202)['id']}/"
        stand_in.wait_for_requests(2, PATIENCE)

        worker.terminate()
        worker.wait_for("Finishing")
        late = api.add_card(step="in_progress")
        for gate in gates:
            gate.set()
        assert worker.wait(PATIENCE) == 0
        assert (card["step"], late.runs[0]["status"]) == ("in_review", "pending")
        assert (api.get(run)["status"], api.get(run)["steps"][-1]["node"]) == ("pending", "a")

        worker = cluster.start("worker")
        cluster.start("sweeper")
        eventually(lambda: api.get(run)["finished_at"] and late["step"] == "in_review", PATIENCE)
        assert {event["kind"] for event in api.list(f"{run}events/")} == {"started", "succeeded"}
        assert len(stand_in.requests) == 4

        stand_in.hang()
        api.add_card(step="in_progress")
        stand_in.wait_for_requests(5, PATIENCE)
        worker.terminate()
        worker.wait_for("Finishing")
        worker.terminate()
        assert worker.wait(PATIENCE) == 0


@pytest.mark.processes
def test_a_second_signal_stops_up_at_once_and_leaves_no_child(kandev, stand_in):
    kandev.env["KANDEV_DRAIN"] = "3600"
    api = kandev.up()
    stand_in.hang()
    api.add_card(step="in_progress")
    api.create("workflows/import/", {"text": DEAF, "file_name": "deaf.dot"})
    api.post("workflows/deaf/run/", expect=202)
    stand_in.wait_for_requests(1, PATIENCE)
    eventually(lambda: "sleep" in [child.name() for child in kandev.children()], PATIENCE)
    children, worker = kandev.children(), kandev.child("worker")

    kandev.process.send_signal(signal.SIGINT)
    eventually(lambda: "Ctrl-C again stops at once" in kandev.output, PATIENCE)
    assert not has_ended(worker)
    kandev.process.send_signal(signal.SIGTERM)
    assert kandev.process.wait(PATIENCE) == 0
    eventually(lambda: all(map(has_ended, children)))
    assert "Traceback" not in kandev.output
