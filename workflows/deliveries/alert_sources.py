"""What channels are told of workflows, providers and deliveries. The board adds its cards."""

from typing import Any

from django.db.models import F
from django.dispatch import receiver
from django.urls import reverse

from kandev.agents.models import Outage
from kandev.agents.patience import needs_a_person
from kandev.runs import signals
from kandev.runs.models import Kind, Question, Run, Status
from kandev.runs.worker.affinity import stranded_runs
from workflows.deliveries import outbox
from workflows.deliveries.alerts import Matter, listing_needs, record_failure, without_numbers
from workflows.deliveries.provider_trouble import ONCE, has_told_of
from workflows.models import Delivery, Workflow


@receiver(listing_needs)
def list_questions(**_: Any) -> list[Matter]:
    asked = Question.objects.filter(closed_at=None, run__in=Run.objects.live().values("pk"))
    named = asked.annotate(name=F("run__order__name")).defer("subject")
    return [_question(each, each.name) for each in named]


def _question(question: Question, name: str | None) -> Matter:
    paragraphs = (question.prompt, question.asked_by, question.choices_in_words)
    return Matter(
        f"{name or 'A run'} is waiting for an answer",
        "\n\n".join(filter(None, paragraphs)),
        reverse("run", args=[question.run_id]),
        key=f"question:{question.pk}",
    )


@receiver(listing_needs)
def list_stopped_schedules(**_: Any) -> list[Matter]:
    return [
        Matter(
            f"The schedule of {workflow} is switched off",
            workflow.disarmed_because,
            workflow.get_absolute_url(),
            key=f"disarmed:{workflow.pk}",
        )
        for workflow in Workflow.objects.filter(enabled=False).exclude(disarmed_because="")
    ]


@receiver(listing_needs)
def list_stranded_runs(**_: Any) -> list[Matter]:
    return [
        Matter("A run cannot start", run.waiting_for, run.get_absolute_url(), f"stranded:{run.pk}")
        for run in stranded_runs()
    ]


@receiver(signals.stopped)
def alert_of_a_failed_run(run: Run, **_: Any) -> None:
    if run.kind == Kind.WORKFLOW and run.status == Status.FAILED and not has_told_of(run):
        subject = f"{run.order['name']} failed"
        alike = f"{subject}\n{without_numbers(run.error_message)}"
        record_failure(Matter(subject, run.error_message, run.get_absolute_url(), alike=alike))


@receiver(needs_a_person)
def alert_of_a_provider(run: Run, outage: Outage, **_: Any) -> None:
    if run.kind != Kind.TEST:  # whoever tests a provider is looking at the answer
        subject = f"The provider {outage.key} cannot be used"
        key = f"outage:{outage.key}:{outage.since.timestamp()}"
        record_failure(Matter(subject, f"{outage.message}\n\n{ONCE}", run.get_absolute_url(), key))


@receiver(outbox.given_up)
def alert_of_a_lost_delivery(delivery: Delivery, **_: Any) -> None:
    if delivery.run and not delivery.is_notification:
        subject = f"{delivery.run.order['name']} could not send {delivery}"
        record_failure(Matter(subject, delivery.error, delivery.run.get_absolute_url()))
