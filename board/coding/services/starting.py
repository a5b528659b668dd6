"""Runs the preflight checks and starts a coding run. A refused start leaves nothing behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import transaction

from board.coding.confinement import trusted_root
from board.coding.loop import transitions
from board.coding.loop.transitions import Dispatch, to_worker
from board.coding.models import CodingRun, Cycle, State, Work
from board.coding.schemas.config import INVALID_CONFIG, PROJECT_FILE, over_global, read_layer
from board.coding.schemas.plans import INVALID_PLAN, WorkflowPlanV1
from board.coding.schemas.reading import invalid, parse
from board.coding.services import sessions
from board.coding.vcs.base import VcsError
from board.coding.vcs.registry import find_root, open_working_copy
from board.coding.vcs.scope import normalize_scope
from board.services.transactions import lock_board_of
from kandev.access.roles import RUN_PROGRAMS, Actor
from kandev.agents.executors.base import ExecutorConfig, ExecutorMissing
from kandev.agents.executors.registry import probe
from kandev.agents.executors.settings import require_readable
from kandev.agents.models import Teammate
from kandev.exceptions import Conflict, Refusal
from kandev.runs import ledger
from kandev.runs.models import Kind
from kandev.runs.retention import KEPT
from kandev.runs.working_copies import exclusive_working_copy, require_unused

DEFAULT_EXECUTOR = "reasonix"


@dataclass(frozen=True)
class Order:
    plan: WorkflowPlanV1
    executor: str = DEFAULT_EXECUTOR
    teammate: Teammate | None = None  # a coding agent, whose executor and settings are used
    max_cycles: int | None = None
    vcs: str | None = None
    task: str = ""
    is_new_task: bool = False


def start(
    order: Order,
    folder: Path,
    actor: Actor,
    dispatch: Dispatch = to_worker,
    card_id: int | None = None,
) -> CodingRun:
    actor.require(RUN_PROGRAMS, "start a coding agent")
    with _vcs_errors_as_conflicts():
        vcs, root = find_root(folder, order.vcs)
    if settings.KANDEV_HOME.is_relative_to(root):
        message = f"KANDEV_HOME is inside {root}, so the run's records would count as changes."
        raise Refusal("home_in_working_copy", f"{message} Work in another folder, or move it.")
    require_unused(root, card_id)
    coding = settings_for(order, root, vcs)
    config = sessions.config_of(coding)
    version = probe_executor(coding.executor, config, root)
    if not order.is_new_task:
        coding.handle = sessions.bound_handle(order.task, root, coding.executor, config)
    with _scratch_store() as store:
        with _vcs_errors_as_conflicts():
            coding.baseline = open_working_copy(root, store, vcs).capture()
        with transaction.atomic():
            _open(coding, root, actor, card_id)
            if order.is_new_task:
                sessions.forget_task(order.task, root)
            log_start(coding, version)
            transitions.count_turn(coding, actor)
            # A rolled-back run may have had the same id.
            shutil.rmtree(coding.run.folder, ignore_errors=True)
            store.rename(coding.run.folder)
            transitions.begin(coding, Work.EXECUTE, State.EXECUTING, dispatch)
    return coding


def settings_for(order: Order, root: Path, vcs: str) -> CodingRun:
    project = read_layer(root / PROJECT_FILE)
    config, teammate = over_global(read_layer(trusted_root(root) / PROJECT_FILE)), order.teammate
    if teammate and not teammate.executor:
        message = f"teammate: '{teammate.pk}' is played by a model. Name a coding agent."
        raise Refusal("not_a_coding_agent", message)
    chosen = _config_of(teammate) if teammate else config.of(order.executor)
    return CodingRun(
        frozen_plan={**order.plan.to_json(), "scope": scope_of(order.plan, root)},
        executor=teammate.executor if teammate else order.executor,
        teammate=teammate.pk if teammate else "",
        executor_config=chosen.model_dump(mode="json", by_alias=True),
        model=chosen.model or "",
        verification_timeout=config.verification_timeout_seconds
        or settings.KANDEV_COMMAND_DEADLINE,
        max_cycles=order.max_cycles or config.max_cycles,
        project_config={"first": project, "latest": project},
        vcs=vcs,
        task=order.task,
    )


def _config_of(teammate: Teammate) -> ExecutorConfig:
    subject = f"The coding settings of '{teammate.pk}'"
    config = parse(ExecutorConfig, teammate.executor_config, INVALID_CONFIG, subject)
    try:
        require_readable(config, teammate.name)
    except ledger.Failure as failure:
        raise Refusal(failure.code, failure.message) from failure
    return config


def scope_of(plan: WorkflowPlanV1, root: Path) -> list[str]:
    scope = []
    for index, entry in enumerate(plan.scope):
        try:
            scope += normalize_scope([entry], root)
        except VcsError as error:
            raise invalid(INVALID_PLAN, "The plan", {f"scope[{index}]": error.message}) from error
    return list(dict.fromkeys(scope))


def probe_executor(executor: str, config: ExecutorConfig, root: Path) -> str:
    try:
        return probe(executor, config, root)
    except ExecutorMissing as missing:
        raise Refusal("executor_missing", str(missing)) from missing


def _open(coding: CodingRun, root: Path, actor: Actor, card_id: int | None) -> None:
    if card_id:
        lock_board_of(card_id)
    with exclusive_working_copy(root, card_id):
        coding.run = ledger.open_run(
            Kind.CODING,
            announce=False,
            card_id=card_id,
            working_copy=str(root),
            started_by=actor.user,
            order={"title": coding.plan.title, "executor": coding.executor},
            checkpoint={KEPT: True},
        )
    coding.save(force_insert=True)
    Cycle.objects.create(coding=coding, number=1, purpose=Cycle.Purpose.IMPLEMENT)


def log_start(coding: CodingRun, version: str) -> None:
    text = f"{coding.executor} ({version}), model {coding.model or 'default'}, mode {coding.vcs}"
    transitions.log_event(coding, "workflow_started", text)
    if coding.handle:
        transitions.log_event(
            coding, "session_reused", f"{coding.handle}, of the task {coding.task}"
        )


@contextmanager
def _scratch_store() -> Iterator[Path]:
    """Yields a temporary folder for the baseline, since the run has no id or folder yet."""
    runs = settings.KANDEV_HOME / "runs"
    runs.mkdir(exist_ok=True)
    store = Path(tempfile.mkdtemp(prefix="starting-", dir=runs))
    try:
        yield store
    finally:
        shutil.rmtree(store, ignore_errors=True)


@contextmanager
def _vcs_errors_as_conflicts() -> Iterator[None]:
    try:
        yield
    except VcsError as error:
        raise Conflict(error.code, error.message) from error
