from django.contrib import admin
from django.http import HttpRequest

from kandev.admin import FixedId
from kandev.agents.models import DEFAULT_TEAMMATE, Price, Teammate


@admin.register(Teammate)
class TeammateAdmin(FixedId, admin.ModelAdmin[Teammate]):
    list_display = ["id", "name", "role", "model"]
    search_fields = ["id", "name"]

    def has_delete_permission(self, request: HttpRequest, obj: Teammate | None = None) -> bool:
        is_default = obj is not None and obj.pk == DEFAULT_TEAMMATE
        return not is_default and super().has_delete_permission(request, obj)


@admin.register(Price)
class PriceAdmin(admin.ModelAdmin[Price]):
    list_display = ["model", "input", "output"]
