"""Checks a proposal against its card: what the card names, and the workflow lacks."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile

from cronsim import CronSim
from django.conf import settings

from builder.reading.recipients import Recipient, Strength, addresses_in
from builder.reading.request import MAX_LENGTH, Request
from builder.reading.schedules import Schedule
from builder.reading.zones import keep_the_same_time
from workflows.compiler.schedules import describe_schedule, five_fields
from workflows.definitions.graph import Graph
from workflows.validation.checking import Report
from workflows.validation.problems import Notice

MAX_SHOWN = 20
ASKING = ("give me", "get me", "show me", "make me", "write me", "build me")
_LEAP_YEAR = datetime(2028, 1, 1)  # noqa: DTZ001


def find_mismatches(
    card: str, request: Request, report: Report, askers_zone: str = ""
) -> tuple[Notice, ...]:
    graph = report.definition
    assert isinstance(graph, Graph)
    assert graph.trigger is not None
    found = list(_addresses(card, graph))
    if request.is_english:
        cron, zone = graph.trigger.schedule, graph.trigger.timezone or settings.KANDEV_TIMEZONE
        found += _schedule(request, cron)
        found += _zones(request, zone) if cron else []
        usual = askers_zone or settings.KANDEV_TIMEZONE
        if cron and not request.zones and not keep_the_same_time(zone, usual):
            found.append(_lacks("zone", "no time zone", f"runs in {zone}"))
        found += _recipients(request, graph)
    if not request.is_english or len(card) > MAX_LENGTH:
        message = (
            f"Kandev checks only English, and only a card's first {MAX_LENGTH:,} characters. "
            "Compare the schedule and the destination with the card yourself."
        )
        found.insert(0, Notice("card_not_checked", message))
    return tuple(dict.fromkeys(found))[:MAX_SHOWN]


def firing_pattern(cron: str) -> tuple[set[tuple[int, int]], list[datetime]]:
    """Its times of day, and its days in one year. Equal for two spellings of one schedule."""
    cron = five_fields(cron)
    parsed = CronSim(cron, _LEAP_YEAR)
    days = CronSim(f"0 0 {cron.split(maxsplit=2)[2]}", _LEAP_YEAR - timedelta(hours=1))
    times = {(hour, minute) for hour in parsed.hours for minute in parsed.minutes}
    return times, list(takewhile(lambda day: day.year == _LEAP_YEAR.year, days))


def _schedule(request: Request, cron: str | None) -> Iterator[Notice]:
    wanted = request.schedule
    yield from (Notice("schedule_not_possible", fault) for fault in wanted.faults)
    if cron is None:
        if wanted.cron:
            yield _lacks("schedule", f"“{describe_schedule(wanted.cron)}”", "runs only on demand")
        elif request.cues.is_vaguely_often:
            yield _lacks("schedule", "repeating work, but not how often", "runs only on demand")
        elif not request.cues.is_on_demand:
            yield Notice("schedule_guessed", "The card does not say when, so this runs on demand.")
        return
    if not wanted.period and not wanted.cron and request.cues.is_on_demand:
        yield _lacks("schedule", "work on demand", f"runs “{describe_schedule(cron)}”")
    yield from _times_and_days(wanted, cron)
    for unread in request.text.find(r"\b\d\d?(?::\d\d(?:[ap]m)?|[ap]m)\b"):
        words = request.text.quote(unread)
        yield _lacks("time", f"the time “{words}”", f"runs “{describe_schedule(cron)}”")


def _times_and_days(wanted: Schedule, cron: str) -> Iterator[Notice]:
    times, days = firing_pattern(cron)
    instead = f"runs “{describe_schedule(cron)}”"
    for time in wanted.times:
        hours = (time.hour, time.hour - 12) if time.is_guess else (time.hour,)
        if not any((hour, time.minute) in times for hour in hours):
            yield _lacks("time", f"the time {time}", instead)
    if wanted.cron is None:
        return
    wanted_times, wanted_days = firing_pattern(wanted.cron)
    is_interval = wanted.period is not None and wanted.period.unit in ("minute", "hour")
    # Where the card names no time or no day, any will do, as long as it comes as often.
    if wanted.is_exact:
        times_differ = times != wanted_times
    else:
        extra = len(times) - len(wanted_times)
        times_differ = extra > 0 or (is_interval and extra < 0)
    if wanted.days or wanted.is_exact:
        days_differ = days != wanted_days
    else:
        days_differ = not 0.7 < len(days) / max(len(wanted_days), 1) < 1.1
    if times_differ or days_differ:
        yield _lacks(
            "day" if days_differ else "time", f"“{describe_schedule(wanted.cron)}”", instead
        )
    elif times == wanted_times:
        yield from (Notice("schedule_guessed", guess) for guess in wanted.guesses)


def _zones(request: Request, zone: str) -> Iterator[Notice]:
    for named in request.zones:
        if named.name is None or not keep_the_same_time(named.name, zone):
            yield _lacks("zone", f"the time zone “{named.words}”", f"runs in {zone}")


def _destinations(graph: Graph) -> set[tuple[str, str]]:
    chosen = [node.destination for node in graph.nodes if node.destination]
    return {
        (each.kind, "" if each.kind == "owner" else (each.target or "").casefold())
        for each in chosen
    }


def _addresses(card: str, graph: Graph) -> Iterator[Notice]:
    reached = _destinations(graph)
    for address in addresses_in(card)[:MAX_SHOWN]:
        if ("email", address.casefold()) not in reached:
            yield _lacks("address", address, "sends nothing there")


def _recipients(request: Request, graph: Graph) -> Iterator[Notice]:
    reached = _destinations(graph)
    for each in request.recipients:
        # A weak hint counts only where the card names nothing more clearly.
        is_wanted = each.strength >= min(Strength.OWNER, request.recipients[0].strength)
        if each.is_unknown:
            message = f"The card names the channel “{each.words}”, and there is no such channel."
            yield Notice("channel_missing", message)
        elif is_wanted and (each.kind, (each.target or "").casefold()) not in reached:
            if each.kind == "channel":
                yield _lacks("channel", f"the channel {each.target}", "sends nothing there")
            elif each.kind == "owner" and not _is_a_manner_of_speaking(each, request):
                yield _lacks("owner", f"you (“{each.words}”)", "sends nothing to its owner")
    for words in request.unreachable:
        yield _lacks("recipient", f"“{words}”", "has no address or channel for that")


def _is_a_manner_of_speaking(owner: Recipient, request: Request) -> bool:
    """Whether "me" only asks, as in "give me a digest in the inbox"."""
    return owner != request.recipients[0] and owner.words.casefold() in ASKING


def _lacks(what: str, named: str, instead: str) -> Notice:
    return Notice(f"{what}_missing", f"The card names {named}, and the proposal {instead}.")
