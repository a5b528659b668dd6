"""How well, and how fast, a local model outlines workflows. The tasks are model-labelled.

python -m tests.benchmarks.local_builder [SPEC]
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from django.conf import settings

from builder.outline import expand_outline, outline_prompt
from kandev.agents.providers.base import ModelError
from kandev.agents.providers.registry import get_model
from tests.support.local_model import serving

TEAMMATES = {
    "assistant": "Does general work that no specialist fits.",
    "engineer": "Designs, writes and reviews code, and triages bugs.",
    "researcher": "Gathers facts, compares options and reports what is known.",
    "writer": "Writes and edits summaries, digests, announcements and documentation.",
}
CHANNELS = ["inbox", "marketing", "ops"]
# Task, cron and channel. Where a task names no time, the host's 9:00 is right.
RECURRING = [
    ("Post a digest of the week to the inbox every Monday at 9", "0 9 * * 1", "inbox"),
    ("Every Friday at 5pm, send ops a checklist for the weekend", "0 17 * * 5", "ops"),
    ("Draft a social post for marketing daily at 8:15", "15 8 * * *", "marketing"),
    ("Put stand-up questions in the inbox on weekdays at 9:45", "45 9 * * 1-5", "inbox"),
    ("On the first of each month, remind ops to rotate the keys", "0 9 1 * *", "ops"),
    ("Hourly: post a reminder to check the queue in ops", "0 * * * *", "ops"),
    ("Send marketing five headline ideas each Wednesday at noon", "0 12 * * 3", "marketing"),
    ("Nightly at 23:00 write a handover template to the ops channel", "0 23 * * *", "ops"),
    ("Tuesdays and Thursdays at 10am, a security tip to the inbox", "0 10 * * 2,4", "inbox"),
    ("Write the newsletter intro for marketing on the 15th, monthly", "0 9 15 * *", "marketing"),
    ("Every Sunday evening at 6, plan the coming week. Inbox, please", "0 18 * * 0", "inbox"),
    ("Every 30 minutes tell ops to look at the error rate", "*/30 * * * *", "ops"),
    ("A motivating quote in my inbox each day at 7am", "0 7 * * *", "inbox"),
    ("Research a competitor and brief marketing, Saturdays 14:30", "30 14 * * 6", "marketing"),
    ("Whenever we ship, draft a release announcement for marketing", None, "marketing"),
]
ONE_OFF = [
    "Fix the typo on the pricing page",
    "Book a room for tomorrow's meeting at 3pm",
    "Migrate the billing database to PostgreSQL 16",
    "Find out why yesterday's deploy failed",
    "Write a blog post about our new logo",
    "Reply to Sam about the contract",
]


def build(model, task):
    """The expanded answer, or None if it is invalid, and the seconds it took."""
    started = time.monotonic()
    try:
        text = model.complete(outline_prompt(task, TEAMMATES, CHANNELS, "assistant"), 120).text
        answer = expand_outline(json.loads(text))
    except (ModelError, ValueError) as error:
        text, answer = f"invalid: {error}", None
    seconds = time.monotonic() - started
    print(f"{seconds:5.1f} s  {task}\n         {' '.join(text.split())}", flush=True)
    return answer, seconds


def measure(model):
    recurring = [build(model, task) for task, *_ in RECURRING]
    one_off = [build(model, task)[0] for task in ONE_OFF]
    graphs = [
        (answer["workflow"]["nodes"], cron, channel)
        for (answer, _), (_, cron, channel) in zip(recurring, RECURRING, strict=True)
        if answer and answer["automatable"]
    ]
    schedules = sum(nodes[0].get("schedule") == cron for nodes, cron, _ in graphs)
    channels = sum(nodes[-1]["destination"]["target"] == channel for nodes, _, channel in graphs)
    declined = sum(bool(answer) and not answer["automatable"] for answer in one_off)
    cold, *warm = (seconds for _, seconds in recurring)
    print(f"\nOf {len(RECURRING)} recurring tasks: {len(graphs)} gave a workflow,", end=" ")
    print(f"{schedules} the right schedule, {channels} the right channel.")
    print(f"Of {len(ONE_OFF)} one-off tasks: {declined} declined.")
    print(f"Cold: {cold:.1f} s. Warm: median {statistics.median(warm):.1f} s,", end=" ")
    print(f"from {min(warm):.1f} to {max(warm):.1f} s.")


def main(spec="local"):
    with tempfile.TemporaryDirectory() as home:
        settings.configure(KANDEV_HOME=Path(home), KANDEV_MODEL=spec)
        with serving(spec, timeout=3600):
            measure(get_model())


if __name__ == "__main__":
    main(*sys.argv[1:])
