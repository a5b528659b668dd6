"""What has happened since a given time, in a number of queries that no history changes."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from django.contrib.auth.models import User
from django.db.models import Case, Count, Exists, F, OuterRef, Q, Subquery, When

from board.coding.landing.models import Landing
from board.selectors.failures import Failure, failures_among
from board.selectors.needs_you import NeedsYou
from board.selectors.results import Result, lost_since, results_since
from kandev.runs.budgets.spending import ESTIMATES, MEASURES
from kandev.runs.models import UNPRICED, Kind, Run, Status, Usage
from workflows.models import Workflow

MAX_LANDINGS = 100
MAX_SPENDERS = 5
AMOUNTS = {
    "turns": MEASURES["turns"],
    "tokens": MEASURES["tokens"],
    "money": MEASURES["cost"],
    "priced": Count("cost"),
    "unpriced": Count("pk", filter=UNPRICED),
    "estimated": ESTIMATES["cost"],
}


@dataclass(frozen=True)
class Spending:
    title: str
    workflow_id: str
    turns: int
    tokens: int
    money: Decimal
    priced: int  # calls
    unpriced: int
    estimated: Decimal  # for calls that reported no usage

    @property
    def is_partly_unknown(self) -> bool:
        return bool(self.unpriced or (self.turns and not self.priced))


@dataclass(frozen=True)
class PastFailure:
    failure: Failure
    later_status: Status | None  # of the newest run of its card or workflow since


@dataclass(frozen=True)
class Morning:
    user: User
    since: datetime

    @cached_property
    def needs(self) -> NeedsYou:
        return NeedsYou(self.user)

    @cached_property
    def other_failures(self) -> list[PastFailure]:
        """Those that offer this person no next step. The rest are in `needs`, however old."""
        shown = {each.subject for each in self.needs.failures}
        shown |= {(each.card.pk, "") for each in self.needs.changes if each.card}
        ended = Run.objects.filter(finished_at__gte=self.since).exclude(kind=Kind.TEST)
        landed = Landing.objects.filter(
            card_id=OuterRef("card_id"), pk__gt=OuterRef("pk"), landed_at__isnull=False
        )
        standing = ended.exclude(Exists(landed), kind=Kind.LANDING)
        found = [each for each in failures_among(standing) if each.subject not in shown]
        later = _later_statuses([each.run.pk for each in found])
        return [PastFailure(each, later.get(each.run.pk)) for each in found]

    @property
    def has_failed_change(self) -> bool:
        return any(each.tone == "failed" for each in self.needs.changes)

    @cached_property
    def lost(self) -> list[Result]:
        return lost_since(self.since)

    @cached_property
    def landings(self) -> list[Landing]:
        landed = Landing.objects.filter(landed_at__gte=self.since).defer("checks")
        standing = landed.exclude(pull_state__in=(Landing.Pull.CLOSED, Landing.Pull.REPLACED))
        return list(standing.select_related("repository").order_by("-landed_at")[:MAX_LANDINGS])

    @cached_property
    def results(self) -> list[Result]:
        return results_since(self.since, self.user)

    @cached_property
    def spenders(self) -> list[Spending]:
        """What each workflow spent, dearest first. All cards together count as one."""
        calls = Usage.objects.filter(created_at__gte=self.since)
        sums = calls.values(workflow_id=F("run__workflow_id")).annotate(**AMOUNTS)
        rows = list(sums.order_by("-money", "-tokens", "workflow_id"))
        shown = Workflow.objects.filter(pk__in=[row["workflow_id"] for row in rows[:MAX_SPENDERS]])
        names = {"": "Cards and files", **dict(shown.values_list("pk", "name"))}
        return [Spending(names.get(row["workflow_id"], row["workflow_id"]), **row) for row in rows]

    @property
    def top_spenders(self) -> list[Spending]:
        return self.spenders[:MAX_SPENDERS]

    @cached_property
    def spent(self) -> Spending:
        sums = (sum(getattr(each, name) for each in self.spenders) for name in AMOUNTS)
        return Spending("All", "", *sums)

    def count_failures(self) -> int:
        return len(self.needs.failures) + len(self.other_failures) + len(self.lost)

    def count_results(self) -> int:
        return len(self.landings) + len(self.results)


def _later_statuses(run_ids: list[int]) -> dict[int, Status]:
    later = Run.objects.filter(pk__gt=OuterRef("pk")).values("status")
    of_card = later.filter(card_id=OuterRef("card_id"))
    of_workflow = later.filter(workflow_id=OuterRef("workflow_id"))
    newest = Case(
        When(card_id__isnull=False, then=Subquery(of_card[:1])),
        When(~Q(workflow_id=""), then=Subquery(of_workflow[:1])),
    )
    found = Run.objects.filter(pk__in=run_ids).values_list("pk", newest)
    return {pk: Status(status) for pk, status in found if status}
