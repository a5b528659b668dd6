"""Workflow files on disk: finding them, reading them, and following their `@` paths."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from workflows.definitions.children import Child
from workflows.definitions.draft import Draft
from workflows.definitions.limits import MAX_BYTES, MAX_NODES
from workflows.formats.children import with_child_files
from workflows.formats.detection import FORMAT_BY_EXTENSION
from workflows.formats.documents import decode
from workflows.formats.errors import too_large, unreadable
from workflows.formats.foreign import has_foreign_name, has_foreign_text, is_foreign_folder
from workflows.formats.registry import read_text
from workflows.formats.run_config import USUAL_NAME, RunConfig, configured, read_run_config
from workflows.formats.splicing import with_included
from workflows.validation.problems import UnreadableError

AnyPath = str | os.PathLike[str]


class Found(NamedTuple):
    source: str  # the path as it was given or found
    root: Path | None  # the folder that was named, if the file was found in one
    config: Path | None = None  # the run configuration that was named in its place


def read_paths(paths: Iterable[AnyPath]) -> Iterator[tuple[str, Draft]]:
    """Yields (file, draft) pairs. An unreadable file gives an empty draft with problems."""
    for source, root, config in find_files(paths):
        try:
            drafts = read_path(source, root, config)
        except UnreadableError as error:
            drafts = [Draft({}, problems=error.problems)]
        for draft in drafts:
            yield source, draft


def find_files(paths: Iterable[AnyPath]) -> list[Found]:
    """Returns the named files, and those in the named folders, each once.

    A folder with no workflow is returned itself, so that reading it reports that.
    """
    found: dict[str, Found] = {}
    for path in (os.fspath(each) for each in paths):
        inside = [Found(source, Path(path)) for source in _walk(path)] if _is_folder(path) else []
        for file in inside or [_named_file(path)]:
            found.setdefault(os.path.realpath(file.source), file)
    return list(found.values())


def read_path(path: AnyPath, root: Path | None = None, config: Path | None = None) -> list[Draft]:
    """Reads a file. `@` paths must stay in `root`: by default its repository or folder."""
    path = Path(path)
    if _is_folder(path) and os.access(path, os.R_OK):
        extensions = ", ".join(FORMAT_BY_EXTENSION)
        raise unreadable("not_a_workflow", f"The folder holds no workflow file ({extensions}).")
    text = _read_file(path)
    folder = path.parent.resolve()
    includes = _Includes(root.resolve() if root else _repository_of(folder))
    drafts = includes.read(text, [folder / path.name])
    config = config or path.with_name(USUAL_NAME)
    if (settings := _run_config(config)) and _is_same(config.parent / settings.graph, path):
        folder = config.parent.resolve()
        fetch = partial(_Includes(root.resolve() if root else _repository_of(folder)).fetch, folder)
        return [configured(draft, settings, fetch) for draft in drafts]
    return drafts


def _named_file(path: str) -> Found:
    """A run configuration stands for its graph, which must be where an `@` path could lead."""
    if config := _run_config(Path(path)):
        graph = os.path.normpath(Path(path).parent / config.graph)
        root = _repository_of(Path(path).parent.resolve())
        if os.path.isfile(graph) and Path(graph).resolve().is_relative_to(root):  # noqa: PTH113
            return Found(graph, None, Path(path))
    return Found(path, None)


def _run_config(path: Path) -> RunConfig | None:
    if path.suffix.lower() != ".toml" or not os.path.isfile(path):  # noqa: PTH113
        return None
    try:
        return read_run_config(_read_file(path), path.name)
    except UnreadableError:
        return None  # it is reported when it is read as a workflow


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return False


def _is_folder(path: AnyPath) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a path that is too long


def _walk(top: str) -> list[str]:
    """Lists workflow files, and folders that cannot be listed. Skips links to folders."""
    sources: list[str] = []
    failures: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=failures.append):
        folders[:] = sorted(f for f in folders if not is_foreign_folder(Path(folder, f)))
        # Joined as text, since a Path would drop the "./" that the user typed.
        prefix = folder if folder.endswith(os.sep) else folder + os.sep
        sources += [prefix + name for name in sorted(names) if _may_be_workflow(Path(folder, name))]
    return sources + [failure.filename for failure in failures]


def _may_be_workflow(path: Path) -> bool:
    if path.suffix.lower() not in FORMAT_BY_EXTENSION or has_foreign_name(path.name):
        return False
    try:
        return not has_foreign_text(_read_file(path), path.name)
    except UnreadableError:
        return True


def _read_file(path: Path) -> str:
    try:
        if path.exists() and not path.is_file() and not path.is_dir():  # a pipe would block
            raise unreadable("unreadable_file", "This is a pipe or a device, not a file.")
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable("unreadable_file", f"It cannot be opened: {error.strerror}.") from error
    return decode(raw)


def _repository_of(folder: Path) -> Path:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


class _Includes:
    """The files that one workflow file may pull in. Together they have one file's size limit."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._room = MAX_BYTES
        self._child_nodes = 0

    def read(self, text: str, chain: list[Path]) -> list[Draft]:
        """Reads the text of the last file in a chain, in which each is a child of the last."""
        fetch = partial(self.fetch, chain[-1].parent)
        drafts = read_text(text, name=chain[-1].name, fetch=fetch, depth=len(chain) - 1)
        drafts = [with_child_files(draft, partial(self._fetch_child, chain)) for draft in drafts]
        return [with_included(draft, partial(self._read_inner, chain)) for draft in drafts]

    def fetch(self, folder: Path, written: str) -> str:
        return self._text_of(self._resolve(folder, written))

    def _fetch_child(self, chain: list[Path], child: Child) -> list[Draft] | None:
        folder = chain[-1].parent
        written = child.workflow.removeprefix("@")
        if not child.is_path:  # as in OpenCompany, an id is also the name of a file beside it
            names = (child.workflow + each for each in (chain[-1].suffix, *FORMAT_BY_EXTENSION))
            written = next((n for n in names if os.path.isfile(folder / n)), "")  # noqa: PTH113
            if not written:
                return None
        return self._read_inner(chain, written)

    def _read_inner(self, chain: list[Path], written: str) -> list[Draft]:
        path = self._resolve(chain[-1].parent, written)
        if path in chain:
            message = "It would run itself. To repeat work, draw a loop with max_visits."
            raise unreadable("workflow_ring", message)
        # Counted while reading, since a few small files can make an exponential nest.
        if self._child_nodes > MAX_NODES:
            message = f"The children have more than {MAX_NODES:,} nodes, counting each use."
            raise unreadable("too_many_nodes", message)
        self._child_nodes += 1
        drafts = self.read(self._text_of(path), [*chain, path])
        lists = (draft.data.get("nodes") for draft in drafts)
        self._child_nodes += sum(len(nodes) - 1 for nodes in lists if isinstance(nodes, list))
        return drafts

    def _resolve(self, folder: Path, written: str) -> Path:
        if "://" in written:
            raise unreadable("bad_include", "Kandev fetches no URL. Save the file, and name that.")
        try:
            path = Path(os.path.realpath(folder / written))
        except ValueError as error:
            raise unreadable("bad_include", "No file can have that name.") from error
        if not path.is_relative_to(self._root):
            raise unreadable(
                "bad_include",
                f"It leads outside {self._root}; move the file there, and name that path.",
            )
        if not os.path.lexists(path):  # some runners start from the repository's root
            other = Path(os.path.realpath(_repository_of(folder) / written))
            if other.is_relative_to(self._root) and os.path.isfile(other):  # noqa: PTH113
                return other
        return path

    def _text_of(self, path: Path) -> str:
        text = _read_file(path) if self._room >= 0 else ""
        self._room -= len(text)
        if self._room < 0:
            raise too_large("The text of all the @ files")
        return text
