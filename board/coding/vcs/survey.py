"""Records a folder at the baseline, and finds what has changed in it since.

Every mode reads the files themselves, so no setting, attribute or index flag can hide a change.
"""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self

from board.coding.vcs import files
from board.coding.vcs.base import VcsError
from board.coding.vcs.ignores import IgnoreRules, read_rules

SNAPSHOT_FILE = "baseline-snapshot.json"
CONTENT_FILE = "baseline-content"


class Entry(NamedTuple):
    mode: str
    digest: str
    stamp: str = "0"
    source: str = ""  # of the baseline's content: a git blob, or "offset+size" in CONTENT_FILE


class Folder(NamedTuple):
    """A recorded folder. Lists are joined with "/", so an unchanged folder needs no parsing."""

    stamp: int
    is_ignored: bool  # an ignored folder is recorded if it holds tracked files
    folders: str
    names: str
    entries: str
    seal: int  # a hash of all its files' stamps

    def files(self) -> dict[str, Entry]:
        pairs = zip(_split(self.names), _split(self.entries), strict=True)
        return {name: Entry(*entry.split(" ")) for name, entry in pairs}


_NEW_FOLDER = Folder(0, False, "", "", "", 0)
Difference = tuple[str, Entry | None, Entry | None]  # a path, before and after


@dataclass
class Selection:
    """Which files a mode watches."""

    rules: IgnoreRules = field(default_factory=IgnoreRules)
    rule_files: Sequence[str] = ()
    tracked: dict[str, str] = field(default_factory=dict)  # with its git blob, if it has one
    excluded_names: Sequence[str] = ()
    admin_name: str = ""  # .git or .svn: skipped if the baseline has it, a change if new


@dataclass
class Survey:
    root: Path
    rules: IgnoreRules
    excluded_names: Sequence[str]
    admin_name: str
    admin_paths: list[str] = field(default_factory=list)
    folders: dict[str, Folder] = field(default_factory=dict)

    def save(self, store: Path) -> str:
        fields = {**vars(self), "root": str(self.root), "rules": asdict(self.rules)}
        content = json.dumps(fields).encode()
        (store / SNAPSHOT_FILE).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    @classmethod
    def load(cls, root: Path, store: Path, digest: str) -> Self:
        file = store / SNAPSHOT_FILE
        content = file.read_bytes() if file.is_file() else b""
        if hashlib.sha256(content).hexdigest() != digest:
            raise damaged(file)
        fields = json.loads(content)
        folders = {prefix: Folder(*folder) for prefix, folder in fields["folders"].items()}
        rules = IgnoreRules(**fields["rules"])
        return cls(**{**fields, "root": root, "rules": rules, "folders": folders})

    def content_digest(self) -> str:
        content = sorted(
            (prefix + name, entry.mode, entry.digest)
            for prefix, folder in self.folders.items()
            for name, entry in folder.files().items()
        )
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()

    def entries(self, paths: Collection[str]) -> dict[str, Entry]:
        """Returns the baseline's entries for these paths."""
        prefixes = {path[: path.rfind("/") + 1] for path in paths}
        wanted = set(paths)
        return {
            prefix + name: entry
            for prefix in prefixes
            for name, entry in self.folders.get(prefix, _NEW_FOLDER).files().items()
            if prefix + name in wanted
        }

    def differences(
        self, excused: Callable[[str], bool], suspects: set[str] | None
    ) -> Iterator[Difference]:
        """Yields the changes, reading only folders and files whose metadata has changed.

        `suspects`, if known, are the only folders in which a file's metadata can have changed.
        """
        pending = [""]
        while pending:
            prefix = pending.pop()
            folder = self.folders.get(prefix, _NEW_FOLDER)
            if suspects is None or prefix in suspects:
                is_untouched = self._is_untouched(prefix, folder)
            else:
                is_untouched = files.has_stamp(f"{self.root}/{prefix}", folder.stamp)
            if is_untouched:
                pending += [f"{prefix}{name}/" for name in _split(folder.folders)]
            else:
                yield from self._compare(prefix, folder, pending, excused)

    def _is_untouched(self, prefix: str, folder: Folder) -> bool:
        if not folder.stamp:
            return False
        descriptor = os.open(f"{self.root}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            if hash(files.stamp_of(os.fstat(descriptor))) != folder.stamp:
                return False
            statuses = map(partial(os.lstat, dir_fd=descriptor), _split(folder.names))
            return hash(tuple(map(hash, map(files.stamp_of, statuses)))) == folder.seal
        except FileNotFoundError:
            return False
        finally:
            os.close(descriptor)

    def _compare(
        self, prefix: str, folder: Folder, pending: list[str], excused: Callable[[str], bool]
    ) -> Iterator[Difference]:
        unseen, unseen_folders = folder.files(), set(_split(folder.folders))
        for name, status in _listing(f"{self.root}/{prefix}", self.excluded_names):
            path, is_folder = prefix + name, stat.S_ISDIR(status.st_mode)
            if is_folder and name in unseen_folders:
                unseen_folders.remove(name)
                pending.append(f"{path}/")
            elif not is_folder and name in unseen:
                before = unseen.pop(name)
                if str(hash(files.stamp_of(status))) != before.stamp:
                    after = self.read(path, status)
                    if after[:2] != before[:2]:
                        yield path, before, after
            elif folder.is_ignored or path in self.admin_paths or self.rules.match(path, is_folder):
                continue
            elif is_folder and name != self.admin_name:
                pending.append(f"{path}/")
            elif not excused(path):
                yield path, None, self.read(path, status)
        yield from ((prefix + name, before, None) for name, before in unseen.items())
        yield from self._deleted([f"{prefix}{name}/" for name in unseen_folders])

    def _deleted(self, prefixes: list[str]) -> Iterator[Difference]:
        while prefixes:
            prefix = prefixes.pop()
            folder = self.folders[prefix]
            prefixes += [f"{prefix}{name}/" for name in _split(folder.folders)]
            yield from ((prefix + name, before, None) for name, before in folder.files().items())

    def read(self, path: str, status: os.stat_result) -> Entry:
        is_admin = path.rpartition("/")[2] == self.admin_name
        mode = files.mode_of(status)
        if is_admin and mode != files.LINK:
            mode = files.OTHER
        with files.open_content(f"{self.root}/{path}", mode) as content:
            return Entry(mode, files.digest_of(content))


def take_survey(root: Path, store: Path, selection: Selection) -> Survey:
    survey = Survey(root, selection.rules, selection.excluded_names, selection.admin_name)
    tracked_folders = _folders_of(selection.tracked)
    store.mkdir(parents=True, exist_ok=True)
    # Readable only by the owner, since it may hold copies of private files.
    (store / CONTENT_FILE).touch(mode=0o600)
    with (store / CONTENT_FILE).open("wb") as kept:
        pending = [("", False)]
        while pending:
            prefix, is_ignored = pending.pop()
            if root / prefix == store:
                raise VcsError(
                    "store_inside",
                    f"The run's own files ({store}) are inside {root}. "
                    "Set KANDEV_HOME to a folder outside it, or ignore that folder.",
                )
            below = _record_folder(survey, selection, tracked_folders, kept, prefix, is_ignored)
            pending += [(f"{prefix}{name}/", ignored) for name, ignored in below.items()]
    return survey


def _record_folder(
    survey: Survey,
    selection: Selection,
    tracked_folders: set[str],
    kept: IO[bytes],
    prefix: str,
    is_ignored: bool,
) -> dict[str, bool]:
    """Returns the folders to record next, and whether each is ignored."""
    place = f"{survey.root}/{prefix}"
    is_ignored = is_ignored and prefix not in survey.rules.submodules
    stamp = files.settled_stamp(os.lstat(place))
    listing = dict(_listing(place, selection.excluded_names))
    for name in selection.rule_files:
        if name in listing and stat.S_ISREG(listing[name].st_mode):
            survey.rules.add(prefix, read_rules(Path(place, name)))
    below, entries = {}, {}
    for name, status in listing.items():
        path, is_folder = prefix + name, stat.S_ISDIR(status.st_mode)
        if name == selection.admin_name:
            survey.admin_paths.append(path)
        elif is_folder:
            ignored = is_ignored or survey.rules.match(path, True)
            if not ignored or path in tracked_folders:
                below[name] = ignored
        elif path in selection.tracked or not (is_ignored or survey.rules.match(path, False)):
            entries[name] = _record_file(
                place + name, status, selection.tracked.get(path, ""), kept
            )
    survey.folders[prefix] = Folder(
        stamp,
        is_ignored,
        "/".join(below),
        "/".join(entries),
        "/".join(" ".join(entry) for entry in entries.values()),
        hash(tuple(int(entry.stamp) for entry in entries.values())),
    )
    return below


def _record_file(path: str, status: os.stat_result, blob: str, kept: IO[bytes]) -> Entry:
    """Records a file, and copies its content unless git has an identical blob."""
    mode, stamp = files.mode_of(status), str(files.settled_stamp(status))
    with files.open_content(path, mode) as content:
        if blob and files.blob_id(content, "sha1" if len(blob) == 40 else "sha256") == blob:
            return Entry(mode, files.digest_of(content), stamp, blob)
        offset, digest = kept.tell(), hashlib.sha256()
        for chunk in files.chunks(content):
            digest.update(chunk)
            kept.write(chunk)
    return Entry(mode, digest.hexdigest(), stamp, f"{offset}+{kept.tell() - offset}")


def damaged(file: Path | str) -> VcsError:
    return VcsError(
        "baseline_damaged",
        f"The baseline's record of {file} is missing or was altered. Abort and start a new run.",
    )


def _listing(place: str, excluded: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(place) as found:
        for entry in found:
            if entry.name not in excluded:
                try:
                    yield entry.name, entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue


def _folders_of(paths: Collection[str]) -> set[str]:
    folders: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders


def _split(joined: str) -> list[str]:
    return joined.split("/") if joined else []
