"""Reads a request for a change by rules, one clause at a time.

A clause counts as read only if no word of it is left over, so that nothing is half done.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from builder.grounding import Grounding
from builder.reading.recipients import Recipient, Strength
from builder.reading.request import Request, read_request
from builder.reading.schedules import Schedule
from builder.reading.text import name_pattern
from builder.reading.times import PART
from builder.reading.zones import Zone
from builder.revising import phrases
from builder.revising.timing import MINUTES_A_DAY, interval_of

MAX_LENGTH = 600  # characters
MAX_PIECES = 12

_BREAK = r"(\s*(?:[.;!?](?=\s|$)|\n)\s*|,? (?:and|but|then|so|-) |, )"
_MINUTES = {"min": 1, "hour": 60, "hr": 60, "day": MINUTES_A_DAY}


@dataclass(frozen=True)
class Wish:
    words: str
    is_read: bool = True
    is_about_setup: bool = False  # though unread, it names a time, a place or a teammate
    schedule: Schedule | None = None
    plain: str = ""  # the words that `schedule` was read from
    minutes_later: int = 0
    on_demand: bool = False
    zone: Zone | None = None
    recipient: Recipient | None = None
    teammate: str | None = None
    name: str | None = None
    approval: bool | None = None  # whether a person is to be asked
    reason_for: str = ""  # the subject of another wish, which this clause only explains

    @property
    def subjects(self) -> set[str]:
        named = {
            "schedule": self.schedule or self.minutes_later or self.on_demand,
            "zone": self.zone,
            "destination": self.recipient,
            "teammate": self.teammate,
            "name": self.name,
            "approval": self.approval is not None,
        }
        return {subject for subject, is_named in named.items() if is_named and self.is_read}


def read_wishes(words: str, grounding: Grounding, cron: str | None = None) -> list[Wish]:
    """`cron` is the present schedule, which gives words such as "the 15th" their meaning."""
    wishes = list(_clauses(words, grounding, cron or ""))
    subjects = {"", *(subject for wish in wishes for subject in wish.subjects)}
    return [
        wish if wish.reason_for in subjects else replace(wish, is_read=False) for wish in wishes
    ]


def _clauses(words: str, grounding: Grounding, cron: str) -> Iterator[Wish]:
    """Takes the longest run of clauses that can be read, since "Monday and Friday" is one wish."""
    pieces = re.split(_BREAK, words.strip()[:MAX_LENGTH], maxsplit=MAX_PIECES)
    start = 0
    while start < len(pieces):
        for end in range(len(pieces), start, -2):
            wish = _read("".join(pieces[start:end]).strip(" .!?"), grounding, cron)
            if wish.is_read:
                break
        if wish.words:
            yield wish
        start = end + 1


def _read(words: str, grounding: Grounding, cron: str) -> Wish:
    bare = re.sub(phrases.POLITE, "", words.replace("\u2019", "'"), flags=re.I)
    if not bare or re.fullmatch(phrases.PLEASANTRY, bare, re.I):
        return Wish("")
    if named := re.fullmatch(rf"""{phrases.RENAME}(?:["“'](.+)["”']|(.+))""", bare, re.I):
        is_whole = bool(named[1]) or not re.search(_BREAK, named[2])
        return Wish(words, is_read=is_whole, name=named[1] or named[2])
    for dropped in re.findall(phrases.INSTEAD, bare, re.I):
        is_one_word = re.fullmatch(r"(?:the )?\S+(?: it)?", dropped, re.I)
        if not (is_one_word or _when_and_where(dropped, dropped, grounding).is_read):
            return Wish(words, is_read=False)  # a wish may follow what it drops
    bare = re.sub(phrases.INSTEAD, "", bare, flags=re.I)
    return _set_phrase(words, bare.lower().removesuffix(" instead"), grounding) or _when_and_where(
        words, _spelt_out(bare, grounding.zone, cron), grounding
    )


def _set_phrase(words: str, plain: str, grounding: Grounding) -> Wish | None:
    for pattern, is_wanted in ((phrases.APPROVAL, True), (phrases.NO_APPROVAL, False)):
        if re.fullmatch(pattern, plain):
            return Wish(words, approval=is_wanted)
    for teammate in grounding.teammates:
        who = rf"(?:the |our )?{name_pattern(teammate)}"
        if re.fullmatch(phrases.TEAMMATE.replace("WHO", who), plain):
            return Wish(words, teammate=teammate)
    for patterns, sign in ((phrases.LATER, 1), (phrases.EARLIER, -1)):
        for span in filter(None, (re.fullmatch(each, plain) for each in patterns)):
            number = phrases.NUMBERS.get(span["number"]) or int(span["number"])
            return Wish(words, minutes_later=sign * int(number * _MINUTES[span["unit"]]))
    for subject, pattern in phrases.REASONS.items():
        if re.fullmatch(pattern, plain):
            return Wish(words, is_about_setup=True, reason_for=subject)
    return None


def _spelt_out(bare: str, own_zone: str, cron: str) -> str:
    """Rewords a correction as a card would say it, which is what the readers know."""
    for pattern, replacement in phrases.REWRITES.items():
        bare = re.sub(pattern, replacement, bare, flags=re.I)
    bare = re.sub(phrases.WHERE_WE_ARE, r"\1 time", bare, flags=re.I)
    if own_zone:
        bare = re.sub(phrases.OWN_ZONE, own_zone, bare, flags=re.I)
    is_monthly = re.fullmatch(r"\S+ \S+ [\dL]\S* \* \*", cron.strip())
    if is_monthly and not re.search("month|quarter|year", bare, re.I):
        bare = re.sub(r"\b\d\d?(?:st|nd|rd|th)\b", r"\g<0> of every month", bare, count=1)
    is_only_a_window = re.search(phrases.WINDOW, bare, re.I) and not re.search(
        r"\bevery (?:\S+ )?(?:hour|min)|hourly", bare, re.I
    )
    return f"{interval_of(cron)} {bare}".lstrip() if is_only_a_window else bare


def _when_and_where(words: str, bare: str, grounding: Grounding) -> Wish:
    request = read_request(bare, grounding.channels)
    plain, schedule = bare.lower(), request.schedule
    on_demand = bool(re.search(phrases.ON_DEMAND, plain))
    is_timed = bool(schedule.cron or schedule.faults or re.search(rf"\b{PART}s?\b", plain))
    recipient = request.recipients[0] if request.recipients else None
    is_about_setup = bool(on_demand or is_timed or request.zones or recipient)
    named = [each for each in request.recipients if each.strength != Strength.IMPLIED]
    is_read = (
        is_about_setup
        and (not _has_words_left(request) or bool(schedule.faults))
        and len({each.target for each in named}) < 2
        and not (on_demand and is_timed)
    )
    return Wish(
        words,
        is_read,
        is_about_setup or bool(request.unreachable),
        schedule=schedule if is_timed else None,
        plain=plain,
        on_demand=on_demand,
        zone=request.zones[0] if request.zones else None,
        recipient=recipient,
    )


def _has_words_left(request: Request) -> bool:
    left = re.sub(phrases.FILLER, "", re.sub(phrases.ON_DEMAND, "", request.text.plain))
    return bool(re.search(r"\w", left)) or "://" in request.text.original  # the readers hide links
