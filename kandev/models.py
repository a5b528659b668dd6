import hashlib
import secrets
from datetime import timedelta
from typing import Any, Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

LOGIN_LINK_LIFETIME = timedelta(days=1)


class Credential(models.Model):
    """A random secret that stands for a user. Only its hash is stored."""

    prefix = ""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk} of {self.user}"

    @classmethod
    def issue(cls, user: User, **fields: Any) -> str:
        secret = cls.prefix + secrets.token_urlsafe(32)
        cls._default_manager.create(user=user, digest=_digest(secret), **fields)
        return secret

    @classmethod
    def find(cls, secret: str) -> Self | None:
        matching = cls._default_manager.filter(digest=_digest(secret), user__is_active=True)
        return matching.select_related("user").first()


class Token(Credential):
    prefix = "kdv_"

    is_agent = models.BooleanField("agent's token", default=False)


class LoginLink(Credential):
    @classmethod
    def redeem(cls, secret: str) -> User | None:
        link = cls.find(secret)
        if link is None or link.created_at < timezone.now() - LOGIN_LINK_LIFETIME:
            return None
        deleted, _ = link.delete()  # of two browsers at once, only one deletes it
        return link.user if deleted else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
