"""The buttons of a coding run's page. Each names the API request that it makes."""

from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlencode

from django.urls import reverse

from board.coding.models import CodingRun
from board.coding.review.changes import as_seen
from board.coding.selectors import progress_of
from kandev.access.roles import RUN_PROGRAMS

MORE_TURNS = 2


@dataclass(frozen=True)
class Button:
    label: str
    url: str
    hint: str
    body: dict[str, Any] = field(default_factory=dict)
    ask: str = ""  # a warning to confirm first
    # What it does with comments that were typed: sends them, records them, or leaves them behind.
    comments: Literal["", "send", "record", "leave"] = ""
    needs: str = RUN_PROGRAMS
    is_download: bool = False


def land(coding: CodingRun, label: str, hint: str) -> Button:
    url = reverse("card-land", args=[coding.run.card_id])
    return Button(label, url, hint, as_seen(coding), comments="leave")


def accept(coding: CodingRun) -> Button:
    label = "Accept without landing" if coding.run.card_id else "Accept"
    hint = "Kandev verifies these very files again. You then take the change as a patch."
    body = {"version": "1", "outcome": "accept"}
    return Button(label, _as_seen(coding, "decide"), hint, body, comments="record")


def send_back(coding: CodingRun, label: str = "Send back") -> Button:
    hint = "The agent gets your comments, and the output of what failed."
    return Button(label, _as_seen(coding, "send-back"), hint, comments="send")


def hand_back(coding: CodingRun) -> Button:
    hint = "Stops the run, and leaves the work to a person."
    ask = "The run stops, and nothing is accepted. Its files stay, and you can take it up again."
    body = {"version": "1", "outcome": "needs_human"}
    return Button("Hand back", _as_seen(coding, "decide"), hint, body, ask, "record")


def restore(coding: CodingRun) -> Button:
    findings = [{"findingId": e["id"], "disposition": "accept"} for e in coding.cycle.violations]
    body = {"version": "1", "outcome": "fix", "findingDecisions": findings}
    return Button("Have the agent restore them", _as_seen(coding, "decide"), "", body)


def verify(coding: CodingRun, route: str, label: str = "Verify again") -> Button:
    return Button(label, _as_seen(coding, route), "Checks the files as they are now.")


def retry(coding: CodingRun) -> Button:
    label = "Run the agent again" if coding.is_prepared else "Set up again"
    # A run can stop more than once with the same cycle and tree.
    url = f"{_as_seen(coding, 'retry-execute')}&revision={coding.revision}"
    return Button(label, url, "Repeats the step that failed.")


def extend(coding: CodingRun) -> Button:
    label, body = f"Allow {MORE_TURNS} more turns", {"additionalCycles": MORE_TURNS}
    return Button(label, _as_seen(coding, "extend"), "Raises this run's bound.", body)


def go_on(coding: CodingRun) -> Button:
    hint = "A new run continues from the files as they are, with the same task."
    return Button("Go on from the worktree", _on_card(coding, "go-on"), hint)


def carry(coding: CodingRun) -> Button:
    hint = "A new run puts this change on the base as it is now, and verifies it."
    return Button("Try on the newest base", _on_card(coding, "carry"), hint)


def start_afresh(coding: CodingRun) -> Button:
    url = _on_card(coding, "start-afresh")
    ask = "The agent starts again from the base. What it wrote so far is set aside as a patch."
    return Button("Start afresh", url, "A new run and a new conversation, from the base.", ask=ask)


def end(coding: CodingRun) -> Button:
    way_on = " You can go on from there in a new run." if coding.run.card_id else ""
    ask = f"The run ends, and nothing is accepted. What the agent wrote stays.{way_on}"
    hint = "Its files stay as they are."
    # A run at work goes from turn to turn by itself, and can be ended in any of them.
    url = _url(coding, "abort") if coding.is_busy else _as_seen(coding, "abort")
    return Button("End the run", url, hint, ask=ask, needs="runs.change_run")


def cancel_landing(landing_id: int) -> Button:
    url = reverse("run-cancel", args=[landing_id])
    return Button("Cancel the landing", url, "", needs="runs.change_run")


def download(coding: CodingRun, change: str) -> Button:
    label = "Download the failing patch" if change == "failed" else "Download the patch"
    hint = {
        "accepted": "The accepted change, for git apply.",
        "verified": "It passed verification, but nobody has accepted it.",
        "failed": "It did not pass verification.",
    }[change]
    return Button(label, _url(coding, "patch"), hint, needs="board.view_card", is_download=True)


def card_as_seen(card_id: int, coding: CodingRun | None) -> str:
    """Returns the query by which a stale page starts no run in place of newer work."""
    return urlencode(progress_of(card_id, coding))


def _on_card(coding: CodingRun, route: str) -> str:
    card_id = coding.run.card_id
    assert card_id is not None
    return f"{reverse(f'card-{route}', args=[card_id])}?{card_as_seen(card_id, coding)}"


def _url(coding: CodingRun, route: str) -> str:
    return reverse(f"coding-run-{route}", args=[coding.pk])


def _as_seen(coding: CodingRun, route: str) -> str:
    """Names what is on the page, so that a press on a stale page is refused."""
    seen = {"cycle": coding.cycle.number, "tree": coding.cycle.tree_hash}
    return f"{_url(coding, route)}?{urlencode(seen)}"
