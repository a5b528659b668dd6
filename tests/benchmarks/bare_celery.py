"""Celery and nothing else, on the broker and the result backend that the environment names."""

import json
import os

from celery import Celery


def echo(value):
    return value


def bare_app(config):
    app = Celery("bare", set_as_current=False)
    app.conf.update(config, worker_prefetch_multiplier=0, worker_enable_remote_control=False)
    app.task(name="echo", shared=False)(echo)
    return app


if __name__ == "__main__":
    bare_app(json.loads(os.environ["BARE_CELERY"])).WorkController(
        pool_cls="threads", without_gossip=True, without_mingle=True, without_heartbeat=True
    ).start()
