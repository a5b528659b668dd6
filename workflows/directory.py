"""What a workflow may name. Pickers, the builder's grounding and the validator all ask here."""

from django.core.validators import slug_re

from kandev.agents.models import Teammate
from kandev.roles import Actor
from workflows.draft import Directory
from workflows.graph import Graph
from workflows.models import Channel

INBOX = "inbox"
LONGEST_ID = 50


def deliverable_channels() -> dict[str, str]:
    return dict(Channel.objects.values_list("id", "name"))


def current_directory() -> Directory:
    return Directory(dict(Teammate.objects.values_list("id", "name")), deliverable_channels())


def add_missing(graph: Graph, actor: Actor) -> None:
    """Adds the teammates and channels that the graph names, where the name can be an id."""
    directory = current_directory()
    destinations = [node.destination for node in graph.nodes if node.role == "output"]
    teammates = {node.agent for node in graph.nodes if node.role == "agent"}
    channels = {each.target for each in destinations if each and each.kind == "channel"}
    for slug in _new_ids(teammates - directory.teammates.keys()):
        actor.require("agents.add_teammate", "add a teammate")
        Teammate.objects.get_or_create(id=slug, defaults={"name": _name_of(slug)})
    for slug in _new_ids(channels - directory.channels.keys()):
        actor.require("workflows.add_channel", "add a channel")
        Channel.objects.get_or_create(id=slug, defaults={"name": _name_of(slug)})


def _new_ids(names: set[str | None]) -> list[str]:
    return sorted(
        name for name in names if name and len(name) <= LONGEST_ID and slug_re.match(name)
    )


def _name_of(slug: str) -> str:
    return slug.replace("_", " ").replace("-", " ").strip().capitalize() or slug
