"""What a workflow will cost and when, as a person reviewing it wants to know."""

from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.conf import settings
from django.utils import timezone

from workflows.checking import Report
from workflows.compiler.schedules import (
    describe_schedule,
    firings_a_month,
    schedule_fault,
    zone_fault,
)
from workflows.graph import Graph
from workflows.runner.firings import firings

FIRINGS_SHOWN = 3


@dataclass(frozen=True)
class Outlook:
    cron: str
    zone: str
    words: str
    ceiling_a_month: int | None

    @property
    def next_firings(self) -> list[str]:
        times: list[datetime] = list(
            islice(firings(self.cron, self.zone, timezone.now()), FIRINGS_SHOWN)
        )
        return [f"{time:%a} {time.day} {time:%b %Y, %H:%M}" for time in times]


def outlook_of(report: Report) -> Outlook | None:
    """None for a workflow that has no schedule, or none that can be read."""
    trigger = report.definition.trigger if isinstance(report.definition, Graph) else None
    if trigger is None or not trigger.schedule:
        return None
    cron, zone = trigger.schedule, trigger.timezone or settings.KANDEV_TIMEZONE
    if schedule_fault(cron) or zone_fault(zone):
        return None
    a_month = None if report.ceiling is None else report.ceiling * firings_a_month(cron)
    return Outlook(cron, zone, describe_schedule(cron), a_month)
