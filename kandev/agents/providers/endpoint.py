"""A model server's address and secrets, with helpers that mask them in its output."""

import re
import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from kandev.access.exposure import is_loopback
from kandev.utils.masking import Mask
from kandev.utils.text import storable

# A server that needs no key is often given a word, such as "anything", which a reply may contain.
MIN_REAL_KEY_LENGTH = 12
MIN_HEADER_LENGTH = 6  # masking a value such as "1" would garble every message


class SettingNames(NamedTuple):
    """The settings' names for error messages. A stored message uses the console's."""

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
    names: SettingNames = IN_THE_CONSOLE
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        address = urlsplit(self.url).netloc.rpartition("@")[2]
        return self.title or f"The model server at {address}"

    @property
    def base_url(self) -> str:
        return self.url.partition("?")[0].rstrip("/")

    @property
    def query(self) -> str:
        return self.url.partition("?")[2]

    @property
    def secrets(self) -> list[str]:
        """The key and the headers' values, also without a scheme such as "Bearer"."""
        values = [text for _, value in self.headers for text in (value, value.partition(" ")[2])]
        return [self.key, *(value for value in values if len(value) >= MIN_HEADER_LENGTH)]

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.host)

    def clean(self, text: str) -> str:
        """Masks the secrets, and removes characters that cannot be stored."""
        return Mask(self.secrets, MIN_REAL_KEY_LENGTH).hide(storable(text))

    def clean_so_far(self, text: str) -> str:
        return Mask(self.secrets, MIN_REAL_KEY_LENGTH).hide_so_far(storable(text))[0]

    def quote(self, text: str) -> str:
        """The server's words, as one short line for an error message."""
        text = Mask(self.secrets, min_length=1).hide(storable(text))  # mask even a short key
        return textwrap.shorten(re.sub(r"[\x00-\x1f\x7f]", " ", text[:1000]), 300)

    def complaint(self, body: Any) -> str:
        """Returns a sentence that quotes the body's error message, or "" if it has none."""
        match body:
            case {"error": {"message": str(said), "metadata": {"raw": str(cause)}}}:
                return self.complaint({"error": f"{said}: {cause}"})  # OpenRouter's upstream
            case (
                {"error": {"message": str(said)}}
                | {"error": str(said)}
                | {"message": str(said)}
                | {"detail": str(said)}
            ):
                return f' It said: "{self.quote(said)}"'
        return ""
