"""The one switch that holds all agents back. What is under way finishes, and the rest waits."""

from typing import Any

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from kandev.roles import Actor
from kandev.runs.models import Pause
from kandev.runs.statements import select


def pause_agents(actor: Actor) -> None:
    Pause.objects.get_or_create(pk=1, defaults={"by": actor.name})


def resume_agents(actor: Actor) -> None:
    """The sweeper sends the waiting runs again."""
    actor.require_person("resume the agents")
    Pause.objects.all().delete()


def why_paused() -> str | None:
    return next((str(Pause(by=by)) for (by,) in select('SELECT "by" FROM runs_pause')), None)


def pause_for_pages(request: HttpRequest) -> dict[str, Any]:
    return {"pause": SimpleLazyObject(lambda: why_paused() or "")}
