from django.db import transaction
from django.utils import timezone

from kandev.access import audit
from kandev.access.roles import RUN_PROGRAMS, Actor
from kandev.exceptions import Conflict, Refusal
from kandev.runs import ledger
from kandev.runs.models import Question, Run, Status
from kandev.runs.serializers import QuestionSerializer
from workflows.compiler.choices import find_choice
from workflows.definitions.node_kinds import Kind, work_for
from workflows.runner.deleted_workflows import require_its_workflow
from workflows.runner.machine.interpreter import RETRY
from workflows.runner.pins import program_of
from workflows.validation.problems import did_you_mean
from workflows.validation.shapes import shorten


@transaction.atomic
def answer_run(
    run: Run,
    actor: Actor,
    node: str = "",
    choice: str = "",
    text: str = "",
    question_id: int | None = None,
) -> None:
    """Answers the question with that id or, with no id, whichever is open at `node`.

    Text beside a choice is shown to later agents.
    """
    actor.require_person("answer a run")
    require_its_workflow(run)
    with ledger.locked(run):
        question = _open_question(run, node, question_id)
        node, program = question.node, program_of(run)
        targets = {edge.choice: edge.target for edge in program.edges[node]}
        question.choice, question.text = _parse_answer(question, targets, choice, text)
        if question.kind == Question.Kind.INTERRUPTION and question.choice == RETRY:
            _require_may_repeat(actor, run, node, program.steps[node].kind)
        if question.text and run.order.get("coding_steps"):
            actor.require(RUN_PROGRAMS, "add a text that a coding agent will read")
        question.answered_by, question.closed_at = actor.name, timezone.now()
        question.save()
        said = shorten(question.choice or question.text)
        ledger.log(run, "answered", f"{actor.name} answered '{said}' at '{node}'.")
        audit.record(actor, "answered", f"'{node}' in run {run.pk}", said)
        if run.status == Status.WAITING:
            ledger.requeue(run)


def _open_question(run: Run, node: str, question_id: int | None) -> Question:
    asked = list(run.questions.filter(closed_at=None))
    meant = [each for each in asked if question_id in (None, each.pk)]
    if question_id is not None and not meant:
        now = (
            "It asks another now. Read that, and answer again." if asked else "It asks nothing now."
        )
        message = f"Your answer was not taken, since {_why_closed(run, question_id)}. {now}"
        shown = QuestionSerializer(asked, many=True).data
        raise Conflict("stale_question", message, questions=shown)
    for question in meant:
        if question.node == node or (question_id is not None and not node):
            return question
    waits = f"It waits at '{meant[0].node}'." if meant else f"It is {run.status}."
    raise Conflict(
        "not_waiting", f"{run} is not waiting for an answer at '{shorten(node)}'. {waits}"
    )


def _why_closed(run: Run, question_id: int) -> str:
    closed = run.questions.filter(pk=question_id).first()
    if closed and closed.answered_by:
        return (
            f"{closed.answered_by} answered first, with “{shorten(closed.choice or closed.text)}”"
        )
    if run.status == Status.CANCELLED:
        return f"{run} was cancelled"
    return f"{run} has moved on from that question"


def _require_may_repeat(actor: Actor, run: Run, node: str, kind: Kind) -> None:
    if work_for(kind).runs_programs:
        actor.require(RUN_PROGRAMS, "run a command again")
    if node in run.order.get("coding_steps", ()):
        actor.require(RUN_PROGRAMS, "run a coding agent again")


def _parse_answer(
    question: Question, targets: dict[str | None, str], choice: str, text: str
) -> tuple[str, str]:
    options = [(each, targets.get(each, each), each) for each in question.choices]
    if choice and (found := find_choice(choice, options)):
        return found, text
    if text and not choice and question.takes_text:
        return "", text
    hint = did_you_mean(choice, question.choices)
    what = f"'{shorten(choice)}' is no choice" if choice else "A choice is needed"
    offer = f" The choices are: {', '.join(question.choices)}." if question.choices else ""
    free = " It takes free text, as `text`." if question.takes_text else ""
    message = f"{what} at '{question.node}'.{hint}{offer}{free}"
    raise Refusal("unknown_choice", message, choices=question.choices)
