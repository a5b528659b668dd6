"""The one way to call a model: within budget, once, and metered whatever comes of it."""

from decimal import Decimal

from kandev.agents.models import Price, Teammate
from kandev.agents.providers.base import Model, ModelError, Prompt, Tokens
from kandev.agents.providers.registry import get_model
from kandev.runs.budgets import reserve_call
from kandev.runs.claims import Claim
from kandev.runs.ledger import Failure
from kandev.runs.models import Usage


def find_teammate(teammate_id: str) -> Teammate:
    teammate = Teammate.objects.filter(pk=teammate_id).first()
    if teammate is None:
        raise Failure("unknown_teammate", f"'{teammate_id}' is no longer on the roster.")
    return teammate


def find_model(spec: str = "") -> Model:
    try:
        model = get_model(spec)
    except ModelError as error:
        raise Failure(error.code, error.message) from error
    if model is None:
        raise Failure("no_model", "No model is set up. Set KANDEV_MODEL, and start Kandev again.")
    return model


def model_waiting_for(spec: str = "") -> str | None:
    try:
        return find_model(spec).waiting_for()
    except Failure:
        return None  # the run starts, and fails with that reason


def teammate_waiting_for(teammate_id: str) -> str | None:
    teammate = Teammate.objects.filter(pk=teammate_id).first()
    return model_waiting_for(teammate.model) if teammate else None


def ask(claim: Claim, model: Model, prompt: Prompt, *, charge: str, deadline: float) -> str:
    call = reserve_call(claim, charge, model.spec)
    try:
        reply = model.complete(prompt, deadline)
    except ModelError as error:
        _meter(call, model, error.tokens)
        raise Failure(error.code, error.message) from error
    _meter(call, model, reply.tokens)
    return reply.text


def _meter(call: Usage, model: Model, tokens: Tokens | None) -> None:
    """Needs no claim: what was spent is recorded even for a run that was cancelled meanwhile."""
    if tokens is None:
        return
    call.input_tokens, call.output_tokens = tokens.input, tokens.output
    if price := Price.objects.filter(model=model.spec).first():
        call.cost = price.of(tokens)
    elif model.is_local:
        call.cost = Decimal(0)
    call.save(update_fields=["input_tokens", "output_tokens", "cost"])
