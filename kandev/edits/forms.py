"""Forms that carry `seen`, and show another person's change beside its field."""

import json
from copy import copy
from typing import Any

from django import forms

from kandev.edits.conflicts import EditConflict, M, check_row, comparable, lock_row, values_of
from kandev.exceptions import Gone
from kandev.utils.masking import HIDDEN

DELETED = "Someone has deleted this, so nothing was saved. Copy what you need before you leave."


class SeenForm(forms.ModelForm[M]):
    """For a form that hands `seen` to a service, which checks it."""

    seen = forms.JSONField(required=False, widget=forms.HiddenInput)

    renamed: dict[str, str] = {}  # the form's name for a field of the row, where it has another

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.instance._state.adding:
            self.initial["seen"] = values_of(self.instance)

    def clean_seen(self) -> dict[str, Any]:
        seen = self.cleaned_data["seen"]
        return seen if isinstance(seen, dict) else {}

    def show_conflict(self, conflict: EditConflict) -> None:
        """Shows the other edit, and lets the next save replace it."""
        data: Any = copy(self.data)
        data["seen"] = json.dumps(self.cleaned_data.get("seen", {}) | conflict.details["seen"])
        self.data = data
        for name, value in conflict.details["current"].items():
            field = self.fields.get(place := self.renamed.get(name, name))
            shown = field.prepare_value(value) if field and isinstance(value, list) else value
            self.add_error(place if field else None, their_change(shown))


class MergingForm(SeenForm[M]):
    """Keeps a colleague's change to a field that was left alone, and refuses to overwrite one.

    Validate and save it in one transaction, as the admin does: it locks the row.
    """

    def clean(self) -> dict[str, Any]:
        super().clean()
        typed, self.stored = self.cleaned_data, self.instance
        if self.instance._state.adding:
            return typed
        try:
            self.stored = lock_row(self.instance)
            seen, entered = typed.get("seen", {}), values_of(self.edited())
            for name in typed.keys() & seen.keys() & entered.keys():
                if comparable(entered[name]) == comparable(seen[name]):
                    typed[name] = getattr(self.stored, name)
            check_row(seen, self.stored, self.edited())
        except EditConflict as conflict:
            self.show_conflict(conflict)
        except Gone:
            self.add_error(None, DELETED)
        return typed

    def edited(self) -> M:
        """Returns a copy of the stored row, with the form's values."""
        row = copy(self.stored)
        for name in self.cleaned_data.keys() & values_of(row).keys():
            setattr(row, name, self.cleaned_data[name])
        return row


def their_change(value: Any) -> str:
    if isinstance(value, bool):
        change = f"turned this {'on' if value else 'off'}"
    elif value in (None, "", [], {}):
        change = "emptied this"
    elif value == HIDDEN:
        change = "changed this"
    else:
        is_json = isinstance(value, dict | list)
        change = f"changed this to “{json.dumps(value, ensure_ascii=False) if is_json else value}”"
    return f"Someone else {change}. Nothing was saved. Save again to replace it with yours."
