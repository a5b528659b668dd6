"""kombu's filesystem transport, made safe against a writer that is slow or killed.

The stock channel creates a message's file before filling it, which crashes a consumer that
reads it in between, and keeps its routing table in a file with the same fault.
"""

import json
import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):
    # Without fan-out, bindings stay in memory, and each process declares its own.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]

    def _folder(self, queue: str) -> Path:
        return Path(self.transport_options["folder"], queue)

    def _messages(self, queue: str) -> list[str]:
        try:
            return [name for name in os.listdir(self._folder(queue)) if name.endswith(".msg")]  # noqa: PTH208
        except FileNotFoundError:
            return []

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        folder = self._folder(queue)
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{time.time_ns()}-{uuid.uuid4().hex}.partial"
        partial.write_text(dumps(message))
        partial.rename(partial.with_suffix(".msg"))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in sorted(self._messages(queue)):
            path = self._folder(queue) / name
            try:
                content = path.read_bytes()
                path.unlink()  # of two consumers, only one gets past this
                return loads(content)
            except (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError):
                continue  # taken, or torn by a power cut; the sweeper sends it again
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        names = self._messages(queue)
        for name in names:
            (self._folder(queue) / name).unlink(missing_ok=True)
        return len(names)


class Transport(filesystem.Transport):
    Channel = Channel
