"""A revision on a small model: rules make the changes that code can read, or say why they cannot.

The model is called only for what is left, to tell a wish about the writing from any other.
"""

import json
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from builder.answers import NothingProposed
from builder.assembly import as_plain_text
from builder.grounding import Grounding
from builder.local import BETTER_MODEL
from builder.reading.request import read_request
from builder.reading.text import any_of
from builder.revising.approvals import add_approval, remove_approval
from builder.revising.timing import ADDING, rescheduled, shifted
from builder.revising.wishes import MAX_LENGTH, Wish, read_wishes
from builder.schemas import strict_object
from kandev.agents.providers.base import Message, Prompt
from workflows.compiler.schedules import describe_schedule

Data = dict[str, Any]

# Asked only whether a request is about the writing, a small model always says yes.
WORDING, OTHER = ("length", "tone", "language", "layout"), ("new information", "action")
MAX_STEPS_SHOWN = 20
MAX_PROMPT_SHOWN = 100
MAX_TOKENS = 60
CAN_DO = (
    "It can change the schedule, the time zone, the destination, the name, the teammate and how "
    "the text is written, and add or remove an approval. Ask for one of those, use Edit, "
    f"{BETTER_MODEL}"
)
RULES = "Someone asks for a change to a report. Say what kind of change it is."
EXAMPLES = {
    "Use a warmer tone.": "tone",
    "Put the sales figures in a table.": "new information",
    "Put the oldest ones at the end.": "layout",
    "Write it in Italian.": "language",
    "Keep a short copy in Dropbox.": "action",
    "No jargon.": "tone",
    "No more than four bullets.": "length",
    "Start with the football scores.": "new information",
    "Sort them by team.": "layout",
    "Book a short meeting.": "action",
    "List the flight prices.": "new information",
    "Add a heading above each part.": "layout",
}
# The model is asked only about words that show some sign of a style.
_STYLE = any_of(
    r"""short\w* long\w* brief\w* concise terse detail\w* simpl\w+ plain\w* formal informal casual
    friendl\w+ funn\w+ polite\w* serious warm\w* cheerful upbeat professional tone style jargon
    bullets? list table paragraphs? sentences? words lines headings? headlines? emojis? markdown
    bold numbered greeting sign_?off group\w* sort\w* (?:start|begin|end|finish)_with
    at_the_(?:top|bottom|end) (?:ones|items|things)_(?:first|last) order\w* wordy chatty stiff
    (?:in|into)_(?:english|german|french|spanish|italian|dutch|portuguese|polish|japanese|chinese)"""
)
_NO_STYLE = any_of(
    r"""steps? commands? scripts? run runs retry approv\w+ schedule\w* earlier later often
    fetch read include also_(?:list|show|cover) commits? issues? pull_requests? create open
    label comment model timeout wait attach\w* pdf"""
)


def revise_locally(
    present: Data, requests: tuple[str, ...], grounding: Grounding, ask: Callable[[Prompt], Data]
) -> Data:
    """Returns the answer that a hosted model would give. Nothing is done unless all can be."""
    graph, unread = deepcopy(present), []
    for words in requests:
        _require_readable(words)
        wishes = read_wishes(words, grounding, trigger_of(graph).get("schedule"))
        if len({wish.recipient.target for wish in wishes if wish.is_read and wish.recipient}) > 1:
            raise _one_place(words)
        for wish in wishes:
            if wish.is_read:
                grant(wish, graph, grounding)
            else:
                unread.append(wish)
    if unread:
        _instruct(unread, graph, ask)
    graph["description"] = _description(present, graph)
    return {"automatable": True, "summary": graph["description"], "workflow": graph}


def trigger_of(graph: Data) -> Data:
    return _of_kind(graph, "trigger")[0]


def grant(wish: Wish, graph: Data, grounding: Grounding) -> None:
    """Changes a graph in the builder's shape, or raises why the wish cannot be granted."""
    trigger = trigger_of(graph)
    if wish.on_demand:
        trigger["schedule"] = None
    if wish.schedule or wish.minutes_later:
        cron = _new_schedule(wish, trigger.get("schedule"))
        if grounding.zone and not trigger.get("schedule"):
            trigger["timezone"] = grounding.zone
        trigger["schedule"] = cron
    if wish.zone:
        if wish.zone.name is None or not trigger.get("schedule"):
            why = (
                "Write one such as Europe/Berlin." if trigger.get("schedule") else "Say when, too."
            )
            raise NothingProposed(f"Kandev cannot set the time zone “{wish.zone.words}”. {why}")
        trigger["timezone"] = wish.zone.name
    if wish.recipient:
        _redirect(wish, graph, grounding)
    if wish.teammate:
        _the_one(_of_kind(graph, "agent"), wish, "teammate's step")["agent"] = wish.teammate
    if wish.name:
        graph["name"] = wish.name
    if wish.approval:
        _add_approval(wish, graph, grounding)
    elif wish.approval is False:
        _remove_approval(wish, graph)


def _new_schedule(wish: Wish, present: str | None) -> str:
    faults = wish.schedule.faults if wish.schedule else []
    if wish.schedule:
        cron = rescheduled(present, wish.schedule, wish.plain)
    else:
        cron = shifted(present, wish.minutes_later) if present else None
    if faults or cron is None:
        why = " ".join(faults) or "Say the whole schedule, with days and time."
        raise NothingProposed(f"Kandev cannot make one schedule of “{wish.words}”. {why}")
    return cron


def _require_readable(words: str) -> None:
    if len(words) > MAX_LENGTH:
        raise NothingProposed(
            f"The local model revises from at most {MAX_LENGTH} characters. "
            f"Ask for one thing at a time, {BETTER_MODEL}"
        )
    if not read_request(words, {}).is_english:
        raise NothingProposed(
            f"The local model revises only from English. Ask in English, {BETTER_MODEL}"
        )


def _of_kind(graph: Data, kind: str) -> list[Data]:
    return [node for node in graph["nodes"] if node["kind"] == kind]


def _cannot(words: str, why: str = "") -> NothingProposed:
    return NothingProposed(f"The local model cannot do “{words}”{why}. {CAN_DO}")


def _one_place(words: str) -> NothingProposed:
    return NothingProposed(
        f"Kandev cannot do “{words}”, since a run delivers to one place. Name one place, such as a "
        "channel that everyone reads, or ask for a second workflow."
    )


def _the_one(nodes: list[Data], wish: Wish, what: str) -> Data:
    if len(nodes) != 1:
        raise NothingProposed(
            f"“{wish.words}” needs one {what} to change, and this workflow has {len(nodes)}. "
            f"Use Edit, {BETTER_MODEL}"
        )
    return nodes[0]


def _delivery(graph: Data, wish: Wish) -> Data:
    outputs = _of_kind(graph, "output")
    return _the_one([n for n in outputs if n.get("destination")] or outputs, wish, "destination")


def _redirect(wish: Wish, graph: Data, grounding: Grounding) -> None:
    assert wish.recipient is not None
    to = wish.recipient
    if to.is_unknown:
        raise NothingProposed(
            f"There is no channel “{to.words}”. Add it, or name one of: "
            f"{', '.join(list(grounding.channels)[:20])}."
        )
    end = _delivery(graph, wish)
    if re.search(ADDING, wish.plain) and end.get("destination"):
        raise _one_place(wish.words)
    target = {"target": to.target} if to.target else {}
    end["destination"] = {"kind": to.kind} | target


def _add_approval(wish: Wish, graph: Data, grounding: Grounding) -> None:
    """The question comes before all that cannot be taken back: the write, or else the delivery."""
    if _of_kind(graph, "human"):
        raise _cannot(wish.words, ", since this workflow asks a person already")
    calls = _of_kind(graph, "tool_call")
    if writes := [n for n in calls if (tool := grounding.tools.get(n["tool"])) and tool.writes]:
        add_approval(graph, _the_one(writes, wish, "writing step"), "Go ahead with these?")
    else:
        add_approval(graph, _delivery(graph, wish), "Send this?")


def _remove_approval(wish: Wish, graph: Data) -> None:
    if not remove_approval(graph, _the_one(_of_kind(graph, "human"), wish, "approval")):
        raise _cannot(wish.words, ", since that step decides more than whether to go on")


def _instruct(wishes: list[Wish], graph: Data, ask: Callable[[Prompt], Data]) -> None:
    """Adds wishes about the writing to the writer's prompt, in the person's own words."""
    for wish in wishes:
        plain = wish.words.lower()
        if wish.is_about_setup or re.search(_NO_STYLE, plain) or not re.search(_STYLE, plain):
            raise _cannot(wish.words)
    writer = _the_one(_of_kind(graph, "agent"), wishes[0], "teammate's step")
    words = " ".join(f"{wish.words[0].upper()}{wish.words[1:]}{_end_of(wish)}" for wish in wishes)
    if ask(_sorting_prompt(words, graph)).get("change") not in WORDING:
        raise _cannot(words.rstrip(".?"))
    told = writer.get("prompt") or writer.get("summary") or writer["name"]
    writer["prompt"] = f"{told.rstrip()}\n\n{as_plain_text(words)}"


def _end_of(wish: Wish) -> str:
    return "?" if re.match(r"(?:can|could|would) (?:you|we|it)\b", wish.words, re.I) else "."


def _sorting_prompt(words: str, graph: Data) -> Prompt:
    steps = [
        f"- {node['name']}: {' '.join(node.get('prompt', node['kind']).split())[:MAX_PROMPT_SHOWN]}"
        for node in graph["nodes"][:MAX_STEPS_SHOWN]
    ]
    messages = [
        message
        for request, sort in EXAMPLES.items()
        for message in (
            Message("user", request),
            Message("assistant", json.dumps({"change": sort})),
        )
    ]
    system = "\n".join([RULES, "The workflow's steps:", *steps])
    schema = strict_object(change={"enum": [*WORDING, *OTHER]})
    return Prompt(system, (*messages, Message("user", words)), schema, MAX_TOKENS)


def _description(before: Data, after: Data) -> str:
    """Brings up to date the phrases that a local build wrote into the description."""
    text: str = after["description"]
    for old, new in zip(_phrases(before), _phrases(after), strict=True):
        text = text.replace(old, new) if old and new else text
    return text


def _phrases(graph: Data) -> list[str]:
    trigger, agents = trigger_of(graph), _of_kind(graph, "agent")
    when = describe_schedule(trigger["schedule"]) if trigger.get("schedule") else "On demand"
    zone = f" ({trigger.get('timezone')})" if trigger.get("schedule") else ""
    places = [node["destination"] for node in graph["nodes"] if node.get("destination")]
    return [
        f"{when}{zone}:",
        f"{when}:",
        f"what {agents[0].get('agent')} writes" if agents else "",
        f" to {places[0].get('target', 'its owner')}." if places else "",
    ]
