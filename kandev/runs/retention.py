"""Deleting old records, so that the database does not grow without end."""

import shutil
from datetime import datetime, timedelta

from django.conf import settings
from django.core.cache import cache
from django.db import transaction

from kandev.runs import signals
from kandev.runs.models import Run, RunEvent, Usage

SECONDS_BETWEEN_PRUNINGS = 3_600
BATCH = 200  # so that a backlog does not keep the sweeper from its other work
LAST_PRUNING = "kandev.runs.pruned"


def prune_now_and_then(now: datetime) -> None:
    if cache.add(LAST_PRUNING, True, SECONDS_BETWEEN_PRUNINGS) and not prune(now):
        cache.delete(LAST_PRUNING)


def prune(now: datetime) -> bool:
    """Deletes one batch, and says whether that was the last. A card's runs lose only events."""
    before = now - timedelta(days=settings.KANDEV_RETENTION_DAYS)
    old = Run.objects.filter(finished_at__lt=before, process_groups=None).order_by()
    with transaction.atomic():
        loose = Run.objects.filter(pk__in=old.filter(card_id=None).values("pk"))
        runs = list(loose.select_for_update().only("pk")[:BATCH])
        Usage.objects.filter(run__in=runs).delete()
        Run.objects.filter(pk__in=[run.pk for run in runs]).only("pk").delete()
    for run in runs:
        shutil.rmtree(run.folder, ignore_errors=True)
    if len(runs) == BATCH:
        return False
    RunEvent.objects.filter(run__finished_at__lt=before).delete()
    signals.pruning.send(None, before=before)
    return True
