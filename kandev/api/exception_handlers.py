"""Every failure as `{"code", "message"}` under /api/, and as a plain page elsewhere."""

import sys
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from rest_framework import exceptions
from rest_framework.response import Response
from rest_framework.settings import api_settings
from rest_framework.views import exception_handler

from kandev.db.integrity import is_damage
from kandev.db.retry import is_transient
from kandev.exceptions import Refusal, TooLarge
from kandev.ops.disk import is_disk_full

MAX_FIELDS_NAMED = 20
MAX_FAULT_LENGTH = 400
RETRY_AFTER = 5


def api_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RequestDataTooBig):
        error = TooLarge.of_request(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    if isinstance(error, Refusal):
        wait = error.details.get("retry_after")
        headers = {"Retry-After": str(wait)} if wait else None
        return Response(error.to_json(), status=error.status, headers=headers)
    if isinstance(error, Http404):
        error = exceptions.NotFound(f"There is nothing at {context['request'].path}.")
    elif isinstance(error, PermissionDenied):
        error = exceptions.PermissionDenied()
    elif isinstance(error, exceptions.UnsupportedMediaType):
        error = exceptions.UnsupportedMediaType("", "Send `Content-Type: application/json`.")
    response = exception_handler(error, context)
    if response is None or not isinstance(error, exceptions.APIException):
        return None
    if isinstance(error, exceptions.ValidationError):
        faults = list(_faults(error.detail, ""))[:MAX_FIELDS_NAMED]
        message = " ".join(f"{place or 'The body'}: {text}" for place, text in faults)
        response.data = {"code": "invalid", "message": message, "fields": dict(faults)}
    else:
        response.data = {"code": error.get_codes(), "message": str(error.detail)}
    return response


def _faults(detail: Any, place: str) -> Iterator[tuple[str, str]]:
    """DRF's nested errors as (`plan.steps[2]`, what is wrong there)."""
    if isinstance(detail, dict):
        for key, inner in detail.items():
            if key == api_settings.NON_FIELD_ERRORS_KEY:
                yield from _faults(inner, place)
            elif isinstance(key, int):
                yield from _faults(inner, f"{place}[{key}]")
            else:
                yield from _faults(inner, f"{place}.{key}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _faults(inner, place)
    else:
        yield place[:MAX_FAULT_LENGTH], _cut(str(detail))


def _cut(text: str) -> str:
    """Shortens a message, which may quote the whole of a long value."""
    half = MAX_FAULT_LENGTH // 2
    return text if len(text) <= MAX_FAULT_LENGTH else f"{text[:half]}…{text[-half:]}"


def failure(
    request: HttpRequest, status: int, code: str, message: str, may_pass: bool = False
) -> HttpResponse:
    """Answer with an error. If it `may_pass`, the page says how to send its form again."""
    if request.path.startswith("/api/"):
        return JsonResponse({"code": code, "message": message}, status=status)
    # Rendered without the request, so that it needs no session and no database.
    can_resend = may_pass and request.method == "POST"
    context = {"status": status, "message": message, "can_resend": can_resend}
    return HttpResponse(render_to_string("kandev/error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # Django reports a session that it could not save as a bad request.
    if response := _storage_failure(request, exception):
        return response
    message = (
        "Kandev could not read this request. If you reach it by another host name, add that "
        "name to KANDEV_ALLOWED_HOSTS."
    )
    return failure(request, 400, "bad_request", message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    message = "Your role does not allow this. Ask an operator."
    return failure(request, 403, "permission_denied", message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    why = "" if request.path.startswith("/api/") else " Someone may have deleted it."
    return failure(request, 404, "not_found", f"There is nothing at {request.path}.{why}")


def server_error(request: HttpRequest) -> HttpResponse:
    message = "Kandev failed to handle this. The cause is in kandev.log, in its home folder."
    response = _storage_failure(request, sys.exception())
    return response or failure(request, 500, "server_error", message)


def _storage_failure(request: HttpRequest, error: BaseException | None) -> HttpResponse | None:
    """Answer for a full disk, or a busy or damaged database, if one led to the error."""
    if error is None:
        return None
    if is_disk_full(error):
        message = (
            "The disk of Kandev or of its database is full, so this was not saved. "
            "Free some room, and try again."
        )
        return failure(request, 507, "disk_full", message, may_pass=True)
    if is_damage(error):
        message = "The database is damaged. Run `kandev doctor`, which says how to restore it."
        return failure(request, 503, "database_damaged", message)
    if is_transient(error):
        message = "The database is down or busy. Try again; if this lasts, run `kandev doctor`."
        response = failure(request, 503, "database_unavailable", message, may_pass=True)
        response["Retry-After"] = RETRY_AFTER
        return response
    return _storage_failure(request, error.__context__)
