"""Chooses the default model."""

from django.db import transaction
from django.db.models import Q

from kandev.access import audit
from kandev.access.roles import Actor
from kandev.agents.models import Outage, Provider
from kandev.agents.outages import wake_held_runs
from kandev.agents.providers.base import Model, ModelError
from kandev.agents.providers.default import ProviderSettings, current_provider
from kandev.agents.providers.probing import probe_once
from kandev.agents.providers.registry import HOSTED, get_model
from kandev.agents.providers.specs import RESERVED, split_spec
from kandev.db.locks import lock_until_commit
from kandev.edits.conflicts import Values, check_unchanged, digest
from kandev.encryption import encrypt
from kandev.exceptions import Conflict, Refusal
from kandev.utils.masking import HIDDEN

CHANGE_PROVIDER = "agents.change_provider"


def connect_provider(
    actor: Actor, model: str, url: str = "", key: str = "", seen: Values | None = None
) -> None:
    _require_changeable(actor)
    with transaction.atomic():
        lock_providers()
        wanted = _entered(model, url, key)
        _model_of(wanted)
        current = current_provider()
        shown = {"key": HIDDEN if current.has_key else ""}
        check_unchanged(seen, seen_of(current), seen_of(wanted), shown=shown)
        fields = {"model": wanted.model, "url": wanted.url, "encrypted_key": encrypt(wanted.key)}
        Provider.objects.update_or_create(id=1, defaults=fields)
        forget_trouble(split_spec(wanted.model).provider)
        with_key = "a new key" if key and wanted.key else "its key" if wanted.key else "no key"
        detail = f"{wanted.model}{f' at {wanted.url}' if wanted.url else ''}, with {with_key}"
        if split_spec(wanted.model).provider not in RESERVED:
            detail = wanted.model
        audit.record(actor, "connected", "the provider", detail)


def disconnect_provider(actor: Actor, seen: str = "") -> None:
    """`seen` is the `fingerprint` of the settings that the actor means to delete."""
    _require_changeable(actor)
    with transaction.atomic():
        lock_providers()
        current = current_provider()
        if current.source == "stored" and seen not in ("", fingerprint(current)):
            message = (
                f"Someone has connected {current.model} since you looked, so it stays. "
                "Reload the page to see its settings."
            )
            raise Conflict("provider_changed", message)
        if Provider.objects.all().delete()[0]:
            audit.record(actor, "disconnected", "the provider")


def try_provider(actor: Actor, model: str, url: str = "", key: str = "") -> str:
    """Makes one test call as a budgeted, metered run. The settings are not stored."""
    require_operator(actor)
    chosen = _model_of(_entered(model, url, key))
    if chosen is None:
        raise Refusal("no_model", "'none' is no model, so there is nothing to test.")
    if reason := chosen.waiting_for():
        raise Conflict("model_not_ready", f"{reason} It can be tested once it is in use and ready.")
    return probe_once(actor, chosen)


def seen_of(provider: ProviderSettings) -> dict[str, str]:
    """Returns the `seen` of an edit of the default model that begins now."""
    key = digest("agents.provider.key", provider.key)
    return {"model": provider.model, "url": provider.shown_url, "key": key}


def fingerprint(provider: ProviderSettings) -> str:
    return digest("agents.provider", seen_of(provider))


def lock_providers() -> None:
    lock_until_commit("agents.providers")


def forget_trouble(provider_id: str) -> None:
    """Lets waiting runs try a provider at once, since its settings have changed."""
    Outage.objects.filter(Q(pk=provider_id) | Q(pk__startswith=f"{provider_id}:")).delete()
    transaction.on_commit(wake_held_runs)


def require_operator(actor: Actor) -> None:
    actor.require_person("set up the provider")
    actor.require(CHANGE_PROVIDER, "set up the provider")


def _require_changeable(actor: Actor) -> None:
    require_operator(actor)
    if current_provider().source == "environment":
        raise Conflict(
            "set_by_environment",
            "KANDEV_MODEL is set, and always wins. To choose the provider here, remove that "
            "setting and start Kandev again.",
        )


def _entered(model: str, url: str, key: str) -> ProviderSettings:
    """Builds the entered settings. A blank key keeps the current one, for the same server only."""
    provider, current = split_spec(model).provider, current_provider()
    if provider not in RESERVED and (key or url.rstrip("/") not in ("", current.shown_url)):
        raise Refusal(
            "model_not_configured",
            "A provider that you have added has its own key and server. Leave both empty here.",
        )
    if provider not in HOSTED:
        return ProviderSettings(model)
    wanted = ProviderSettings(model, url.rstrip("/"), key)
    if wanted.shown_url.lower() != wanted.url.lower():
        raise Refusal(
            "model_not_configured",
            "Give the server's URL with no password and no query, like http://localhost:11434/v1.",
        )
    is_same_server = (
        provider == split_spec(current.model).provider and wanted.url == current.shown_url
    )
    if is_same_server and not key:
        return ProviderSettings(model, current.url, current.key)
    return wanted


def _model_of(wanted: ProviderSettings) -> Model | None:
    try:
        return get_model(configured=wanted)
    except ModelError as error:
        raise Refusal(error.code, error.message) from None
