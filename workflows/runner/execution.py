"""Executing a claimed run: the machine decides, threads do the work, and each step is committed."""

import queue
import threading
import time
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from django.db import connection, transaction
from django.utils import timezone

from kandev.agents.calls import model_waiting_for
from kandev.runs import ledger
from kandev.runs.claims import Claim
from kandev.runs.models import Run
from kandev.runs.pausing import why_paused
from kandev.runs.processes import end_abandoned_groups
from workflows.compiler.ir import AgentStep
from workflows.runner import journal
from workflows.runner.agent_steps import model_spec, take_turn
from workflows.runner.changes import Attempt, Dropped, Started
from workflows.runner.command_steps import run_command
from workflows.runner.machine import Work

POLL = 0.2  # seconds between looks for an answer, a cancellation or a ready model
LONGEST_NAP = 2.0  # a longer wait gives up the worker
MOST_AT_ONCE = 64


class _Job(NamedTuple):
    thread: threading.Thread
    stop: threading.Event


def execute_run(claim: Claim) -> None:
    end_abandoned_groups(claim.run.pk)
    _Execution(claim).go()


def run_waiting_for(run: Run) -> str | None:
    spec = run.checkpoint.get("held_for_model")
    return None if spec is None else model_waiting_for(spec)


class _Execution:
    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.run = claim.run
        self.machine = journal.load_machine(claim.run)
        self.jobs: dict[int, _Job] = {}
        self.arrivals: queue.SimpleQueue[tuple[int, Attempt | Exception]] = queue.SimpleQueue()

    def go(self) -> None:
        machine = self.machine
        machine.checkpoint.held_for_model = None
        machine.recover()
        try:
            self._take_answers()
            self._commit()
            while machine.ending is None:
                if self._take_arrival(0) or self._advance():
                    self._commit()
                elif self._has_reason_to_stay():
                    self._wait()
                elif self._let_go():
                    return
        finally:
            for job in self.jobs.values():
                job.stop.set()
            # A command ends at once. A call is left to finish, so that it can be metered.
            for job in self.jobs.values():
                job.thread.join()

    def _advance(self) -> bool:
        return self.machine.advance(time.time(), self._may_start)

    def _may_start(self, step: Work) -> bool:
        if len(self.jobs) >= MOST_AT_ONCE or why_paused():
            return False
        if not isinstance(step, AgentStep):
            return True
        spec = model_spec(step, self.run.order)
        if model_waiting_for(spec):
            self.machine.checkpoint.held_for_model = spec
            return False
        return True

    def _commit(self) -> None:
        machine, changes = self.machine, self.machine.drain()
        with transaction.atomic():
            self.claim.save_checkpoint(machine.checkpoint.to_json())
            journal.record(self.run, machine.program, changes)
            if machine.ending and machine.ending.code:
                ledger.fail(self.run, ledger.Failure(*machine.ending))
            elif machine.ending:
                ledger.succeed(self.run)
                self._write_state_file()
        for change in changes:
            if isinstance(change, Started) and not machine.ending:
                self._launch(change)
            elif isinstance(change, Dropped) and change.cursor in self.jobs:
                self.jobs[change.cursor].stop.set()

    def _launch(self, started: Started) -> None:
        stop = threading.Event()
        thread = threading.Thread(target=self._work, args=(started, stop), daemon=True)
        self.jobs[started.cursor] = _Job(thread, stop)
        thread.start()

    def _work(self, started: Started, stop: threading.Event) -> None:
        program, step = self.machine.program, started.step
        outcome: Attempt | Exception
        try:
            if isinstance(step, AgentStep):
                outcome = take_turn(self.claim, program, step, started.trail)
            else:
                outcome = run_command(self.claim, program, step, started.texts, stop)
        except Exception as error:
            outcome = error
        finally:
            connection.close()
        self.arrivals.put((started.cursor, outcome))

    def _take_arrival(self, patience: float) -> bool:
        try:
            cursor, outcome = self.arrivals.get(timeout=patience)
        except queue.Empty:
            return False
        if self.jobs.pop(cursor).stop.is_set():
            return False
        if isinstance(outcome, Attempt):
            self.machine.complete(cursor, outcome, time.time())
        elif isinstance(outcome, ledger.Failure):
            self.machine.abort(outcome.code, outcome.message)
        else:
            raise outcome
        return True

    def _take_answers(self) -> bool:
        answers = journal.answered(self.run, self.machine)
        for question in answers:
            if self.machine.ending is None:
                self.machine.answer(question.number, question.choice, question.text)
        return bool(answers)

    def _has_reason_to_stay(self) -> bool:
        wake = self.machine.next_wake
        is_soon = wake is not None and wake - time.time() <= LONGEST_NAP
        return is_soon or len(self.jobs) >= MOST_AT_ONCE or bool(self.machine.in_phase("working"))

    def _wait(self) -> None:
        wake = self.machine.next_wake
        patience = POLL if wake is None else min(POLL, max(0.0, wake - time.time()))
        if self._take_arrival(patience) or self._take_answers():
            self._commit()
        else:
            self.claim.confirm()

    def _let_go(self) -> bool:
        """False if an answer has just come. The lock keeps one from slipping in between."""
        machine = self.machine
        with self.claim.writing():
            is_idle = not self._take_answers()
            if is_idle and machine.in_phase("ready"):
                self.claim.save_checkpoint(machine.checkpoint.to_json())
                ledger.requeue(self.run)
            elif is_idle:
                wake = machine.next_wake
                wake_at = None if wake is None else datetime.fromtimestamp(wake, UTC)
                ledger.suspend(self.run, self._waiting_for(wake_at), wake_at)
                self._write_state_file()
        if not is_idle:
            self._commit()
        return is_idle

    def _waiting_for(self, wake_at: datetime | None) -> str:
        steps = self.machine.program.steps
        if asking := [f"'{steps[each.node].name}'" for each in self.machine.in_phase("asking")]:
            return f"Waiting for a person to answer at {', '.join(dict.fromkeys(asking))}."
        return f"Waiting until {timezone.localtime(wake_at):%Y-%m-%d %H:%M:%S %Z}."

    def _write_state_file(self) -> None:
        transaction.on_commit(partial(journal.write_state_file, self.run.pk))
