from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from django.db.models import Model, QuerySet

from board.coding.models import Repository
from kandev.agents.models import Teammate
from kandev.connections.tools import ToolError
from kandev.exceptions import Refusal
from kandev.utils.text import storable
from workflows.models import Workflow
from workflows.validation.problems import did_you_mean
from workflows.validation.shapes import shorten

Row = TypeVar("Row", bound=Model)


def boards() -> QuerySet[Workflow]:
    return Workflow.objects.filter(kind=Workflow.Kind.PIPELINE).select_related("latest")


def find_board(name: str) -> Workflow:
    return _find(boards(), name, "board")


def find_teammate(name: str) -> Teammate:
    return _find(Teammate.objects.all(), name, "teammate")


def find_repository(name: str) -> Repository:
    return _find(Repository.objects.all(), name, "repository")


@contextmanager
def as_tool_error(connection_id: str, code: str | None = None) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        message = f"The connection '{connection_id}' refused. {refusal.message}"
        raise ToolError(code or refusal.code, message) from refusal


def _find(rows: QuerySet[Row], name: str, noun: str) -> Row:
    """Finds a row by id, or else by a unique name, ignoring case."""
    name = storable(name).strip()
    for lookup in ("pk", "pk__iexact", "name__iexact"):
        if len(found := rows.filter(**{lookup: name})[:2]) == 1:
            return found[0]
    hint = did_you_mean(name, list(rows.values_list("pk", flat=True)))
    raise Refusal(f"unknown_{noun}", f"There is no {noun} '{shorten(name)}'.{hint}")
