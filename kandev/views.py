from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from kandev.models import LoginLink


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    connection.ensure_connection()
    return HttpResponse("ok\n", content_type="text/plain")


@login_not_required
@never_cache
@require_GET
def follow_login_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := LoginLink.redeem(secret):
        login(request, user)
    elif not request.user.is_authenticated:
        messages.error(request, "That link was used already, or is more than a day old.")
        return redirect("login")
    return redirect("/")
