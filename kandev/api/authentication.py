from typing import TYPE_CHECKING, Any, cast

from django.contrib.auth.models import User
from django.http import HttpRequest
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from kandev.access.roles import Actor
from kandev.models import Token

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = Token.find(secret.strip())
        if token is None:
            raise AuthenticationFailed(
                "This token is unknown or revoked, or has expired. "
                "`kandev issue_token USER` makes a new one."
            )
        token.note_use()
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class RolePermission(BasePermission):
    """Requires a permission on the view's model, unless the view's `needs` names another."""

    message = "Your role does not allow this. Ask an operator."

    def has_permission(self, request: Request, view: "APIView") -> bool:
        return request.user.has_perm(self._needed(request, view))

    def _needed(self, request: Request, view: Any) -> str:
        action = getattr(view, "action", None)
        if named := getattr(view, "needs", {}).get(action):
            return cast(str, named)
        if request.method in SAFE_METHODS:
            verb = "view"
        else:
            verb = {"create": "add", "destroy": "delete"}.get(action or "", "change")
        model = view.queryset.model._meta
        return f"{model.app_label}.{verb}_{model.model_name}"


def actor_of(request: HttpRequest) -> Actor:
    token = getattr(request, "auth", None)
    user, zone = cast(User, request.user), request.headers.get("Time-Zone", "")
    if isinstance(token, Token):
        return Actor(user, token.is_agent, token.pk, zone)
    return Actor(user, timezone=zone)
