"""The ways in which people word a correction. Each pattern must match a whole clause."""

from builder.reading.spelling import WEEKDAY
from builder.reading.text import any_of
from builder.reading.times import PART

_WHEN = rf"(?:{WEEKDAY}s?|weekdays|weekends|daily|weekly|monthly|\d[\d:.]* ?(?:[ap]m)?|noon)"
_CLOCK = r"\d\d?(?:[:.]\d\d)? ?(?:[ap]m|o'clock)?"
_THING = r"(?:the|each|every|any) (?:digest|report|results?|one|cards?|messages?)"
_IT = rf"(?:it|this|that|them|anything|everything|{_THING})"
_I = r"(?:i|we)"
_ME = r"(?:me|us)"
_STOP = r"(?:don't|do not|stop|no need to|you don't (?:need|have) to)"

# What softens a wish, before it or after it.
POLITE = (
    r"^(?:(?:please|pls|and|then|so|actually|maybe|just|(?:can|could|would) (?:you|we)|let's"
    r"|you can|(?:can|could) it(?: be)?|(?:how|what) about|no,|sorry,?|i meant?"
    rf"|{_I}(?:'d| would) (?:prefer|rather have|like(?= it))|(?:can|could) i (?:get|have)(?= it)"
    r") )+"
    r"|,? (?:please|thanks|thank you|from now on|going forward)(?=\??$)"
    r"| (?:is|would be|works?|would work|suits?(?: me| us)?) (?:better|best|enough|fine|plenty)"
    r"(?: for me| for us)?$|\?$"
)
PLEASANTRY = (
    r"hi|hello|ok(?:ay)?|yes|sorry|oops|cheers|thanks?(?: you)?|(?:many )?thanks(?: a lot)?"
    r"|(?:(?:that |this |it )?looks |that's |this is )?(?:good|great|fine|nice|perfect)"
)
REWRITES = {
    rf"\b(move|change|switch|shift)\b([a-z ]*?) (?:from )?{_WHEN} to\b": r"\1\2 to",
    rf"\b(?:make it|to|it should be)(?= {_CLOCK}(?:$|[ ,.]))(?<!\d to)": "at",
    rf"\b{_WHEN} should be (?={_WHEN})": "to ",
    rf"\b({WEEKDAY}s?),? not (?:on )?{WEEKDAY}s?": r"\1",
    r"\b(?:(?:at|on|over|during) )?the weekends?\b|\bat weekends\b": "on weekends",
    r"\b(?:don't|do not|stop) (?:run|send|post)(?:n?ing)?(?: it)?(?= on | at )|\bdrop\b": "not",
    r"^(?:tell|notify|message) me\b": "send it to me",
    r"^put(?= it | them )": "post",
    r"^(?:it )?(?:by|via|as an) e?mail$": "email it to me",
    r"^check(?: it)? (?=every|once|twice|only|at |\w+ly\b)": "",
}
INSTEAD = r" (?:instead of|rather than) ((?:(?!\band\b|\bbut\b)[^,;.\n]|\.\w)+)"
FILLER = any_of(
    rf"""please pls thanks can could would you i we want like let's make change move switch shift
    set have use do run runs send sends sent post posts posted deliver e?mail go goes it it's this
    that the an? its workflow digest report results? schedule day time zone timezone destination
    channel to on at in into of for be is should and only just instead now actually rather every
    come arrive
    also too as well add by via me my owner from {PART}s? (?:once|twice) week month"""
)
ON_DEMAND = any_of(
    r"""on_demand on_request manual(?:ly)? by_hand (?:no|remove_the|delete_the|without_a)_schedule
    (?:when|whenever)_(?:i|we)_ask (?:turn|switch)_off_the_schedule (?:turn|switch)_the_schedule_off
    (?:stop|don't|do_not)_run(?:ning)?_(?:it_)?(?:automatically|by_itself|on_a_schedule)
    (?:i|we)(?:'ll|_will)?_(?:start|run|trigger)_it_(?:myself|ourselves)"""
)
WINDOW = r"\b(?:business|office|work(?:ing)?) hours\b|\b(?:between|from) \d"
OWN_ZONE = r"\b(?:my|our)(?: own| local)? time(?: ?zone)?\b"
WHERE_WE_ARE = rf"^{_I}(?:'re|'m| are| am)(?: based)? in ([a-z ]+)$"

_BEFORE = (
    r"(?: first| each time| every time| any ?more)?"
    r"(?: before (?:sending|posting|opening (?:any )?cards|(?:you|it) (?:send|post)s?"
    rf"|(?:{_IT}|they)(?: go(?:es)? out|(?: is| are|'s|'re| gets?) (?:sent|posted|created|opened)))"
    rf"(?: {_IT})?)?"
)
_GATE = r"(?:approval|review|sign[ -]?off|confirmation)(?: step)?"
_LOOK = rf"(?:approve|review|check|see|read|confirm)(?: {_IT})?"
APPROVAL = (
    rf"(?:also )?(?:add (?:an? )?{_GATE}|(?:require|wait for|get) (?:an |my )?{_GATE}"
    rf"|(?:ask|check with) (?:{_ME}|someone)(?: to approve(?: it)?)?"
    rf"|(?:let {_ME}|{_I}(?: want| need|'d like| would like) to) "
    rf"(?:approve(?: {_IT})?|{_LOOK}(?= first| before)|(?:review|check) it)){_BEFORE}"
)
NO_APPROVAL = (
    rf"(?:(?:remove|drop|delete|skip|take out|get rid of|no need for|{_I} don't need|without|no)"
    rf" (?:the |an? |my )?{_GATE}(?: needed)?|take (?:the |my )?{_GATE} (?:out|away)"
    rf"|{_STOP} (?:ask|asking|check(?:ing)? with|wait(?:ing)? for) "
    rf"(?:{_ME}(?: for (?:an? )?{_GATE}| to approve(?: it)?)?|(?:for )?(?:my )?{_GATE})"
    rf"|(?:{_I} don't (?:need|want|have)|no need) to {_LOOK}(?= first| before)"
    rf"|(?:{_I} don't (?:need|want|have)|no need) to approve(?: {_IT})?"
    rf"|(?:send|post) it without (?:asking(?: {_ME})?|checking with {_ME}|(?:my )?{_GATE}))"
    rf"{_BEFORE}"
)
RENAME = (
    r"(?:call it|name it|rename(?: it| this| the workflow)?(?: to| as)?"
    r"|change the (?:name|title) to|it should be called|the (?:name|title) should be) "
)
TEAMMATE = (
    r"(?:(?:let|have|(?:ask|get|i want|i'd like)(?= .* to )) WHO(?: to)?|WHO should)"
    rf" (?:write|do|handle) {_IT}"
    r"|(?:use|switch to|(?:give|assign) (?:it|this) to) WHO"
)

NUMBERS = {"a quarter of an": 0.25, "half an": 0.5, "a": 1, "an": 1, "one": 1, "two": 2, "three": 3}
NUMBERS |= {"four": 4, "five": 5, "ten": 10, "fifteen": 15, "twenty": 20, "thirty": 30}
_SPAN = rf"(?P<number>\d{{1,3}}|{'|'.join(NUMBERS)}) ?(?P<unit>min|hour|hr|day)(?:ute)?s?"
_VERB = any_of("do make run send post move shift start have push come arrive go_out")
_MOVE = rf"(?:{_VERB}(?: {_IT})? (?:by )?|it )?"
# "Move it back" and "move it forward" mean either to different people, and are not read.
LATER = (
    rf"{_MOVE}{_SPAN} later",
    rf"(?:push(?: {_IT})? back|delay(?: {_IT})?|postpone(?: {_IT})?|{_MOVE}later)(?: by)? {_SPAN}",
)
EARLIER = (
    rf"{_MOVE}{_SPAN} (?:earlier|sooner)",
    rf"(?:bring(?: {_IT})? forward|{_MOVE}earlier)(?: by)? {_SPAN}",
)

# A reason asks for nothing. It counts as read only beside a wish on its subject.
_SUBJECT = rf"(?:it|that|this|{_WHEN}|{PART}s?|every \w+)"
REASONS = {
    "schedule": rf"(?:because )?(?:(?:{_SUBJECT}(?:'s| is| are) )?(?:a bit |far |way |much )?"
    rf"(?:too (?:busy|early|late|often|frequent)|bad|no good)|{_WHEN} (?:doesn't|don't) work)"
    rf"(?: for {_ME})?",
    "destination": rf"{_STOP} (?:send|post|e?mail)(?:ing)? {_IT} "
    r"(?:to|in(?= #| .* channel)) (?:the )?[\w#@.-]+(?: channel)?(?: any ?more)?",
    "approval": r"(?:send|post|do) it(?: straight away| right away| directly| automatically)?",
}
