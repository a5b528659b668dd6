"""Where a model is served, and how to speak of that server without giving its key away."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from kandev.text import storable

HIDDEN = "[key]"
# Servers that need no key are often given a word as one, which a reply may well contain.
MIN_SECRET_LENGTH = 12


class SettingNames(NamedTuple):
    """What advice calls the settings, which depends on where they were made."""

    model: str
    url: str
    key: str


IN_THE_ENVIRONMENT = SettingNames("KANDEV_MODEL", "KANDEV_MODEL_URL", "KANDEV_MODEL_KEY")
IN_THE_CONSOLE = SettingNames("the provider's model", "the server's URL", "the provider's key")


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    title: str = ""
    names: SettingNames = IN_THE_ENVIRONMENT

    def __str__(self) -> str:
        address = urlsplit(self.url).netloc.rpartition("@")[2]
        return self.title or f"The model server at {address}"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        return self.host in ("localhost", "127.0.0.1", "::1")

    def clean(self, text: str) -> str:
        """The server's text, fit to be stored and shown."""
        text = storable(text)
        return text.replace(self.key, HIDDEN) if len(self.key) >= MIN_SECRET_LENGTH else text

    def clean_so_far(self, text: str) -> str:
        """Also without an end that may turn out to be the start of the key."""
        text = self.clean(text)
        starts = range(len(self.key) - 1, 0, -1) if len(self.key) >= MIN_SECRET_LENGTH else ()
        return next((text[:-n] for n in starts if text.endswith(self.key[:n])), text)

    def quote(self, text: str) -> str:
        """The server's words, as one short line for an error message."""
        text = storable(text).replace(self.key, HIDDEN) if self.key else storable(text)
        return textwrap.shorten(re.sub(r"[\x00-\x1f\x7f]", " ", text[:1000]), 300)

    def complaint(self, body: Any) -> str:
        """A sentence to append, if the body says what went wrong."""
        match body:
            case (
                {"error": {"message": str(said)}}
                | {"error": str(said)}
                | {"message": str(said)}
                | {"detail": str(said)}
            ):
                return f' It said: "{self.quote(said)}"'
        return ""
