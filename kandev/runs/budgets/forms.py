from typing import Any

from django import forms

from kandev.edits.forms import MergingForm
from kandev.runs.budgets.checks import faults_of
from kandev.runs.budgets.targets import target_kinds
from kandev.runs.models import Budget


class BudgetForm(MergingForm[Budget]):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if target := self.fields.get("target"):
            target.widget = forms.Select(choices=_target_choices(self.instance.target))
            target.help_text = "A teammate for a teammate's budget. A workflow, or all, for runs."

    def clean(self) -> dict[str, Any]:
        super().clean()
        if not self.errors:
            for field, fault in faults_of(self.edited()).items():
                self.add_error(field, fault)
        return self.cleaned_data


def _target_choices(stored: str) -> list[tuple[str, Any]]:
    groups = {f"{kind.noun.capitalize()}s": kind.names() for kind in target_kinds().values()}
    choices: list[tuple[str, Any]] = [("", "All")]
    # Without its own option, an unknown target would silently become "All".
    if stored and not any(stored in names for names in groups.values()):
        choices.append((stored, f"{stored} (missing)"))
    for label, names in groups.items():
        if names:
            choices.append((label, [(id, f"{name} ({id})") for id, name in names.items()]))
    return choices
