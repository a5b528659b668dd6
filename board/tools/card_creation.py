from board.models import DEFAULT_BOARD, MAX_TITLE_LENGTH
from board.services.cards import create_idle_card
from board.tools.card_start import authorize_start, create_started_card, require_fixed
from board.tools.lookups import as_tool_error, find_board, find_repository, find_teammate
from kandev.access.login_links import base_url
from kandev.access.roles import Actor
from kandev.agents.executors.unsupervised import coding_agents_among, require_coding_permission
from kandev.agents.models import DEFAULT_TEAMMATE, Teammate
from kandev.connections.tools import Arguments, Receipt, WriteRequest, WritingTool, parameters
from kandev.exceptions import Refusal
from kandev.utils.text import storable
from workflows.guard.started_cards import MAX_TURNS
from workflows.services.directory import teammates_at_work_in

MAX_NOTE_LENGTH = 100_000


def tool() -> WritingTool:
    teammates = ", ".join(Teammate.objects.filter(executor="").values_list("id", flat=True))
    return WritingTool(
        name="board.create_card",
        description="Adds a card to the first step of a board. With `start`, it sets it to work.",
        parameters=parameters(
            ["title"],
            title={
                "type": "string",
                "minLength": 1,
                "maxLength": MAX_TITLE_LENGTH,
                "description": "What is to be done, in one line.",
            },
            note={"type": "string", "maxLength": MAX_NOTE_LENGTH, "description": "The details."},
            assignee={
                "type": "string",
                "description": f"A teammate's id: {teammates}. Default: {DEFAULT_TEAMMATE}.",
            },
            workflow={"type": "string", "description": f"A board's id. Default: {DEFAULT_BOARD}."},
            repository={"type": "string", "description": "A registered repository's id."},
            start={"type": "boolean", "description": "Sets it to work. It needs an assignee."},
            max_turns={
                "type": "integer",
                "minimum": 1,
                "maximum": MAX_TURNS,
                "description": "With start, its most turns before a person must act. "
                "Default: 10 with a repository, 5 with a board, else 1.",
            },
        ),
        noun="card",
        authors_only=("start", "max_turns", "repository", "workflow"),
        references={
            "assignee": find_teammate,
            "repository": find_repository,
            "workflow": find_board,
        },
        authorize=authorize,
        write=write,
        is_local=True,
    )


def authorize(args: Arguments, actor: Actor) -> None:
    actor.require("board.add_card", "add a card")
    board = find_board(str(args.get("workflow") or DEFAULT_BOARD))
    # Every step counts, since the card's own moves can take it there.
    readers = teammates_at_work_in(board.pipeline)
    if args.get("assignee"):
        readers.add(find_teammate(str(args["assignee"])).pk)
    require_coding_permission(readers, actor)
    if args.get("start"):
        authorize_start(args, board, actor)


def write(request: WriteRequest) -> Receipt:
    args = request.args
    with as_tool_error("board"):
        if args.get("start"):
            require_fixed(args, request.fixed)
    # A bad argument that the workflow's author set would fail every item, so it fails the step.
    with as_tool_error("board", _code_for("workflow", request)):
        board = find_board(args.get("workflow") or DEFAULT_BOARD)
        if args.get("workflow") and "workflow" not in request.fixed:
            _refuse_coding_agents(teammates_at_work_in(board.pipeline), "board")
    with as_tool_error("board", _code_for("repository", request)):
        repository = find_repository(args["repository"]) if args.get("repository") else None
    with as_tool_error("board", _code_for("assignee", request)):
        named = args.get("assignee", "").strip()
        assignee = find_teammate(named or DEFAULT_TEAMMATE)
        if not named or "assignee" not in request.fixed:
            _refuse_coding_agents({assignee.pk}, "assignee")
    with as_tool_error("board", "bad_item"):
        title = _title(args.get("title", ""))
    note = storable(args.get("note", ""))
    fields = {"title": title, "note": note, "assignee": assignee, "repository": repository}
    with as_tool_error("board"):
        if args.get("start"):
            card = create_started_card(request, board, **fields)
        else:
            card = create_idle_card(request.run, board.pk, **fields)
    return Receipt(card.title, base_url() + card.get_absolute_url())


def _code_for(parameter: str, request: WriteRequest) -> str | None:
    return None if parameter in request.fixed else "bad_item"


def _title(text: str) -> str:
    title = " ".join(storable(text).split())
    if not 0 < len(title) <= MAX_TITLE_LENGTH:
        raise Refusal("bad_title", f"A card needs a title of 1 to {MAX_TITLE_LENGTH} characters.")
    return title


def _refuse_coding_agents(teammate_ids: set[str], choice: str) -> None:
    if agents := coding_agents_among(teammate_ids):
        raise Refusal(
            "coding_agent",
            f"The card would go to '{agents[0]}', which is a coding agent. "
            f"Only the workflow's author can choose such a card's {choice}.",
        )
