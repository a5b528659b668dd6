"""Keeps one person's edit from overwriting another's.

An edit carries `seen`: the values from which it began. A digest stands for a value that holds a
secret. Check it in the write's transaction, against the row as it is read under its lock.
"""

import json
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from typing import Any, TypeVar

from django.db.models import Model
from django.utils.crypto import salted_hmac

from kandev.db.locks import lock_until_commit
from kandev.encryption import ConfigWithSecrets, SecretText, SecretValues
from kandev.exceptions import Conflict, Gone
from kandev.utils.masking import HIDDEN
from kandev.utils.text import listed

M = TypeVar("M", bound=Model)
Values = Mapping[str, Any]

SECRET_FIELDS = (SecretText, SecretValues, ConfigWithSecrets)
BROWSER_NUMBERS = Context(prec=15)  # JavaScript keeps no more digits


class EditConflict(Conflict):
    """`current` has the other person's values to show, and `seen` what saves over them."""

    def __init__(self, current: Values, seen: Values) -> None:
        message = (
            f"Someone else changed {listed([f'the {name}' for name in current])} while you were "
            "editing, so nothing was saved. Read their change first."
        )
        super().__init__("edit_conflict", message, current=current, seen=seen)


def comparable(value: Any) -> Any:
    """Returns a value without what a trip through a browser changes."""
    if isinstance(value, str):
        return value.strip().splitlines()
    if isinstance(value, int | float | Decimal):
        return BROWSER_NUMBERS.create_decimal(value)
    return value


def check_unchanged(
    seen: Values | None,
    stored: Values,
    edited: Values,
    *,
    shown: Values | None = None,
    key: Callable[[Any], Any] = comparable,
) -> None:
    """Refuses to replace a value that has changed since it was `seen`, unless by the same value.

    `shown` has those values that people read in another form than the stored one.
    """
    seen, current = seen or {}, {**stored, **(shown or {})}
    changed = [
        name
        for name, value in stored.items()
        if name in seen
        and key(edited.get(name, value)) != key(value)
        and key(seen[name]) not in (key(value), key(current[name]))
    ]
    if changed:
        raise EditConflict({n: current[n] for n in changed}, {n: stored[n] for n in changed})


def check_row(
    seen: Values | None, stored: Model, edited: Model, *, shown: Values | None = None
) -> None:
    """`check_unchanged` for two copies of a row. A secret is hidden, unless it is in `shown`."""
    hidden = {name: HIDDEN if getattr(stored, name) else "" for name in digests_of(stored)}
    check_unchanged(seen, values_of(stored), values_of(edited), shown={**hidden, **(shown or {})})


def lock_row(row: M) -> M:
    """Returns the row as it is stored now, and locks it until the transaction ends."""
    meta = row._meta
    lock_until_commit(f"{meta.label_lower}.{row.pk}")
    stored = type(row)._default_manager.select_for_update(no_key=True).filter(pk=row.pk).first()
    if stored is None:
        raise Gone("not_found", f"There is no {meta.verbose_name} '{row.pk}'.")
    return stored


def values_of(row: Model) -> dict[str, Any]:
    """Returns the `seen` of an edit that begins now. It is JSON, and holds no secret."""
    fields = (field for field in row._meta.concrete_fields if not field.primary_key)
    values = {field.name: field.value_from_object(row) for field in fields}
    numbers = {name: float(value) for name, value in values.items() if isinstance(value, Decimal)}
    return values | numbers | digests_of(row)


def digests_of(row: Model) -> dict[str, str]:
    place = f"{row._meta.label_lower}.{row.pk}"
    return {
        field.name: digest(f"{place}.{field.name}", field.value_from_object(row))
        for field in row._meta.concrete_fields
        if isinstance(field, SECRET_FIELDS)
    }


def digest(place: str, secret: Any) -> str:
    """Returns a keyed hash, which neither confirms a guess nor shows that two places agree."""
    text = json.dumps([place, secret], sort_keys=True)
    return salted_hmac("kandev.edits", text, algorithm="sha256").hexdigest()[:16]
