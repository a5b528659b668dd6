"""Keeping the keys that a program was given out of its log, its reply and its errors."""

import re
from collections.abc import Mapping

HIDDEN = "(hidden)"
MIN_SECRET_LENGTH = 8

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)


class Redactor:
    """For one stream. An ending that may be the start of a secret waits for the next chunk."""

    def __init__(self, env: Mapping[str, str]) -> None:
        values = {
            value.encode(errors="replace")
            for name, value in env.items()
            if _SECRET_NAME.search(name) and len(value) >= MIN_SECRET_LENGTH and not value.isdigit()
        }
        self._secrets = sorted(values, key=len, reverse=True)
        self._held = b""

    def clean(self, chunk: bytes) -> bytes:
        text = self._held + chunk
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN.encode())
        cut = len(text) - max((_overlap(text, secret) for secret in self._secrets), default=0)
        self._held = text[cut:]
        return text[:cut]

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return held


def _overlap(text: bytes, secret: bytes) -> int:
    return next((size for size in range(len(secret) - 1, 0, -1) if text.endswith(secret[:size])), 0)
