from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from kandev.models import Token


class ReadOnly:
    """For records that only Kandev itself writes."""

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class Permanent(ReadOnly):
    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class FixedId:
    """For models keyed by a slug, where editing it would save a copy."""

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["id"] if obj else []


@admin.register(Token)
class TokenAdmin(ReadOnly, admin.ModelAdmin[Token]):
    """`kandev issue_token` makes a token, and deleting it here revokes it."""

    list_display = ["id", "user", "is_agent", "created_at"]
    list_select_related = ["user"]
