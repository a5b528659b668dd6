"""The main job against a running installation whose model is the stand-in."""

from tests.factories import proposal
from tests.support.work import eventually


def finished(api, run_id):
    eventually(lambda: api.get(f"runs/{run_id}/")["finished_at"], 180)
    return api.get(f"runs/{run_id}/")


def do_the_main_job(api, stand_in):
    """Card, proposal, apply, run, inbox. Gives the card."""
    stand_in.reply(proposal())
    stand_in.reply("A quiet week.")
    card = api.add_card("Post a digest every Monday at 9", deliverable="workflow")
    card.move("in_progress")
    assert finished(api, card.runs[0]["id"])["error"] is None
    workflow = card.post("proposal/apply")["output"]["workflow_id"]
    run = finished(api, api.post(f"workflows/{workflow}/run/", expect=202)["id"])
    [message] = api.list("channels/inbox/messages/")
    assert (run["status"], message["run"]) == ("succeeded", run["id"])
    assert message["text"] == "A quiet week."
    return card
