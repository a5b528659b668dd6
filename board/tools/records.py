"""The tools that read Kandev's own records: `board.cards`, `board.runs` and `board.spend`."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Left, TruncDate

from board.models import Card, Message
from board.services import notes
from board.tools.items import EXCERPT_LENGTH, MAX_ITEMS, compact, excerpt
from board.tools.lookups import as_tool_error, boards, find_board
from kandev.access.login_links import base_url
from kandev.connections.tools import SINCE, Arguments, Item, Reading, ReadingTool, parameters
from kandev.runs.budgets.spending import MEASURES
from kandev.runs.models import LIVE, UNPRICED, Run, Status, Usage
from kandev.utils.text import storable
from workflows.definitions.pipeline import STAGES

# Enough for an excerpt, once Kandev's own lines and spare white space are gone.
FETCHED_LENGTH = 10 * EXCERPT_LENGTH


def read_cards(args: Arguments, since: datetime | None) -> Reading:
    with as_tool_error("board"):
        chosen = [find_board(args["workflow"])] if args.get("workflow") else boards()
    stages: dict[tuple[str, str], str] = {}
    wanted = Q(pk__in=[])
    for board in chosen:
        steps = [step for step in board.pipeline.steps if args.get("stage") in (None, step.stage)]
        stages |= {(board.pk, step.id): step.stage for step in steps}
        wanted |= Q(workflow=board, step__in=[step.id for step in steps])
    replies = Message.objects.filter(card=OuterRef("pk"), role=Message.Role.REPLY).order_by("-id")
    # A card with an output only carried a proposal, which is no work to report.
    cards = Card.objects.filter(wanted, output__isnull=True).annotate(
        time=Coalesce("finished_at", "updated_at"),
        note_start=Left("note", FETCHED_LENGTH),
        reply=Subquery(replies.values(start=Left("text", FETCHED_LENGTH))[:1]),
    )
    site = base_url()

    def item(card: Any) -> Item:
        url = site + card.get_absolute_url()
        data = compact(
            id=card.pk,
            title=card.title,
            note=excerpt(notes.without_own_lines(card.note_start)),
            reply=excerpt(card.reply),
            stage=stages[card.workflow_id, card.step],
            assignee=card.assignee_id,
            created=card.created_at,
            finished=card.finished_at,
            updated=None if card.finished_at else card.updated_at,
            url=url,
        )
        return Item(str(card.pk), data, card.title, url, card.time)

    shown = ("title", "workflow", "step", "assignee", "created_at", "updated_at", "finished_at")
    noun = "finished card" if args.get("stage") == "done" else "card"
    return _newest(_since(cards.only(*shown), "time", since).order_by("-time", "-id"), item, noun)


def read_runs(args: Arguments, since: datetime | None) -> Reading:
    """Reads only finished runs, so that a workflow never sees its own current run."""
    runs = Run.objects.filter(finished_at__isnull=False).exclude(status__in=LIVE)
    if status := args.get("status"):
        runs = runs.filter(status=status)
    if workflow := args.get("workflow"):
        runs = runs.filter(workflow_id=storable(workflow))
    site = base_url()

    def item(run: Run) -> Item:
        url = site + run.get_absolute_url()
        data = compact(
            id=run.pk,
            kind=run.kind,
            workflow=run.workflow_id,
            card=run.card_id,
            status=run.status,
            error=excerpt(run.error_message),
            started=run.created_at,
            finished=run.finished_at,
            url=url,
        )
        subject = f" of {run.workflow_id}" if run.workflow_id else ""
        return Item(str(run.pk), data, f"{run}{subject}: {run.status}", url, run.finished_at)

    ended = _since(runs.defer("order", "checkpoint", "partial_reply"), "finished_at", since)
    return _newest(ended.order_by("-finished_at", "-id"), item, f"{status or ''} run".lstrip())


def read_spend(args: Arguments, since: datetime | None) -> Reading:
    """Reads daily totals. They have no `time`, or `last_run` would count some calls twice."""
    calls = _since(Usage.objects.all(), "created_at", since).annotate(day=TruncDate("created_at"))
    totals = calls.values("day", "teammate", "run__workflow_id").annotate(
        unpriced_turns=Count("id", filter=UNPRICED & Q(is_turn=True)),
        unpriced_later=Count("id", filter=UNPRICED & Q(is_turn=False)),
        latest=Max("created_at"),
        **{f"total_{name}": measure for name, measure in MEASURES.items()},
    )

    def item(row: dict[str, Any]) -> Item:
        day, teammate, workflow = row["day"].isoformat(), row["teammate"], row["run__workflow_id"]
        data = compact(
            day=day,
            teammate=teammate,
            workflow=workflow,
            turns=row["total_turns"],
            tokens=row["total_tokens"],
            cost=round(float(row["total_cost"]), 6) or None,
            turns_with_unknown_cost=row["unpriced_turns"] or None,
            later_calls_with_unknown_cost=row["unpriced_later"] or None,
        )
        title = f"{day}: {teammate}" + (f" in {workflow}" if workflow else "")
        return Item(f"{day}/{teammate}/{workflow}", data, title)

    return _newest(totals.order_by("-latest"), item, "spending total")


def _since(rows: QuerySet[Any], field: str, since: datetime | None) -> QuerySet[Any]:
    return rows.filter(**{f"{field}__gte": since}) if since else rows


def _newest(rows: QuerySet[Any, Any], item: Callable[[Any], Item], noun: str) -> Reading:
    found = list(rows[: MAX_ITEMS + 1])
    return Reading([item(row) for row in found[:MAX_ITEMS]], noun, len(found) > MAX_ITEMS)


TOOLS = (
    ReadingTool(
        name="board.cards",
        description="Cards on Kandev's boards, newest first. Finished cards have the stage done.",
        parameters=parameters(
            stage={"type": "string", "enum": list(STAGES), "description": "Default: every stage."},
            since=SINCE,
            workflow={"type": "string", "description": "A board's id. Default: every board."},
        ),
        noun="card",
        takes_since=True,
        references={"workflow": find_board},
        read=read_cards,
    ),
    ReadingTool(
        name="board.runs",
        description="Kandev's runs that have ended, newest first, and why any failed.",
        parameters=parameters(
            status={
                "type": "string",
                "enum": [status for status in Status.values if status not in LIVE],
                "description": "Default: all three.",
            },
            since=SINCE,
            workflow={"type": "string", "description": "A workflow's id. Default: every run."},
        ),
        noun="run",
        takes_since=True,
        read=read_runs,
    ),
    ReadingTool(
        name="board.spend",
        description="Turns, tokens and cost spent on models, by day, teammate and workflow.",
        parameters=parameters(since=SINCE),
        noun="spending total",
        takes_since=True,
        read=read_spend,
    ),
)
