"""Four workers and two sweepers on PostgreSQL and Redis, while each of them is mistreated.

CHAOS_RUNS sets how many runs there are, CHAOS_SEED when faults strike, and CHAOS_LEASE the lease.
"""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from itertools import count, cycle

import pytest
import requests

from tests.support.cluster import PATIENCE, Cluster, model_at
from tests.support.model_server import TOKENS, ModelServer
from tests.support.servers import servers
from tests.support.work import eventually

RUNS = int(os.environ.get("CHAOS_RUNS", "48"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
LEASE = float(os.environ.get("CHAOS_LEASE", "3"))
WORKERS = 4
CALLS_AT_ONCE = 2 * WORKERS  # each has one slot for turns and one for graphs
MAX_IN_A_ROUND = 100

GRAPH = """digraph Chaos {
    write [prompt="Write."]; check [prompt="Check."]; exit [destination="channel:inbox"]
    start -> write -> check -> exit
}"""
YEARLY = {
    "name": "Yearly",
    "nodes": [
        {"id": "start", "kind": "trigger", "schedule": "0 0 29 2 *"},
        {"id": "send", "kind": "output", "destination": {"kind": "channel", "target": "inbox"}},
    ],
    "edges": [{"from": "start", "to": "send"}],
}


class GatedModel(ModelServer):
    """Numbers its replies, and holds them all while its gate is shut."""

    def __init__(self):
        super().__init__()
        self.gate, self.held, self._numbers = threading.Event(), [], count()

    def next_action(self, request):
        request.reply = f"Reply {next(self._numbers)}."
        request.worker = request.headers["Authorization"].removeprefix("Bearer ")
        self.held.append(request)
        return lambda handler: handler.wait(self.gate) and handler.answer(request.reply, TOKENS)


class Chaos:
    def __init__(self, cluster, postgres, redis, model):
        self.cluster, self.postgres, self.redis, self.model = cluster, postgres, redis, model
        self.draw, self.names = random.Random(SEED), (f"w{n}" for n in count())
        self.workers, self.graph_runs, self.cards = {}, [], []
        self.stale, self.paid_for, self.firings, self.retries = set(), set(), 0, 0
        # All at once, from several homes, against an empty database.
        for _ in range(WORKERS):
            self.hire()
        self.sweepers = [cluster.start("sweeper", home=home) for home in ("home", "other")]
        self.api = cluster.serve()
        postgres.rows("UPDATE runs_budget SET turns = 1000000")
        self.api.create("workflows/import/", {"text": GRAPH, "file_name": "chaos.dot"})
        self.api.create("workflows/", YEARLY)
        self.api.post("workflows/yearly/arm/")

    def hire(self):
        name = next(self.names)
        self.workers[name] = self.cluster.start("worker", home=name, KANDEV_MODEL_KEY=name)

    def column(self, sql, *values):
        return [row[0] for row in self.postgres.rows(sql, *values)]

    def play(self, fault, runs):
        """The fault strikes while every slot is in a call, more runs wait, and a firing is due."""
        for service in (*self.workers.values(), *self.sweepers):
            service.wait_for()
        self.model.gate.clear()
        self.model.held = []
        for _ in range(runs // 2):
            self.graph_runs.append(self.api.post("workflows/chaos/run/", expect=202)["id"])
            self.cards.append(self.api.add_card(step="in_progress").id)
        eventually(lambda: len(self.model.held) >= min(runs, CALLS_AT_ONCE), PATIENCE)
        self.postgres.rows("UPDATE workflows_workflow SET next_firing_at = now() WHERE enabled")
        self.firings += 1
        fault(self)
        self.model.gate.set()
        eventually(self.has_settled, PATIENCE)

    def has_settled(self):
        time.sleep(0.2)
        for card, code in self.postgres.rows(
            "SELECT id, error ->> 'code' FROM board_card WHERE error IS NOT NULL"
        ):
            assert code == "interrupted"  # a turn that may have been paid for waits for a person
            self.api.post(f"cards/{card}/retry/")
            self.retries += 1
        return not self.column(
            "SELECT 1 FROM runs_run WHERE finished_at IS NULL "
            "UNION SELECT 1 FROM board_card WHERE error IS NOT NULL "
            "UNION SELECT 1 FROM workflows_workflow WHERE next_firing_at <= now()"
        )

    def let_work_go_on(self):
        self.model.gate.set()
        time.sleep(self.draw.random() * 0.3)

    def kill_workers(self):
        for _ in range(2):  # one in a call, one at any moment
            self.workers.pop(self.draw.choice(sorted(self.workers))).kill()
            self.let_work_go_on()
        self.hire()
        self.hire()

    def freeze_a_worker(self):
        name = self.model.held[0].worker
        self.workers[name].send_signal(signal.SIGSTOP)
        self.stale |= {call.reply for call in self.model.held if call.worker == name}
        self.model.gate.set()
        eventually(self.has_settled, PATIENCE)
        unmetered = "SELECT id FROM runs_usage WHERE input_tokens IS NULL"
        before, calls = self.ledger(), len(self.column(unmetered))
        self.workers[name].send_signal(signal.SIGCONT)
        eventually(lambda: len(self.column(unmetered)) < calls, PATIENCE)
        self.workers[name].terminate()  # once it has drained, it has written all that it will
        assert self.workers.pop(name).wait(PATIENCE) == 0
        assert self.ledger() == before
        self.hire()

    def ledger(self):
        tables = "runs_run", "runs_runstep", "runs_runevent", "board_card", "board_message"
        return [self.postgres.rows(f"SELECT * FROM {table} ORDER BY id") for table in tables]

    def flush_and_restart_redis(self):
        self.let_work_go_on()
        self.redis.flush()
        self.redis.stop()
        self.cards.append(self.api.add_card(step="in_progress").id)
        self.redis.start()

    def restart_postgres_under_replies(self):
        """It is away for longer than a lease, and no reply may be lost for that."""
        self.paid_for |= {call.reply for call in self.model.held}
        self.postgres.stop()
        self.model.gate.set()
        assert requests.get(f"{self.cluster.url}/healthz", timeout=60).status_code == 503
        time.sleep(LEASE)
        self.postgres.start()

    def restart_postgres_in_mid_work(self):
        self.let_work_go_on()
        self.postgres.restart()

    FAULTS = (
        restart_postgres_under_replies,
        flush_and_restart_redis,
        freeze_a_worker,
        restart_postgres_in_mid_work,
        kill_workers,
    )


@pytest.mark.processes
def test_no_run_is_lost_and_nothing_is_doubled(tmp_path):
    with (
        servers() as (postgres, redis, urls),
        GatedModel() as model,
        Cluster(
            tmp_path, KANDEV_LEASE=str(LEASE), KANDEV_SLOTS="1", **urls, **model_at(model)
        ) as cluster,
    ):
        chaos, faults = Chaos(cluster, postgres, redis, model), cycle(Chaos.FAULTS)
        size = min(MAX_IN_A_ROUND, max(RUNS // len(Chaos.FAULTS), CALLS_AT_ONCE) + 1)
        while (done := len(chaos.graph_runs) + len(chaos.cards)) < RUNS or chaos.firings < 5:
            print(f"{time.strftime('%X')} {(fault := next(faults)).__name__}, after {done} runs")
            chaos.play(fault, size)
        column = chaos.column

        assert column("SELECT username FROM auth_user") == ["operator"]
        graphs = dict(postgres.rows("SELECT id, status FROM runs_run WHERE kind = 'workflow'"))
        assert set(graphs.values()) == {"succeeded"}
        steps = "SELECT node FROM runs_runstep WHERE run_id = ANY(%s)"
        assert Counter(column(steps, chaos.graph_runs)) == dict.fromkeys(
            ["start", "write", "check", "exit"], len(chaos.graph_runs)
        )
        assert sorted(column("SELECT run_id FROM workflows_channelmessage")) == sorted(graphs)
        assert set(column("SELECT step FROM board_card")) == {"in_review"}
        replied = column("SELECT card_id FROM board_message WHERE role = 'agent'")
        assert sorted(replied) == chaos.cards
        assert len(column("SELECT id FROM runs_run WHERE cause = 'schedule'")) == chaos.firings

        texts = column("SELECT output FROM runs_runstep UNION SELECT text FROM board_message")
        kept = set(re.findall(r"Reply \d+\.", " ".join(texts)))
        assert chaos.paid_for <= kept
        assert chaos.stale
        assert not chaos.stale & kept
        assert "deadlock detected" not in postgres.log

        survivors = [cluster.web, *chaos.sweepers, *chaos.workers.values()]
        for service in survivors:
            service.wait_for("is ready|is serving")
            service.terminate()
        assert {service.wait(PATIENCE) for service in survivors} == {0}
        repeats = column("SELECT id FROM runs_runevent WHERE kind = 'repeated'")
        print(f"{done} runs, {chaos.firings} rounds, {len(repeats)} steps repeated,", end=" ")
        print(f"{chaos.retries} turns retried")
