"""Adds, changes, tests and deletes named providers."""

from typing import Any

from django.db import transaction
from django.utils.module_loading import import_string

from kandev.access import audit
from kandev.access.roles import Actor
from kandev.agents.models import NamedProvider, Provider, Teammate
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.named.validation import MAX_MODELS, checked
from kandev.agents.providers.presets import PRESETS
from kandev.agents.providers.probing import Findings, probe
from kandev.agents.providers.registry import model_of, url_of
from kandev.agents.providers.setup import forget_trouble, lock_providers, require_operator
from kandev.connections.validation import Invalid
from kandev.edits.conflicts import Values, check_row
from kandev.exceptions import Conflict, Gone, Refusal
from kandev.utils.masking import HIDDEN
from kandev.utils.text import listed

SETTINGS = ("protocol", "preset", "url", "key", "headers", "query", "max_completion_tokens")
MAX_NAMED_USERS = 10


@transaction.atomic
def add_provider(actor: Actor, id: str, **fields: Any) -> NamedProvider:
    require_operator(actor)
    values = checked({"id": id, **fields})
    if "protocol" not in values:
        if not values.get("preset"):
            raise Invalid({"protocol": "This is required."})
        values["protocol"] = PRESETS[values["preset"]].protocol
    values["headers"] = _with_kept_values(values.get("headers", {}), {})
    provider = NamedProvider(**values)
    _require_an_address(provider)
    lock_providers()
    if NamedProvider.objects.filter(pk=id).exists():
        raise Conflict("id_taken", f"The id '{id}' is taken. Choose another.")
    provider.save(force_insert=True)
    key = "a key" if provider.key else "no key"
    audit.record(actor, "added", f"provider {id}", f"At {url_of(provider)}, with {key}")
    return provider


@transaction.atomic
def change_provider(
    provider_id: str, actor: Actor, *, seen: Values | None = None, **fields: Any
) -> NamedProvider:
    """Changes the given fields. A new address drops the key and headers that are not given."""
    require_operator(actor)
    values = checked(fields)
    lock_providers()
    old, new = _find(provider_id), _find(provider_id)
    for field, value in values.items():
        setattr(new, field, value)
    _require_an_address(new)
    has_moved = url_of(new) != url_of(old)
    if has_moved:
        new.key, new.headers = values.get("key", ""), values.get("headers", {})
    check_row(seen, old, new, shown={"headers": dict.fromkeys(old.headers, HIDDEN)})
    new.headers = _with_kept_values(new.headers, {} if has_moved else old.headers)
    if changes := [f for f in (*SETTINGS, "models") if getattr(old, f) != getattr(new, f)]:
        new.save(force_update=True)
        moved = f", now at {url_of(new)}" if has_moved else ""
        audit.record(actor, "changed", f"provider {new.pk}", f"Its {', '.join(changes)}{moved}")
    if set(changes) & set(SETTINGS):
        forget_trouble(new.pk)
    return new


@transaction.atomic
def delete_provider(provider_id: str, actor: Actor) -> None:
    require_operator(actor)
    lock_providers()
    provider = _find(provider_id)
    if users := users_of(provider_id):
        more = [f"{len(users) - MAX_NAMED_USERS} more"] if users[MAX_NAMED_USERS:] else []
        who = listed(users[:MAX_NAMED_USERS] + more)
        message = (
            f"The provider '{provider_id}' is used by {who}. Choose another model there first."
        )
        raise Conflict("provider_in_use", message, used_by=users)
    provider.delete()
    forget_trouble(provider_id)
    audit.record(actor, "deleted", f"provider {provider_id}")


def probe_provider(provider_id: str, actor: Actor, model: str = "") -> Findings:
    """Tests a model, by default the provider's first. It stores the schema mode that worked."""
    require_operator(actor)
    provider = _find(provider_id)
    if not (name := model or next(iter(provider.models), "")):
        raise Invalid({"model": "Name the model to test."})
    [name] = checked({"models": {name: {}}})["models"]
    try:
        chosen = model_of(provider, name)
    except ValueError as error:
        raise Refusal("model_not_configured", str(error)) from None
    subject = f"provider {provider_id}"
    try:
        findings = probe(actor, chosen)
    except Refusal as refusal:
        audit.record(actor, "tested", subject, f"{name} failed ({refusal.code})")
        raise
    with transaction.atomic():
        lock_providers()
        now = _find(provider_id)
        has_room = name in now.models or len(now.models) < MAX_MODELS
        if has_room and all(getattr(now, each) == getattr(provider, each) for each in SETTINGS):
            now.models[name] = now.models.get(name, {}) | {"schema_mode": findings.schema_mode}
            now.save(update_fields=["models"])
            forget_trouble(provider_id)
        audit.record(actor, "tested", subject, f"{name}, schema mode {findings.schema_mode}")
    return findings


def users_of(provider_id: str) -> list[str]:
    """Returns, in words, everything that names one of the provider's models."""

    def is_its(spec: str) -> bool:
        provider, colon, _ = spec.partition(":")
        return bool(colon) and provider.strip().lower() == provider_id

    stored = Provider.objects.values_list("model", flat=True)  # it returns when KANDEV_MODEL goes
    users = ["the default model"] if any(map(is_its, [current_provider().model, *stored])) else []
    for id, *specs in Teammate.objects.values_list("id", "model", "fallback_model"):
        users += [f"the teammate '{id}'"] if any(map(is_its, specs)) else []
    named = import_string("workflows.runner.readiness.models_by_workflow")()
    return users + [f"the workflow '{name}'" for name, specs in named if any(map(is_its, specs))]


def _with_kept_values(headers: dict[str, Any], stored: dict[str, str]) -> dict[str, str]:
    """A header whose value is None keeps the stored one."""
    if missing := [name for name, value in headers.items() if not (value or name in stored)]:
        fault = f"Give the value of {listed(missing)}. None is stored for this URL."
        raise Invalid({"headers": fault})
    return {name: value or stored[name] for name, value in headers.items()}


def _require_an_address(provider: NamedProvider) -> None:
    if not url_of(provider):
        raise Invalid({"url": "This service has no address of its own, so give its URL."})


def _find(provider_id: str) -> NamedProvider:
    if (provider := NamedProvider.objects.filter(pk=provider_id).first()) is None:
        raise Gone("not_found", f"There is no provider '{provider_id}'.")
    return provider
