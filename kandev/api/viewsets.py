from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model
from rest_framework import viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from kandev.access import audit
from kandev.access.permissions import AgentsOnlyRead
from kandev.access.roles import Actor
from kandev.api.authentication import RolePermission, actor_of
from kandev.edits.conflicts import check_row, lock_row

M = TypeVar("M", bound=Model)


# For what an operator sets up. It has no docstring, which the API's schema would inherit.
class SetupViewSet(viewsets.ModelViewSet[M]):
    permission_classes = [RolePermission, AgentsOnlyRead]
    save_row: Callable[[Any, Actor], None] = staticmethod(audit.save_and_record)
    delete_row: Callable[[Any, Actor], None]

    @transaction.atomic
    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        # All of the row is saved, so it is read under its lock.
        stored = lock_row(self.get_object())
        is_partial = kwargs.get("partial", False)
        serializer: Any = self.get_serializer(copy(stored), data=request.data, partial=is_partial)
        serializer.is_valid(raise_exception=True)
        row = _filled(serializer)
        if serializer.seen:
            check_row(serializer.seen, stored, row, shown=self.get_serializer(stored).data)
        self.save_row(row, actor_of(request))
        return Response(serializer.data)

    def perform_create(self, serializer: BaseSerializer[M]) -> None:
        serializer.instance = self.get_queryset().model()
        self.save_row(_filled(serializer), actor_of(self.request))

    def perform_destroy(self, instance: M) -> None:
        self.delete_row(instance, actor_of(self.request))


def _filled(serializer: BaseSerializer[Any]) -> Any:
    for field, value in serializer.validated_data.items():
        setattr(serializer.instance, field, value)
    return serializer.instance
