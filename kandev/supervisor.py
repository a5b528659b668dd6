"""`kandev up`: keeps the web app, the worker and local models alive, and sweeps."""

import http.client
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from django.utils.module_loading import import_string
from filelock import FileLock, Timeout

from kandev.access.exposure import require_allowed_hosts
from kandev.children import Child
from kandev.errors import Refusal
from kandev.links import base_url, new_login_link, remember_address, url_host
from kandev.roles import FIRST_OPERATOR

logger = logging.getLogger(__name__)

TICK = 1.0
GRACE = 3.0
PATIENCE_FOR_THE_LAST_SERVER = 3.0


class Supervisor:
    def __init__(self, host: str, port: int, say: Callable[[str], None]) -> None:
        self.host = host
        self.port = port
        self.say = say
        self.stopping = threading.Event()
        self.sweep = import_string("kandev.runs.sweeper.sweep")
        self.models_in_use = import_string("kandev.agents.roster.models_in_use")
        self.local_models = import_string("kandev.agents.local.supervisor.LocalModels")(say)

    def run(self) -> None:
        require_allowed_hosts(self.host)
        for signum in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signum, lambda *_: self.stopping.set())
        with _only_server_of_this_home():
            self.port = _free_port(self.host, self.port)
            remember_address(self.host, self.port)
            web = self._service("web", self.host, str(self.port))
            children = [web, self._service("worker")]
            try:
                for child in children:
                    child.start()
                if self._wait_until_serving(web):
                    self._greet()
                while not self.stopping.is_set():
                    self._tend(children)
                    self.stopping.wait(TICK)
            finally:
                for child in children:
                    child.terminate()
                self.local_models.stop()
                for child in children:
                    child.stop(GRACE)
        self.say("Kandev has stopped.")

    def _service(self, name: str, *arguments: str) -> Child:
        hosts = " ".join([*settings.ALLOWED_HOSTS, url_host(self.host)])
        env = {
            **os.environ,
            "KANDEV_HOME": str(settings.KANDEV_HOME),
            "KANDEV_ALLOWED_HOSTS": hosts,
        }
        # -P keeps a `board` or `workflows` folder in the current directory from being imported.
        return Child(name, [sys.executable, "-P", "-m", "kandev.services", name, *arguments], env)

    def _wait_until_serving(self, web: Child) -> bool:
        while not self.stopping.wait(0.05):
            if _is_healthy(url_host(self.host), self.port):
                return True
            if not web.running:
                raise Refusal("web_failed", "The web app did not start. Its error is above.")
        return False

    def _greet(self) -> None:
        self.say(f"Kandev is serving {base_url()} from {settings.KANDEV_HOME}. Ctrl-C stops it.")
        if operator := User.objects.filter(username=FIRST_OPERATOR, is_active=True).first():
            self.say(f"Sign in as {operator}: {new_login_link(operator)}")

    def _tend(self, children: list[Child]) -> None:
        for child in children:
            child.keep_alive()
        try:
            self.sweep()
            self.local_models.keep_serving(self.models_in_use())
        except Exception:  # a bad sweep must not take the web app and the worker down
            logger.exception("The sweep failed; trying again")
            connection.close()


@contextmanager
def _only_server_of_this_home() -> Iterator[None]:
    lock = FileLock(settings.KANDEV_HOME / "up.lock")
    try:
        lock.acquire(timeout=PATIENCE_FOR_THE_LAST_SERVER)
    except Timeout:
        raise Refusal(
            "already_running",
            f"Kandev is already serving {settings.KANDEV_HOME} at {base_url()}. "
            "Stop that one, or set another KANDEV_HOME.",
        ) from None
    try:
        yield
    finally:
        lock.release()


def _free_port(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise Refusal(
            "cannot_listen",
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --host or --port.",
        ) from error


def _is_healthy(host: str, port: int) -> bool:
    with closing(http.client.HTTPConnection(f"{host}:{port}", timeout=5)) as probe:
        try:
            probe.request("GET", "/healthz")
            return probe.getresponse().status == http.HTTPStatus.OK
        except (OSError, http.client.HTTPException):
            return False
