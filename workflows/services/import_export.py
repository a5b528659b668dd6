from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, Literal

from django.db import transaction

from kandev.access.roles import Actor
from kandev.conf.home import prepare_home
from kandev.exceptions import Conflict, Refusal
from kandev.utils.text import storable
from workflows.compiler.traversal import post_order
from workflows.definitions.draft import Draft
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline
from workflows.editing.source_text import is_envelope
from workflows.exceptions import ConfirmationRequired, WorkflowInvalid
from workflows.formats import registry
from workflows.guard.diagnostics import Diagnostic
from workflows.locks import lock_several_workflows
from workflows.models import Origin, Workflow, WorkflowVersion
from workflows.services.directory import add_missing, current_directory
from workflows.services.import_changes import edit_in_words, version_differences
from workflows.services.origins import (
    Incoming,
    Scope,
    is_edited,
    match_stored,
    origin_of,
    record_origin,
)
from workflows.services.pruning import Left, left_behind, prune, workflows_named_in
from workflows.services.saving import Change, examine, find_by_name, id_stem, save_workflow
from workflows.validation.checking import Report, check
from workflows.validation.namesakes import shared_name
from workflows.validation.problems import Notice, UnreadableError
from workflows.validation.reporters import Entry, step_lines


@dataclass(frozen=True)
class ImportOptions:
    confirm: Collection[str] = ()
    confirm_all: bool = False
    bound_loops: int | None = None
    create_missing: bool = False
    replace: bool = False  # a workflow that is stored already gets a new version
    keep_edits: bool = False  # refuse, where replacing would overwrite an edit made in Kandev
    prune: bool = False
    dry_run: bool = False
    source: str = ""  # a name for the files, which then stands for where they are
    paths: Sequence[str] = ()  # the files and folders that were named, if they are on this machine
    move_cards: Mapping[str, str] = field(default_factory=dict)  # from a deleted step, to another
    versions: Mapping[str, int] = field(default_factory=dict)  # those that may be replaced, by id


@dataclass(frozen=True)
class Imported:
    source: str
    workflow: Workflow
    outcome: Literal["created", "replaced", "unchanged"]
    report: Report
    before: WorkflowVersion | None = None
    overwrites_edit: bool = False
    disarms: bool = False
    duplicates: Workflow | None = None  # what it would have renamed, had replacing been asked for
    taken_from: str = ""  # the source, or the file that is still there, that had it until now

    @property
    def warnings(self) -> list[Notice]:
        found = []
        if self.before and self.overwrites_edit:
            message = (
                f"{edit_in_words(self.before)} The import overwrites that edit, which stays in "
                "the workflow's history."
            )
            found.append(Notice("edited_in_kandev", message))
        if self.duplicates:
            message = (
                f"'{self.workflow}' seems to be '{self.duplicates}' renamed, which stays as it "
                "is. Only an import that replaces follows a rename."
            )
            found.append(Notice("renamed", message))
        if self.taken_from:
            message = (
                f"'{self.workflow}' came from {self.taken_from}, and now belongs to this file. "
                "If they are two workflows, rename one, and import both again."
            )
            found.append(Notice("taken_over", message))
        return found

    @property
    def differences(self) -> list[str]:
        return version_differences(self.before, self.workflow.current)


@dataclass(frozen=True)
class ImportResult:
    imported: list[Imported]
    left: list[Left]


class ImportInvalid(WorkflowInvalid):
    def __init__(self, refused: list[Entry]) -> None:
        self.refused = refused
        super().__init__(
            [problem for entry in refused for problem in entry.report.problems], _cycles(refused)
        )


class ImportUnconfirmed(ConfirmationRequired):
    def __init__(self, refused: list[Entry]) -> None:
        self.refused = refused
        super().__init__(_cycles(refused))


class EditedInKandev(Conflict):
    def __init__(self, edited: Sequence[Imported]) -> None:
        super().__init__(
            "edited_in_kandev",
            " ".join(edit_in_words(each.before) for each in edited if each.before),
            workflows=[each.workflow.pk for each in edited],
        )


def import_drafts(
    drafts: Sequence[tuple[str, Draft]], actor: Actor, options: ImportOptions
) -> list[Imported]:
    """Imports all the drafts or none. A refusal lists every workflow at fault."""
    return run_import(drafts, actor, options).imported


@transaction.atomic
def run_import(
    drafts: Sequence[tuple[str, Draft]], actor: Actor, options: ImportOptions
) -> ImportResult:
    """Does what `import_drafts` does, and also tells of the workflows that left the files."""
    if options.replace:
        actor.require("workflows.change_workflow", "replace a workflow")
    if options.prune:
        actor.require("workflows.delete_workflow", "remove a workflow")
    lock_several_workflows()
    scope = Scope(options.paths, options.source, [shown for shown, _ in drafts])
    incoming = [scope.incoming(shown, draft, _definition_of(draft)) for shown, draft in drafts]
    matches = match_stored(incoming, scope)
    # Workflows must be locked before the names, which saving locks.
    wanted = [*matches.values(), *(each.pk for each in left_behind(scope, ()))]
    locked = Workflow.objects.select_for_update().in_bulk(wanted)
    stored = [locked.get(matches.get(at, "")) for at in range(len(incoming))]

    imported = _store_all(list(zip(incoming, stored, strict=True)), scope, actor, options)
    if options.keep_edits and (edited := [each for each in imported if each.overwrites_edit]):
        raise EditedInKandev(edited)
    present = {each.workflow.pk for each in imported}
    origins = left_behind(scope, present)
    if options.prune and origins and scope.source and not matches:
        message = (
            f"These files hold none of the workflows of the source '{scope.source}', so pruning "
            "would remove them all. Check the files, or import them first without pruning."
        )
        raise Conflict("nothing_in_common", message)
    left = prune(origins, actor) if options.prune else [Left.of(each) for each in origins]
    # A dry run does all the work, so that it meets every refusal that the real one would.
    if options.dry_run:
        transaction.set_rollback(True)
    return ImportResult(imported, left)


def _store_all(
    pairs: list[tuple[Incoming, Workflow | None]],
    scope: Scope,
    actor: Actor,
    options: ImportOptions,
) -> list[Imported]:
    imported: dict[int, Imported] = {}
    recorded: set[str] = set()
    refused: list[Entry] = []
    is_invalid = False
    for at in _children_first(pairs):
        each, stored = pairs[at]
        try:
            result = _store(each, stored, actor, options)
        except (ImportInvalid, ImportUnconfirmed) as refusal:
            is_invalid |= isinstance(refusal, ImportInvalid)
            others = (other for other, _ in pairs if other is not each)
            refused += [_naming_its_namesake(entry, others, scope) for entry in refusal.refused]
            continue
        may_record = result.outcome == "created" or actor.may("workflows.change_workflow")
        if may_record and result.workflow.pk not in recorded:
            recorded.add(result.workflow.pk)
            if earlier := record_origin(result.workflow, each, scope):
                result = replace(result, taken_from=_earlier_owner(earlier, result, each, scope))
        imported[at] = result
    if refused:
        raise ImportInvalid(refused) if is_invalid else ImportUnconfirmed(refused)
    return [imported[at] for at in sorted(imported)]


def _earlier_owner(origin: Origin, result: Imported, each: Incoming, scope: Scope) -> str:
    if scope.is_another_source(origin):
        return f"the source '{origin.source}'"
    if each.path and result.outcome == "replaced" and scope.is_elsewhere(origin):
        return f"{origin.path}, which is still there"
    return ""


def _naming_its_namesake(entry: Entry, others: Iterable[Incoming], scope: Scope) -> Entry:
    """Where the name was taken by another of the same files, or by another source, says which."""
    name = entry.report.name or ""
    messages = [
        shared_name(name, other.shown)
        for other in others
        if other.definition.get("name", "").lower() == name.lower()
    ]
    stored = find_by_name(storable(name))
    if (origin := stored and origin_of(stored)) and scope.is_another_source(origin):
        messages.append(
            shared_name(name, f"{origin.file} of the source '{origin.source}'")
            + " To move it to this source, first import it unchanged."
        )
    problems = tuple(
        replace(each, message=messages[0]) if messages and each.code == "name_taken" else each
        for each in entry.report.problems
    )
    return entry._replace(report=replace(entry.report, problems=problems))


def _children_first(pairs: list[tuple[Incoming, Workflow | None]]) -> list[int]:
    """Returns the indexes in an order in which each child is stored before what runs it."""
    by_id = {
        stored.pk if stored else id_stem(each.definition.get("name", "")): str(at)
        for at, (each, stored) in enumerate(pairs)
    }
    children = {
        str(at): [by_id[name] for name in workflows_named_in(each.draft.data) if name in by_id]
        for at, (each, _) in enumerate(pairs)
    }
    return [int(at) for at in post_order(children, children)]


def _store(
    each: Incoming, stored: Workflow | None, actor: Actor, options: ImportOptions
) -> Imported:
    draft, target = each.draft, stored if options.replace else None
    change = Change(
        draft,
        target.pk if target else None,
        version=options.versions.get(target.pk, 0) if target and options.versions else None,
        confirm=options.confirm,
        confirm_all=options.confirm_all,
        bound_loops=options.bound_loops,
        move_cards=options.move_cards,
    )
    if options.create_missing and (definition := check(draft).definition):
        add_missing(definition, actor)
    name = each.definition.get("name")
    existing = stored or (find_by_name(name) if name else None)
    report = examine(change, existing)
    if existing and _is_same(existing, report) and not _rewrites(existing, draft, options):
        return Imported(each.shown, existing, "unchanged", report, existing.current)
    overwrites_edit = bool(target and not _is_same(target, report) and is_edited(target))
    try:
        workflow = save_workflow(change, actor)
    except WorkflowInvalid as refusal:
        problems, cycles = tuple(refusal.problems), tuple(refusal.diagnostics)
        report = replace(report, problems=problems, diagnostics=cycles)
        raise ImportInvalid([Entry(each.shown, report, step_lines(draft))]) from refusal
    except ConfirmationRequired as refusal:
        report = replace(report, diagnostics=tuple(refusal.diagnostics))
        raise ImportUnconfirmed([Entry(each.shown, report, step_lines(draft))]) from refusal
    if target is None:
        return Imported(each.shown, workflow, "created", report, duplicates=stored)
    disarms = target.enabled and not workflow.enabled
    return Imported(
        each.shown, workflow, "replaced", report, target.current, overwrites_edit, disarms
    )


def read_uploads(files: Sequence[tuple[str, str]]) -> list[tuple[str, Draft]]:
    """Reads (name, text) pairs. No `@` path is followed."""
    drafts = []
    for name, text in files:
        try:
            drafts += [(name, draft) for draft in registry.read_text(text, name=name)]
        except UnreadableError as error:
            raise ImportInvalid([Entry(name, Report(problems=error.problems))]) from error
    return drafts


def import_text(text: str, name: str, actor: Actor, options: ImportOptions) -> list[Imported]:
    """Imports uploaded text. No `@` path is followed."""
    return import_drafts(read_uploads([(name, text)]), actor, options)


def export_text(workflows: Sequence[Workflow], format: str | None = None) -> str:
    """Exports workflows. A lone one's stored source is used if it is a graph or an envelope."""
    if len(workflows) == 1:
        version, is_graph = workflows[0].current, workflows[0].kind == Workflow.Kind.GRAPH
        has_file = version.source_text and format in (None, version.source_format)
        if has_file and (is_graph or is_envelope(version)):
            return version.source_text
    origins = Origin.objects.filter(workflow__in=workflows).exclude(text="")
    files = list(origins.values_list("text", flat=True))
    if len(files) == 1 and _holds_exactly(files[0], workflows, format):
        return files[0]
    definitions = [workflow.current.parsed for workflow in workflows]
    format = format or registry.default_format(definitions)
    comments = "".join(map(_opening_comment, files)) if format == "yaml" else ""
    return comments + write_text(definitions, format)


def _holds_exactly(text: str, workflows: Sequence[Workflow], format: str | None) -> bool:
    """Whether a file of several workflows is these and no others, as they are now."""
    try:
        drafts = registry.read_text(text)
    except UnreadableError:
        return False
    named = {workflow.name: workflow for workflow in workflows}
    return (
        format in (None, drafts[0].source_format)
        and sorted(str(draft.data.get("name")) for draft in drafts) == sorted(named)
        and all(
            _is_same(stored, examine(Change(draft), stored))
            for draft in drafts
            for stored in [named[draft.data["name"]]]
        )
    )


def _opening_comment(text: str) -> str:
    return "".join(takewhile(lambda line: line.startswith("#"), text.splitlines(keepends=True)))


def write_text(definitions: Sequence[Pipeline | Graph], format: str) -> str:
    try:
        return registry.write(definitions, format)
    except registry.UnwritableError as error:
        raise Refusal("cannot_export", str(error)) from error


def check_stored(bound_loops: int | None = None) -> Iterator[Entry]:
    """Checks each stored workflow against the current teammates and channels."""
    prepare_home()
    directory = current_directory()
    for workflow in Workflow.objects.select_related("latest"):
        draft = Draft(workflow.current.definition)
        yield Entry(workflow.pk, check(draft, directory=directory, bound_loops=bound_loops))


def _definition_of(draft: Draft) -> dict[str, Any]:
    definition = examine(Change(draft)).definition
    return definition.to_json() if definition else {}


def _is_same(stored: Workflow, report: Report) -> bool:
    definition = report.definition if report.valid else None
    return definition is not None and definition.to_json() == stored.current.definition


def _rewrites(stored: Workflow, draft: Draft, options: ImportOptions) -> bool:
    """Whether the file replaces the stored one, though only its comments or layout may differ."""
    kept = stored.current.source_text
    return options.replace and bool(kept) and draft.source_text not in ("", kept)


def _cycles(refused: list[Entry]) -> list[Diagnostic]:
    return [diagnostic for entry in refused for diagnostic in entry.report.diagnostics]
