from typing import Any

from django.contrib.auth.models import User
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from kandev.access.people import role_of, status_of
from kandev.access.roles import ROLES
from kandev.access.tokens import MAX_DAYS, MAX_NAME_LENGTH
from kandev.api.fields import EditSerializer, Form, Switch, Text, WholeNumber
from kandev.models import AuditEntry, Token


class PersonSerializer(serializers.ModelSerializer[User]):
    email = serializers.CharField()
    role = serializers.SerializerMethodField(help_text="viewer, member, operator, or null.")
    status = serializers.SerializerMethodField(help_text="invited, active or deactivated.")

    class Meta:
        model = User
        fields = ["id", "username", "email", "role", "status", "is_superuser", "last_login"]

    def get_role(self, person: User) -> str | None:
        return role_of(person)

    def get_status(self, person: User) -> str:
        return status_of(person)


@extend_schema_field({"type": "string", "enum": list(ROLES)}, component_name="PersonRole")
class Role(serializers.ChoiceField):
    pass


class InvitationSerializer(Form):
    username = Text(max_length=150)
    email = Text(max_length=254, required=False, allow_blank=True)
    role = Role(list(ROLES))


class PersonChangeSerializer(EditSerializer):
    role = Role(list(ROLES), required=False)
    is_active = Switch(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.initial_data and not attrs:
            raise serializers.ValidationError("Only role and is_active can be changed.")
        return attrs


class LinkSerializer(Form):
    link = serializers.CharField(help_text="Where the person sets a password. It works once.")
    emailed = serializers.BooleanField()


class InvitedSerializer(LinkSerializer):
    person = PersonSerializer()


class PasswordSerializer(Form):
    current_password = Text(required=False, allow_blank=True, trim_whitespace=False)
    new_password = Text(max_length=1000, trim_whitespace=False)


class OwnEmailSerializer(Form):
    email = Text(max_length=254, allow_blank=True, help_text="Blank removes it.")
    current_password = Text(required=False, allow_blank=True, trim_whitespace=False)


class TokenSerializer(serializers.ModelSerializer[Token]):
    user = serializers.CharField(source="user.username")

    class Meta:
        model = Token
        fields = ["id", "user", "name", "is_agent", "created_at", "expires_at", "last_used_at"]


class NewTokenSerializer(Form):
    name = Text(max_length=MAX_NAME_LENGTH, required=False, allow_blank=True)
    is_agent = Switch(required=False)
    expires_in_days = WholeNumber(
        source="days", min_value=1, max_value=MAX_DAYS, required=False, allow_null=True
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """A misspelt limit must not give a token without that limit."""
        if unknown := sorted(self.initial_data.keys() - self.fields.keys()):
            message = f"There is no such field. Use {', '.join(self.fields)}."
            raise serializers.ValidationError({unknown[0]: message})
        return attrs


class IssuedTokenSerializer(Form):
    token = TokenSerializer()
    secret = serializers.CharField(help_text="It cannot be shown again.")


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = ["id", "created_at", "by", "via", "token_id", "action", "subject", "detail"]


class AuditFilter(Form):
    by = Text(required=False)
    action = Text(required=False)
