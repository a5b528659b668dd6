import re
from urllib.parse import urlencode, urlsplit

from kandev.agents.local.model import LocalModel
from kandev.agents.models import NamedProvider
from kandev.agents.providers.anthropic import AnthropicModel
from kandev.agents.providers.base import Model, ModelError
from kandev.agents.providers.default import ProviderSettings, current_provider
from kandev.agents.providers.endpoint import IN_THE_CONSOLE, Endpoint
from kandev.agents.providers.hosted import HostedModel
from kandev.agents.providers.openai import OpenAIModel
from kandev.agents.providers.presets import PRESETS, Preset, preset_at
from kandev.agents.providers.responses import ResponsesModel
from kandev.agents.providers.specs import no_such_provider, split_spec
from kandev.encryption import is_encrypted, why_unreadable

HOSTED: dict[str, type[HostedModel]] = {"openai": OpenAIModel, "anthropic": AnthropicModel}
BY_PROTOCOL = {model.provider: model for model in (OpenAIModel, ResponsesModel, AnthropicModel)}
VISIBLE_ASCII = re.compile(r"[!-~]*")


def get_model(spec: str = "", configured: ProviderSettings | None = None) -> Model | None:
    """The model of this name, else the default one. Raises `ModelError` if it is not set up."""
    try:
        if not spec.strip():
            configured = configured or current_provider()
            spec = configured.model
        provider, name = split_spec(spec)
        if provider == "none":
            return None
        if provider == "local":
            return LocalModel(name)
        if provider in HOSTED:
            return HOSTED[provider](name, _endpoint(provider, configured or current_provider()))
        if (named := NamedProvider.objects.filter(pk=provider).first()) is None:
            raise ValueError(no_such_provider(provider))
        return model_of(named, name)
    except ValueError as error:
        raise ModelError("model_not_configured", str(error)) from None


def model_of(provider: NamedProvider, name: str) -> HostedModel:
    """Raises ValueError if the provider cannot be called."""
    url, preset, options = url_of(provider), preset_of(provider), provider.models.get(name, {})
    if any(map(is_encrypted, (provider.key, *provider.headers.values()))):
        raise ValueError(why_unreadable(f"The key or a header of the provider '{provider}'"))
    if preset_at(url).needs_key and not (provider.key or provider.headers):
        raise ValueError(f"The provider '{provider}' needs a key. Enter it on the Agents page.")
    if provider.query:
        url += f"{'&' if '?' in url else '?'}{urlencode(provider.query)}"
    headers = tuple(provider.headers.items())
    return BY_PROTOCOL[provider.protocol](
        name,
        Endpoint(url, provider.key, f"The provider '{provider}'", IN_THE_CONSOLE, headers),
        context_tokens=options.get("context_tokens", preset.context_tokens),
        reply_tokens=options.get("reply_tokens"),
        provider_id=provider.pk,
        preset_name=preset.name,
        schema_mode=options.get("schema_mode"),
        max_completion_tokens=provider.max_completion_tokens,
    )


def url_of(provider: NamedProvider) -> str:
    """Returns its base URL, or "" if its preset has none and none was given."""
    if provider.url or not provider.preset:
        return provider.url or BY_PROTOCOL[provider.protocol].default_url
    return PRESETS[provider.preset].url


def preset_of(provider: NamedProvider) -> Preset:
    return PRESETS.get(provider.preset) or preset_at(url_of(provider))


def _endpoint(provider: str, configured: ProviderSettings) -> Endpoint:
    url, key = configured.url, configured.key
    names = IN_THE_CONSOLE
    if split_spec(configured.model).provider != provider:
        raise ValueError(
            f"No {provider}: server is set up, since the URL and the key belong to the default "
            f"model, which is {configured.model}. Add a provider on the Agents page and name its "
            f"model instead, or make {provider}:<model> the default."
        )
    if not url and not key:
        raise ValueError(
            f"{provider}: models need a key. Set {names.key}, or {names.url} for a server that "
            "needs none."
        )
    if is_encrypted(key):
        raise ValueError(why_unreadable("The provider's key"))
    if not VISIBLE_ASCII.fullmatch(key):
        raise ValueError(f"The key holds a space or an odd character. Set {names.key} again.")
    if url and not is_http_url(url):
        # The URL may hold a password, so it is not repeated.
        raise ValueError(f"That is no URL. Set {names.url} to one like http://localhost:11434/v1.")
    return Endpoint(url or HOSTED[provider].default_url, key)


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and bool(VISIBLE_ASCII.fullmatch(url))
