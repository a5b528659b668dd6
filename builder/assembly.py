"""Puts a line of nodes together from what was read in a card and what the model judged."""

import re
from itertools import pairwise
from typing import Any

from builder.defaults import stopping_on_error
from builder.grounding import Grounding
from builder.judgement import Judgement
from builder.reading.request import Request
from builder.reading.sources import Sources, Use
from workflows.compiler.schedules import describe_schedule
from workflows.services.directory import INBOX

MAX_WRITES = 10
Node = dict[str, Any]

REPORT = (
    "Write a list with one line for each of the {items} given above. Start each line with its "
    "title. Leave none out, and add nothing that was not given."
)
WRITING = "Write the text itself, and nothing else. Kandev sends it."
ROUTINE_CARD = "Open only what the task asks for, with a short title."
BEFORE_A_WRITE = {
    "create_card": "Go through the {items} given above. Open one card for each that needs work, "
    "with its title, and a note that says what to do. Skip thanks and chatter.",
    "label": "Go through the {items} given above. Label each by its number. Where there is a "
    "choice, give it only the one label that fits best.",
    "comment": "Go through the {items} given above. Write a short comment for each that needs "
    "one, by its number.",
}


def assemble(
    task: str, request: Request, sources: Sources, judgement: Judgement, grounding: Grounding
) -> dict[str, Any]:
    """`task` is the card without its schedule and destination, which an agent need not know."""
    destination = _destination(request, grounding)
    nodes = [
        _trigger(request, grounding.zone),
        *_reads(sources),
        *_work(as_plain_text(task), sources, judgement.teammate),
        {"id": "send", "kind": "output", "destination": destination},
    ]
    summary = _summary(nodes[0], sources, judgement.teammate, destination)
    return {
        "automatable": True,
        "summary": summary,
        "reason": "The task repeats.",
        "workflow": {
            "name": judgement.name,
            "description": summary,
            "nodes": [stopping_on_error(node) for node in nodes],
            "edges": [{"from": one["id"], "to": other["id"]} for one, other in pairwise(nodes)],
        },
    }


def _trigger(request: Request, askers_zone: str) -> Node:
    node = {"id": "start", "kind": "trigger"}
    if request.schedule.cron:
        node["schedule"] = request.schedule.cron
        if zone := (request.zones[0].name if request.zones else askers_zone):
            node["timezone"] = zone
    return node


def _destination(request: Request, grounding: Grounding) -> dict[str, str]:
    if request.recipients:
        chosen = request.recipients[0]
        return {"kind": chosen.kind} | ({"target": chosen.target} if chosen.target else {})
    return (
        {"kind": "channel", "target": INBOX} if INBOX in grounding.channels else {"kind": "owner"}
    )


def _reads(sources: Sources) -> list[Node]:
    # An item that was read counts as handled, so no more are read than can be written.
    share = max(1, MAX_WRITES // max(1, len(sources.reads)))
    return [
        _call(f"read_{number}", f"Read {use.words}", use)
        | ({"only_new": True} if use.only_new else {})
        | ({"max_items": share} if sources.writes else {})
        for number, use in enumerate(sources.reads, 1)
    ]


def _work(task: str, sources: Sources, teammate: str) -> list[Node]:
    items = " and ".join(use.words for use in sources.reads)

    def agent(id: str, name: str, instruction: str) -> Node:
        prompt = f"The task: {task}\n\n{instruction.format(items=as_plain_text(items))}"
        return {"id": id, "kind": "agent", "name": name, "agent": teammate, "prompt": prompt}

    if not sources.writes:
        return [agent("write", "Write", REPORT if sources.reads else WRITING)]
    nodes = []
    for use in sources.writes:
        action = use.tool.partition(".")[2]
        instruction = BEFORE_A_WRITE[action] if sources.reads else ROUTINE_CARD
        nodes += [
            agent(f"plan_{action}", f"Choose {use.words}", instruction),
            _call(action, f"Add {use.words}", use) | {"max_items": MAX_WRITES},
        ]
    return nodes


def _call(id: str, name: str, use: Use) -> Node:
    args = {key: as_plain_text(v) if isinstance(v, str) else v for key, v in use.args.items()}
    node = {"id": id, "kind": "tool_call", "name": name, "tool": use.tool}
    return node | {"args": args} if args else node


def as_plain_text(text: str) -> str:
    """Keeps a card's words from being filled in as a template."""
    return re.sub(r"\{(?=\{)|\$(?=\{?goal)", r"\g<0> ", text)


def _summary(trigger: Node, sources: Sources, teammate: str, destination: Node) -> str:
    when = describe_schedule(trigger["schedule"]) if "schedule" in trigger else "On demand"
    when += f" ({trigger['timezone']})" if "timezone" in trigger else ""
    read = [f"{use.words}{' that are new' if use.only_new else ''}" for use in sources.reads]
    steps = [f"reads {' and '.join(read) or 'nothing'}"]
    steps += [f"adds at most {MAX_WRITES} {use.words}" for use in sources.writes]
    result = "a list of what was done" if sources.writes else f"what {teammate} writes"
    recipient = destination.get("target", "its owner")
    return f"{when}: {', '.join(steps)}, and sends {result} to {recipient}."
