"""Web, worker and sweeper processes that run apart, as on a team's server."""

import re
import subprocess
from itertools import count

from tests.support.api import Api
from tests.support.server import Kandev
from tests.support.work import eventually

PATIENCE = 300


class Service(subprocess.Popen):
    def __init__(self, kandev, arguments, log):
        self.log = log
        with log.open("w") as output:
            super().__init__(kandev.argv(*arguments), env=kandev.env, stdout=output, stderr=output)

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, pattern="is ready"):
        def said():
            assert self.poll() is None, self.output
            return re.search(pattern, self.output)

        return eventually(said, PATIENCE)


class Cluster:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = settings
        self.services = []
        self._numbers = count()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for service in self.services:
            service.kill()
            service.wait()
            if failure:
                print(f"{service.log.name}:\n{service.output[-3000:]}")

    def host(self, home="home", **settings):
        """A home of another name stands for another host."""
        return Kandev(self.folder / home, **self.settings | settings)

    def start(self, *arguments, **settings):
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.out"
        self.services.append(Service(self.host(**settings), arguments, log))
        return self.services[-1]

    def serve(self):
        """Starts the web app, and gives the operator's API."""
        self.web = self.start("web", "--port", 0)
        token = self.host().token
        self.url = self.web.wait_for(r"serving (\S+)\.\n")[1]
        return Api.at(self.url, token)


def model_at(stand_in):
    return {"KANDEV_MODEL": "openai:stand-in", "KANDEV_MODEL_URL": stand_in.url}
