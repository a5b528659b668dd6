"""All that the model is told. It has no tools, so what is not here it cannot use."""

import json
from dataclasses import dataclass
from typing import Any

from board import notes
from board.models import Card
from kandev.agents.models import Teammate
from workflows.directory import deliverable_channels
from workflows.models import Workflow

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
class Grounding:
    teammates: dict[str, str]  # roles by id
    channels: dict[str, str]  # names by id
    workflow_names: list[str]


def gather() -> Grounding:
    newest_first = Workflow.objects.order_by("-latest_id").values_list("name", flat=True)
    return Grounding(
        teammates={
            teammate.pk: (teammate.role or teammate.name)[:MAX_ROLE_LENGTH]
            for teammate in Teammate.objects.all()
        },
        channels=deliverable_channels(),
        workflow_names=sorted(newest_first[:MAX_NAMES]),
    )
