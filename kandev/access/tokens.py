from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from kandev.access import audit
from kandev.access.locks import lock_active
from kandev.access.roles import Actor
from kandev.exceptions import Refusal
from kandev.models import Token

MAX_DAYS = 3650
MAX_NAME_LENGTH = 100


@transaction.atomic
def issue_token(
    user: User, actor: Actor, name: str = "", is_agent: bool = False, days: int | None = None
) -> tuple[Token, str]:
    actor.require_person("issue a token")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Refusal("invalid", f"A token expires after 1 to {MAX_DAYS:,} days, or never.")
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise Refusal(
            "invalid", f"A token's name is one line of up to {MAX_NAME_LENGTH} characters."
        )
    lock_active(user)
    expires_at = timezone.now() + timedelta(days) if days else None
    token, secret = Token.make(user, name=name, is_agent=is_agent, expires_at=expires_at)
    audit.record(actor, "issued", token, _described(token))
    return token, secret


@transaction.atomic
def revoke_token(token: Token, actor: Actor) -> None:
    actor.require_person("revoke a token")
    if token.user != actor.user:
        actor.require("kandev.delete_token", "revoke another person's token")
    audit.record(actor, "revoked", token, _described(token))
    token.delete()


def tokens_seen_by(actor: Actor) -> QuerySet[Token]:
    tokens = Token.objects.select_related("user")
    return tokens if actor.may("kandev.view_token") else tokens.filter(user=actor.user)


def _described(token: Token) -> str:
    kind = "for an agent" if token.is_agent else "for a person"
    day = token.expires_at and timezone.localdate(token.expires_at, timezone.get_default_timezone())
    end = f"until {day}" if day else "with no expiry"
    return ", ".join(filter(None, [token.name, kind, end]))
