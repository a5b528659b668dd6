"""`Idempotency-Key`, so that a client whose reply was lost can send its request again."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from kandev.access import throttling
from kandev.db.locks import lock_until_commit
from kandev.exceptions import Conflict

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="If a request with this key was carried out in the last 15 minutes, this is 409.",
)


@contextmanager
def once(request: Request) -> Iterator[None]:
    """Stores the request's key in one transaction with the write, or refuses a stored key."""
    key = request.headers.get(IDEMPOTENCY_KEY.name)
    if not key:
        yield
        return
    limit = throttling.Limit(("request", str(request.user.pk), request.path, key), most=1)
    with transaction.atomic():
        lock_until_commit(f"request.{limit.key}")
        try:
            throttling.count_attempt([limit])
        except throttling.TooManyAttempts:
            message = "That was done the first time, so it has not been done again."
            raise Conflict("already_done", message) from None
        yield
