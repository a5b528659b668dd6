from django.contrib.auth.decorators import permission_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from kandev.agents.models import NamedProvider
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.named.services import users_of
from kandev.agents.providers.presets import PRESETS, PROTOCOLS, Preset
from kandev.agents.providers.registry import preset_of
from kandev.agents.providers.setup import CHANGE_PROVIDER, seen_of

operators_only = permission_required(CHANGE_PROVIDER, raise_exception=True)


@require_safe
@operators_only
def new_provider(request: HttpRequest, preset: str) -> HttpResponse:
    if (chosen := PRESETS.get(preset)) is None:
        raise Http404
    return _form(request, NamedProvider(protocol=chosen.protocol, models={"": {}}), chosen, [])


@require_safe
@never_cache
@operators_only
def provider_detail(request: HttpRequest, provider_id: str) -> HttpResponse:
    provider = get_object_or_404(NamedProvider, pk=provider_id)
    return _form(request, provider, preset_of(provider), users_of(provider.pk))


def _form(
    request: HttpRequest, provider: NamedProvider, preset: Preset, users: list[str]
) -> HttpResponse:
    default = current_provider()
    context = {
        "provider": provider,
        "preset": preset,
        "protocols": PROTOCOLS,
        # As pairs, since a template would take a model or a parameter named "items" for the method.
        "models": list(provider.models.items()) or [("", {})],
        "query": list(provider.query.items()),
        "default": default,
        "default_seen": seen_of(default),
        "users": users,
    }
    return render(request, "agents/provider.html", context)
