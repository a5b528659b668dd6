"""The one way to write a workflow. The API, the admin, imports and apply all come through here."""

from collections.abc import Collection, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Lower
from django.utils.text import slugify

from kandev.access import audit
from kandev.access.roles import ARM, FIRST_OPERATOR, RUN_PROGRAMS, Actor
from kandev.agents.executors.unsupervised import require_coding_permission
from kandev.exceptions import Gone
from kandev.runs.ledger import cancel_run
from kandev.runs.models import Run
from workflows import signals
from workflows.definitions.children import runs_programs, written_children
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline
from workflows.editing.source_text import preserved_source
from workflows.exceptions import ConfirmationRequired, VersionConflict, WorkflowInvalid
from workflows.locks import lock_names, lock_workflow
from workflows.models import Workflow, WorkflowVersion
from workflows.runner.tools.arguments import authorize_tools
from workflows.runner.tools.handled_items import forget_workflow
from workflows.services.agent_token_rules import (
    require_may_change,
    require_may_delete,
    require_may_grant_tools,
)
from workflows.services.directory import current_directory, teammates_at_work_in
from workflows.services.stored_stages import with_stored_stages
from workflows.validation.checking import Report, check
from workflows.validation.problems import Problem

# These are routes beside `workflows/<id>/`.
RESERVED_IDS = {"analyze", "draft", "import", "new"}
MAX_STEM_LENGTH = 60


@dataclass(frozen=True)
class Change:
    draft: Draft
    workflow_id: str | None = None  # None creates a workflow
    version: int | None = None  # the one that the author started from
    partial: bool = False  # keys that the draft lacks keep their stored values
    confirm: Collection[str] = ()  # the identities of the warnings that the author accepts
    confirm_all: bool = False
    move_cards: Mapping[str, str] = field(default_factory=dict)  # from deleted steps, by id
    bound_loops: int | None = None
    renamed_steps: Mapping[str, str] = field(default_factory=dict)  # each new id, by the old


@transaction.atomic
def save_workflow(change: Change, actor: Actor) -> Workflow:
    stored = lock_workflow(change.workflow_id) if change.workflow_id else None
    if stored is None or change.draft.data.get("name", stored.name) != stored.name:
        lock_names()
    report = vet(change, actor, stored)
    assert report.definition is not None
    assert report.kind is not None
    previous = stored.current if stored else None
    definition = report.definition.to_json()

    workflow = stored or Workflow(id=_new_id(report.definition.name), owner=_owner(actor))
    workflow.name, workflow.kind = report.definition.name, report.kind
    if _schedules(previous.definition if previous else {}) != _schedules(definition):
        workflow.disarmed_because = _why_off(workflow, definition, actor)
        workflow.enabled, workflow.next_firing_at = False, None
    workflow.save(force_insert=stored is None)

    source_text, source_format = _source(change.draft, definition, previous)
    workflow.latest = workflow.versions.create(
        number=previous.number + 1 if previous else 1,
        definition=definition,
        source_text=source_text,
        source_format=source_format,
        author=actor.user,
    )
    workflow.save(update_fields=["latest"])
    for cycle in report.introduced:
        detail = f"Version {workflow.latest.number}, through '{cycle.step_name}' ({cycle.identity})"
        audit.record(actor, "confirmed", f"a cycle in workflow {workflow.pk}", detail)
    if previous:
        signals.revised.send(
            Workflow,
            workflow=workflow,
            previous=previous.parsed,
            move_cards=change.move_cards,
            renamed_steps=change.renamed_steps,
        )
    return workflow


def restore_version(workflow_id: str, number: int, actor: Actor, **options: Any) -> Workflow:
    """Saves an old version as the newest. `options` are those of a `Change`."""
    old = WorkflowVersion.objects.filter(workflow=workflow_id, number=number).first()
    if old is None:
        raise Gone("not_found", f"'{workflow_id}' has no version {number}.")
    draft = Draft(old.definition, source_format=old.source_format, source_text=old.source_text)
    return save_workflow(Change(draft, workflow_id, **options), actor)


def delete_workflow(workflow_id: str, actor: Actor) -> None:
    with transaction.atomic():
        workflow = lock_workflow(workflow_id)
        require_may_delete(workflow, actor)
        signals.deleting.send(Workflow, workflow=workflow)
        for run in Run.objects.live().select_for_update().filter(workflow_id=workflow_id):
            cancel_run(run, "Its workflow was deleted.")
        forget_workflow(workflow_id)
        workflow.delete()


def named(name: str) -> QuerySet[Workflow]:
    """Returns a query for the workflow with this name, ignoring case."""
    return Workflow.objects.alias(folded=Lower("name")).filter(folded=Lower(Value(name)))


def find_by_name(name: str) -> Workflow | None:
    return named(name).first()


def vet(change: Change, actor: Actor, stored: Workflow | None) -> Report:
    """Raise the refusal that saving would meet, if any. Writes nothing."""
    if stored and change.version not in (None, stored.current.number):
        raise VersionConflict(stored.current.number)
    report = examine(change, stored)
    problems = [*report.problems, *_name_problems(report, change.draft, stored)]
    if problems or any(cycle.severity == "blocking" for cycle in report.introduced):
        raise WorkflowInvalid(problems, report.introduced)
    require_program_permission(report.definition, actor, "save")
    if report.ir:
        authorize_tools(report.ir, actor)
    require_may_grant_tools(stored, report, actor)
    if stored:
        signals.vetting.send(Workflow, workflow=stored, actor=actor)
    if report.introduced:
        accepted = set(change.confirm)
        if not change.confirm_all and any(c.identity not in accepted for c in report.introduced):
            raise ConfirmationRequired(report.introduced)
        actor.require_person("confirm a cycle")
    if stored:
        require_may_change(stored, report, actor)
    return report


def examine(change: Change, stored: Workflow | None = None) -> Report:
    """Validates and analyses what the change would store."""
    data = change.draft.data
    if stored and change.partial:
        data = _merged(stored.current.definition, data)
    if stored and stored.kind == Workflow.Kind.PIPELINE:
        data = with_stored_stages(data, stored.pipeline)
    return check(
        replace(change.draft, data=_with_zones(data)),
        directory=current_directory(),
        baseline=stored.current.parsed if stored else None,
        bound_loops=change.bound_loops,
        workflow_id=stored.pk if stored else None,
    )


def require_program_permission(
    definition: Pipeline | Graph | None, actor: Actor, deed: str
) -> None:
    if isinstance(definition, Graph) and runs_programs(definition):
        actor.require(RUN_PROGRAMS, f"{deed} a workflow that runs commands")
    if definition and not actor.may(RUN_PROGRAMS):
        require_coding_permission(teammates_at_work_in(definition), actor)


def _source(
    draft: Draft, definition: dict[str, Any], previous: WorkflowVersion | None
) -> tuple[str, str]:
    """Returns the source text and format to store. The text is empty if none matches."""
    if previous and not draft.source_format:
        as_its_text_says = _with_pins_of(previous.definition, definition)
        if text := preserved_source(previous, as_its_text_says):
            return text, previous.source_format
    # A limit that was added on the way in is not in the file's text.
    as_written = definition.get("max_node_visits") == draft.data.get("max_node_visits")
    return draft.source_text if as_written else "", draft.source_format


def _with_pins_of(earlier: dict[str, Any], definition: dict[str, Any]) -> dict[str, Any]:
    """Undoes the renewal of stored children, which an author's text names and does not hold."""
    pins = {node["id"]: node.get("pinned") for _, node in written_children(earlier)}
    definition = deepcopy(definition) if pins else definition
    for _, node in written_children(definition):
        if (pin := pins.get(node["id"])) and pin.get("version") and node["pinned"].get("version"):
            node["pinned"] = pin
    return definition


def _merged(stored: dict[str, Any], sent: dict[str, Any]) -> dict[str, Any]:
    replaced: set[str] = set()
    if "steps" in sent:
        replaced = {"nodes", "edges"}
    elif "nodes" in sent or "edges" in sent:
        replaced = {"steps"}
    return {key: value for key, value in stored.items() if key not in replaced} | sent


def _with_zones(data: dict[str, Any]) -> dict[str, Any]:
    """Gives each schedule an explicit zone, so that changing the server's does not move it."""
    nodes = data.get("nodes")
    if not isinstance(nodes, list):
        return data
    zone = {"timezone": settings.KANDEV_TIMEZONE}
    return data | {"nodes": [node | zone if _lacks_zone(node) else node for node in nodes]}


def _lacks_zone(node: Any) -> bool:
    return (
        isinstance(node, dict) and bool(node.get("schedule")) and node.get("timezone") in (None, "")
    )


def _why_off(workflow: Workflow, definition: dict[str, Any], actor: Actor) -> str:
    """Returns what Needs you tells operators of a new schedule, or "" if they need not hear."""
    if not _schedules(definition):
        return ""
    if workflow.enabled:
        return "Its schedule was changed."
    if not actor.may(ARM):
        return f"It was set by {actor.name}, and waits for an operator to switch it on."
    return ""


def _schedules(definition: dict[str, Any]) -> list[tuple[str, str]]:
    nodes = definition.get("nodes", []) if "steps" not in definition else []
    return [(node["schedule"], node["timezone"]) for node in nodes if node.get("schedule")]


def _name_problems(report: Report, draft: Draft, stored: Workflow | None) -> list[Problem]:
    existing = find_by_name(report.definition.name) if report.definition else None
    if existing is None or existing == stored:
        return []
    message = f"A workflow named '{existing.name}' already exists. Choose another name."
    return [Problem("name_taken", message, field="name", line=draft.line_of(("name",)))]


def id_stem(name: str) -> str:
    """Returns the id that a new workflow of this name gets, unless that is taken."""
    return slugify(name)[:MAX_STEM_LENGTH].strip("-_") or "workflow"


def _new_id(name: str) -> str:
    stem = id_stem(name)
    # A deleted workflow's runs stay in the ledger, so its id must not be reused.
    taken = {
        *RESERVED_IDS,
        *Workflow.objects.filter(id__startswith=stem).values_list("id", flat=True),
        *Run.objects.filter(workflow_id__startswith=stem)
        .order_by()
        .values_list("workflow_id", flat=True)
        .distinct(),
    }
    candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)


def _owner(actor: Actor) -> User | None:
    return actor.user or User.objects.filter(username=FIRST_OPERATOR).first()
