"""Says which of a card's values an edit can conflict over, and how they compare."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model

from board.models import Card
from board.services import notes
from kandev.edits.conflicts import check_unchanged


def seen_of(card: Card) -> dict[str, Any]:
    """Returns the `seen` of an edit that begins now. A page offers only active reviewers."""
    reviewers = sorted(each.username for each in card.reviewers.all() if each.is_active)
    chosen = {"assignee": card.assignee_id, "repository": card.repository_id}
    return {"title": card.title, "note": card.note, "reviewers": reviewers, **chosen}


def check_card(
    card: Card, seen: Mapping[str, Any], fields: Mapping[str, Any], reviewers: Iterable[User] | None
) -> None:
    names = {} if reviewers is None else {"reviewers": [each.username for each in reviewers]}
    ids = {name: value.pk for name, value in fields.items() if isinstance(value, Model)}
    check_unchanged(seen, seen_of(card), {**fields, **ids, **names}, key=_comparable)


def _comparable(value: str | list[str] | None) -> list[str]:
    """Returns what a person wrote, without the white space, which a browser's fields change."""
    return notes.without_own_lines(value).split() if isinstance(value, str) else sorted(value or ())
