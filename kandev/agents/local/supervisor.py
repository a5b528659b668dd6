import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from kandev.agents.local.status import Status, status_file
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.specs import split_spec
from kandev.server.children import Backoff, Child

CHOOSE_ANOTHER = (
    "To use another model, connect it on the Agents page, or set KANDEV_MODEL to "
    "openai:<model>, anthropic:<model>, "
    "local:<hub name, folder or .gguf file> or none."
)
GRACE = 1.0
FIRST_RETRY = 30.0
MAX_RETRY_DELAY = 900.0


class LocalModels:
    def __init__(
        self, report: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._report = report
        self._clock = clock
        self._servers: dict[str, _Server] = {}

    def keep_serving(self, specs: Iterable[str]) -> None:
        """Start, restart and stop servers to match `specs`. Never blocks, so call it often."""
        names = _local_names(specs)
        for name in self._servers.keys() - names:
            self._servers.pop(name).stop()
        for name in names - self._servers.keys():
            self._servers[name] = _Server(name, self._report, self._clock)
        for server in self._servers.values():
            server.tend()

    def stop(self) -> None:
        self.keep_serving([])


class _Server:
    def __init__(
        self, name: str, report: Callable[[str], None], clock: Callable[[], float]
    ) -> None:
        self._name = name
        self._report = report
        self._file = status_file(name)
        self._backoff = Backoff(FIRST_RETRY, MAX_RETRY_DELAY, clock)
        self._child: Child | None = None
        self._reported: tuple[str, int] | None = None

    def tend(self) -> None:
        if self._child is None:
            if self._backoff.is_over:
                self._start()
        elif not self._child.running:
            self._recover(self._child)
        elif status := self._file.current():
            self._announce(status)

    def stop(self) -> None:
        if self._child:
            self._child.stop(GRACE)
        self._child = None
        self._file.withdraw()

    def _start(self) -> None:
        self._file.publish(Status("starting", f"Starting the local model {self._name}."))
        module = "kandev.agents.local.server"
        argv = [sys.executable, "-P", "-m", module, self._name, str(self._file.path)]
        self._child = Child(self._name, argv, log_path=self._file.log_path)
        self._child.start()

    def _recover(self, child: Child) -> None:
        self.stop()
        last = self._file.last()
        if last.state == "ready":
            self._report(f"The local model {self._name} stopped. Starting it again.")
            self._backoff.reset()
            self._reported = None
            self._start()
            return
        crash = (
            f"The local model {self._name} stopped before it was ready (exit code "
            f"{child.exit_code}). Memory may be short; see {child.log_path}."
        )
        cause = last.sentence if last.state == "failed" else crash
        self._file.publish(Status("failed", f"{cause} Connect another on the Agents page."))
        self._report(f"{cause} Trying again in {self._backoff.begin():g} s. {CHOOSE_ANOTHER}")

    def _announce(self, status: Status) -> None:
        """Reports each change of state, and every 10% of progress."""
        milestone = (status.state, int(10 * (status.fraction or 0)))
        if status.state in ("starting", "failed") or milestone == self._reported:
            return
        self._report(status.sentence)
        if status.state == "downloading" and self._reported is None:
            self._report(f"This happens once, and work that needs it waits. {CHOOSE_ANOTHER}")
        self._reported = milestone


def _local_names(specs: Iterable[str]) -> set[str]:
    names = set()
    for text in specs:
        with suppress(ValueError):  # an invalid name is reported when the model is called
            spec = split_spec(text or current_provider().model)
            if spec.provider == "local":
                names.add(spec.name)
    return names
