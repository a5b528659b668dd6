from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Permission
from django.db.models import QuerySet

from kandev.prepared import Prepared


class Backend(ModelBackend):
    """Django's own, but a request reads its user's permissions in one prepared query."""

    def get_all_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        is_ordinary = user_obj.is_active and not user_obj.is_superuser and obj is None
        if is_ordinary and not hasattr(user_obj, "_perm_cache"):
            user_obj._perm_cache = {".".join(name) for name in _permissions_of(user_obj.pk)}
        return super().get_all_permissions(user_obj, obj)


@Prepared
def _permissions_of(user_id: int) -> QuerySet[Permission, tuple[str, str]]:
    names = Permission.objects.order_by().values_list("content_type__app_label", "codename")
    return names.filter(group__user=user_id).union(names.filter(user=user_id), all=True)
