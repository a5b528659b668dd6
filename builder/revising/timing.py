"""Changes a schedule by what a few words name, and keeps the rest of it."""

import re
from datetime import datetime
from itertools import pairwise

from cronsim import CronSim

from builder.reading.days import cron_field
from builder.reading.schedules import Schedule
from builder.reading.spelling import WEEKDAY
from builder.reading.times import PARTS_OF_DAY
from workflows.compiler.schedules import five_fields

ADDING = r"\b(?:also|too|as well|add)\b"
DROPPING = r"\b(?:except|excluding|not|no|never|skip|skipping|without)\b"
MINUTES_A_DAY = 24 * 60
_ANY_DAY = ["*", "*", "*"]
_START = datetime(2028, 1, 1)  # noqa: DTZ001


def rescheduled(cron: str | None, wanted: Schedule, words: str) -> str | None:
    """Returns the schedule after `words`, in lower case. None if one line cannot say it."""
    hours = [hour for part, hour in PARTS_OF_DAY.items() if part in words]
    if wanted.cron is None and not (hours and cron):
        return None
    if len(wanted.times) > 1 and re.search(rf"{WEEKDAY}.*\d.*{WEEKDAY}", words):
        return None  # each day has a time of its own
    if cron is None:
        return wanted.cron
    old = five_fields(cron).split()
    new = wanted.cron.split() if wanted.cron else ["0", cron_field(hours), *_ANY_DAY]
    clock = new[:2] if hours or _names_a_clock(wanted, old) else old[:2]
    days = new[2:] if _names_days(wanted, old, words) else old[2:]
    if re.search(DROPPING, words):
        if wanted.times or hours:
            return None
        if not wanted.period or not re.search(rf"\b(?:every|daily)\b.*{DROPPING}", words):
            days = _weekdays(old, new, keep_both=False)
    elif re.search(ADDING, words):
        if clock != old[:2] and (days != old[2:] or clock[0] != old[0]):
            return None
        if clock != old[:2]:
            clock = [old[0], cron_field(_parsed(old).hours | _parsed(new).hours)]
        elif days != old[2:]:
            days = _weekdays(old, new, keep_both=True)
    return " ".join([*clock, *days]) if days else None


def shifted(cron: str, minutes: int) -> str | None:
    """Returns the schedule with each firing so much later. None if one line cannot say it."""
    fields = five_fields(cron).split()
    old = _parsed(fields)
    starts = [60 * hour + minute + minutes for hour in old.hours for minute in old.minutes]
    new_hours, new_minutes = {each // 60 % 24 for each in starts}, {each % 60 for each in starts}
    days = _days_later(fields, {each // MINUTES_A_DAY for each in starts})
    if not days or len(new_hours) * len(new_minutes) != len(starts):
        return None
    minute = fields[0] if new_minutes == old.minutes else cron_field(new_minutes, of=60)
    hour = fields[1] if new_hours == old.hours else cron_field(new_hours, of=24)
    return " ".join([minute, hour, *days])


def _days_later(fields: list[str], offsets: set[int]) -> list[str]:
    """`offsets` are the days by which a day's firings move. Empty if no fields can say that."""
    if offsets == {0} or fields[2:] == _ANY_DAY:
        return fields[2:]
    if len(offsets) > 1:
        return []
    [offset] = offsets
    if fields[2:4] == ["*", "*"] and not re.search("[#L]", fields[4]):
        weekdays = {(int(str(day)) + offset) % 7 for day in _parsed(fields).weekdays}
        return ["*", "*", cron_field(weekdays, of=7)]
    if fields[2].isdigit() and fields[4] == "*":
        day = int(fields[2]) + offset
        return [str(day), *fields[3:]] if day > 0 and max(day, int(fields[2])) <= 28 else []
    return []


def interval_of(cron: str) -> str:
    """Says how often a schedule fires within a day, if that is at even steps. Else ""."""
    if not cron:
        return ""
    old = _parsed(five_fields(cron).split())
    starts = sorted(60 * hour + minute for hour in old.hours for minute in old.minutes)
    steps = {later - earlier for earlier, later in pairwise(starts)}
    if len(starts) < 3 or len(steps) > 1:
        return ""
    [step] = steps
    if step < 60:
        return f"every {step} minutes"
    past = f" at {min(old.minutes)} past" if min(old.minutes) else ""
    return f"every {step // 60} hours{past}"


def _names_a_clock(wanted: Schedule, old: list[str]) -> bool:
    period = wanted.period
    if wanted.times or wanted.is_exact:
        return True
    if period is None:
        return False
    if period.unit in ("minute", "hour") or (period.unit == "day" and period.count > 1):
        return True
    # "Daily" means once a day, and "on Mondays" only picks the days.
    return not wanted.days and not (old[0].isdigit() and old[1].isdigit())


def _names_days(wanted: Schedule, old: list[str], words: str) -> bool:
    period = wanted.period
    if wanted.days or period is None:
        return bool(wanted.days)
    if period.unit in ("minute", "hour") or re.fullmatch(r"\w+s", period.plain):
        # "Hourly" on a weekly schedule means every day, and "mornings" names no days at all.
        return period.unit != "day" and len(_parsed(old).weekdays) < 5
    is_weekly = old[2:4] == ["*", "*"] and old[4].isalnum()
    is_monthly = old[2].isalnum() and old[3:] == ["*", "*"]
    is_so_already = {"week": is_weekly, "month": is_monthly}.get(period.unit, False)
    return not (is_so_already and period.count == period.step == 1)


def _parsed(fields: list[str]) -> CronSim:
    return CronSim(" ".join(fields), _START)


def _weekdays(old: list[str], new: list[str], keep_both: bool) -> list[str]:
    """Returns the days that either schedule has, or that both have. Empty if that is not weekly."""
    if not all(each[2:4] == ["*", "*"] and not re.search("[#L]", each[4]) for each in (old, new)):
        return []
    was, asked = ({int(str(day)) % 7 for day in _parsed(each).weekdays} for each in (old, new))
    days = was | asked if keep_both else was & asked
    return ["*", "*", cron_field(days, of=7)] if days else []
