from celery import shared_task

from board.coding_turns import folders_needed
from board.turns import take_turn
from kandev.agents.calls import teammate_waiting_for
from kandev.runs.kinds import RunKind, register
from kandev.runs.models import Kind
from kandev.runs.worker import work_on

TURN = RunKind(
    Kind.TURN,
    task="board.tasks.turn",
    waiting_for=lambda run: teammate_waiting_for(run.order["teammate"]),
    needs=folders_needed,
)
register(TURN)


@shared_task
def turn(run_id: int) -> None:
    work_on(run_id, TURN, take_turn)
