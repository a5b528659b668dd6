"""From a model's name and Kandev's settings to the model."""

import re
from urllib.parse import urlsplit

from django.conf import settings

from kandev.agents.local.model import LocalModel
from kandev.agents.providers.anthropic import AnthropicModel
from kandev.agents.providers.base import Model, ModelError
from kandev.agents.providers.endpoint import Endpoint
from kandev.agents.providers.hosted import HostedModel
from kandev.agents.providers.openai import OpenAIModel
from kandev.agents.providers.specs import parse_spec

HOSTED: dict[str, type[HostedModel]] = {"openai": OpenAIModel, "anthropic": AnthropicModel}
VISIBLE_ASCII = re.compile(r"[!-~]*")


def validate_spec(spec: str) -> None:
    """Raise ValueError unless this is blank, for the default model, or a well-formed name."""
    if spec.strip():
        parse_spec(spec)


def get_model(spec: str = "") -> Model | None:
    """The model of this name, else `KANDEV_MODEL`. Raises `ModelError` if it is not set up."""
    try:
        provider, name = parse_spec(spec.strip() or settings.KANDEV_MODEL)
        if provider == "none":
            return None
        if provider == "local":
            return LocalModel(name)
        return HOSTED[provider](name, _endpoint(provider))
    except ValueError as error:
        raise ModelError("model_not_configured", str(error)) from None


def _endpoint(provider: str) -> Endpoint:
    url, key = settings.KANDEV_MODEL_URL.rstrip("/"), settings.KANDEV_MODEL_KEY
    if parse_spec(settings.KANDEV_MODEL).provider != provider:
        raise ValueError(
            f"No {provider}: server is set up, since KANDEV_MODEL_URL and KANDEV_MODEL_KEY belong "
            f"to KANDEV_MODEL, which is {settings.KANDEV_MODEL}. Clear the teammate's model, "
            f"or set KANDEV_MODEL to {provider}:<model>."
        )
    if not url and not key:
        raise ValueError(
            f"{provider}: models need a key. Set KANDEV_MODEL_KEY, or KANDEV_MODEL_URL for a "
            "server that needs none, and start Kandev again."
        )
    if not VISIBLE_ASCII.fullmatch(key):
        raise ValueError("KANDEV_MODEL_KEY holds a space or an odd character. Copy it again.")
    if url and not _is_http_url(url):
        # The URL may hold a password, so it is not repeated.
        raise ValueError("KANDEV_MODEL_URL is no URL. Give one like http://localhost:11434/v1.")
    return Endpoint(url or HOSTED[provider].default_url, key)


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_address and parts.scheme in ("http", "https") and bool(VISIBLE_ASCII.fullmatch(url))
