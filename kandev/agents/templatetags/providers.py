from typing import Any

from django import template

from kandev.agents.executors import EXECUTORS
from kandev.agents.models import NamedProvider, Price
from kandev.agents.providers.default import current_provider
from kandev.agents.providers.presets import PRESETS
from kandev.agents.providers.registry import preset_of
from kandev.agents.providers.setup import fingerprint, seen_of
from kandev.agents.providers.specs import RESERVED

register = template.Library()


@register.inclusion_tag("agents/_providers.html", takes_context=True)
def providers_panel(context: template.Context) -> dict[str, Any]:
    rows = [
        (each, preset_of(each), [f"{each.pk}:{name}" for name in each.models])
        for each in NamedProvider.objects.defer("key", "headers")
    ]
    default = current_provider()
    return {
        "perms": context["perms"],
        "provider": default,
        "seen": seen_of(default),
        "fingerprint": fingerprint(default),
        "rows": rows,
        "presets": PRESETS.values(),
    }


@register.filter
def without_a_price(models: list[str]) -> list[str]:
    """Returns the models that have no price, except those whose provider is gone."""
    priced = set(Price.objects.values_list("model", flat=True))
    known = {*RESERVED, *EXECUTORS, *NamedProvider.objects.values_list("pk", flat=True)}
    return [model for model in models if model not in priced and model.partition(":")[0] in known]
