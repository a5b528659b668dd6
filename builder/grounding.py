"""All that the model is told. It has no tools, so what is not here it cannot use."""

import json
from dataclasses import dataclass, field
from typing import Any

from board.coding.models import Repository
from board.models import Card
from board.services import notes
from kandev.agents.models import Teammate
from kandev.connections.models import Connection
from kandev.connections.registry import all_tools
from kandev.connections.tools import Tool
from workflows.models import Workflow
from workflows.services.directory import deliverable_channels

MAX_NAMES = 200
MAX_ROLE_LENGTH = 300


@dataclass(frozen=True)
class Task:
    title: str
    note: str = ""
    plan: dict[str, Any] | None = None

    @classmethod
    def of(cls, card: Card) -> "Task":
        return cls(card.title, notes.as_written(card), card.plan)

    def as_text(self) -> str:
        plan = f"Plan: {json.dumps(self.plan, ensure_ascii=False)}" if self.plan else ""
        return "\n".join(part for part in (self.title, self.note, plan) if part)


@dataclass(frozen=True)
class KnownConnection:
    """A connection without its address and its secret."""

    id: str
    kind: str
    name: str


@dataclass(frozen=True)
class Grounding:
    teammates: dict[str, str]  # roles by id
    channels: dict[str, str]  # names by id
    workflow_names: list[str]
    tools: dict[str, Tool] = field(default_factory=dict)
    connections: list[KnownConnection] = field(default_factory=list)
    repositories: dict[str, str] = field(default_factory=dict)  # names by id
    zone: str = ""  # of the person who asks, if that is known


def gather(zone: str = "") -> Grounding:
    newest_first = Workflow.objects.order_by("-latest_id").values_list("name", flat=True)
    return Grounding(
        teammates={
            teammate.pk: (teammate.role or teammate.name)[:MAX_ROLE_LENGTH]
            for teammate in Teammate.objects.all()
        },
        channels=deliverable_channels(),
        workflow_names=sorted(newest_first[:MAX_NAMES]),
        tools=all_tools(),
        connections=[
            KnownConnection(id, kind, name or id)
            for id, kind, name in Connection.objects.values_list("id", "kind", "name")
        ],
        repositories=dict(Repository.objects.values_list("id", "name")),
        zone=zone,
    )
