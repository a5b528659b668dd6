from dataclasses import asdict
from typing import Any, cast

from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from kandev.access import passwords, people, serializers, throttling, tokens
from kandev.access.permissions import PeopleOnly
from kandev.access.roles import MANAGE_PEOPLE
from kandev.api.authentication import RolePermission, actor_of
from kandev.exceptions import Forbidden
from kandev.models import AuditEntry, Token


class PersonViewSet(viewsets.ReadOnlyModelViewSet[User]):
    """Everyone with an account."""

    queryset = people.everyone()
    serializer_class = serializers.PersonSerializer
    permission_classes = [RolePermission, PeopleOnly]
    needs = dict.fromkeys(
        ["list", "retrieve", "create", "partial_update", "password_link"], MANAGE_PEOPLE
    )

    @extend_schema(
        request=serializers.InvitationSerializer, responses={201: serializers.InvitedSerializer}
    )
    def create(self, request: Request) -> Response:
        """Invite a colleague. The link is also emailed, if a mail server is set up."""
        given = serializers.InvitationSerializer.read(request.data)
        person, sent = people.invite(actor_of(request), **given)
        invited = {"person": people.everyone().get(pk=person.pk), **asdict(sent)}
        return Response(serializers.InvitedSerializer(invited).data, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.PersonChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change a role, or deactivate an account, which ends its sessions, tokens and links."""
        given = serializers.PersonChangeSerializer(data=request.data).read_edit()
        people.change_person(self.get_object(), actor_of(request), **given)
        return self.retrieve(request)

    @extend_schema(request=None, responses=serializers.LinkSerializer)
    @action(detail=True, methods=["post"], url_path="password-link")
    def password_link(self, request: Request, pk: str) -> Response:
        """A new link at which the person sets a password. Earlier ones stop working."""
        return Response(asdict(passwords.replace_link(self.get_object(), actor_of(request))))


class OwnAccountViewSet(viewsets.GenericViewSet[User]):
    serializer_class = serializers.PersonSerializer
    permission_classes = [IsAuthenticated]

    def retrieve(self, request: Request) -> Response:
        """Whom this token or cookie stands for."""
        return Response(serializers.PersonSerializer(cast(User, request.user)).data)

    @extend_schema(request=serializers.PasswordSerializer, responses={204: None})
    def password(self, request: Request) -> Response:
        """Change your own password, which ends your other sessions."""
        actor, person = actor_of(request), cast(User, request.user)
        actor.require_person("change a password")
        given = serializers.PasswordSerializer.read(request.data)
        _require_owner(request, given.get("current_password", ""), "your first password")
        passwords.set_password(person, given["new_password"], actor)
        if not actor.token_id:
            update_session_auth_hash(request, person)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=serializers.OwnEmailSerializer)
    def email(self, request: Request) -> Response:
        """Change your own email address. It needs your password, since it can reset that."""
        actor = actor_of(request)
        actor.require_person("change an email address")
        given = serializers.OwnEmailSerializer.read(request.data)
        _require_owner(request, given.get("current_password", ""), "your email address")
        people.set_own_email(actor, given["email"])
        return self.retrieve(request)


def _require_owner(request: Request, password: str, what: str) -> None:
    """Requires the account's password or, while it has none, a browser's session."""
    person = cast(User, request.user)
    if person.has_usable_password():
        counted = throttling.count_attempt(throttling.password_limits(request, person.username))
        if not person.check_password(password):
            raise Forbidden("wrong_password", "That is not your current password.")
        throttling.clear_attempts(counted)
    elif actor_of(request).token_id:
        raise Forbidden("sign_in_required", f"Set {what} on the People page.")


class TokenViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[Token]):
    """Your API tokens, and for an operator everyone's. Deleting one revokes it."""

    queryset = Token.objects.all()
    serializer_class = serializers.TokenSerializer
    permission_classes = [IsAuthenticated, PeopleOnly]

    def filter_queryset(self, queryset: QuerySet[Token, Any]) -> QuerySet[Token, Any]:
        return tokens.tokens_seen_by(actor_of(self.request))

    @extend_schema(
        request=serializers.NewTokenSerializer, responses={201: serializers.IssuedTokenSerializer}
    )
    def create(self, request: Request) -> Response:
        """Issue yourself a token."""
        given = serializers.NewTokenSerializer.read(request.data)
        token, secret = tokens.issue_token(cast(User, request.user), actor_of(request), **given)
        issued = serializers.IssuedTokenSerializer({"token": token, "secret": secret})
        return Response(issued.data, status.HTTP_201_CREATED)

    def perform_destroy(self, instance: Token) -> None:
        tokens.revoke_token(instance, actor_of(self.request))


@extend_schema_view(list=extend_schema(parameters=[serializers.AuditFilter]))
class AuditViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[AuditEntry]):
    """Who did what, newest first."""

    queryset = AuditEntry.objects.all()
    serializer_class = serializers.AuditEntrySerializer
    permission_classes = [RolePermission, PeopleOnly]

    def filter_queryset(self, queryset: QuerySet[AuditEntry, Any]) -> QuerySet[AuditEntry, Any]:
        return queryset.filter(**serializers.AuditFilter.read(self.request.query_params))
