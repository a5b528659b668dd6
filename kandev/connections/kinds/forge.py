"""The `forge` kind: issues and pull requests on GitHub, Gitea or Forgejo."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac

from kandev.connections.kinds import items
from kandev.connections.kinds.call import Call
from kandev.connections.kinds.settings import ForgeSettings
from kandev.connections.models import Connection
from kandev.connections.registry import ConnectionKind
from kandev.connections.tools import (
    SINCE,
    Arguments,
    Item,
    Reading,
    ReadingTool,
    Receipt,
    Tool,
    ToolError,
    WriteRequest,
    WritingTool,
    parameters,
)
from kandev.utils.text import storable

if TYPE_CHECKING:
    from kandev.connections.kinds.forge_api import Comment, Issue, Repository

MAX_COMMENT_LENGTH = 30_000
MAX_LABELS = 10
ZERO_WIDTH_SPACE = "\u200b"

NUMBER = {"type": "integer", "minimum": 1, "description": "The issue's or pull request's number."}
LABELS = {
    "type": "array",
    "items": {"type": "string", "minLength": 1, "maxLength": 100},
    "maxItems": MAX_LABELS,
}
LIST_PARAMETERS = parameters(
    state={"type": "string", "enum": ["open", "closed", "all"], "description": "Default: open."},
    labels=LABELS | {"description": "Only those that have all of these labels."},
    since=SINCE,
    number=NUMBER | {"description": "Only this one, if it fits the rest."},
)
COMMENT_PARAMETERS = parameters(
    ["number", "body"],
    number=NUMBER,
    body={
        "type": "string",
        "minLength": 1,
        "maxLength": MAX_COMMENT_LENGTH,
        "description": "The comment, in Markdown.",
    },
)
LABEL_PARAMETERS = parameters(
    ["number", "labels"],
    number=NUMBER,
    labels=LABELS | {"minItems": 1, "description": "The names of existing labels to add."},
)

# An @ that is not inside a mail address, or any of the ways in which HTML spells one.
_MENTION = re.compile(r"(?<![a-z0-9])@(?=\S)|&(commat|#0*64|#x0*40);", re.IGNORECASE | re.ASCII)
_MARKER_START = re.compile(r"<(?=!--\s*kandev)", re.IGNORECASE)


def _tools(connection: Connection) -> list[Tool]:
    def listing(name: str, are_pulls: bool) -> ReadingTool:
        return ReadingTool(
            name=f"{connection.id}.{name}",
            description=f"Reads the {_noun(are_pulls)}s of {connection}.",
            parameters=LIST_PARAMETERS,
            noun=_noun(are_pulls),
            takes_since=True,
            read=lambda args, since: _read(Call.to_read(connection), args, since, are_pulls),
        )

    return [
        listing("issues", are_pulls=False),
        listing("pull_requests", are_pulls=True),
        WritingTool(
            name=f"{connection.id}.comment",
            description=f"Comments on an issue or a pull request of {connection}.",
            parameters=COMMENT_PARAMETERS,
            noun="comment",
            target="number",
            write=partial(_comment, connection),
            look_up=partial(_find_comment, connection),
        ),
        WritingTool(
            name=f"{connection.id}.label",
            description=f"Adds existing labels to an issue or a pull request of {connection}.",
            parameters=LABEL_PARAMETERS,
            noun="label change",
            target="number",
            write=partial(_label, connection),
            look_up=partial(_find_labels, connection),
            choices={"labels": partial(_label_names, connection)},
        ),
    ]


def open_repository(call: Call) -> AbstractContextManager["Repository"]:
    from kandev.connections.kinds.forge_api import repository

    return repository(call)


def without_mentions(text: str) -> str:
    """Returns the text so that an @name in it notifies nobody."""
    return _MENTION.sub(f"@{ZERO_WIDTH_SPACE}", text)


def _noun(is_pull: bool) -> str:
    return "pull request" if is_pull else "issue"


def _read(call: Call, args: Arguments, since: datetime | None, are_pulls: bool) -> Reading:
    labels = [storable(name) for name in args.get("labels", ())]
    wanted = args.get("number")
    with open_repository(call) as repository:
        pages = repository.issue_pages(
            are_pulls=are_pulls, state=args.get("state", "open"), labels=labels, since=since
        )
        # Deduplicate, since an issue opened during the read shifts the pages.
        listed = (issue for page, _ in pages for issue in page)
        found = {each.number: _item(each) for each in listed if wanted in (None, each.number)}
        if labels and not found:
            repository.find_labels(labels)  # raises for a misspelt label, which matches nothing
    return Reading(list(found.values()), _noun(are_pulls))


def _sample(connection: Connection) -> Reading:
    with open_repository(Call.to_test(connection)) as repository:
        pages = repository.issue_pages(are_pulls=False, state="open", labels=(), since=None)
        page, has_more = next(pages)
    return Reading([_item(issue) for issue in page], "issue", is_partial=has_more)


def _item(issue: "Issue") -> Item:
    url = items.web_link(issue.html_url)
    data = {
        "number": issue.number,
        "title": issue.title,
        "body": (issue.body or "").replace("\r\n", "\n"),
        "labels": issue.label_names,
        "author": issue.user.login if issue.user else "",
        "state": issue.state,
        "url": url,
    }
    times = {
        "created_at": issue.created_at,
        "updated_at": issue.updated_at,
        "closed_at": issue.closed_at,
    }
    if pull := issue.pull_request:
        data["draft"] = bool(issue.draft or pull.draft)
        times["merged_at"] = pull.merged_at
    data |= {name: time.astimezone(UTC).isoformat() for name, time in times.items() if time}
    return Item(str(issue.number), data, items.title_of(issue.title), url, issue.updated_at)


def _comment(connection: Connection, request: WriteRequest) -> Receipt:
    call = Call.to_write(connection)
    text = _MARKER_START.sub("&lt;", call.clean_text(request.args["body"]))
    if "body" not in request.fixed:
        text = without_mentions(text)
    with open_repository(call) as repository:
        comment = repository.add_comment(
            _target(repository, request).number, f"{text}\n\n{_marker(request)}"
        )
    return _commented(request, comment)


def _find_comment(connection: Connection, request: WriteRequest) -> Receipt | None:
    marker = _marker(request)
    with open_repository(Call.to_write(connection)) as repository:
        for comment in repository.comments(_target(repository, request).number):
            if marker in (comment.body or ""):
                return _commented(request, comment)
    return None


def _marker(request: WriteRequest) -> str:
    """Returns the comment's idempotency marker. It is signed, so it cannot be forged in advance."""
    signature = salted_hmac("kandev.comment", request.key, algorithm="sha256").hexdigest()
    return f"<!-- kandev:{signature[:32]} -->"


def _commented(request: WriteRequest, comment: "Comment") -> Receipt:
    return Receipt(f"Commented on #{_number(request)}", items.web_link(comment.html_url))


def _label(connection: Connection, request: WriteRequest) -> Receipt:
    call = Call.to_write(connection)
    with open_repository(call) as repository:
        try:  # GitHub would create a label that it does not know
            labels = repository.find_labels(request.args["labels"])
        except ToolError as error:
            if error.code == "unknown_label" and "labels" not in request.fixed:
                raise ToolError("bad_item", error.message) from error
            raise
        issue = _target(repository, request)
        present = {label.name for label in repository.add_labels(issue.number, labels)}
    if missing := [label.name for label in labels if label.name not in present]:
        predicate = f"did not keep the label '{missing[0]}' on #{issue.number}."
        advice = "Check that its secret may change labels, and that these can go together."
        raise call.error("source_refused", f"{predicate} {advice}", is_refusal=True)
    return _labelled(issue, [label.name for label in labels])


def _label_names(connection: Connection) -> list[str]:
    with open_repository(Call.to_read(connection)) as repository:
        return repository.label_names()


def _find_labels(connection: Connection, request: WriteRequest) -> Receipt | None:
    with open_repository(Call.to_write(connection)) as repository:
        issue = _target(repository, request)
    names = request.args["labels"]
    return _labelled(issue, names) if issue.has_labels(names) else None


def _labelled(issue: "Issue", names: Sequence[str]) -> Receipt:
    return Receipt(f"Labelled #{issue.number}: {', '.join(names)}", items.web_link(issue.html_url))


def _target(repository: "Repository", request: WriteRequest) -> "Issue":
    """Returns the issue to write to. One that was deleted is the item's fault, not the step's."""
    try:
        return repository.issue(_number(request))
    except ToolError as error:
        if error.code != "source_not_found" or "number" in request.fixed:
            raise
    repository.label_names()  # raises if the whole repository is out of reach
    raise ToolError("bad_item", f"#{_number(request)} no longer exists.")


def _number(request: WriteRequest) -> int:
    return int(request.args["number"])  # JSON Schema takes 7.0 for an integer


KIND = ConnectionKind(
    name="forge",
    label="GitHub, Gitea or Forgejo",
    description="Reads a repository's issues and pull requests, and comments on and labels them.",
    settings=ForgeSettings,
    tools=_tools,
    sample=_sample,
)
