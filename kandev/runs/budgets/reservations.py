import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from kandev.db.connections import release_connection
from kandev.db.retry import retry_transient
from kandev.runs.claims import Claim
from kandev.runs.ledger import DailyBudgetSpent, Failure
from kandev.runs.models import Budget, Run, Usage
from kandev.utils.text import counted

DEFAULT_TURNS_A_DAY = 1_000
# Under a budget in tokens or money, a reply is limited to what has been reserved for it.
MAX_REPLY_TOKENS = 8_192
MIN_REPLY_TOKENS = 64
POLL_INTERVAL = 0.1


@dataclass(frozen=True)
class Call:
    teammate: str
    model: str
    input_tokens: int  # an estimate
    max_tokens: int | None
    input_price: Decimal = Decimal(0)  # of one token; 0 where it is unknown
    output_price: Decimal = Decimal(0)
    is_turn: bool = True  # not a later call of a tool loop


@dataclass(frozen=True)
class Spent:
    turns: int
    tokens: int
    cost: Decimal


def seed_budget(**_: Any) -> None:
    defaults = {"turns": DEFAULT_TURNS_A_DAY}
    Budget.objects.get_or_create(scope=Budget.Scope.INSTALLATION, defaults=defaults)


def reserve_call(claim: Claim, call: Call, deadline: float = 600) -> tuple[Usage, int | None]:
    """Count a call before it is made, or refuse it. Also gives the limit on its reply.

    Reservations of calls under way count as spent, so together they cannot overspend. If they
    leave too little, this waits for them to end, since most use far less than they reserve, but
    for no more than `deadline` seconds.
    """
    ends_at = time.monotonic() + deadline
    while True:
        outcome = retry_transient(partial(_reserve, claim, call))
        if not isinstance(outcome, Budget):
            return outcome
        if time.monotonic() >= ends_at:
            raise _failure(
                outcome,
                f"The model was not called: for {deadline:g} s, other calls held the room that is "
                f"left in {outcome}. Raise it under Budgets, or try again when they have ended.",
            )
        release_connection()
        time.sleep(POLL_INTERVAL)


def reserve_turn(claim: Claim, teammate: str, model: str) -> Usage:
    """Count a coding agent's turn, or refuse it. Its size is unknown, so see `exceeded_limit`."""
    with claim.writing():
        for budget in _lock_budgets(claim.run, teammate):
            _require_a_turn(budget, claim.run)
            for used, most, limit in _amounts_used(budget, _calls_under(budget, claim.run)):
                if used >= most:
                    raise _refusal(budget, limit)
        return Usage.objects.create(run=claim.run, teammate=teammate, model=model)


def exceeded_limit(run: Run, teammate: str) -> str | None:
    """Returns the token or cost budget that a running turn has exceeded, if any."""
    with transaction.atomic():
        for budget in _lock_budgets(run, teammate):
            for used, most, limit in _amounts_used(budget, _calls_under(budget, run)):
                if used > most:
                    return f"{budget} ({limit})"
    return None


def money_left(run: Run, teammate: str) -> Decimal | None:
    with transaction.atomic():
        left = [
            budget.cost - spent(_calls_under(budget, run).filter(input_tokens__isnull=False)).cost
            for budget in _lock_budgets(run, teammate)
            if budget.cost is not None
        ]
    return min(left, default=None)


def _amounts_used(budget: Budget, calls: QuerySet[Usage]) -> list[tuple[Decimal, Decimal, str]]:
    if budget.tokens is None and budget.cost is None:
        return []
    so_far, amounts = spent(calls.filter(input_tokens__isnull=False)), []
    if budget.tokens is not None:
        limit = f"{budget.tokens:,} tokens"
        amounts.append((Decimal(so_far.tokens), Decimal(budget.tokens), limit))
    if budget.cost is not None:
        amounts.append((so_far.cost, budget.cost, f"a cost of {budget.cost.normalize():f}"))
    return amounts


def spent(calls: QuerySet[Usage]) -> Spent:
    sums = calls.aggregate(
        turns=Count("id", filter=Q(is_turn=True)),
        tokens=Sum("input_tokens", default=0)
        + Sum("output_tokens", default=0)
        + Sum("reserved_tokens", default=0),
        money=Sum("cost", default=0) + Sum("reserved_cost", default=0),
    )
    return Spent(sums["turns"], int(sums["tokens"]), sums["money"])


def todays_calls(teammate: str = "") -> QuerySet[Usage]:
    midnight = _midnight()
    # A clock that was once ahead leaves calls in the future, which are not today's.
    calls = Usage.objects.filter(created_at__gte=midnight, created_at__lt=midnight + timedelta(1))
    return calls.filter(teammate=teammate) if teammate else calls


@transaction.atomic
def _reserve(claim: Claim, call: Call) -> tuple[Usage, int | None] | Budget:
    """Returns the reservation, or the budget whose room other calls are holding."""
    claim.lock()
    wanted = reply = call.max_tokens or MAX_REPLY_TOKENS
    is_limited = False
    for budget in _lock_budgets(claim.run, call.teammate):
        if call.is_turn:
            _require_a_turn(budget, claim.run)
        if budget.tokens is None and budget.cost is None:
            continue
        calls = _calls_under(budget, claim.run)
        for room, limit in _room_for_a_reply(budget, calls, call):
            if room < wanted and calls.filter(claim_token=F("run__claim_token")).exists():
                return budget
            if room < min(wanted, MIN_REPLY_TOKENS):
                raise _refusal(budget, limit)
            reply, is_limited = min(reply, room), True
    usage = Usage(run=claim.run, teammate=call.teammate, model=call.model, claim_token=claim.token)
    usage.node, usage.visit, usage.is_turn = claim.node, claim.visit, call.is_turn
    for_reply = reply if is_limited else 0
    usage.reserved_tokens = call.input_tokens + for_reply
    usage.reserved_cost = call.input_tokens * call.input_price + for_reply * call.output_price
    usage.save()
    return usage, reply if is_limited else call.max_tokens


def _midnight() -> datetime:
    now = timezone.now().astimezone(timezone.get_default_timezone())  # not an admin reader's
    return now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def _lock_budgets(run: Run, teammate: str) -> list[Budget]:
    """Lock and return the budgets that apply, always in one order so as not to deadlock."""
    of_teammate = Q(scope=Budget.Scope.TEAMMATE, target=teammate)
    of_workflow = Q(scope=Budget.Scope.RUN, target=run.workflow_id)
    budgets = Budget.objects.filter(Q(target="") | of_teammate | of_workflow)
    return list(budgets.select_for_update().order_by("id"))


def _require_a_turn(budget: Budget, run: Run) -> None:
    turns = _calls_under(budget, run).filter(is_turn=True)
    if budget.turns is not None and turns.count() >= budget.turns:
        raise _refusal(budget, counted(budget.turns, "turn"))


def _calls_under(budget: Budget, run: Run) -> QuerySet[Usage]:
    if budget.scope == Budget.Scope.RUN:
        return run.calls.filter(created_at__gte=run.retried_at or run.created_at)
    return todays_calls(budget.target)


def _room_for_a_reply(budget: Budget, calls: QuerySet[Usage], call: Call) -> list[tuple[int, str]]:
    """The tokens left for the reply, under each of the budget's limits that applies."""
    so_far, rooms = spent(calls), []
    if budget.tokens is not None:
        rooms.append(
            (budget.tokens - so_far.tokens - call.input_tokens, f"{budget.tokens:,} tokens")
        )
    if budget.cost is not None:
        left = budget.cost - so_far.cost - call.input_tokens * call.input_price
        limit = f"a cost of {budget.cost.normalize():f}"
        if left <= 0:
            rooms.append((0, limit))
        elif call.output_price:
            rooms.append((int(left / call.output_price), limit))
        elif call.input_price:  # the reply is free, and the prompt must still be reserved
            rooms.append((call.max_tokens or MAX_REPLY_TOKENS, limit))
    return rooms


def _refusal(budget: Budget, limit: str) -> Failure:
    other_way = "retry the run" if budget.scope == Budget.Scope.RUN else "wait until tomorrow"
    return _failure(
        budget,
        f"The model was not called: {budget} ({limit}) has no room for it. "
        f"Raise it under Budgets, or {other_way}.",
    )


def _failure(budget: Budget, message: str) -> Failure:
    kind = Failure if budget.scope == Budget.Scope.RUN else DailyBudgetSpent
    return kind("budget_exceeded", message)
