import warnings
from typing import Any

from django.conf import settings

from kandev.commands import HomeCommand
from kandev.runs.kinds import registered_queues


class Command(HomeCommand):
    help = "Run a Celery worker for every run kind. `kandev up` starts one by itself."

    def handle(self, *args: Any, **options: Any) -> None:
        from celery.exceptions import SecurityWarning

        from kandev.celery import app

        # Its warning about running as root concerns pickled messages, and these are JSON.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        queues = registered_queues()
        # A thread more than the slots, so that a message never waits behind one for a full kind.
        threads = len(queues) * settings.KANDEV_SLOTS + 1
        app.worker_main(
            [
                "--quiet",
                "worker",
                "--pool=threads",
                f"--concurrency={threads}",
                f"--queues={','.join(queues)}",
                "--without-gossip",
                "--without-mingle",
                "--without-heartbeat",
            ]
        )
