from collections.abc import Callable
from functools import cache
from zoneinfo import available_timezones

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.middleware import SessionMiddleware
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponsePermanentRedirect,
    HttpResponseRedirect,
)
from django.http.response import HttpResponseBase
from django.middleware.common import CommonMiddleware
from django.utils import timezone

from kandev.api.exception_handlers import failure
from kandev.db.connections import impatient


class SameMethodRedirect(HttpResponsePermanentRedirect):
    """A 308 redirect. After a 301, clients turn a POST into a GET and silently lose the write."""

    status_code = 308


class AddressMiddleware(CommonMiddleware):
    response_redirect_class = SameMethodRedirect

    def process_request(self, request: HttpRequest) -> HttpResponseBase | None:  # type: ignore[override]
        # PostgreSQL rejects NUL even in a query's parameters.
        places = {"The path": [request.path], **dict(request.GET.lists())}
        for place, values in places.items():
            if any("\0" in value for value in values):
                message = f"{place}: Holds the character U+0000. Remove it."
                return failure(request, 400, "invalid", message)
        return super().process_request(request)


class LastingSessionMiddleware(SessionMiddleware):
    """Leaves the cookie of an ended session alone on a read.

    A page updates itself while a change of password replaces its cookie. The answer to that update
    may come last, and would delete the new cookie.
    """

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response = super().process_response(request, response)
        if request.method == "GET" and request.session.is_empty():
            response.cookies.pop(settings.SESSION_COOKIE_NAME, None)
        return response


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    def handle_no_permission(
        self, request: HttpRequest, view_func: Callable[..., HttpResponseBase]
    ) -> HttpResponseRedirect:
        # Signing in leads back to the form's page, since its action may take nothing but a POST.
        if request.method == "POST" and (page := request.headers.get("Referer")):
            return redirect_to_login(page, self.get_login_url(view_func))
        return super().handle_no_permission(request, view_func)


POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
# Swagger UI styles its elements inline. Its scripts are files, like all others.
FOR_THE_API_REFERENCE = f"{POLICY}; style-src 'self' 'unsafe-inline'"

ZONE = "kandev_zone"  # a cookie, and a field of the admin's forms

Handler = Callable[[HttpRequest], HttpResponse]

_zones = cache(available_timezones)


def bounded_lock_wait(get_response: Handler) -> Handler:
    """Answer 503 rather than wait minutes for a locked database, as a run would."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with impatient():
            return get_response(request)

    return middleware


def readers_zone_in_admin(get_response: Handler) -> Handler:
    """Show and read the admin's times in the zone that `zone.js` reported, if it is a known one."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        name = request.POST.get(ZONE) or request.COOKIES.get(ZONE)
        with timezone.override(name if name in _zones() else None):
            return get_response(request)

    return middleware


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        policy = FOR_THE_API_REFERENCE if request.path == "/api/docs/" else POLICY
        response.headers.setdefault("Content-Security-Policy", policy)
        return response

    return middleware
