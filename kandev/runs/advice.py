"""What each surface adds to a failure, by its code.

A model's stored failure names no setting, since a member may read it in the console.
"""

from typing import NamedTuple

from django.conf import settings


class Place(NamedTuple):
    """The console's page on which a failure's cause is mended."""

    title: str
    url_name: str
    permission: str


AGENTS = Place("Agents", "agents", "agents.change_provider")
CONNECTIONS = Place("Connections", "connections", "connections.change_connection")

_SETTINGS = {
    "model_not_configured": "KANDEV_MODEL, KANDEV_MODEL_URL and KANDEV_MODEL_KEY",
    "model_unauthorized": "KANDEV_MODEL_KEY",
    "model_not_found": "KANDEV_MODEL and KANDEV_MODEL_URL",
    "model_redirected": "KANDEV_MODEL_URL",
    "model_bad_response": "KANDEV_MODEL_URL",
    "model_unavailable": "KANDEV_MODEL",
    "no_model": "KANDEV_MODEL",
}
PLACES = dict.fromkeys([*_SETTINGS, "model_unreachable", "model_rate_limited"], AGENTS)
PLACES |= dict.fromkeys(["source_refused", "source_unreachable"], CONNECTIONS)


def with_settings(code: str, message: str) -> str:
    """For the command line and the API: names the settings, if they choose the default model."""
    if code in _SETTINGS and settings.KANDEV_MODEL:
        return f"{message} For the default model, see {_SETTINGS[code]}."
    return message
