"""Finds the JSON object that ends a model's reply, and tells it from one that is only quoted."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

# Each false start may scan the rest of the text, so their number is bounded.
MAX_FALSE_STARTS = 200
MAX_VERDICT_LENGTH = 50_000
MAX_MARKUP_LENGTH = 200  # on the object's line, before it
# `preferred_next_label`, `suggested_next_ids` and `failure_reason` are Fabro's.
VERDICT_KEYS = {
    "outcome",
    "preferred_label",
    "preferred_next_label",
    "suggested_next_ids",
    "context_updates",
}
OTHER_VERDICT_KEYS = {"failure_reason"}
# Attractor's verdict may have `notes`. So may any record, so its outcome must be a usual one.
_USUAL_OUTCOME = re.compile(r"(?:partial_)?success|(?:partially_)?succeeded|fail(?:ed)?|retry")

_OBJECT_START = re.compile(r'\{\s*["}]')
# Quotation marks, `>` and `~~` are not markup here, since they quote or strike out what they mark.
_FENCE = r"(?:```|~~~)[`~]*+[ \t]*+(?i:json[5c]?)?"
_TAG = r"<(?!(?i:blockquote|q|s|del|strike)\b)[A-Za-z][^<>\n]{0,80}>"
_OPENING = rf"(?:{_FENCE}|{_TAG}|[^\S\r\n]|[`*_\ufeff])*+"
_LINE_START = re.compile(rf"[\s#+•-]*+{_OPENING}")
_SENTENCE_END = re.compile(
    r"(?:[!?\u3002\uff01\uff1f\uff0e\u061f\u06d4\u0964\u0589\u1362]|(?<!\.)\.)"
    rf"[\"'\u2019\u201d»)\]\u300d\u300f\uff09*_]*+(?={_OPENING}\Z)"
)
_ABBREVIATION = re.compile(
    r"(?:(?<![\w.])(?:[^\W\d_]\. ?){2,}|\b(?:cf|eg|ie|vs|viz|ex|ej|bzw|bspw|напр)\.)\W*\Z",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?:[\s`*_-]|~{3,}+|</[A-Za-z][\w-]{0,80}>|<br ?/?>)*+")
_OPENING_LINE = re.compile(rf"(?:{_FENCE}|{_TAG})\Z")


def json_objects(text: str, *, salvage: bool = True) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Each outermost JSON object in the text, with where it starts and ends.

    Without `salvage`, it leaves out those that are values in an object that breaks off later.
    """
    decoder = json.JSONDecoder(strict=False)
    position, false_starts, broken_until = 0, 0, 0
    while false_starts < MAX_FALSE_STARTS and (found := _OBJECT_START.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            position, false_starts = found.start() + 1, false_starts + 1
            if isinstance(error, json.JSONDecodeError):
                broken_until = max(broken_until, error.pos)
        else:
            if salvage or position > broken_until:
                yield value, found.start(), position


def split_ending(reply: str, longest: int | None = None) -> tuple[str, dict[str, Any] | None]:
    """Returns the reply without the JSON object that ends it, and that object, if there is one.

    Only markup may follow the object. It must begin a line or follow the end of a sentence.
    """
    end = reply.rfind("}") + 1
    if not end or not _CLOSING.fullmatch(reply, end):
        return reply, None
    offset = max(0, end - longest) if longest else 0
    for value, start, stop in json_objects(reply[offset:end], salvage=False):
        if offset + stop < end or _contradicts_itself(reply[offset + start : end]):
            continue
        if (text := _text_before(reply, offset + start)) is not None:
            return _without_opening(text, closing=reply[end:]), value
    return reply, None


def split_verdict(
    reply: str, also: Iterable[str] = (), *, is_asked: bool = True
) -> tuple[str, dict[str, Any] | None]:
    """Returns the reply without the verdict that ends it, and that verdict, if there is one.

    Where none was asked for, an object that has any other key is data, and stays in the text.
    One with `notes` is a verdict, and stays too, since the notes may be all that was said.
    """
    text, found = split_ending(reply, MAX_VERDICT_LENGTH)
    keys = {*VERDICT_KEYS, *also}
    if not (found and found.keys() & keys):
        return reply, None
    others = found.keys() - keys - OTHER_VERDICT_KEYS
    if is_asked or not others:
        return text, found
    is_usual = _USUAL_OUTCOME.fullmatch(str(found.get("outcome", "success")).strip().casefold())
    return reply, found if others == {"notes"} and is_usual else None


def _contradicts_itself(written: str) -> bool:
    """Whether the object gives one of its keys two values. A parser would just take the last."""
    seen: dict[str, Any] = {}
    pairs = json.loads(written, strict=False, object_pairs_hook=list)
    return any(seen.setdefault(key, repr(value)) != repr(value) for key, value in pairs)


def _text_before(reply: str, start: int) -> str | None:
    """Returns the text before an object and its markup, or None if it stands within a sentence."""
    near = max(0, start - MAX_MARKUP_LENGTH)
    line = max(reply.rfind("\n", near, start), reply.rfind("\r", near, start)) + 1
    if (line or not near) and _LINE_START.fullmatch(reply, line, start):
        return reply[:line].rstrip()
    near = max(near, line)
    stop = _SENTENCE_END.search(reply, near, start)
    if stop is None or _ABBREVIATION.search(reply, near, stop.end()):
        return None
    return reply[: stop.end()]


def _without_opening(text: str, closing: str) -> str:
    """Removes the fence or the tag that the markup after the object closes."""
    for _ in closing.split()[:3]:
        if opening := _OPENING_LINE.search(text, max(0, len(text) - MAX_MARKUP_LENGTH)):
            text = text[: opening.start()].rstrip()
    return text
