"""Calls a model: checks the budget, sends one request, and meters it even if it fails."""

import time
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from decimal import Decimal
from typing import Any

from django.db import DatabaseError, InterfaceError

from kandev.agents.models import Teammate
from kandev.agents.providers.base import Model, ModelError, Prompt, Reply, Tokens
from kandev.agents.providers.prices import cost_of
from kandev.agents.providers.registry import get_model
from kandev.db.connections import release_connection
from kandev.db.retry import retry_transient
from kandev.runs.budgets.reservations import Call, reserve_call
from kandev.runs.claims import Claim, LostClaim
from kandev.runs.ledger import Failure
from kandev.runs.models import Usage

BYTES_A_TOKEN = 3  # errs towards more tokens: English has about four bytes to one
CANCEL_CHECK_INTERVAL = 0.5


class CallFailed(Failure):
    """The model was asked, and gave no usable reply. Asking again might help."""


class FinalFailure(CallFailed):
    """Asking again cannot help: the key is wrong, the account is empty, or patience ran out."""


def on_roster(teammate_id: str) -> Teammate | None:
    """Look up a teammate. Its `executor_config` is read, and decrypted, only if it is used."""
    return Teammate.objects.defer("executor_config").filter(pk=teammate_id).first()


def find_teammate(teammate_id: str) -> Teammate:
    if (teammate := on_roster(teammate_id)) is None:
        raise Failure("unknown_teammate", f"'{teammate_id}' is no longer on the roster.")
    return teammate


def find_model(spec: str = "") -> Model:
    try:
        model = get_model(spec)
    except ModelError as error:
        raise Failure(error.code, error.message) from error
    if model is None:
        raise Failure("no_model", "No model is set up. Connect one on the Agents page.")
    return model


def model_waiting_for(spec: str = "") -> str | None:
    try:
        return find_model(spec).waiting_for()
    except Failure:
        return None  # the run starts, and fails with that reason


def teammate_waiting_for(teammate_id: str) -> str | None:
    teammate = on_roster(teammate_id)
    return model_waiting_for(teammate.model) if teammate and not teammate.executor else None


def prompt_room(model: Model, most: int) -> int:
    """Returns the characters, up to `most`, that fit in the model's context beside a reply."""
    if (context := model.context_tokens) is None:
        return most
    reply = min(model.reply_tokens or context // 4, context // 2)
    return min(most, (context - reply) * BYTES_A_TOKEN)


def ask(claim: Claim, model: Model, prompt: Prompt, *, charge: str, deadline: float) -> str:
    """Makes one call, and does not wait for a provider in trouble."""
    try:
        return call(claim, model, prompt, charge=charge, deadline=deadline).text
    except ModelError as error:
        raise CallFailed(error.code, error.message) from error


def call(
    claim: Claim,
    model: Model,
    prompt: Prompt,
    *,
    charge: str,
    deadline: float,
    gate: AbstractContextManager[None] | None = None,
) -> Reply:
    """Makes one call inside `gate`, or raises `ModelError`. Losing the claim aborts it."""
    usage, max_tokens = reserve_call(claim, _wanted(model, prompt, charge), deadline)
    prompt = replace(prompt, max_tokens=max_tokens, on_tick=_CancelCheck(claim))
    try:
        with gate or nullcontext():
            release_connection()
            reply = model.complete(prompt, deadline)
    except LostClaim:
        _meter(usage, model, None, keeps_estimate=True)
        raise
    except ModelError as error:
        if (error.is_passing or error.is_final) and error.tokens is None:
            retry_transient(Usage.objects.filter(pk=usage.pk).delete)  # a refusal is no turn
        else:
            _meter(usage, model, error.tokens, keeps_estimate=error.code == "model_timeout")
        raise
    _meter(usage, model, reply.tokens)
    return reply


class _CancelCheck:
    """Raises `LostClaim` once the run is cancelled, which aborts the request.

    It waits one more interval first, so that a reply that has already come is read and metered.
    """

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._is_lost = False
        self._checked_at = time.monotonic()

    def __call__(self) -> None:
        if time.monotonic() - self._checked_at < CANCEL_CHECK_INTERVAL:
            return
        if self._is_lost:
            raise LostClaim
        try:
            self._claim.confirm()
        except LostClaim:
            self._is_lost = True
        except (DatabaseError, InterfaceError):
            pass  # an outage must not lose a paid reply
        self._checked_at = time.monotonic()


def _wanted(model: Model, prompt: Prompt, charge: str) -> Call:
    size = _estimated_tokens(prompt)
    # Priced at the prompt's own size, since some models cost more past a length.
    prompt_cost = cost_of(model, Tokens(size, 0)) or Decimal(0)
    with_a_token = cost_of(model, Tokens(size, 1)) or Decimal(0)
    return Call(
        charge,
        model.spec,
        size,
        prompt.max_tokens or model.reply_tokens,
        input_price=prompt_cost / size,
        output_price=with_a_token - prompt_cost,
        is_turn=not prompt.rounds,
    )


def _estimated_tokens(prompt: Prompt) -> int:
    texts = [prompt.system, str(prompt.schema or ""), *(each.text for each in prompt.messages)]
    texts += map(str, prompt.tools)
    for earlier in prompt.rounds:
        texts += [str(earlier.transcript or earlier.calls), *earlier.results]
    return sum(len(text.encode(errors="replace")) // BYTES_A_TOKEN + 10 for text in texts)


def _meter(usage: Usage, model: Model, tokens: Tokens | None, keeps_estimate: bool = False) -> None:
    """Records what a call spent. It needs no claim, so a cancelled run is metered too.

    A provider may bill a call that was given up, so that keeps the rest of its reservation.
    """

    def store() -> None:
        spent: dict[str, Any] = {"claim_token": None, "reserved_tokens": 0, "reserved_cost": 0}
        count, cost = 0, None
        if tokens:
            count, cost = tokens.input + tokens.output, cost_of(model, tokens)
            spent |= {"input_tokens": tokens.input, "output_tokens": tokens.output}
            spent |= {"cached_tokens": tokens.cache_read, "cost": cost}
        if keeps_estimate:
            spent["reserved_tokens"] = max(0, usage.reserved_tokens - count)
            spent["reserved_cost"] = max(0, usage.reserved_cost - (cost or 0))
        Usage.objects.filter(pk=usage.pk).update(**spent)

    retry_transient(store)
