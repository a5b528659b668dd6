from typing import Any

from django.dispatch import receiver

from kandev.home import seeding
from workflows.directory import INBOX
from workflows.models import Channel


@receiver(seeding)
def seed(**_: Any) -> None:
    Channel.objects.get_or_create(id=INBOX, defaults={"name": "Inbox"})
