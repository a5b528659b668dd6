"""Everything that waits for a person, in one list."""

from collections.abc import Sized
from dataclasses import dataclass
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from board.coding.review.changes import Change, needing_a_person
from board.models import FOLLOWING, HELD_UP, Card
from board.permissions import has_quorum
from board.selectors.failures import Failure, open_failures
from board.services.questions import with_last_reply
from kandev.access.roles import ARM, RUN_PROGRAMS, Actor
from kandev.agents.models import Teammate
from kandev.runs.models import Kind, Pause, Question, Run, Status
from kandev.runs.worker.affinity import stranded_runs
from workflows.models import Workflow
from workflows.runner.starting import may_retry
from workflows.services.directory import teammates_at_work_in

MAX_OF_A_KIND = 100
CHANGE_CARD = "board.change_card"
CHANGE_RUN = "runs.change_run"


def waiting_for_a_person() -> Q:
    """Matches cards that have a proposal, await approval, or were paused by the fuse."""
    approval = Q(waiting__isnull=False, waiting__reason="approval")
    # HELD_UP is redundant, but lets the database use the partial index `cards_held_up`.
    return HELD_UP & (Q(proposal__isnull=False) | Q(paused__isnull=False) | approval)


def stuck_behind_a_card() -> Q:
    """Matches cards whose parent will not become ready unless a person acts."""
    return FOLLOWING & Q(blocked__needs_person=True)


def awaiting_review() -> QuerySet[Run]:
    """Returns the cards' runs that wait for a person, and not for a time or a busy provider."""
    return Run.objects.filter(kind=Kind.CODING, status=Status.WAITING, wake_at=None)


@dataclass(frozen=True)
class NeedsYou:
    """Each list holds only what this person can act on."""

    user: User

    @cached_property
    def cards(self) -> list[Card]:
        if not self.user.has_perm(CHANGE_CARD):
            return []
        waiting = with_last_reply(Card.objects.for_display()).filter(waiting_for_a_person())
        oldest = waiting.order_by("updated_at")[:MAX_OF_A_KIND]
        return [card for card in oldest if not card.paused or self._may_restart(card)]

    @cached_property
    def blocked(self) -> list[Card]:
        if not self.user.has_perm(CHANGE_CARD):
            return []
        stuck = Card.objects.filter(stuck_behind_a_card()).exclude(waiting_for_a_person())
        return list(stuck.only("title", "blocked").order_by("pk")[:MAX_OF_A_KIND])

    @cached_property
    def votes(self) -> list[Card]:
        """The cards on which this reviewer has not yet decided."""
        if not self.user.has_perm(CHANGE_CARD):
            return []
        mine = (
            with_last_reply(Card.objects.for_display())
            .filter(reviewers=self.user)
            .exclude(decisions__reviewer=self.user)
        )
        newest = mine.exclude(waiting_for_a_person()).order_by("-updated_at")[:MAX_OF_A_KIND]
        return [card for card in newest if has_quorum(card)]

    @cached_property
    def questions(self) -> list[Question]:
        if not self.user.has_perm(CHANGE_RUN):
            return []
        asked = Question.objects.filter(closed_at=None, run__in=Run.objects.live().values("pk"))
        shown = asked.select_related("run").prefetch_related("run__warnings")[:MAX_OF_A_KIND]
        # Only an operator may write a text that a coding agent will read.
        return [
            question
            for question in shown
            if question.choices or self._runs_programs or not question.run.order.get("coding_steps")
        ]

    @cached_property
    def failures(self) -> list[Failure]:
        if not self.user.has_perms((CHANGE_CARD, CHANGE_RUN)):
            return []
        found = open_failures()
        if self._runs_programs:
            return found
        cards = Card.objects.select_related("workflow__latest").defer("note", "plan")
        by_id = cards.in_bulk([each.run.card_id for each in found if each.run.card_id])
        allowed = {pk for pk, card in by_id.items() if self._may_restart(card)}
        return [
            each
            for each in found
            if each.run.card_id in allowed
            or (each.run.card_id is None and may_retry(each.run, Actor(self.user)))
        ]

    @cached_property
    def changes(self) -> list[Change]:
        """The coding work that waits, for those who can decide on it."""
        return needing_a_person() if self._runs_programs else []

    @property
    def ready(self) -> list[Change]:
        return [each for each in self.changes if each.can_land]

    @property
    def reviews(self) -> list[Change]:
        """A card that the fuse paused is among `cards` instead."""
        rest = (each for each in self.changes if not each.can_land)
        return [each for each in rest if not (each.card and each.card.paused)]

    @cached_property
    def stranded(self) -> list[Run]:
        return list(stranded_runs()) if self.user.has_perm(CHANGE_RUN) else []

    @cached_property
    def disarmed(self) -> list[Workflow]:
        may_arm = self.user.has_perm(ARM)
        stopped = Workflow.objects.filter(enabled=False).exclude(disarmed_because="")
        return list(stopped.select_related("latest")[:MAX_OF_A_KIND]) if may_arm else []

    @cached_property
    def can_resume(self) -> bool:
        return self.user.has_perm("runs.change_pause") and Pause.objects.exists()

    def count_waiting(self) -> int:
        """Counts all but the failures."""
        of_cards = (self.cards, self.blocked, self.votes, self.ready, self.reviews)
        lists: tuple[Sized, ...] = (*of_cards, self.questions, self.stranded, self.disarmed)
        return sum(len(each) for each in lists) + self.can_resume

    def count(self) -> int:
        return self.count_waiting() + len(self.failures)

    @property
    def _runs_programs(self) -> bool:
        return self.user.has_perm(RUN_PROGRAMS)

    @cached_property
    def _coding_agents(self) -> set[str]:
        return set(Teammate.objects.exclude(executor="").values_list("pk", flat=True))

    def _may_restart(self, card: Card) -> bool:
        """The rule of `require_may_instruct_card`, without a query for each card."""
        if self._runs_programs:
            return True
        if card.paused and card.paused["kind"] == Kind.CODING:
            return False
        at_work = {card.assignee_id, *teammates_at_work_in(card.pipeline)}
        return not at_work & self._coding_agents
