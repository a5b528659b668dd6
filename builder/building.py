"""The builder's pass: grounding, exactly one model call, and Kandev's verdict on the answer."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.conf import settings

from board.models import Card
from board.services.notes import task_digest
from board.services.proposals import decline_automation, stamp_proposal
from builder.answers import Verdict, find_answer, judge
from builder.fitting import fitted
from builder.grounding import Task, gather
from builder.local import build_locally
from builder.local_time import in_askers_zone
from builder.mismatches import find_mismatches
from builder.prompt import graph_prompt
from builder.reading.request import read_request
from builder.revising.revision import Revision, revise
from kandev.agents.calls import ask, find_model
from kandev.agents.providers.base import Model, Prompt
from kandev.db.retry import retry_transient
from kandev.runs.claims import Claim


def build_card(claim: Claim) -> None:
    assert claim.run.card_id is not None
    with claim.writing():
        card = Card.objects.get(pk=claim.run.card_id)
        revision = Revision.of(card, claim.run.order.get("request", ""))
    more: dict[str, Any]
    if revision:
        model = find_model()
        verdict = revise(revision, model, gather(card.zone), partial(_answer_to, claim, model))
        record = revision.record | {"left_out": list(verdict.left_out)}
        more = {"built_from": revision.built_from, "revision": record}
    else:
        verdict = consult(claim, Task.of(card), card.zone)
        more = {"built_from": task_digest(card)}
    if verdict.report is None:
        retry_transient(partial(decline_automation, claim, verdict.reason))
    else:
        proposed = verdict.summary, verdict.report, verdict.mismatches
        retry_transient(partial(stamp_proposal, claim, *proposed, **more))


def consult(claim: Claim, task: Task, zone: str = "") -> Verdict:
    model, grounding, card = find_model(), gather(zone), task.as_text()
    request = read_request(card, grounding.channels, [each.name for each in grounding.connections])
    answer_to = partial(_answer_to, claim, model)
    if model.is_local:
        answer = build_locally(card, request, grounding, answer_to)
    else:
        answer = answer_to(fitted(graph_prompt(task, grounding), model))
        answer |= {"workflow": in_askers_zone(answer.get("workflow"), request, zone)}
    verdict = judge(answer, card)
    if verdict.report is None:
        return verdict
    return replace(verdict, mismatches=find_mismatches(card, request, verdict.report, zone))


def _answer_to(claim: Claim, model: Model, prompt: Prompt) -> dict[str, Any]:
    assignee, deadline = claim.run.order["teammate"], settings.KANDEV_BUILD_DEADLINE
    return find_answer(ask(claim, model, prompt, charge=assignee, deadline=deadline))
