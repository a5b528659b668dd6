from typing import Any

from django.dispatch import receiver

from kandev.agents.roster import seed_roster
from kandev.home import seeding


@receiver(seeding)
def seed(**_: Any) -> None:
    seed_roster()
