"""What the board and the lists cost as the database grows."""

import os
import statistics
import time
from itertools import islice

import django

STEPS = ("todo", "in_progress", "in_review", "done")
EVENTS_A_RUN = 10
ROUNDS = 25
LISTS = ("/", "/needs-you/", "/runs/", "/api/v1/cards/", "/api/v1/runs/", "/api/v1/runs/1/events/")


def grow_to(cards):
    """As many runs as cards, each with its events."""
    from django.db import connection, transaction
    from django.utils import timezone

    from board.models import Card
    from kandev.runs.models import Run

    first, now = Card.objects.count() + 1, timezone.now()
    numbers = iter(range(first, cards + 1))
    with transaction.atomic(), connection.cursor() as cursor:
        while batch := list(islice(numbers, 5_000)):
            Card.objects.bulk_create(
                Card(id=n, title=f"Card {n}", workflow_id="board", step=STEPS[n % 4]) for n in batch
            )
            Run.objects.bulk_create(
                Run(id=n, kind="turn", status="succeeded", card_id=n, finished_at=now)
                for n in batch
            )
        for _ in range(EVENTS_A_RUN):
            cursor.execute(
                "INSERT INTO runs_runevent (run_id, kind, text, created_at) "
                "SELECT id, 'started', '', created_at FROM runs_run WHERE id >= %s",
                [first],
            )


def cost(client, path):
    """The median processor time, and the number of queries."""
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    count, times = len(queries), []
    for _ in range(ROUNDS):
        began = time.process_time()
        client.get(path)
        times.append(time.process_time() - began)
    return statistics.median(times), count


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.contrib.auth.models import User
    from django.test import Client

    from kandev.home import prepare_home

    prepare_home()
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.get())
    costs = {}
    for cards, paths in ((50, ["/"]), (1_000, LISTS), (5_000, ["/"]), (100_000, LISTS)):
        grow_to(cards)
        costs |= {(cards, path): cost(client, path) for path in paths}
    for path, few, many in (("/", 50, 5_000), *((path, 1_000, 100_000) for path in LISTS)):
        (small, queries), (large, more) = costs[few, path], costs[many, path]
        print(
            f"{path}: {many:,} cards cost {large / small:.2f} times what {few:,} do (target 2): "
            f"{1000 * large:.1f} and {1000 * small:.1f} ms, {more} and {queries} queries"
        )


if __name__ == "__main__":
    main()
