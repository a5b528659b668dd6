"""The coding work that waits for a person, for the board and Needs you, in a few queries."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.utils import timezone

from board.coding.landing.models import Landing
from board.coding.models import CodingRun, Cycle, Repository, State
from board.coding.reports import stop_reason
from board.coding.review.wording import in_console_words
from board.models import Card
from kandev.runs.models import Kind, Run, Status
from kandev.utils.text import counted

MAX_LISTED = 100
# A run from the command line has no card to move on, so its stop is listed only for a while.
STOPS_LISTED_FOR = timedelta(days=7)
EMPTY = "The agent changed nothing."
FAILED = "Verification failed."


@dataclass
class Change:
    coding: CodingRun
    card: Card | None
    badge: str
    tone: str
    summary: str
    needs_person: bool = True
    can_land: bool = False
    was_declined: bool = False  # someone closed its pull request

    @property
    def title(self) -> str:
        return self.card.title if self.card else str(self.coding.frozen_plan["title"])

    @property
    def url(self) -> str:
        return (self.card or self.coding.run).get_absolute_url()

    @property
    def to_land(self) -> dict[str, Any]:
        return {"id": self.coding.run.card_id, **as_seen(self.coding)}


def as_seen(coding: CodingRun) -> dict[str, Any]:
    return {"run": coding.pk, "cycle": coding.cycle.number, "tree": coding.cycle.tree_hash}


def why_stopped(coding: CodingRun) -> tuple[str, str, str]:
    """Returns a badge, a tone and a sentence for a run that has no change to land."""
    cycle = coding.cycle
    if coding.run.error_code == "handed_back":
        return "handed back", "waiting", "It was handed back, for a person to settle."
    if cycle.tree_hash and not cycle.files:
        return "no change", "waiting", EMPTY
    is_refused = (coding.refusal or {}).get("code") == "verification_failed"
    if cycle.tree_hash and (is_refused or not cycle.has_passed):
        return "verification failed", "failed", FAILED
    if coding.state == State.BUDGET_EXHAUSTED:
        turns = counted(coding.max_cycles, "turn")
        return "out of turns", "waiting", f"The agent has had its {turns}."
    if coding.state == State.AWAITING_SCOPE_RESOLUTION:
        return "out of scope", "waiting", "The agent changed files outside its scope."
    if coding.state in (State.AWAITING_REVIEW, State.AWAITING_HOST):
        return "to verify", "waiting", "The agent has finished. Its change is not verified yet."
    if not coding.is_prepared:
        return "could not begin", "failed", "The run could not begin."
    return "stopped", "failed", "The run has stopped."


def open_changes(cards: QuerySet[Card]) -> list[Change]:
    """Returns the latest change of each of these cards that is not done, oldest first."""
    newest = Run.objects.filter(card_id=OuterRef("pk"), kind=Kind.CODING).values("pk")[:1]
    # Naming the repositories lets the database use its index, among many cards that have none.
    is_open = Q(repository__in=Repository.objects.values("pk"), finished_at=None)
    latest = cards.filter(is_open).order_by().values(last=Subquery(newest))
    runs = _resting(Q(pk__in=latest))
    parents = Card.objects.select_related("workflow__latest").prefetch_related("landings__run")
    shown = Card.objects.for_display().prefetch_related(None).defer("note", "plan")
    shown = shown.select_related("repository")
    by_id = shown.prefetch_related("landings__run", Prefetch("after", parents)).in_bulk(
        [coding.run.card_id for coding in runs]
    )
    pairs = [(coding, by_id.get(coding.run.card_id)) for coding in runs]
    changes = [change for coding, card in pairs if card and (change := _of_card(coding, card))]
    _hold_back_followers(changes)
    return sorted(changes, key=lambda change: change.coding.run.card_id or 0)


def needing_a_person() -> list[Change]:
    """Returns the cards' changes, and the other runs that wait or have lately stopped."""
    changes = [each for each in open_changes(Card.objects.all()) if each.needs_person]
    later = Run.objects.filter(
        kind=Kind.CODING, pk__gt=OuterRef("pk"), working_copy=OuterRef("run__working_copy")
    )
    since = timezone.now() - STOPS_LISTED_FOR
    stopped = Q(run__status=Status.FAILED, run__card_id=None, run__finished_at__gte=since)
    others = _resting(Q(run__status=Status.WAITING) | (stopped & Q(~Exists(later))))
    listed = {change.coding.pk for change in changes}
    return changes + [_unlandable(each, None) for each in others if each.pk not in listed]


def _resting(which: Q) -> list[CodingRun]:
    resting = (Status.WAITING, Status.SUCCEEDED, Status.FAILED)
    runs = CodingRun.objects.filter(which, run__status__in=resting).exclude(phase=State.ABORTED)
    cycles = Prefetch("cycles", Cycle.objects.defer("reply", "request", "decision"))
    found = runs.select_related("run").defer("executor_config").prefetch_related(cycles)
    return [coding for coding in found[:MAX_LISTED] if not coding.is_busy]


def _of_card(coding: CodingRun, card: Card) -> Change | None:
    if card.live_run_id not in (None, coding.pk):
        return None
    is_refused = coding.refusal and coding.refusal["code"] != "interrupted"
    is_reviewed = coding.state in (State.AWAITING_HOST, State.COMPLETED)
    if not (is_reviewed and coding.cycle.has_passed) or is_refused:
        return None if coding.state == State.COMPLETED else _unlandable(coding, card)
    landing = card.landing if card.landing and card.landing.coding_id == coding.pk else None
    if landing and landing.status == Landing.Status.LANDED:
        badge = "landed" if landing.is_finished else "pull request open"
        return Change(coding, card, badge, "success", landing.message, needs_person=False)
    if landing:
        summary = f"It did not land. {in_console_words(landing.explanation)}"
        is_closed = landing.pull_state == Landing.Pull.CLOSED
        return Change(
            coding, card, "not landed", "failed", summary, can_land=True, was_declined=is_closed
        )
    is_accepted = coding.state == State.COMPLETED
    is_settled = is_accepted and coding.taken_at is not None
    badge, summary = "accepted" if is_accepted else "verified", _summary(coding.cycle)
    if coding.carry and card.landing and card.landing.status == Landing.Status.REFUSED:
        summary += " It was reworked, since an earlier version did not land."
    return Change(coding, card, badge, "success", summary, not is_settled, can_land=not is_settled)


def _unlandable(coding: CodingRun, card: Card | None) -> Change:
    if coding.state == State.AWAITING_HOST and coding.cycle.has_passed and not coding.refusal:
        return Change(coding, card, "verified", "success", _summary(coding.cycle))
    badge, tone, sentence = why_stopped(coding)
    reason = "" if sentence == EMPTY else in_console_words(stop_reason(coding) or "")
    return Change(coding, card, badge, tone, f"{sentence} {reason}".strip().partition("\n")[0])


def _summary(cycle: Cycle) -> str:
    notes = {
        "tests": "It changes tests.",
        "verification": "It changes what verification runs.",
        "ignored": "It made ignored files, which do not land.",
    }
    noted = [note for kind, note in notes.items() if cycle.attention.get(kind)]
    return " ".join([f"{counted(len(cycle.files), 'file')} changed.", *noted])


def _hold_back_followers(changes: Iterable[Change]) -> None:
    """Leaves only the changes that can land together, since one refusal stops the whole press."""
    ready = {each.card: each for each in changes if each.card and each.can_land}
    while blocked := [
        (card, parent)
        for card in ready
        for parent in card.after.all()
        if parent not in ready and _is_in_the_way(parent)
    ]:
        for card, parent in dict(blocked).items():
            change = ready.pop(card)
            change.can_land = False
            change.summary += f" It lands after #{parent.pk}."


def _is_in_the_way(parent: Card) -> bool:
    """Reads only what was prefetched. The landing itself has the last word."""
    landing = parent.landing
    return parent.stage != "done" and not (landing and landing.status != Landing.Status.REFUSED)
