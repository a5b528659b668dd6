"""Following a running program: its log, its events, and every reason to end it."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable
from typing import IO, NamedTuple

from kandev.agents.executors.adapter import Adapter
from kandev.agents.executors.metering import Meter
from kandev.agents.executors.progress import printable
from kandev.agents.executors.redacting import Redactor
from kandev.runs.claims import Claim

POLL = 0.02
BETWEEN_REPORTS = 0.25
LONGEST_LOG = 64 * 1024 * 1024  # bytes of one turn; past it, only the end is added
KEPT_END = 256 * 1024
KEPT_COMPLAINT = 4_000
CHUNK = 1024 * 1024  # more than a pipe holds, so that one read empties it


class CappedLog:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._size = 0
        self._end = bytearray()

    def add(self, chunk: bytes) -> None:
        room = max(LONGEST_LOG - self._size, 0)
        self._size += len(chunk)
        self._file.write(chunk[:room])
        self._file.flush()
        self._end += chunk[room:]
        del self._end[:-KEPT_END]

    def finish(self) -> None:
        if (lost := self._size - LONGEST_LOG - len(self._end)) > 0:
            self._file.write(f"\n[… {lost:,} bytes cut …]\n".encode())
        self._file.write(self._end)


class _Stream(NamedTuple):
    reader: Callable[[bytes], None]
    redactor: Redactor


class Watch:
    def __init__(self, claim: Claim, adapter: Adapter, meter: Meter, log: CappedLog) -> None:
        self._claim, self._adapter, self._meter, self._log = claim, adapter, meter, log
        self._job, self._progress = adapter.job, adapter.progress
        self._started_at = self._heard_at = time.monotonic()
        self._report_at = self._silence = 0.0
        self._told_handle: str | None = None
        self._told_text = ""
        self._stderr = b""

    @property
    def complaint(self) -> str:
        """The end of standard error."""
        return printable(self._stderr.decode(errors="replace")).strip()

    def follow(self, process: subprocess.Popen[bytes]) -> None:
        """Until it exits, whatever it left behind, or until it must be ended."""
        assert process.stdout is not None
        assert process.stderr is not None
        out = _Stream(self._adapter.feed, Redactor(self._adapter.turn.env))
        err = _Stream(self._keep_complaint, Redactor(self._adapter.turn.env))
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, out)
            pipes.register(process.stderr, selectors.EVENT_READ, err)
            while process.poll() is None and self._adapter.attend():
                self._read(pipes, POLL)
                self._tell_handle()
                if fault := self._reason_to_end():
                    self._progress.error = fault
                    return
                if time.monotonic() > self._report_at:
                    self._claim.confirm()
                    self._tell_progress()
            self._read(pipes, 0)
        for stream in (out, err):
            self._take(stream, stream.redactor.rest())
        self._adapter.feed(b"")

    def tell_the_rest(self) -> None:
        self._claim.confirm()
        self._tell_handle()
        self._tell_progress()

    def _read(self, pipes: selectors.BaseSelector, patience: float) -> None:
        for key, _ in pipes.select(patience):
            if chunk := os.read(key.fd, CHUNK):
                self._take(key.data, key.data.redactor.clean(chunk))
                self._heard_at = time.monotonic()
            else:
                pipes.unregister(key.fileobj)
        # Time spent on Kandev's own work is not the program's silence.
        self._silence = time.monotonic() - self._heard_at

    def _take(self, stream: _Stream, chunk: bytes) -> None:
        if chunk:
            self._log.add(chunk)
            stream.reader(chunk)

    def _keep_complaint(self, chunk: bytes) -> None:
        self._stderr = (self._stderr + chunk[-KEPT_COMPLAINT:])[-KEPT_COMPLAINT:]

    def _reason_to_end(self) -> tuple[str, str] | None:
        title, timeout = self._adapter.title, self._adapter.config.timeout_seconds
        wanted, given = self._job.handle, self._progress.handle
        limit = self._meter.record(self._progress)
        if self._job.stop.is_set():
            return "cancelled", f"{title} was ended."
        if wanted and given and given != wanted:
            return lost_conversation(title, wanted)
        if limit and not self._progress.is_finished:
            return "budget_exceeded", f"{title} was ended: it passed {limit}. Raise that to go on."
        if (longest := self._job.longest_seconds) and time.monotonic() > self._started_at + longest:
            return "timeout", f"{title} was ended after {longest:g} s."
        if self._silence > timeout:
            return "timeout", (
                f"{title} printed nothing for {timeout:g} s, and was ended. "
                "If it needs longer, raise timeoutSeconds."
            )
        return None

    def _tell_handle(self) -> None:
        handle = self._progress.handle
        if handle and handle != self._told_handle and self._job.handle in (None, "", handle):
            self._told_handle = handle
            self._job.on_handle(handle)

    def _tell_progress(self) -> None:
        while self._progress.activities:
            self._job.on_activity(self._progress.activities.popleft())
        if self._progress.text != self._told_text:
            self._told_text = self._progress.text
            self._job.on_text(printable(self._told_text))
        self._report_at = time.monotonic() + BETWEEN_REPORTS


def lost_conversation(title: str, handle: str) -> tuple[str, str]:
    return "session_missing", f"{title} did not resume the conversation {handle}: it began another."
