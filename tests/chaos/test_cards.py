"""Real processes, killed at the worst moment."""

import signal

import pytest
import requests

from tests.factories import proposal
from tests.support.server import has_ended
from tests.support.work import eventually

pytestmark = pytest.mark.processes


def test_no_card_is_stuck_and_no_child_is_left_after_kill_9(kandev, stand_in):
    api = kandev.up()
    stand_in.hang()
    stand_in.hang()
    building = api.add_card(deliverable="workflow", step="in_progress")
    turning = api.add_card(step="in_progress")
    stand_in.wait_for_requests(2, timeout=120)
    queued = api.add_card()
    api.post("pause/", {"paused": True})
    queued.move("in_progress")

    children = kandev.children()
    assert len(children) >= 2
    kandev.process.kill()
    kandev.process.wait()
    eventually(lambda: all(map(has_ended, children)))

    api = kandev.up()
    api.post("pause/", {"paused": False})
    eventually(lambda: building["error"] and turning["error"] and queued["step"] == "in_review")
    assert (building["step"], building["deliverable"]) == ("todo", "workflow")
    assert (turning["step"], turning["status"]) == ("in_progress", "failed")
    assert [card.runs[0]["error"]["code"] for card in (building, turning)] == ["interrupted"] * 2
    assert len(stand_in.requests) == 3

    stand_in.reply(proposal())
    building.post("retry")
    eventually(lambda: building["proposal"])
    turning.post("retry")
    eventually(lambda: turning["step"] == "in_review")


def test_up_restarts_a_dead_worker_and_stops_everything_on_sigterm(kandev, stand_in):
    api = kandev.up()
    assert requests.get(f"{kandev.url}/healthz", timeout=60).status_code == 200
    oversized = api.post("cards/", {"title": "A", "note": "x" * 3 * 2**20}, 413)
    assert "2 MB" in oversized["message"]

    kandev.child("worker").kill()
    stand_in.hang()
    api.add_card(step="in_progress")
    stand_in.wait_for_requests(1, timeout=120)

    children = kandev.children()
    kandev.process.send_signal(signal.SIGTERM)
    assert kandev.process.wait(60) == 0
    assert all(map(has_ended, children))
    assert "Traceback" not in kandev.output
