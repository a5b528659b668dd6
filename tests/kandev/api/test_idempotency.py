"""A request that is sent again with its `Idempotency-Key` is carried out once."""

import pytest
from django.test import Client

from board.models import Card, Message
from kandev.runs.models import Run
from tests.factories import CardFactory, WorkflowFactory, digest


def post(user, path, body, key):
    client = Client(headers={"Idempotency-Key": key})
    client.force_login(user)
    return client.post(f"/api/v1/{path}", body, content_type="application/json")


@pytest.mark.parametrize(
    ("path", "body", "made"),
    [
        ("cards/", {"title": "Plan"}, Card),
        ("chat/", {"text": "Plan"}, Card),
        ("cards/{card}/messages/", {"text": "Plan"}, Message),
        ("workflows/weekly-digest/run/", {}, Run),
    ],
)
def test_a_key_is_good_once_for_each_user(member, admin_user, model, path, body, made):
    WorkflowFactory(**digest())
    path, before = path.format(card=CardFactory().pk), made.objects.count()
    assert post(member, path, body, "one").status_code in (201, 202)
    again = post(member, path, body, "one")
    assert (again.status_code, again.json()["code"]) == (409, "already_done")
    assert made.objects.count() == before + 1
    post(member, path, body, "two")
    post(admin_user, path, body, "one")
    assert made.objects.count() == before + 3


def test_a_refused_request_leaves_its_key_unused(member):
    assert post(member, "cards/", {"title": "Plan", "step": "nowhere"}, "one").status_code == 400
    assert post(member, "cards/", {"title": "Plan"}, "one").status_code == 201
