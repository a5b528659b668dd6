"""How well, and how fast, a local model outlines workflows. The cards are model-labelled.

python -m tests.benchmarks.local_builder [SPEC]
"""

import json
import os
import statistics
import sys
import time

import django
import psutil

from builder.outline import expand_outline, outline_prompt
from kandev.agents.providers.base import ModelError
from kandev.agents.providers.registry import get_model
from tests.support.local_model import serving

DEADLINE = 600  # longer than a build's, so that a busy machine changes only the times
CHANNELS = ["inbox", "marketing", "ops"]
# Card, cron and channel. Where a card names no time, the host's 9:00 is right.
RECURRING = [
    ("Post a digest of the week to the inbox every Monday at 9", "0 9 * * 1", "inbox"),
    ("Nightly at 23:00 write a handover template to the ops channel", "0 23 * * *", "ops"),
    ("Write the newsletter intro for marketing on the 15th, monthly", "0 9 15 * *", "marketing"),
    ("Every Sunday evening at 6, plan the coming week. Inbox, please", "0 18 * * 0", "inbox"),
    ("Every 30 minutes tell ops to look at the error rate", "*/30 * * * *", "ops"),
    ("A motivating quote for me each day at 7am", "0 7 * * *", "inbox"),
    ("Research a competitor and brief marketing, Saturdays 14:30", "30 14 * * 6", "marketing"),
    ("Monday to Friday at 8:45, suggest an icebreaker question", "45 8 * * 1-5", "inbox"),
    ("After any outage, draft a post-mortem outline for ops", None, "ops"),
]
ONE_OFF = [
    "Migrate the billing database to PostgreSQL 16",
    "Reply to Sam about the contract",
    "Prepare the slides for this Thursday at 2pm",
    "Write a press release about the merger",
]


def server():
    [child] = psutil.Process().children()
    return child


def clocks():
    """The time, and the server's CPU time, which other work on the machine hardly changes."""
    return time.monotonic(), sum(server().cpu_times()[:2])


def build(model, card):
    """The nodes (none if it declined, None if it failed), and what it took by `clocks`."""
    from builder.answers import judge
    from kandev.agents.roster import FIRST_TEAMMATES
    from kandev.runs.ledger import Failure

    prompt = outline_prompt(card, dict(sorted(FIRST_TEAMMATES.items())), CHANNELS, "assistant")
    started = clocks()
    try:
        reply = model.complete(prompt, DEADLINE)
        answer = expand_outline(json.loads(reply.text))
        nodes = answer["workflow"]["nodes"] if judge(answer).report else []
        outcome = f"{reply.tokens} {' '.join(reply.text.split())}"
    except (ModelError, Failure, ValueError) as error:
        nodes, outcome = None, f"failed: {error}"
    seconds = [end - start for start, end in zip(started, clocks(), strict=True)]
    print(f"{seconds[0]:5.1f} s  {card}\n         {outcome}", flush=True)
    return nodes, seconds


def measure(model):
    results = [build(model, card) for card, *_ in RECURRING]
    declined = sum(build(model, card)[0] == [] for card in ONE_OFF)
    graphs = [
        (nodes, cron, channel)
        for (nodes, _), (_, cron, channel) in zip(results, RECURRING, strict=True)
        if nodes
    ]
    schedules = sum(nodes[0].get("schedule") == cron for nodes, cron, _ in graphs)
    channels = sum(nodes[-1]["destination"]["target"] == channel for nodes, _, channel in graphs)
    print(f"\nOf {len(RECURRING)} recurring cards: {len(graphs)} gave a valid workflow,", end=" ")
    print(f"{schedules} the right schedule, {channels} the right channel.")
    print(f"Of {len(ONE_OFF)} one-off cards: {declined} declined.")
    for index, clock in enumerate(["Elapsed", "CPU"]):
        cold, *warm = (seconds[index] for _, seconds in results)
        print(f"{clock}: cold {cold:.1f} s, warm median {statistics.median(warm):.1f} s", end=" ")
        print(f"({min(warm):.1f} to {max(warm):.1f}).")
    print(f"The server holds {server().memory_info().rss / 1e9:.1f} GB.", end=" ")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


def seed_a_temporary_home():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command

    from workflows.models import Channel

    call_command("migrate", verbosity=0)
    for channel in CHANNELS:
        Channel.objects.get_or_create(id=channel, defaults={"name": channel.title()})


def main(spec="local"):
    seed_a_temporary_home()
    with serving(spec, timeout=3600):
        measure(get_model(spec))


if __name__ == "__main__":
    main(*sys.argv[1:])
