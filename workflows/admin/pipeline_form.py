"""The pipeline editor's form.

The whole draft travels in one hidden field, and only a window of its steps has fields. So what no
field shows survives, and the cost of a page hardly grows with the pipeline.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping

from django import forms
from django.http import QueryDict

from workflows.admin import pipeline_edits as edits
from workflows.admin.fields import Line, Text
from workflows.admin.pages import whole_number
from workflows.admin.pipeline_history import Deleted, History
from workflows.admin.step_forms import Json, StepForm, put
from workflows.definitions.limits import MAX_STEPS
from workflows.definitions.pipeline import Pipeline
from workflows.services.directory import current_directory
from workflows.validation.shapes import find_unstorable, parse

WINDOW = 12
MOVE_COMMANDS: dict[str, Callable[[Json, str, int], tuple[int, Json] | None]] = {
    "raise-move": edits.raise_move,
    "remove-move": edits.remove_move,
}


def read_draft(text: str) -> Pipeline | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    pipeline = None if find_unstorable(data) else parse(Pipeline, data)[0]
    return pipeline if pipeline and len(pipeline.steps) <= MAX_STEPS else None


def window_around(index: int, first: int, steps: int) -> int:
    """Returns the window's first step, scrolling only if the step at `index` is not shown."""
    if not first <= index < first + WINDOW:
        first = index - WINDOW // 2
    return max(0, min(first, steps - WINDOW))


class PipelineForm(forms.Form):
    name = Line()
    description = Text(rows=2)
    prompt = Text(rows=2, label="Prompt for every step", help_text="Put before each step's own.")
    new_step = forms.CharField(label="Name of a new step", required=False)

    def __init__(
        self,
        pipeline: Pipeline,
        first: int,
        data: QueryDict | None = None,
        history: History | None = None,
    ) -> None:
        self.history = history or History.read(data.get("history", "") if data else "")
        self.pipeline, self.first = pipeline, first
        self.definition = pipeline.to_json()
        self.draft = json.dumps(self.definition, ensure_ascii=False, separators=(",", ":"))
        self.steps: list[Json] = self.definition["steps"]
        self.renamed: dict[str, str] = {}
        self.touched: Json | None = None  # the step to show next
        initial = {name: getattr(pipeline, name) for name in ("name", "description", "prompt")}
        super().__init__(data, initial=initial)
        names = {step.id: step.name for step in pipeline.steps}
        teammates = current_directory().teammates
        self.step_forms = {
            index: StepForm(data, index, step, names, teammates)
            for index, step in enumerate(self.steps[first : first + WINDOW], first)
        }

    def clean_new_step(self) -> str:
        name: str = self.cleaned_data["new_step"]
        if name and len(self.steps) >= MAX_STEPS:
            raise forms.ValidationError(f"A pipeline has {MAX_STEPS} steps at most. Split it.")
        if not name and self.data.get("do") == "add":
            raise forms.ValidationError("Give the new step a name.")
        return name

    def clean(self) -> None:
        valid = {index: form for index, form in self.step_forms.items() if form.is_valid()}
        ids = Counter(
            valid[index].cleaned_data["id"] if index in valid else step["id"]
            for index, step in enumerate(self.steps)
        )
        for form in valid.values():
            if "id" in form.changed_data and ids[form.cleaned_data["id"]] > 1:
                form.add_error("id", "Another step has this id. Give each its own.")
        if not all(form.is_valid() for form in self.step_forms.values()):
            raise forms.ValidationError("A step has a field to mend.")

    def edited(self, command: str) -> Pipeline:
        """Returns the draft with the typed fields and the button's command applied."""
        order = [id(step) for step in self.steps]
        for name in {"name", "description", "prompt"} & {*self.changed_data}:
            put(self.definition, name, self.cleaned_data[name] or None)
        self._write_steps()
        self._apply_command(command)
        if name := self.cleaned_data["new_step"]:
            self.touched = edits.new_step(name, self.steps)
            self.steps.append(self.touched)
        if order != [id(step) for step in self.steps]:
            edits.renumber(self.steps)
        return Pipeline.model_validate(self.definition)

    def homes(self, chosen: Mapping[str, str]) -> dict[str, str]:
        """Returns the cards' destinations, following any renamed step ids."""
        return {old: self.renamed.get(new, new) for old, new in chosen.items()}

    @property
    def focus(self) -> int | None:
        return edits.index_of(self.touched, self.steps) if self.touched else None

    def _write_steps(self) -> None:
        for form in self.step_forms.values():
            form.write()
            if "id" in form.changed_data:
                self.renamed[form.initial["id"]] = form.step["id"]
        for form in self.step_forms.values():
            if "is_start_step" in form.changed_data and form.step.get("is_start_step"):
                edits.make_only_start(self.steps, form.step)
        edits.follow_renames(self.steps, self.renamed)
        self.history.note_renames(self.renamed)

    def _apply_command(self, command: str) -> None:
        """Applies a command: `verb:step index`, followed for a move by `:trigger:number`."""
        verb, index, trigger, number, *_ = [*command.split(":"), "", "", ""]
        step = dict(enumerate(self.steps)).get(whole_number(index)) if index else None
        form = self.step_forms.get(whole_number(index))
        self._place_steps()
        if verb == "undelete" and self.history.deleted:
            self.touched = self.history.deleted.pop().put_back(self.steps)
        if step is None:
            return
        self.touched, here = step, edits.index_of(step, self.steps)
        if verb in ("up", "down"):
            edits.place_step(self.steps, step, here + (1 if verb == "down" else -1))
        elif verb == "delete":
            del self.steps[here]
            self.history.note_deletion(Deleted(index=here, item=step, label=f"“{step['name']}”"))
            self.touched = None
        elif verb in MOVE_COMMANDS and form:
            spare_row = len(form.moves.get(trigger, [])) - 1
            is_a_move = whole_number(number) < spare_row
            if is_a_move and (removed := MOVE_COMMANDS[verb](step, trigger, whole_number(number))):
                self._note_removal(step, trigger, *removed)

    def _note_removal(self, step: Json, trigger: str, index: int, move: Json) -> None:
        label = f"A move of “{step['name']}”"
        self.history.note_deletion(
            Deleted(index=index, item=move, label=label, step_id=step["id"], trigger=trigger)
        )

    def _place_steps(self) -> None:
        """Reorders the steps. All are removed first, so no insertion shifts an earlier one."""
        placed = [form for form in self.step_forms.values() if "place" in form.changed_data]
        for form in placed:
            del self.steps[edits.index_of(form.step, self.steps)]
        for form in sorted(placed, key=lambda form: form.cleaned_data["place"]):
            self.steps.insert(form.cleaned_data["place"] - 1, form.step)
            self.touched = form.step
