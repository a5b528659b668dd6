from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from kandev.access import audit
from kandev.access.locks import lock_person
from kandev.access.passwords import SentLink, make_link, send_link, withdraw_links
from kandev.access.roles import MANAGE_PEOPLE, ROLES, Actor
from kandev.access.tokens import revoke_token
from kandev.db.locks import lock_until_commit
from kandev.edits.conflicts import Values, check_unchanged
from kandev.exceptions import Conflict, Refusal
from kandev.models import PasswordLink, Token


def everyone() -> QuerySet[User]:
    invitations = PasswordLink.objects.filter(user=OuterRef("pk"), is_invitation=True)
    people = User.objects.annotate(is_invited=Exists(invitations))
    return people.prefetch_related("groups").order_by("username")


def role_of(person: User) -> str | None:
    groups = {group.name for group in person.groups.all()}
    return next((role for role in reversed(ROLES) if role in groups), None)


def status_of(person: User) -> str:
    """Returns deactivated, invited or active. `person` must come from `everyone()`."""
    if not person.is_active:
        return "deactivated"
    return "invited" if getattr(person, "is_invited", False) and not person.last_login else "active"


def invite(actor: Actor, username: str, role: str, email: str = "") -> tuple[User, SentLink]:
    actor.require_person("invite a colleague")
    actor.require(MANAGE_PEOPLE, "invite a colleague")
    person = User(username=username, email=email)
    person.set_unusable_password()
    _check(person)
    with transaction.atomic():
        lock_until_commit("usernames")  # the unique constraint is case-sensitive
        if User.objects.filter(username__iexact=person.username).exists():
            raise Conflict("username_taken", f"The username '{person}' is taken. Choose another.")
        person.save()
        person.groups.add(Group.objects.get(name=role))
        url = make_link(person, actor.user, is_invitation=True)
        audit.record(actor, "invited", person, f"As {role}")
    return person, send_link(person, url, is_invitation=True)


@transaction.atomic
def change_person(
    person: User,
    actor: Actor,
    role: str | None = None,
    is_active: bool | None = None,
    seen: Values | None = None,
) -> None:
    person = lock_person(person)
    actor.require_charge_of(person)
    if person == actor.user:
        raise Conflict("own_account", "Ask another operator to change your own account.")
    if role and role != (before := role_of(person)):
        check_unchanged(seen, {"role": before}, {"role": role})
        person.groups.remove(*Group.objects.filter(name__in=ROLES))
        person.groups.add(Group.objects.get(name=role))
        audit.record(actor, "changed the role of", person, f"From {before or 'none'} to {role}")
    if is_active is not None and is_active != person.is_active:
        person.is_active = is_active
        person.save(update_fields=["is_active"])
        audit.record(actor, "reactivated" if is_active else "deactivated", person)
        if not is_active:
            revoke_access(person, actor)


@transaction.atomic
def set_own_email(actor: Actor, email: str) -> None:
    assert actor.user is not None
    person = lock_person(actor.user)
    before, person.email = person.email, email
    _check(person, only="email")
    if person.email != before:
        person.save(update_fields=["email"])
        PasswordLink.objects.filter(user=person, made_by=None).delete()  # sent to the old address
        audit.record(actor, "changed the email address of", person)
    actor.user.email = person.email


def revoke_access(person: User, actor: Actor) -> None:
    """Deletes the user's tokens, links and sessions, so that reactivation does not revive them."""
    for token in Token.objects.filter(user=person):
        revoke_token(token, actor)
    withdraw_links(person)
    for session in Session.objects.all():
        if session.get_decoded().get("_auth_user_id") == str(person.pk):
            session.delete()


def _check(person: User, only: str = "") -> None:
    others = [field.name for field in User._meta.fields if only and field.name != only]
    try:
        person.clean()
        person.clean_fields(exclude=others)
    except ValidationError as error:
        faults = {field: " ".join(texts) for field, texts in error.message_dict.items()}
        message = " ".join(f"{field}: {text}" for field, text in faults.items())
        raise Refusal("invalid", message, fields=faults) from None
