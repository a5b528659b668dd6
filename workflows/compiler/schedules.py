"""Validates and describes five-field cron schedules and IANA time zones."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from workflows.validation.problems import did_you_mean
from workflows.validation.shapes import shorten

MAX_SCHEDULE_LENGTH = 500
MAX_ZONE_LENGTH = 64
EXAMPLE = "Write minute, hour, day, month and weekday, such as '0 9 * * 1'."

_ZONE_NAME = re.compile(r"[A-Z][\w+-]*(/[A-Z][\w+-]*)*", re.ASCII)
# The Gregorian calendar repeats its weekdays every 28 years in this century.
_CYCLE_START = datetime(2023, 12, 31, 12, tzinfo=UTC)
_CYCLE_END = datetime(2052, 1, 1, tzinfo=UTC)

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_WEEKDAYS = {
    name: day for day, name in enumerate(["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"])
}
_WEEKDAYS |= {str(day): day for day in range(8)}
_RANGE = re.compile(r"(\w+)-(\w+)(?:/([1-9]))?", re.ASCII)


def five_fields(schedule: str) -> str:
    """Spells out what cronsim does not read: `@daily` and its kin, and ranges like `SAT-SUN`."""
    fields = _SHORTHANDS.get(schedule.strip().lower(), schedule).split()
    if len(fields) == 5:
        fields[4] = ",".join(map(_unwrapped, fields[4].split(",")))
    return " ".join(fields)


def _unwrapped(weekdays: str) -> str:
    """Lists the days of a range that runs over the end of the week."""
    found = _RANGE.fullmatch(weekdays.upper())
    if not found or not {found[1], found[2]} <= _WEEKDAYS.keys():
        return weekdays
    first, last = _WEEKDAYS[found[1]], _WEEKDAYS[found[2]]
    if first <= last:
        return weekdays
    return ",".join(str(day % 7) for day in range(first, last + 8, int(found[3] or 1)))


def schedule_fault(schedule: str) -> str | None:
    """Returns why the schedule is invalid, as the end of a sentence, or None."""
    is_plain = len(schedule) <= MAX_SCHEDULE_LENGTH and schedule.isascii()
    if not is_plain or len((schedule := five_fields(schedule)).split()) != 5:
        if schedule.lstrip().startswith("@"):
            return f"is none of {', '.join(_SHORTHANDS)}. {EXAMPLE}"
        return f"is not five-field cron. {EXAMPLE}"
    try:
        first = next(CronSim(schedule, _CYCLE_START), None)
    except (CronSimError, ValueError) as error:
        return f"is not valid ({str(error).lower()}). {EXAMPLE}"
    return None if first else "never fires."


def zone_in_words(name: str) -> str:
    """`America/New_York` as "New York time"."""
    region, _, place = name.rpartition("/")
    if region == "Etc" and (offset := re.fullmatch(r"GMT([+-]\d+)", place)):
        return f"UTC{-int(offset[1]):+d}"  # the signs of the Etc zones are reversed
    return place if region in ("", "Etc") else f"{place.replace('_', ' ')} time"


def known_zone(name: str) -> str:
    """Returns the name if it is an IANA zone's, else ""."""
    # ZoneInfo treats the name as a path, and the system's zone folder holds other files too.
    if _ZONE_NAME.fullmatch(name) and len(name) <= MAX_ZONE_LENGTH:
        with suppress(KeyError, ValueError, OSError):
            ZoneInfo(name)
            return name
    return ""


def zone_fault(name: str) -> str | None:
    if known_zone(name):
        return None
    zones = sorted(filter(_ZONE_NAME.fullmatch, available_timezones()))
    cities = {zone.rpartition("/")[2].casefold(): zone for zone in zones}
    hint = did_you_mean(cities.get(name.casefold().replace(" ", "_"), name), zones, close=0.75)
    return f"'{shorten(name)}' is no IANA time zone.{hint or ' Write such as Europe/Berlin.'}"


def describe_schedule(schedule: str) -> str:
    """Returns the schedule in words, which say whether both day fields must fit, or either."""
    minute, hour, day, month, weekday = five_fields(schedule).split()

    def words(*days: str) -> str:
        return CronSim(" ".join((minute, hour, *days)), _CYCLE_START).explain()

    if day.startswith("*") or weekday.startswith("*"):
        return words(day, month, weekday)
    by_weekday = words("*", month, weekday)
    return f"{words(day, month, '*')}, or {by_weekday[0].lower()}{by_weekday[1:]}"


@lru_cache(maxsize=256)
def firings_a_month(schedule: str) -> int:
    """Returns the firings in the busiest month, ignoring clock changes."""
    schedule = five_fields(schedule)
    parsed = CronSim(schedule, _CYCLE_START)
    days = CronSim(" ".join(["0", "0", *schedule.split()[2:]]), _CYCLE_START)
    by_month: Counter[tuple[int, int]] = Counter()
    # Where only weekdays count, two years hold a long month that starts on each of them.
    end = _CYCLE_END.replace(year=2026) if schedule.split()[2:4] == ["*", "*"] else _CYCLE_END
    for day in takewhile(lambda day: day < end, days):
        by_month[day.year, day.month] += 1
        if by_month[day.year, day.month] == 31:
            break
    return max(by_month.values(), default=0) * len(parsed.hours) * len(parsed.minutes)
