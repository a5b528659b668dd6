"""Pages that keep themselves up to date."""

import hashlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers


def live_page(request: HttpRequest, page: str, part: str, context: dict[str, Any]) -> HttpResponse:
    """The whole page; or, when htmx polls, its live part, and that only if it has changed."""
    html = render_to_string(part, context, request)
    digest = hashlib.sha256(html.encode()).hexdigest()[:16]
    context = {**context, "live_html": html, "live_digest": digest}
    if not getattr(request, "htmx", False):
        response = render(request, page, context)
    elif request.headers.get("X-Seen") == digest:
        response = HttpResponse(status=204)
    else:
        response = render(request, "kandev/_live.html", context)
    add_never_cache_headers(response)
    return response
