from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from kandev.runs.claims import Claim
from kandev.runs.ledger import cancel_run
from kandev.runs.models import Kind, Run
from kandev.runs.partial_replies import PartialReply
from tests.support.work import eventually, work_once


def shows(text):
    return eventually(lambda: Run.objects.filter(partial_reply=text).exists())


def test_a_turn_shows_its_reply_as_it_comes(transactional_db, api, model):
    gates = model.stream("One, ", "two.")
    card = api.add_card()
    card.move("in_progress")
    with ThreadPoolExecutor(1) as pool:
        worker = pool.submit(work_once)
        pool.submit(lambda: connection.close())
        for gate, text in zip(gates, ["One, ", "One, two."], strict=True):
            shows(text)
            gate.set()
        worker.result()
    assert Run.objects.get().partial_reply == ""
    assert "One, two." in [message["text"] for message in card.messages]
    assert card.runs[0]["usage"][0]["output_tokens"] == 7


def test_writes_are_spaced_out(db, django_assert_num_queries, monkeypatch):
    monkeypatch.setattr("kandev.runs.partial_replies.MIN_INTERVAL", 3600)
    show = PartialReply(Claim.open(Kind.TURN))
    with django_assert_num_queries(1):
        for text in ("a", "ab", "abc"):
            show(text)


def test_a_lost_claim_writes_nothing(db):
    claim = Claim.open(Kind.TURN)
    PartialReply(claim)("Before")
    cancel_run(claim.run, "Enough.")
    PartialReply(claim)("After")
    assert Run.objects.get().partial_reply == ""
