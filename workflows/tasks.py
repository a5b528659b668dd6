from celery import shared_task

from kandev.runs.kinds import RunKind, register, register_queue
from kandev.runs.models import Kind
from kandev.runs.whereabouts import own_files
from kandev.runs.worker import slot, work_on
from workflows.runner import outbox
from workflows.runner.execution import execute_run, run_waiting_for

WORKFLOW = RunKind(
    Kind.WORKFLOW, "workflows.tasks.run_graph", run_waiting_for, resumable=True, needs=own_files
)
register(WORKFLOW)
register_queue(outbox.QUEUE)


@shared_task
def run_graph(run_id: int) -> None:
    work_on(run_id, WORKFLOW, execute_run)


@shared_task
def deliver(delivery_id: int) -> None:
    with slot(outbox.QUEUE) as is_free:
        if is_free:
            outbox.attempt(delivery_id)
