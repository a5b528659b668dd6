"""Four workers against one, a move against bare Celery: python -m tests.benchmarks.throughput"""

import json
import os
import queue
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.benchmarks import with_django  # noqa: F401
from tests.benchmarks.bare_stack import bare_app
from tests.support.cluster import PATIENCE, Cluster, model_at
from tests.support.model_server import TOKENS, ModelServer
from tests.support.servers import servers
from tests.support.tiers import ROOT
from tests.support.work import eventually

MODEL_TAKES = 0.2
RUNS_A_WORKER = 25
MOVES = 50
WARM_UP = 3


class TimedModel(ModelServer):
    def __init__(self):
        super().__init__()
        self.takes, self.arrivals = 0, queue.SimpleQueue()

    def next_action(self, request):
        self.arrivals.put(time.perf_counter())
        time.sleep(self.takes)
        return lambda handler: handler.answer("Done.", TOKENS)


def runs_a_second(api, postgres, runs):
    """Of a backlog of turns, from the first one's start to the last one's end."""
    api.post("pause/", {"paused": True})
    cards = [api.add_card(step="in_progress").id for _ in range(runs)]
    api.post("pause/", {"paused": False})
    unfinished = "SELECT 1 FROM runs_run WHERE status <> 'succeeded'"
    eventually(lambda: time.sleep(0.5) or not postgres.rows(unfinished), PATIENCE)
    [(taken,)] = postgres.rows(
        "SELECT max(finished_at) - min(e.created_at) FROM runs_run r JOIN runs_runevent e "
        "ON e.run_id = r.id WHERE card_id = ANY(%s)",
        cards,
    )
    return runs / taken.total_seconds()


def compare_workers(cluster, api, postgres, model):
    model.takes, rates = MODEL_TAKES, {}
    for workers, more in ((1, 0), (4, 3)):
        for worker in [cluster.start("worker") for _ in range(more)]:
            worker.wait_for()
        runs_a_second(api, postgres, WARM_UP * workers)  # a first call imports the model's client
        rates[workers] = runs_a_second(api, postgres, RUNS_A_WORKER * workers)
    print(
        f"Four workers: {rates[4]:.1f} runs/s, one {rates[1]:.1f} runs/s, "
        f"{rates[4] / rates[1]:.2f}x (target: at least 3x)"
    )


@contextmanager
def bare(config, part):
    """The first line that this part of the bare stack prints, while it runs."""
    env = {**os.environ, "BARE_CELERY": json.dumps(config)}
    argv = [sys.executable, "-m", "tests.benchmarks.bare_stack", part]
    with subprocess.Popen(argv, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def posting_to(url, **headers):
    """Over one connection, as Celery's client keeps its own."""

    def post(path, data):
        server.request(
            "POST", path, json.dumps(data), {"Content-Type": "application/json"} | headers
        )
        with server.getresponse() as response:
            assert response.status == 200, response.read()
            response.read()

    with closing(HTTPConnection(urlsplit(url).netloc)) as server:
        yield post


def members_token(cluster):
    cluster.host().command("people", "invite", "mel", "--role", "member")
    return cluster.host().command("issue_token", "mel").stdout.strip()


def compare_latency(title, cluster, api, model, config):
    """They alternate, so that load touches all alike, at moments that no poll can lock on to."""
    draw, rounds = random.Random(1), []

    def time_until(act, end):
        time.sleep(draw.uniform(0.05, 0.1))
        started = time.perf_counter()
        act()
        return end() - started

    arrival = partial(model.arrivals.get, timeout=PATIENCE)
    with (
        bare(config, "worker"),
        bare(config, "web") as bare_url,
        bare_app(config) as app,
        posting_to(bare_url) as post_bare,
        posting_to(cluster.url, Authorization=f"Bearer {members_token(cluster)}") as post,
    ):

        def echo():
            app.send_task("echo", [1]).get(PATIENCE, interval=0.001)

        for _ in range(WARM_UP + MOVES):
            card = api.add_card()
            move = partial(post, f"/api/v1/{card.path}move/", {"step": "in_progress"})
            own = time_until(move, arrival)
            eventually(lambda card=card: card["step"] == "in_review", PATIENCE)
            floor = time_until(partial(post_bare, "/", model.url), arrival)
            rounds.append((own, floor, time_until(echo, time.perf_counter)))
    own, floor, peer = map(statistics.median, zip(*rounds[WARM_UP:], strict=True))
    print(
        f"A move reaches the model, {title}: {own * 1000:.0f} ms, a bare round trip "
        f"{peer * 1000:.1f} ms, {own / peer:.2f}x (target: at most 3x). "
        f"With no database and no Kandev: {floor * 1000:.0f} ms, {floor / peer:.2f}x"
    )


@contextmanager
def installation(**settings):
    with (
        tempfile.TemporaryDirectory() as scratch,
        TimedModel() as model,
        Cluster(Path(scratch), KANDEV_SLOTS="1", **settings, **model_at(model)) as cluster,
    ):
        services, api = [cluster.start("worker"), cluster.start("sweeper")], cluster.serve()
        for service in services:
            service.wait_for()
        yield cluster, api, model


def main():
    with installation() as (cluster, api, model):
        options = {"folder": str(cluster.folder / "bare"), "polling_interval": 0.05}
        (results := cluster.folder / "results").mkdir()
        config = {
            "broker_url": "filesystem://localhost",
            "broker_transport": "kandev.broker:Transport",
            "broker_transport_options": options,
            "result_backend": results.as_uri(),
        }
        compare_latency("embedded", cluster, api, model, config)
    with servers() as (postgres, redis, urls), installation(**urls) as (cluster, api, model):
        config = {"broker_url": redis.url, "result_backend": redis.url}
        compare_latency("on PostgreSQL and Redis", cluster, api, model, config)
        compare_workers(cluster, api, postgres, model)
    print(f"Load over the last minute: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
