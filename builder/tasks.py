from celery import shared_task

from builder.building import build_card
from kandev.agents.calls import model_waiting_for
from kandev.runs.kinds import RunKind, register
from kandev.runs.models import Kind
from kandev.runs.worker import work_on

BUILD = RunKind(Kind.BUILD, task="builder.tasks.build", waiting_for=lambda _: model_waiting_for())
register(BUILD)


@shared_task
def build(run_id: int) -> None:
    work_on(run_id, BUILD, build_card)
