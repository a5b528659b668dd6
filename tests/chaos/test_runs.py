"""SIGKILL at seeded moments, during runs with loops, forks and deliveries.

CHAOS_KILLS sets how many kills there are, and CHAOS_SEED which.
"""

import os
import random
import re
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress

import psutil
import pytest

from tests.support.server import has_ended
from tests.support.sinks import WebhookSink
from tests.support.work import eventually

KILLS = int(os.environ.get("CHAOS_KILLS", "4"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
RUNS_AT_ONCE = 3
PATIENCE = 300
LAPS = 3

# Each command says that it ran, and leaves a process in a session of its own.
SCRIPT = "echo $run_id {node} >> $INPUT_TRACE; setsid sleep 900 & echo $! >> $INPUT_PIDS; sleep 0.1"
WORKFLOW = f"""digraph Chaos {{
    max_node_visits={LAPS}
    fork [shape=component]; join [shape=tripleoctagon]; more [shape=diamond]
    nap [shape=insulator, duration="50ms"]
    plan [prompt="Play plan."]; review [prompt="Play review."]; sum [prompt="Play sum."]
    build [script="{SCRIPT.format(node="build")}", idempotent=true]
    deploy [script="{SCRIPT.format(node="deploy")}"]
    exit [destination="channel:news"]
    start -> plan -> fork
    fork -> review -> nap -> join
    fork -> build -> join
    fork -> deploy -> join
    join -> more
    more -> plan [condition="internal.node_visit_count<{LAPS}"]
    more -> sum -> exit
}}"""
LOOPED = ["plan", "fork", "review", "nap", "build", "deploy", "join", "more"]
VISITS = {"start": 1, **dict.fromkeys(LOOPED, LAPS), "sum": 1, "exit": 1}


class Operator:
    """Keeps runs going, answers their questions, and remembers each step that it saw finished."""

    def __init__(self, api, folder):
        self.api = api
        self.files = {"trace": str(folder / "trace"), "pids": str(folder / "pids")}
        self.tags, self.seen, self.live = {}, {}, set()
        self.retries = Counter()

    def start_runs(self):
        while len(self.live) < RUNS_AT_ONCE:
            inputs = {"tag": f"tag-{len(self.tags)}", **self.files}
            run = self.api.post("workflows/chaos/run/", {"inputs": inputs}, 202)
            self.tags[inputs["tag"]] = run["id"]
            self.live.add(run["id"])

    def attend(self):
        """The number of steps that have finished."""
        for run_id in sorted(self.live):
            run, earlier = self.api.get(f"runs/{run_id}/"), self.seen.get(run_id, [])
            assert run["steps"][: len(earlier)] == earlier
            assert run["status"] not in ("failed", "cancelled"), run["error"]
            self.seen[run_id] = run["steps"]
            for question in run["questions"]:
                assert question["kind"] == "interruption"
                answer = {"node": question["node"], "choice": "retry"}
                self.api.post(f"runs/{run_id}/answer/", answer)
                self.retries[run_id, question["node"]] += 1
            if run["status"] == "succeeded":
                self.live.remove(run_id)
        return sum(map(len, self.seen.values()))

    def wait_for_steps(self, count):
        goal = self.attend() + count
        eventually(lambda: self.start_runs() or self.attend() >= goal, PATIENCE)

    def repeats(self):
        """Those that Kandev made by itself, and said so."""
        return Counter(
            (run_id, event["text"].split("'")[1])
            for run_id in self.seen
            for event in self.api.list(f"runs/{run_id}/events/?limit=1000")
            if event["kind"] == "repeated"
        )


def worker_of(kandev):
    with suppress(StopIteration, psutil.Error):
        return kandev.child("worker")


def leftovers(path):
    """An id may be another program's by now, so only those still in this test's folder count."""
    for pid in path.read_text().split():
        with suppress(psutil.Error):
            process = psutil.Process(int(pid))
            if process.cwd().startswith(str(path.parent)) and not has_ended(process):
                yield process


def forwarded(kandev, api):
    # A delivery that was killed in mid-send is held for minutes. This lets them pass.
    with closing(sqlite3.connect(kandev.home / "kandev.sqlite3", timeout=60)) as database, database:
        database.execute("UPDATE workflows_delivery SET next_attempt_at = created_at")
    return not api.list("deliveries/?status=pending")


@pytest.mark.processes
def test_runs_survive_kills(kandev, stand_in, tmp_path):
    draw, api = random.Random(SEED), kandev.up()
    operator, killed = Operator(api, tmp_path), []
    with WebhookSink() as sink:
        api.create("channels/", {"id": "news", "name": "News", "webhook_url": sink.url})
        api.create("workflows/import/", {"text": WORKFLOW, "file_name": "chaos.dot"})
        for kill in range(KILLS):
            operator.wait_for_steps(draw.randint(1, 40))
            worker = eventually(lambda: worker_of(kandev), PATIENCE)
            time.sleep(draw.random() * 0.1)
            if kill and (kill == 1 or draw.random() < 0.5):
                killed += kandev.children()
                kandev.kill_everything()
                kandev.up()
            else:
                killed += worker.children(recursive=True)
                worker.kill()
            print(f"Kill {kill + 1} of {KILLS}, after {len(operator.tags)} runs had begun")
        eventually(lambda: operator.attend() and not operator.live, PATIENCE)
        eventually(lambda: forwarded(kandev, api), PATIENCE)

    ran = Counter(
        (int(run_id), node)
        for run_id, node in map(str.split, (tmp_path / "trace").read_text().splitlines())
    )
    for request in stand_in.requests:
        tag, node = re.search(r"(tag-\d+).*Play (\w+)\.", request.text, re.DOTALL).groups()
        ran[operator.tags[tag], node] += 1
    repeats = operator.repeats()
    for run_id, steps in operator.seen.items():
        assert Counter(step["node"] for step in steps) == VISITS
        assert not repeats[run_id, "deploy"]
        for node in ("plan", "review", "build", "deploy", "sum"):
            again = repeats[run_id, node] + operator.retries[run_id, node]
            assert VISITS[node] <= ran[run_id, node] <= VISITS[node] + again, (run_id, node)
    assert repeats or operator.retries, "no kill caught a step under way"

    messages = api.list("channels/news/messages/?limit=1000")
    assert sorted(message["run"] for message in messages) == sorted(operator.seen)
    assert len({key for key, _ in sink.posts}) == len(messages)
    assert not list(leftovers(tmp_path / "pids"))
    assert all(map(has_ended, killed))
    print(f"{KILLS} kills, {len(messages)} runs, {repeats.total()} repeats,", end=" ")
    print(f"{operator.retries.total()} questions")
