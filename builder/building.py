"""The builder's pass: grounding, exactly one model call, and the host's verdict on the answer."""

from functools import partial

from django.conf import settings

from board.models import Card
from board.proposals import decline_automation, stamp_proposal
from builder.answers import Verdict, find_answer, judge
from builder.grounding import Task, gather
from builder.outline import expand_outline, outline_prompt
from builder.prompt import graph_prompt
from kandev.agents.calls import ask, find_model
from kandev.agents.models import DEFAULT_TEAMMATE
from kandev.database import persistently
from kandev.runs.claims import Claim
from kandev.runs.ledger import Failure


def build_card(claim: Claim) -> None:
    assert claim.run.card_id is not None
    with claim.writing():
        task = Task.of(Card.objects.get(pk=claim.run.card_id))
    verdict = consult(claim, task)
    if verdict.report is None:
        persistently(partial(decline_automation, claim, verdict.reason))
    else:
        persistently(partial(stamp_proposal, claim, verdict.summary, verdict.report))


def consult(claim: Claim, task: Task) -> Verdict:
    model, grounding = find_model(), gather()
    if model.is_local:
        channels = list(grounding.channels)
        prompt = outline_prompt(task.as_text(), grounding.teammates, channels, DEFAULT_TEAMMATE)
    else:
        prompt = graph_prompt(task, grounding)
    assignee = claim.run.order["teammate"]
    reply = ask(claim, model, prompt, charge=assignee, deadline=settings.KANDEV_BUILD_DEADLINE)
    answer = find_answer(reply)
    if model.is_local:
        try:
            answer = expand_outline(answer)
        except ValueError as error:
            raise Failure("unreadable_answer", str(error)) from error
    return judge(answer)
