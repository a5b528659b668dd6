"""The keys that conditions test. Every value is text."""

import re
from collections.abc import Container, Iterator, Mapping
from itertools import islice
from typing import Any

from kandev.utils.masking import HIDDEN
from kandev.utils.text import GAP, cut_middle, storable
from workflows.compiler.spelling import context_key
from workflows.compiler.templates import as_text as as_text
from workflows.compiler.verdicts import is_set_by_kandev

MAX_KEYS = 200
MAX_KEY_LENGTH = 200
MAX_VALUE_LENGTH = 16_000
DEEPEST = 5
DEEPEST_INPUT = 8

# Narrower than for the environment, since `issue_key` and `key_findings` are no secrets.
_SECRET_KEY = re.compile(
    r"(?:token|secret|pass(?:word|wd|phrase)|credential|(?:api|access|private|secret).?key)s?$",
    re.IGNORECASE,
)


def as_context(values: Mapping[str, Any]) -> dict[str, str]:
    """Flattens values into bounded text. A nested object's members get dotted keys."""
    return {
        storable(context_key(key)[:MAX_KEY_LENGTH]): cut_middle(
            storable(as_text(value)), MAX_VALUE_LENGTH
        )
        for key, value in islice(_flattened(values, "", DEEPEST), MAX_KEYS)
    }


def untrusted(values: Mapping[str, Any]) -> dict[str, str]:
    """Returns `as_context(values)` without `human.*` keys, which only a person may set."""
    return {key: text for key, text in as_context(values).items() if not key.startswith("human.")}


def of_inputs(inputs: Mapping[str, Any]) -> dict[str, str]:
    """Flattens a run's inputs whole. They need no bound, since no checkpoint holds them."""
    flat = {context_key(key): as_text(value) for key, value in _members(inputs, "", DEEPEST_INPUT)}
    return {key: text for key, text in flat.items() if not key.startswith("human.")}


def for_agent(context: Mapping[str, str], fields: Container[str]) -> dict[str, str]:
    """Returns what steps set for later ones: not the runner's keys, nor a condition's yes or no."""
    return {
        key: HIDDEN if is_secret_key(key) else value
        for key, value in context.items()
        if not is_set_by_kandev(key) and key not in fields
    }


def is_secret_key(key: str) -> bool:
    return any(map(_SECRET_KEY.search, key.split(".")))


def has_too_many_keys(values: Mapping[str, Any]) -> bool:
    return any(islice(_flattened(values, "", DEEPEST), MAX_KEYS, None))


def was_cut(value: str) -> bool:
    half = (MAX_VALUE_LENGTH - len(GAP)) // 2
    return len(value) <= MAX_VALUE_LENGTH and value.startswith(GAP, half)


def update(context: dict[str, str], updates: Mapping[str, str]) -> list[str]:
    """Applies the updates, then evicts and returns the oldest keys beyond `MAX_KEYS`."""
    for key, value in updates.items():
        context.pop(key, None)
        context[key] = value
    evicted = list(islice(context, max(0, len(context) - MAX_KEYS)))
    for key in evicted:
        del context[key]
    return evicted


def is_true(value: str) -> bool:
    return value.strip().casefold() not in ("", "false", "no", "0", "null", "none", "[]", "{}")


def _flattened(values: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value and depth:
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
        else:
            yield f"{prefix}{key}", value


def _members(values: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Like `_flattened`, but a list has its own key and one for each item, as `commits.0.id`."""
    for key, value in values.items():
        if not (isinstance(value, dict) and value and depth):
            yield f"{prefix}{key}", value
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, dict) and depth:
            yield from _members(value, f"{prefix}{key}.", depth - 1)
