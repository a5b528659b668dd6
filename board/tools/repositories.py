"""The tools that read registered repositories: `git.commits`, `git.read_file` and `git.search`."""

import codecs
import posixpath
import re
import time
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from board.coding.models import Repository
from board.tools import git_reader
from board.tools.git_reader import GitReader
from board.tools.items import MAX_ITEMS, compact, excerpt
from board.tools.lookups import as_tool_error, find_repository
from kandev.connections.tools import (
    SINCE,
    Arguments,
    Item,
    Reading,
    ReadingTool,
    ToolError,
    parameters,
)
from kandev.utils.text import storable
from workflows.validation.shapes import shorten

MAX_FILE_BYTES = 2**20
MAX_MATCHES = 1_000
MAX_ARGUMENT_LENGTH = 1_000
LAST_SECOND = 253_402_300_799  # of the year 9999
COMMIT = re.compile(rb"([0-9a-f]+)\0([0-9]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0")
MATCH = re.compile(rb"[0-9a-f]+:([^\0]+)\0([0-9]+)\0([^\n]*)\n")


def tools() -> list[ReadingTool]:
    known = ", ".join(Repository.objects.values_list("id", flat=True))
    choice = f"One of: {known}. Default: all of them." if known else "None is registered yet."
    where = {
        "repository": _line(f"A repository's id. {choice}"),
        "branch": _line("A branch or a tag. Default: the one checked out."),
    }
    under = _line("Only this file or folder, from the repository's root.")
    references = {"repository": find_repository}
    return [
        ReadingTool(
            name="git.commits",
            description="Commits in the registered repositories, newest first.",
            parameters=parameters(since=SINCE, **where, path=under),
            noun="commit",
            takes_since=True,
            references=references,
            read=read_commits,
        ),
        ReadingTool(
            name="git.read_file",
            description="The text of a committed file in a registered repository.",
            parameters=parameters(["path"], path=_line("From the repository's root."), **where),
            noun="file",
            references=references,
            read=read_file,
        ),
        ReadingTool(
            name="git.search",
            description="The lines of committed files that hold a text, in any case.",
            parameters=parameters(
                ["query"], query=_line("Plain text to look for."), **where, path=under
            ),
            noun="matching line",
            references=references,
            read=search,
        ),
    ]


def sample() -> Reading:
    return read_commits({}, None) if Repository.objects.exists() else Reading([], "commit")


def read_commits(args: Arguments, since: datetime | None) -> Reading:
    earliest = int(since.timestamp()) if since else 0  # git's times are whole seconds
    found: list[tuple[int, Item]] = []
    is_partial = False
    for reader, tip in _tips(args):
        # Git's own --since stops at the first old commit, and hides newer ones behind it.
        log = reader.output(
            *("log", "-z", "--no-show-signature", "--no-patch", "--encoding=UTF-8"),
            *("--format=%H%x00%ct%x00%aN%x00%s%x00%b", f"--max-count={MAX_ITEMS + 1}"),
            *(tip, "--", *_paths(args)),
        )
        commits = [(int(each[2] or 0), each) for each in COMMIT.finditer(log)]
        found += [(at, _commit(reader, at, each)) for at, each in commits if at >= earliest]
        if len(log) > git_reader.MAX_OUTPUT_BYTES or len(commits) > MAX_ITEMS:
            is_partial |= not commits or commits[-1][0] >= earliest
    found.sort(key=lambda pair: -pair[0])
    items = [item for _, item in found[:MAX_ITEMS]]
    return Reading(items, "commit", is_partial or len(found) > MAX_ITEMS)


def read_file(args: Arguments, since: datetime | None) -> Reading:
    [path] = _paths(args) or ["."]
    items = []
    for reader, tip in _tips(args):
        entry = reader.output("ls-tree", "-z", "--long", tip, "--", path)
        if not entry:
            continue
        mode, _, blob, size = entry.partition(b"\t")[0].decode().split()
        if path == "." or not mode.startswith("100"):
            raise reader.error(
                "not_a_file", f"'{shorten(path)}' is a folder or a link, not a file."
            )
        if int(size) > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**20} MB"
            raise reader.error("too_large", f"'{shorten(path)}' is over the limit of {limit}.")
        text = _decoded(reader.output("cat-file", "blob", blob))
        if "\0" in text:
            raise reader.error("not_text", f"'{shorten(path)}' is not a text file.")
        name = reader.repository.pk
        data = {"repository": name, "path": path, "text": text.replace("\r\n", "\n")}
        items.append(Item(f"{name}:{path}@{blob}", data, f"{name}: {path}"))
    if not items:
        message = f"The connection 'git' found no committed file '{shorten(path)}'."
        raise ToolError("not_found", message)
    return Reading(items, "file")


def search(args: Arguments, since: datetime | None) -> Reading:
    query = storable(args["query"]).strip("\r\n")
    if not query.strip() or "\n" in query:
        raise ToolError("bad_argument", "The connection 'git' searches for one line of text.")
    items = []
    is_partial = False
    for reader, tip in _tips(args):
        lines = reader.output(
            *("grep", "-z", "-I", "--line-number", "--no-column", "--no-color", "--no-textconv"),
            *("--no-recurse-submodules", "--fixed-strings", "--ignore-case", "-e", query),
            *(tip, "--", *_paths(args)),
        )
        is_partial |= len(lines) > git_reader.MAX_OUTPUT_BYTES
        name = reader.repository.pk
        for match in islice(MATCH.finditer(lines, 0, lines.rfind(b"\n") + 1), MAX_MATCHES + 1):
            path, line, text = _decoded(match[1]), int(match[2]), excerpt(_decoded(match[3]))
            data = compact(repository=name, path=path, line=line, text=text)
            items.append(Item(f"{name}:{path}:{line}", data, f"{path}:{line}: {text}"))
    return Reading(items[:MAX_MATCHES], "matching line", is_partial or len(items) > MAX_MATCHES)


def _line(description: str) -> dict[str, Any]:
    return {"type": "string", "maxLength": MAX_ARGUMENT_LENGTH, "description": description}


def _tips(args: Arguments) -> list[tuple[GitReader, str]]:
    """Returns each chosen repository that has the branch, with the commit at its tip."""
    with as_tool_error("git"):
        name = args.get("repository")
        chosen = [find_repository(name)] if name else list(Repository.objects.all())
    if not chosen:
        message = "The connection 'git' has no repository to read. An operator can register one."
        raise ToolError("no_repository", message)
    deadline = time.monotonic() + git_reader.DEADLINE_SECONDS
    branch = storable(args.get("branch", "")).strip()
    readers = [GitReader(repository, deadline) for repository in chosen]
    tips = [(reader, tip) for reader in readers if (tip := reader.commit_of(branch))]
    if branch and not tips:
        message = f"The connection 'git' found no branch or tag '{shorten(branch)}'."
        raise ToolError("unknown_branch", message)
    return tips


def _paths(args: Arguments) -> list[str]:
    """Returns the `path` argument as a pathspec list, which is empty for the root."""
    path = posixpath.normpath(storable(args.get("path", "")).strip().lstrip("/"))
    if path.split("/")[0] == "..":
        message = f"The connection 'git' reads nothing outside a repository: '{shorten(path)}'."
        raise ToolError("bad_argument", message)
    return [] if path == "." else [path]


def _commit(reader: GitReader, seconds: int, fields: re.Match[bytes]) -> Item:
    commit, _, author, subject, body = (excerpt(_decoded(field)) for field in fields.groups())
    name, moment = reader.repository.pk, datetime.fromtimestamp(min(seconds, LAST_SECOND), UTC)
    data = compact(
        repository=name, commit=commit[:10], title=subject, body=body, author=author, date=moment
    )
    return Item(f"{name}:{commit}", data, subject, time=moment)


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
