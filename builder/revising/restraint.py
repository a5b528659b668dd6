"""Takes from a model's answer only what bears on a request that the rules understand in full.

Wherever there is doubt, the model's change stays, and the proposal shows it.
"""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from builder.answers import NothingProposed
from builder.grounding import Grounding
from builder.mismatches import firing_pattern
from builder.reading.language import is_english
from builder.reading.spelling import WEEKDAY
from builder.reading.text import Text, any_of
from builder.reading.times import PART
from builder.revising.local import grant, trigger_of
from builder.revising.shape import shown
from builder.revising.wishes import MAX_LENGTH, read_wishes
from workflows.definitions.graph import Graph

Data = dict[str, Any]

MAX_PHRASE = 4  # words. A longer change is a rewriting, from which no part can be lifted.
LEAST_LIKENESS = 0.5
SAMPLE_LENGTH = 500  # characters, which tell a text's language

_TEXTS = ("name", "summary", "prompt")
_FIELDS = {
    "schedule": "schedule",
    "zone": "timezone",
    "destination": "destination",
    "teammate": "agent",
}
_TIMES = any_of(
    rf"""{WEEKDAY}s? mon tues? wed thu(?:rs?)? fri {PART}s? noon midnight \d\d?:\d\d at_\d\d?
    \d\d?_?[ap]m \d\d?(?:st|nd|rd|th) (?:\w+_)?(?:minute|hour|day|week|month)s week(?:day|end)s?
    hour day week month quarter year hourly daily nightly weekly monthly today yesterday tomorrow
    on_demand"""
)


@dataclass(frozen=True)
class Scope:
    """What a request is about."""

    subjects: set[str]
    fields: set[str]  # of a step, which the model may change as it likes
    topic: str  # a pattern for the words that the request may have made untrue


def as_asked(
    before: Graph, after: Graph, requests: tuple[str, ...], grounding: Grounding
) -> Data | None:
    """Returns `after` without what was not asked for. None if Kandev cannot tell what that is."""
    old, expected = shown(before), shown(before)
    subjects = _understood(requests, expected, grounding)
    if not subjects:
        return None
    scope = Scope(
        subjects, _fields(subjects, old, expected), _topic(subjects, old, expected, grounding)
    )
    kept = _within(scope, before, after)
    new = shown(Graph.model_validate(kept))
    # If the model did something else than the rules would, one of them has misread the words.
    is_missed = any(
        _state(each, new) == _state(each, old) != _state(each, expected) for each in subjects
    )
    is_misnamed = new["name"].casefold() != expected["name"].casefold()
    return None if is_missed or is_misnamed or new == old else kept


def _understood(requests: tuple[str, ...], graph: Data, grounding: Grounding) -> set[str]:
    """Changes `graph` by the rules, and returns the subjects. Empty if any word is beyond them."""
    subjects: set[str] = set()
    for words in requests:
        wishes = read_wishes(words, grounding, trigger_of(graph).get("schedule"))
        if len(words) > MAX_LENGTH or not all(wish.is_read for wish in wishes):
            return set()
        for wish in wishes:
            try:
                grant(wish, graph, grounding)
            except NothingProposed:
                return set()
            subjects |= wish.subjects
    return subjects


def _state(subject: str, graph: Data) -> object:
    if subject == "name":
        return graph["name"]
    if subject == "approval":
        return sum(node["kind"] == "human" for node in graph["nodes"])
    return [node[_FIELDS[subject]] for node in graph["nodes"] if node.get(_FIELDS[subject])]


def _fields(subjects: set[str], old: Data, expected: Data) -> set[str]:
    fields = {_FIELDS[subject] for subject in subjects & _FIELDS.keys()}
    was, now = _firings_a_year(old), _firings_a_year(expected)
    if not (was and now):
        return fields | ({"timezone", "missed", "args", "max_items"} if was != now else set())
    # A daily digest reads a shorter time back than a weekly one.
    return fields if 0.9 < now / was < 1.1 else fields | {"args", "max_items"}


def _firings_a_year(graph: Data) -> int:
    if not (cron := trigger_of(graph).get("schedule")):
        return 0
    times, days = firing_pattern(cron)
    return len(times) * len(days)


def _topic(subjects: set[str], old: Data, expected: Data, grounding: Grounding) -> str:
    patterns = {
        "schedule": _TIMES,
        "zone": rf"{_TIMES}|\b(?:\w+ time|utc|gmt|(?-i:[A-Z]{{1,3}}T))\b",
        "destination": any_of(r"e?mail\w* channel owner subject_line"),
        "approval": any_of(r"approv\w+ review\w* sign_off draft"),
    }
    found = [patterns[subject] for subject in sorted(subjects & patterns.keys())]
    was, now = (set(_names_in(graph, grounding)) for graph in (old, expected))
    found += [rf"(?<!\w){re.escape(name)}(?!\w)" for name in sorted(was ^ now) if name]
    return "|".join(found) or "(?!)"


def _names_in(graph: Data, grounding: Grounding) -> Iterator[str]:
    yield graph["name"]
    for node in graph["nodes"]:
        target = (node.get("destination") or {}).get("target", "")
        city = node.get("timezone", "").rpartition("/")[2].replace("_", " ")
        yield from (target, grounding.channels.get(target, ""), node.get("agent", ""), city)


def _within(scope: Scope, before: Graph, after: Graph) -> Data:
    """Only an approval adds or removes steps. For any other request they stay as they were."""
    old, new = before.to_json(), after.to_json()
    kept = deepcopy(new if "approval" in scope.subjects else old)
    was, now = ({node["id"]: node for node in each["nodes"]} for each in (old, new))
    roles = {(node.id, node.role) for node in before.nodes}
    same = {node.id for node in after.nodes if (node.id, node.role) in roles}
    kept["nodes"] = [
        _step(scope, was[node["id"]], now[node["id"]]) if node["id"] in same else node
        for node in kept["nodes"]
    ]
    kept["name"] = after.name if "name" in scope.subjects else before.name
    if before.description:
        kept["description"] = _reworded(scope, before.description, after.description)
    elif after.description:
        kept.pop("description", None)
    return kept


def _step(scope: Scope, old: Data, new: Data) -> Data:
    step = old | {key: _reworded(scope, old[key], new.get(key)) for key in _TEXTS if key in old}
    is_same_tool = old.get("tool") == new.get("tool")
    if is_same_tool and isinstance(old.get("args"), dict) and isinstance(new.get("args"), dict):
        step["args"] = {
            name: _reworded(scope, value, new["args"].get(name))
            for name, value in old["args"].items()
        }
    for key in scope.fields if is_same_tool else ():
        step.pop(key, None)
        step |= {key: new[key]} if key in new else {}
    return step


def _reworded(scope: Scope, old: Any, new: Any) -> Any:
    """Returns the old text, with those of the model's edits that touch the topic."""
    if not (isinstance(old, str) and isinstance(new, str)) or old == new:
        return old
    if not re.search(scope.topic, old, re.I):
        return old if is_english(Text(old[:SAMPLE_LENGTH])) else new
    was, now = (re.findall(r"\s*(?:\w+|[^\w\s])|\s+", text) for text in (old, new))
    matcher = SequenceMatcher(None, was, now)
    was_on_topic, is_on_topic = _topic_test(scope, was), _topic_test(scope, now)
    parts = []
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        part, edit = was[start:end], now[new_start:new_end]
        is_long = max(len(part), len(edit)) > MAX_PHRASE
        if part != edit and was_on_topic(start, end):
            if is_long or matcher.ratio() < LEAST_LIKENESS:
                return new
            part = edit
        elif not is_long and is_on_topic(new_start, new_end):  # such as "and Friday"
            part = edit
        parts += part
    return "".join(parts)


def _topic_test(scope: Scope, words: list[str]) -> Callable[[int, int], bool]:
    """Returns a test of whether a slice of the words overlaps a mention of the topic."""
    offsets = [0, *accumulate(map(len, words))]
    spans = [match.span() for match in re.finditer(scope.topic, "".join(words), re.I)]
    return lambda start, end: any(offsets[start] < to and at < offsets[end] for at, to in spans)
