"""The teammates, channels and tools that a workflow may name."""

from functools import cache

from django.core.validators import slug_re

from kandev.access.roles import Actor
from kandev.agents.executors.unsupervised import coding_agents_among
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.connections.registry import all_tools
from workflows.definitions.children import all_nodes
from workflows.definitions.draft import Directory, StoredVersion
from workflows.definitions.graph import Graph
from workflows.definitions.pipeline import Pipeline, Step
from workflows.models import Channel, Workflow, WorkflowVersion
from workflows.validation.pipelines import teammate_for

INBOX = "inbox"
MAX_ID_LENGTH = 50


def deliverable_channels() -> dict[str, str]:
    return dict(Channel.objects.values_list("id", "name"))


def _teammate_names() -> dict[str, str]:
    return dict(Teammate.objects.values_list("id", "name"))


def names_for_pictures() -> dict[str, dict[str, str]]:
    return {
        "agent": _teammate_names(),
        "output": deliverable_channels(),
        "workflow": dict(Workflow.objects.values_list("id", "name")),
    }


def current_directory() -> Directory:
    return Directory(
        _teammate_names(),
        deliverable_channels(),
        cache(all_tools),
        cache(_is_coding_agent),
        find_workflow=cache(_find_workflow),
        workflow_ids=cache(lambda: list(Workflow.objects.values_list("pk", flat=True))),
    )


def _find_workflow(workflow_id: str, number: int | None) -> StoredVersion | None:
    versions = WorkflowVersion.objects.filter(workflow=workflow_id).order_by("-number")
    wanted = versions.filter(number=number) if number else versions
    found = wanted.values_list("number", "definition").first()
    return StoredVersion(*found) if found else None


def _is_coding_agent(teammate: str | None) -> bool:
    return bool(coding_agents_among([teammate or DEFAULT_TEAMMATE]))


def teammates_at_work_in(definition: Pipeline | Graph) -> set[str]:
    """Returns the teammates named where a coding agent would be given its tools."""
    if isinstance(definition, Graph):
        nodes = [n for n in all_nodes(definition) if n.role == "agent" and not n.no_tools]
        return {node.agent or DEFAULT_TEAMMATE for node in nodes}
    return teammates_named_by(*definition.steps)


def teammates_named_by(*steps: Step) -> set[str]:
    by_profile = any(step.agent_profile for step in steps)
    directory = current_directory() if by_profile else Directory({}, {})  # an id needs no lookup
    return {named for step in steps if (named := teammate_for(step, directory))}


def add_missing(definition: Pipeline | Graph, actor: Actor) -> None:
    """Adds the teammates and channels that it names, where the name can be an id."""
    directory = current_directory()
    teammates, channels = named_by(definition)
    for slug in _new_ids(teammates - directory.teammates.keys()):
        actor.require("agents.add_teammate", "add a teammate")
        Teammate.objects.get_or_create(id=slug, defaults={"name": _name_of(slug)})
    for slug in _new_ids(channels - directory.channels.keys()):
        actor.require("workflows.add_channel", "add a channel")
        Channel.objects.get_or_create(id=slug, defaults={"name": _name_of(slug)})


def missing_from(directory: Directory, definition: Pipeline | Graph) -> list[str]:
    """Returns, in words, the teammates, channels and tools that it names and that do not exist."""
    teammates, channels = named_by(definition)
    tools = _tools_named_by(definition)
    return [
        f"the {noun} '{name}'"
        for noun, names, known in (
            ("teammate", teammates, directory.teammates),
            ("channel", channels, directory.channels),
            ("tool", tools, directory.find_tools() if tools and directory.find_tools else {}),
        )
        for name in sorted(filter(None, names))
        if name not in known
    ]


def named_by(definition: Pipeline | Graph) -> tuple[set[str | None], set[str | None]]:
    """Returns the ids of the teammates, and of the channels, that it names."""
    if isinstance(definition, Pipeline):
        return {step.agent for step in definition.steps}, set()
    nodes = all_nodes(definition)
    destinations = [node.destination for node in nodes if node.role == "output"]
    return (
        {node.agent for node in nodes if node.role == "agent"},
        {each.target for each in destinations if each and each.kind == "channel"},
    )


def _tools_named_by(definition: Pipeline | Graph) -> set[str | None]:
    nodes = all_nodes(definition) if isinstance(definition, Graph) else []
    called = {(node.model_extra or {}).get("tool") for node in nodes if node.role == "tool_call"}
    return called.union(*(node.tool_names for node in nodes))


def _new_ids(names: set[str | None]) -> list[str]:
    return sorted(
        name for name in names if name and len(name) <= MAX_ID_LENGTH and slug_re.match(name)
    )


def _name_of(slug: str) -> str:
    return slug.replace("_", " ").replace("-", " ").strip().capitalize() or slug
