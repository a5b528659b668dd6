"""What the pipeline editor remembers of a draft between its requests, in a hidden field."""

import json
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, model_validator

from workflows.admin.pipeline_edits import follow_renames
from workflows.admin.step_forms import Json
from workflows.definitions.pipeline import Action, Step
from workflows.validation.shapes import find_unstorable

MAX_DELETED = 20


class Deleted(BaseModel):
    """A step, or a move with the id of its step and its trigger."""

    index: int  # among the steps, or among that trigger's actions
    item: Json
    label: str
    step_id: str = ""
    trigger: str = ""

    @model_validator(mode="after")
    def _check_item(self) -> Self:
        if self.trigger:
            Action.model_validate(self.item)
        else:
            Step.model_validate(self.item)
            self.item.setdefault("events", {})
        return self

    def put_back(self, steps: list[Json]) -> Json | None:
        """Returns the step that it is or belongs to."""
        if not self.trigger:
            steps.insert(max(self.index, 0), self.item)
            return self.item
        step = next((each for each in steps if each["id"] == self.step_id), None)
        if step:
            step["events"].setdefault(self.trigger, []).insert(max(self.index, 0), self.item)
        return step


class History(BaseModel):
    renamed: dict[str, str] = {}  # each step's present id, by the stored one
    deleted: list[Deleted] = []  # the latest last

    @classmethod
    def read(cls, text: str) -> Self:
        """Reads the field. One that was tampered with remembers nothing."""
        try:
            data = json.loads(text)
            return cls() if find_unstorable(data) else cls.model_validate(data)
        except (ValueError, RecursionError):
            return cls()

    def note_renames(self, renames: Mapping[str, str]) -> None:
        first = {old: new for old, new in renames.items() if old not in self.renamed.values()}
        self.renamed = first | {old: renames.get(now, now) for old, now in self.renamed.items()}
        for each in self.deleted:
            each.step_id = renames.get(each.step_id, each.step_id)
            step = {"events": {each.trigger: [each.item]}} if each.trigger else each.item
            follow_renames([step], renames)

    def note_deletion(self, deleted: Deleted) -> None:
        self.deleted = [*self.deleted, deleted][-MAX_DELETED:]
