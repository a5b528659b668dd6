import hashlib
from urllib.parse import urlsplit

from django.db import models
from django.urls import reverse

from kandev.encryption import ConfigWithSecrets, SecretText


class Connection(models.Model):
    """Something outside a run that an operator has made available, and that offers tools."""

    id = models.SlugField(primary_key=True, help_text="The names of its tools start with it.")
    kind = models.CharField(max_length=20)
    name = models.CharField(max_length=100, blank=True)
    config = ConfigWithSecrets(default=dict, blank=True)
    secret = SecretText(max_length=4_000, blank=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name or self.id

    def get_absolute_url(self) -> str:
        return reverse("connection", args=[self.pk])

    @property
    def has_secret(self) -> bool:
        return bool(self.secret)

    @property
    def origin(self) -> str:
        """A digest of its address's path, which stays the same if only the server moves."""
        path = urlsplit(self.config.get("url") or "").path.casefold().strip("/")
        return hashlib.sha256(path.encode()).hexdigest()[:16] if path else ""
