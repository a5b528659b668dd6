"""Receives a webhook's delivery: starts at most one run for it, and records its fate."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from kandev.encryption import decrypt, is_encrypted
from kandev.exceptions import Refusal
from workflows.deliveries.notifications import notify_refused_delivery
from workflows.locks import lock_workflow
from workflows.models import HookDelivery, Workflow
from workflows.triggers import webhooks
from workflows.triggers.filtering import why_unwanted
from workflows.triggers.incoming import Incoming

Fate = HookDelivery.Fate
KEPT_WITHOUT_A_RUN = 100
STRANGERS_EVERY = timedelta(seconds=10)  # anyone can send a wrong secret, so few are recorded
NO_SIGNING_SECRET = (
    "It was signed, and this webhook's secret can only be checked when it is sent as a token. "
    "Replace the secret, and give the sender the new one."
)


def receive(workflow_id: str, incoming: Incoming, read_body: Callable[[], Any]) -> HookDelivery:
    """Returns the delivery's record, or raises a `Refusal`. Only a proven body is parsed."""
    try:
        secret = _proven_secret(workflow_id, incoming)
        return _accept(workflow_id, secret, incoming, _inputs(read_body(), incoming.event))
    except webhooks.WrongSecret:
        _record_a_stranger(workflow_id, incoming)
        raise
    except Refusal as refusal:
        _record_a_refusal(workflow_id, incoming, refusal)
        raise


def _proven_secret(workflow_id: str, incoming: Incoming) -> str:
    stored = Workflow.objects.filter(pk=workflow_id).values_list("encrypted_hook_secret", flat=True)
    secret = decrypt(stored.first() or "")
    if secret and not is_encrypted(secret) and incoming.is_signed_with(secret):
        return secret
    matching = (token for token in incoming.tokens if webhooks.is_secret(workflow_id, token))
    if token := next(matching, ""):
        return token
    raise webhooks.wrong_secret()


def _inputs(body: Any, event: str) -> dict[str, Any]:
    if isinstance(body, dict) and [*body] == ["inputs"]:
        body = body["inputs"]
    if isinstance(body, list):
        body = {"items": body}
    if not isinstance(body, dict):
        message = "The body must be a JSON object or list."
        raise Refusal("invalid", message, fields={"": message})
    # A payload's own `event` is kept.
    return {"webhook_event" if "event" in body else "event": event, **body} if event else body


@transaction.atomic
def _accept(
    workflow_id: str, secret: str, incoming: Incoming, inputs: dict[str, Any]
) -> HookDelivery:
    workflow = lock_workflow(workflow_id)
    webhooks.check_secret(workflow_id, secret)  # it may have been withdrawn meanwhile
    started = workflow.hook_deliveries.filter(fate=Fate.STARTED)
    if incoming.key and (first := started.filter(key=incoming.key).first()):
        return _record(workflow_id, incoming, Fate.REPEATED, run=first.run)
    if incoming.event == "ping":
        return _record(workflow_id, incoming, Fate.IGNORED, note="The sender was only testing.")
    if note := why_unwanted(workflow.current.report.ir, inputs):
        return _record(workflow_id, incoming, Fate.IGNORED, note=note)
    run = webhooks.trigger(workflow_id, secret, inputs)
    return _record(workflow_id, incoming, Fate.STARTED, run=run, key=incoming.key)


def _record(workflow_id: str, incoming: Incoming, fate: str, **fields: Any) -> HookDelivery:
    deliveries = HookDelivery.objects.filter(workflow_id=workflow_id)
    delivery = deliveries.create(workflow_id=workflow_id, event=incoming.event, fate=fate, **fields)
    others = deliveries.exclude(fate=Fate.STARTED)  # those that started a run go with it
    if too_old := others.values_list("pk", flat=True)[KEPT_WITHOUT_A_RUN:].first():
        others.filter(pk__lte=too_old).delete()
    return delivery


@transaction.atomic
def _record_a_refusal(workflow_id: str, incoming: Incoming, refusal: Refusal) -> None:
    if workflow := Workflow.objects.filter(pk=workflow_id).first():
        _record(workflow_id, incoming, Fate.REFUSED, note=refusal.message)
        notify_refused_delivery(workflow, refusal)


@transaction.atomic
def _replace_stranger(workflow_id: str, note: str) -> None:
    HookDelivery.objects.filter(workflow_id=workflow_id, fate=Fate.UNPROVEN).delete()
    HookDelivery.objects.create(workflow_id=workflow_id, fate=Fate.UNPROVEN, note=note)


def _record_a_stranger(workflow_id: str, incoming: Incoming) -> None:
    """Keeps only the latest such request, and nothing that it said."""
    workflow = Workflow.objects.filter(pk=workflow_id).exclude(hook_digest="").first()
    if workflow is None:
        return
    now, strangers = timezone.now(), workflow.hook_deliveries.filter(fate=Fate.UNPROVEN)
    if not strangers.filter(received_at__range=(now - STRANGERS_EVERY, now)).exists():
        secret = decrypt(workflow.encrypted_hook_secret)
        cannot_check = incoming.is_signed and (not secret or is_encrypted(secret))
        note = "Its secret or signature was wrong, missing or too old."
        _replace_stranger(workflow_id, NO_SIGNING_SECRET if cannot_check else note)
