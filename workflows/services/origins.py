"""Records which file each workflow came from, and finds the workflow again after a rename."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from json import dumps
from pathlib import Path
from typing import Any

from kandev.utils.text import storable
from workflows.definitions.draft import Draft
from workflows.models import Origin, Workflow
from workflows.services.saving import find_by_name


@dataclass(frozen=True)
class Incoming:
    """A workflow in a file that is being imported."""

    shown: str  # the file, as the user named it
    draft: Draft
    definition: dict[str, Any]  # empty if it is malformed
    file: str  # relative to the folder that was named
    path: str  # absolute; empty for an upload
    is_tracked: bool  # whether the file's name is lasting, unlike that of a script's scratch file

    @property
    def key(self) -> str:
        key = self.draft.data.get("id")
        return storable(str(key)) if type(key) in (str, int) else ""


class Scope:
    """The files of one import, and the stored workflows that came from the same place."""

    def __init__(self, paths: Sequence[str], source: str, files: Sequence[str]) -> None:
        self.source = source
        self._named = [_real(path) for path in paths]
        self._folders = [path for path in self._named if path.is_dir()]
        self._read = {self._identify(*self._locate(shown)) for shown in files}

    def incoming(self, shown: str, draft: Draft, definition: dict[str, Any]) -> Incoming:
        file, path = self._locate(shown)
        is_tracked = bool(self.source) or any(
            folder in self._folders or os.path.lexists(folder / ".git")
            for folder in Path(path).parents
        )
        return Incoming(shown, draft, definition, file, path, is_tracked)

    def file_of(self, each: Incoming | Origin) -> str:
        return self._identify(each.file, each.path)

    def covers(self, origin: Origin) -> bool:
        """Whether an earlier import of the same source, folder or file brought it."""
        if self.source or origin.source:
            return origin.source == self.source
        if not self._named:
            return bool(origin.file) and not origin.path and origin.file in self._read
        return bool(origin.path) and any(map(Path(origin.path).is_relative_to, self._named))

    def is_another_source(self, origin: Origin) -> bool:
        return bool(self.source and origin.source) and origin.source != self.source

    def is_elsewhere(self, origin: Origin) -> bool:
        """Whether its file is still there, though this import did not read it."""
        if self.file_of(origin) in self._read:
            return False
        if not (self.source and self.covers(origin)):
            return bool(origin.path) and _may_exist(Path(origin.path))
        folders = {path if path in self._folders else path.parent for path in self._named}
        return any(_may_exist(folder / origin.file) for folder in folders)

    def _locate(self, shown: str) -> tuple[str, str]:
        if not self._named:
            return storable(shown), ""
        path = _real(os.path.dirname(shown)) / os.path.basename(shown)  # noqa: PTH119, PTH120
        if (real := _real(shown)) in self._named:
            path = real
        folder = next(filter(path.is_relative_to, self._folders), path.parent)
        return storable(path.relative_to(folder).as_posix()), storable(str(path))

    def _identify(self, file: str, path: str) -> str:
        # A named source may be checked out somewhere else each time.
        return file if self.source else path or file


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _may_exist(path: Path) -> bool:
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:  # a folder that cannot be opened hides its files, and has not lost them
        pass
    return True


def match_stored(incoming: Sequence[Incoming], scope: Scope) -> dict[int, str]:
    """Returns the id of the stored workflow that each incoming one revises, by its index.

    The clues are tried in turn: the file's `id`, the name, the file, and then the content.
    """
    origins = Origin.objects.select_related("version").defer("text")
    foreign = {origin.pk: origin for origin in origins if scope.is_another_source(origin)}
    free = [each for each in origins if not (each.pk in foreign or scope.is_elsewhere(each))]
    near = [origin for origin in free if scope.covers(origin)]
    matches: dict[int, str] = {}

    def pair(
        candidates: list[Origin],
        new_clue: Callable[[Incoming], Hashable],
        old_clue: Callable[[Origin], Hashable],
        fits: Callable[[Incoming, Origin], bool] = lambda new, old: True,
    ) -> None:
        """Matches what is left by a clue, where just one on each side has it."""
        taken, by_clue = set(matches.values()), defaultdict(list)
        for origin in candidates:
            if origin.pk not in taken:
                by_clue[old_clue(origin)].append(origin)
        clues = {at: new_clue(each) for at, each in enumerate(incoming) if at not in matches}
        uses = Counter(clues.values())
        for at, clue in clues.items():
            found = by_clue[clue]
            if clue and uses[clue] == len(found) == 1 and fits(incoming[at], found[0]):
                matches[at] = found[0].pk

    pair(near, lambda new: new.key, lambda old: old.key)
    for at, each in enumerate(incoming):
        name = each.draft.data.get("name")
        stored = find_by_name(storable(name)) if at not in matches and type(name) is str else None
        # Only once: two files of one import that share a name are a mistake, not a revision.
        if stored is None or stored.pk in matches.values():
            continue
        # A name is not enough to take a workflow, with its schedule, from another source.
        if stored.pk not in foreign or foreign[stored.pk].version.definition == each.definition:
            matches[at] = stored.pk
    # Ids such as `review` recur in unrelated files, so from another place the steps must agree.
    pair(free, lambda new: new.key, lambda old: old.key, _resembles)
    pair(near, lambda new: new.key, lambda old: None if old.key else old.pk)
    pair(
        near, scope.file_of, scope.file_of, lambda new, old: new.is_tracked and _resembles(new, old)
    )
    pair(
        near,
        lambda new: _fingerprint(new.definition),
        lambda old: _fingerprint(old.version.definition),
    )
    return matches


def _resembles(new: Incoming, old: Origin) -> bool:
    """Whether half of the steps or more are the same, and no id says that they are two."""
    ours, theirs = _step_ids(new.definition), _step_ids(old.version.definition)
    are_two = new.key and old.key and new.key != old.key
    return not are_two and 2 * len(ours & theirs) >= max(min(len(ours), len(theirs)), 1)


def _step_ids(definition: dict[str, Any]) -> set[str]:
    steps = definition.get("steps") or definition.get("nodes") or ()
    return {step["id"] for step in steps if step.get("kind") not in ("trigger", "output")}


def _fingerprint(definition: dict[str, Any]) -> str:
    return dumps({**definition, "name": ""}, sort_keys=True)


def origin_of(workflow: Workflow) -> Origin | None:
    return Origin.objects.filter(pk=workflow.pk).select_related("version").defer("text").first()


def is_edited(workflow: Workflow) -> bool:
    """Whether the current version was made in Kandev, and says something that no file did."""
    origin = origin_of(workflow)
    # With no record of an import, only the command line leaves a version with no author.
    return origin.is_edited if origin else workflow.current.author_id is not None


def record_origin(workflow: Workflow, each: Incoming, scope: Scope) -> Origin | None:
    """Returns the record that the workflow had before."""
    earlier = origin_of(workflow)
    if earlier and (earlier.path or earlier.source) and not (each.path or scope.source):
        return earlier  # a lone upload over a workflow that is kept in a folder is one more edit
    fields = {"source": scope.source, "file": each.file, "path": each.path, "key": each.key}
    Origin.objects.update_or_create(
        workflow=workflow,
        defaults={**fields, "version": workflow.current, "text": each.draft.file_text},
    )
    return earlier
