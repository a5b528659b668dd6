"""A worker's hold on a run: won by one UPDATE, kept by a lease, and checked at every write."""

import copy
import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Self

from django.conf import settings
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from kandev.database import is_passing, persistently, release_connection, skip_the_line
from kandev.logs import about_run
from kandev.prepared import Prepared
from kandev.runs import ledger, signals
from kandev.runs.kinds import find_kind
from kandev.runs.ledger import Failure
from kandev.runs.models import Run, Status
from kandev.statements import update

logger = logging.getLogger(__name__)

RENEWALS_A_LEASE = 3


class LostClaim(Exception):
    """The run was cancelled or taken over. Whoever held it must write nothing more."""


class Claim:
    def __init__(self, run: Run, is_awaited: bool = False) -> None:
        self.run = run
        self._is_awaited = is_awaited  # by a caller, so no worker could take it over
        self.token = run.claim_token
        self._stop = threading.Event()
        self.node = ""  # with `visit`, the step to which its calls are put down
        self.visit: int | None = None

    @classmethod
    def take(cls, run_id: int) -> Self | None:
        held = _held_now()
        if not update(Run, {"id": run_id, "status": Status.PENDING}, **held):
            return None
        run = find_run.first(run_id)
        if run is None or run.claim_token != held["claim_token"]:
            return None
        ledger.log(run, "started")
        return cls(run)

    @classmethod
    def open(cls, kind: str, **fields: Any) -> Self:
        """A new run that the caller executes itself."""
        run = Run.objects.create(kind=kind, **_held_now(), **fields)
        ledger.log(run, "started")
        return cls(run, is_awaited=True)

    def until(self, stop: threading.Event, node: str = "", visit: int | None = None) -> Self:
        """The claim for one part of the work, which is also lost once `stop` is set."""
        part = copy.copy(self)
        part._stop, part.node, part.visit = stop, node, visit
        return part

    @contextmanager
    def writing(self) -> Iterator[None]:
        with transaction.atomic():
            signals.locking.send(Run, run=self.run)
            self.lock()
            yield

    def lock(self) -> None:
        """Opens a transaction that touches the ledger alone, and so needs no board's lock."""
        self._update(status=Status.RUNNING)  # changes nothing

    def save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """One UPDATE that also proves the claim, so it can open a transaction like `lock`."""
        self._update(checkpoint=checkpoint)
        self.run.checkpoint = checkpoint

    def confirm(self) -> None:
        """For a loop that waits, so it also gives up the connection until the next look."""
        if self._stop.is_set() or persistently(partial(_token_of, self.run.pk)) != [(self.token,)]:
            raise LostClaim
        release_connection()

    def update_if_held(self, **fields: Any) -> bool:
        return bool(update(Run, {"id": self.run.pk, "claim_token": self.token}, **fields))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Renew the lease while the block runs, and fail the run if the block raises."""
        with about_run(self.run.pk), self._renewed():
            yield

    @contextmanager
    def _renewed(self) -> Iterator[None]:
        done = threading.Event()
        renewer = threading.Thread(
            target=copy_context().run, args=[self._renew_until, done], daemon=True
        )
        renewer.start()
        try:
            yield
        except LostClaim:
            raise
        except Failure as failure:
            self._fail(failure)
            raise
        except Exception as error:
            kind = None if self._is_awaited else find_kind(self.run.kind)
            if is_passing(error) and kind and not kind.resumable and persistently(self._hand_back):
                raise LostClaim from error
            is_away = isinstance(error, OperationalError | InterfaceError) or is_passing(error)
            if is_away and kind and kind.resumable:
                raise  # a database that was busy or restarting is a crash: the lease runs out
            message = "Kandev hit a fault of its own. The cause is in kandev.log."
            self._fail(Failure("internal_error", message))
            raise
        finally:
            done.set()
            renewer.join()

    def _update(self, **fields: Any) -> None:
        if self._stop.is_set() or not self.update_if_held(**fields):
            raise LostClaim

    def _hand_back(self) -> bool:
        """Only a run that has spent nothing may begin again."""
        with self.writing():
            if is_unspent := not self.run.calls.exists():
                ledger.requeue(self.run)
        return is_unspent

    def _fail(self, failure: Failure) -> None:
        with suppress(LostClaim), self.writing():
            ledger.fail(self.run, failure)

    def _renew_until(self, done: threading.Event) -> None:
        skip_the_line()
        while not done.wait(settings.KANDEV_LEASE / RENEWALS_A_LEASE):
            try:
                connection.ensure_connection()  # which may take longer than a lease
                if not self.update_if_held(lease_expires_at=_lease_end()):
                    return
            except DatabaseError:
                logger.exception("Could not renew the lease of run %s", self.run.pk)
            finally:
                connection.close()


@Prepared
def find_run(run_id: int) -> QuerySet[Run]:
    return Run.objects.filter(pk=run_id)


@Prepared
def _token_of(run_id: int) -> QuerySet[Run, tuple[uuid.UUID | None]]:
    return Run.objects.filter(pk=run_id).values_list("claim_token")


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.KANDEV_LEASE)


def _held_now() -> dict[str, Any]:
    return {
        "status": Status.RUNNING,
        "claim_token": uuid.uuid4(),
        "lease_expires_at": _lease_end(),
        "waiting_for": "",
    }
