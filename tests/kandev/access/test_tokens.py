from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from kandev.models import Token
from tests.support.accounts import command
from tests.support.api import Api


def works(secret):
    headers = {"Authorization": f"Bearer {secret}"}
    return Client().get("/api/v1/me/", headers=headers).status_code == 200


def test_a_token_has_a_name_a_last_use_and_an_end(member):
    secret = command("issue_token", "mia", "--name", "nightly job", "--expires", 2)
    token = Token.objects.get()
    assert timedelta(days=1) < token.expires_at - timezone.now() < timedelta(days=2)
    assert token.last_used_at is None
    assert works(secret)
    assert Token.objects.get().last_used_at is not None
    listing = command("tokens")
    assert ("nightly job" in listing, secret in listing) == (True, False)
    Token.objects.update(expires_at=timezone.now())
    assert not works(secret)


@pytest.mark.parametrize("days", [0, -1, 10**12])
def test_an_impossible_expiry_is_refused(member, days):
    with pytest.raises(CommandError, match="1 to 3,650 days"):
        command("issue_token", "mia", "--expires", days)


@pytest.mark.parametrize("misspelt", [{"expires_in": 7}, {"agent": True}])
def test_a_misspelt_limit_gives_no_token(api, misspelt):
    assert "expires_in_days" in api.post("tokens/", misspelt, 400)["message"]
    assert Token.objects.count() == 1


def test_the_command_revokes(member):
    secret = command("issue_token", "mia")
    command("tokens", "revoke", Token.objects.get().pk)
    assert not works(secret)
    with pytest.raises(CommandError, match="no token"):
        command("tokens", "revoke", 10**30)


def test_people_manage_their_own_tokens_and_operators_everyones(api, member, viewer):
    mias, vics = Api.of(member), Api.of(viewer)
    issued = mias.create("tokens/", {"name": "editor", "is_agent": True, "expires_in_days": 7})
    path = f"tokens/{issued['token']['id']}/"
    assert issued["token"]["is_agent"]
    assert {token["user"] for token in vics.list("tokens/")} == {"vic"}
    assert {token["user"] for token in api.list("tokens/")} == {"vic", "mia", "olive"}
    vics.delete(path, 404)
    assert works(issued["secret"])
    api.delete(path)
    assert not works(issued["secret"])
    vics.delete(f"tokens/{vics.list('tokens/')[0]['id']}/")
    vics.get("me/", 401)


def test_an_agent_cannot_issue_itself_a_persons_token(agent_api):
    assert agent_api.post("tokens/", {}, 403)["code"] == "person_required"
