from typing import Any

from django import template
from django.conf import settings

from kandev.agents.local.status import read_status
from kandev.agents.providers.specs import parse_spec

register = template.Library()


@register.inclusion_tag("agents/_model_notice.html")
def model_notice() -> dict[str, Any]:
    """Says so where the default model is the small local one, or there is none."""
    provider = parse_spec(settings.KANDEV_MODEL).provider
    status = read_status(settings.KANDEV_MODEL) if provider == "local" else None
    return {"provider": provider, "status": status}
