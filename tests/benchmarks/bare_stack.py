"""Celery, and a Django view before it, with nothing else: python -m ... worker|web

The broker and the result backend are those that the environment names.
"""

import json
import logging
import os
import socket
import sys
from functools import cache

from celery import Celery

urlpatterns = []


def echo(value):
    return value


def call_model(url):
    request = {"model": "stand-in", "messages": [{"role": "user", "content": "Go."}]}
    client().post(f"{url}/chat/completions", json=request, headers={"Connection": "close"})


@cache
def client():
    import httpx2

    return httpx2.Client(trust_env=False)


def bare_app(config):
    app = Celery("bare", set_as_current=False)
    app.conf.update(config, worker_prefetch_multiplier=0, worker_enable_remote_control=False)
    app.task(name="echo", shared=False)(echo)
    app.task(name="call_model", shared=False, ignore_result=True)(call_model)
    return app


def worker(app):
    app.set_default()  # for the threads of its pool
    app.WorkController(
        pool_cls="threads",
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        ready_callback=lambda _: print("ready", flush=True),
    ).start()


def web(app):
    import uvicorn
    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.http import HttpResponse
    from django.urls import path

    def queue_a_call(request):
        app.send_task("call_model", [json.loads(request.body)], ignore_result=True)
        return HttpResponse()

    urlpatterns.append(path("", queue_a_call))
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"])
    config = uvicorn.Config(get_asgi_application(), lifespan="off", log_level="error")
    listening = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listening.getsockname()[1]}", flush=True)
    uvicorn.Server(config).run([listening])


if __name__ == "__main__":
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # or Celery would set Kandev up
    logging.basicConfig(level=logging.ERROR)
    {"worker": worker, "web": web}[sys.argv[1]](bare_app(json.loads(os.environ["BARE_CELERY"])))
