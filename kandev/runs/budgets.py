"""Daily budgets, checked and reserved before each call."""

from django.db.models import Count, Sum
from django.utils import timezone

from kandev.runs.claims import Claim
from kandev.runs.ledger import Failure
from kandev.runs.models import Budget, Usage


def reserve_call(claim: Claim, teammate: str, model: str) -> Usage:
    """Count a call before it is made, or refuse it. Calls at once cannot share the last turn."""
    with claim.writing():
        for budget in Budget.objects.select_for_update().filter(teammate__in=["", teammate]):
            _check(budget)
        return Usage.objects.create(run=claim.run, teammate=teammate, model=model)


def _check(budget: Budget) -> None:
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    calls = Usage.objects.filter(created_at__gte=midnight)
    if budget.teammate:
        calls = calls.filter(teammate=budget.teammate)
    spent = calls.aggregate(
        turns=Count("id"),
        tokens=Sum("input_tokens", default=0) + Sum("output_tokens", default=0),
        money=Sum("cost", default=0),
    )
    for measure, limit in (("turns", budget.turns), ("tokens", budget.tokens), ("money", budget.cost)):
        if limit is not None and spent[measure] >= limit:
            raise Failure(
                "budget_exceeded",
                f"The model was not called: {budget} is used up ({measure}: {limit:g}). "
                "Raise it in the admin, or wait until tomorrow.",
            )
