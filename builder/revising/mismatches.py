"""Checks a revision against its words, and finds text that it has made untrue."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from builder.answers import NothingProposed
from builder.grounding import Grounding
from builder.mismatches import firing_pattern
from builder.reading.spelling import WEEKDAYS
from builder.reading.zones import keep_the_same_time
from builder.revising.local import grant, trigger_of
from builder.revising.shape import shown
from builder.revising.wishes import Wish, read_wishes
from workflows.compiler.schedules import describe_schedule
from workflows.definitions.graph import Graph
from workflows.validation.problems import Notice
from workflows.validation.shapes import shorten

Data = dict[str, Any]

_OF_THE_SCHEDULE = ("time_", "day_", "schedule_", "zone_")
_OF_THE_DESTINATION = ("address_", "channel_", "owner_", "recipient_")


def find_mismatches(
    before: Graph,
    after: Graph,
    requests: tuple[str, ...],
    earlier: tuple[Notice, ...],
    grounding: Grounding,
) -> list[Notice]:
    """Of the `earlier` proposal's mismatches, those stay whose subject is unchanged."""
    old, new = shown(before), shown(after)
    settled: tuple[str, ...] = ("not_as_asked", "stale_words")
    settled += () if _same_times(old, new) else _OF_THE_SCHEDULE
    settled += () if _places(old) == _places(new) else _OF_THE_DESTINATION
    found = [notice for notice in earlier if not notice.code.startswith(settled)]
    back = {node["id"] for node in new["nodes"]} - {node["id"] for node in old["nodes"]}
    found = [each for each in found if each.code != "step_removed" or each.node_id not in back]
    cron = trigger_of(old).get("schedule")
    wishes = [wish for words in requests for wish in read_wishes(words, grounding, cron)]
    found += _not_as_asked(old, new, wishes, grounding)
    found += _removed_steps(old, new, wishes)
    found += stale_words(old, new)
    return list(dict.fromkeys(found))


def _not_as_asked(
    old: Data, new: Data, wishes: list[Wish], grounding: Grounding
) -> Iterator[Notice]:
    """Compares the model's schedule and destination with those that the rules would have set."""
    expected, is_all_read = deepcopy(old), all(wish.is_read for wish in wishes)
    for wish in wishes:
        if wish.is_read:
            with suppress(NothingProposed):
                grant(replace(wish, approval=None), expected, grounding)
                continue
            is_all_read = False
    if not _same_times(expected, new) and (is_all_read or _same_times(old, new)):
        message = f"Your words read as “{_when(expected)}”, and the proposal runs “{_when(new)}”."
        yield Notice("not_as_asked", message)
    if _places(expected) - _places(new) and (is_all_read or _places(old) == _places(new)):
        missed = ", ".join(sorted(_places(expected) - _places(new)))
        message = f"By your words it delivers to {missed}, and the proposal sends nothing there."
        yield Notice("not_as_asked", message)
    for wish in wishes:
        times = wish.schedule.times if wish.is_read and wish.schedule else ()
        guesses = (f"“{time.words}” was read as {time}." for time in times if time.is_guess)
        if _same_times(expected, new):
            yield from (Notice("schedule_guessed", guess) for guess in guesses)


def _removed_steps(old: Data, new: Data, wishes: list[Wish]) -> Iterator[Notice]:
    """The rules remove only an approval, with its end. An approval's loss is told in any case."""
    kept = {node["id"]: node["kind"] for node in new["nodes"]}
    is_all_read = bool(wishes) and all(wish.is_read for wish in wishes)
    is_ungated = any(wish.approval is False for wish in wishes)
    for node in old["nodes"]:
        name = shorten(node["name"])
        if node["kind"] == "human" and kept.get(node["id"]) != "human":
            message = f"The approval “{name}” is removed, so nobody is asked there any more."
            yield Notice("step_removed", message, node["id"])
        elif is_ungated and node["kind"] == "output" and not node.get("destination"):
            continue
        elif is_all_read and node["id"] not in kept:
            message = f"The step “{name}” is removed, which your words do not seem to ask for."
            yield Notice("step_removed", message, node["id"])


def stale_words(old: Data, new: Data) -> Iterator[Notice]:
    dropped = _weekdays(old) - _weekdays(new)
    texts = {"Its name": new["name"], "Its description": new["description"]}
    texts |= {f"The step “{shorten(n['name'])}”": n.get("prompt", "") for n in new["nodes"]}
    for where, text in texts.items():
        for day in sorted(dropped):
            if re.search(rf"\b{day}", text, re.I):
                yield Notice("stale_words", f"{where} still says {day.title()}.")


def _weekdays(graph: Data) -> set[str]:
    return {day for day in WEEKDAYS if day in _when(graph).lower()}


def _when(graph: Data) -> str:
    trigger = trigger_of(graph)
    if not (cron := trigger.get("schedule")):
        return "on demand"
    return ", ".join(filter(None, (describe_schedule(cron), trigger.get("timezone"))))


def _same_times(one: Data, other: Data) -> bool:
    first, second = trigger_of(one), trigger_of(other)
    if not (first.get("schedule") and second.get("schedule")):
        return not (first.get("schedule") or second.get("schedule"))
    zones = [each["timezone"] for each in (first, second) if each.get("timezone")]
    is_same_zone = len(set(zones)) < 2 or keep_the_same_time(*zones)
    return is_same_zone and firing_pattern(first["schedule"]) == firing_pattern(second["schedule"])


def _places(graph: Data) -> set[str]:
    chosen = [node["destination"] for node in graph["nodes"] if node.get("destination")]
    return {(each.get("target") or "its owner").casefold() for each in chosen}
