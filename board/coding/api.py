"""The coding API. Slow work is queued: the response is 202, and `busy` is true until it is done."""

from collections.abc import Mapping
from typing import IO, Any

from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework import status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from board.coding import display
from board.coding.models import CodingRun
from board.coding.repositories.api import RepositoryViewSet  # noqa: F401 (a released name)
from board.coding.schemas.decisions import parse_decision
from board.coding.schemas.plans import parse_plan
from board.coding.selectors import latest_run, progress_of
from board.coding.serializers import (
    AbortRequest,
    DiffQuery,
    ExtendRequest,
    LogQuery,
    LogSerializer,
    RestartRequest,
    RetryRequest,
    SendBackRequest,
    StartRequest,
    WorktreeSerializer,
)
from board.coding.services import actions, cards, follow_ups, worktrees
from board.models import Card
from kandev.access.roles import RUN_PROGRAMS
from kandev.api.authentication import actor_of
from kandev.api.fields import Form, SeenNumber, Text
from kandev.exceptions import Conflict
from kandev.runs.start_limit import counting_start

CODING_RUN = OpenApiResponse(
    OpenApiTypes.OBJECT,
    "The status object of contracts/agent-workflow/status.schema.json, with `plan`, `actions`, "
    "`files`, `verification`, `findings`, `cycles`, `refusal` and `report`.",
)
QUEUED = {200: CODING_RUN, 202: CODING_RUN}
LATEST_LOG_BYTES = 20_000
PATCH = {(200, "text/x-diff"): OpenApiTypes.BINARY}


class DecisionQuery(Form):
    cycle = SeenNumber("The one that was seen. If the run is at another, this is 409.")
    tree = Text(required=False, allow_blank=True, help_text="The `treeHash` that was seen.")
    revision = SeenNumber("The console's count of the run's changes, within a cycle too.")


def _require_as_seen(
    coding: CodingRun, cycle: int | None = None, tree: str = "", revision: int | None = None
) -> None:
    if revision not in (None, coding.revision):
        raise Conflict("run_changed", f"{coding} has moved on since you saw it. Read it again.")
    if cycle not in (None, coding.cycle.number) or tree not in ("", coding.cycle.tree_hash):
        message = f"{coding} has changed since you saw it, so your decision was not taken."
        raise Conflict("stale_question", f"{message} Read its changes again.")


class StartQuery(Form):
    latest_run = SeenNumber(
        "The card's newest run that was seen, or 0. If there is a newer, this is 409."
    )
    cycle = SeenNumber("Of its latest coding run.")


def _require_card_as_seen(card: Card, seen: Mapping[str, int]) -> None:
    if seen and not seen.items() <= progress_of(card.pk, latest_run(card)).items():
        message = "This card has been worked on since you saw it, so no run was started."
        raise Conflict("stale_question", f"{message} Look at it again.")


def _run_response(run_id: int) -> Response:
    coding = display.find_coding(run_id)
    code = status.HTTP_202_ACCEPTED if coding.is_busy else status.HTTP_200_OK
    return Response(display.detail_of(coding), code)


def _patch_response(patch: IO[bytes], name: str) -> FileResponse:
    return FileResponse(patch, as_attachment=True, filename=name, content_type="text/x-diff")


class CardCodingViewSet(viewsets.GenericViewSet[Card]):
    queryset = Card.objects.all()
    needs = dict.fromkeys(("coding", "go_on", "carry", "start_afresh"), RUN_PROGRAMS)

    @extend_schema(request=StartRequest, parameters=[StartQuery], responses=QUEUED)
    @action(detail=True, methods=["post"])
    def coding(self, request: Request, pk: str) -> Response:
        """Start a supervised run in the card's worktree."""
        card, given = self._card_as_seen(), StartRequest.read(request.data)
        with counting_start(actor_of(request)):
            coding = cards.start_on_card(
                card,
                parse_plan(request.data["plan"]),
                actor_of(request),
                teammate=given.get("teammate"),
                executor=given.get("executor", ""),
                max_cycles=given.get("maxCycles"),
                is_new_task=given["newTask"],
            )
        return _run_response(coding.pk)

    @extend_schema(request=RestartRequest, parameters=[StartQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="coding/go-on")
    def go_on(self, request: Request, pk: str) -> Response:
        """Start a new run that goes on from the files in the worktree, in the same conversation."""
        return self._restart(afresh=False)

    @extend_schema(request=RestartRequest, parameters=[StartQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="coding/start-afresh")
    def start_afresh(self, request: Request, pk: str) -> Response:
        """Start a new run from the base. What the worktree held is kept as a patch."""
        return self._restart(afresh=True)

    @extend_schema(request=None, parameters=[StartQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="coding/carry")
    def carry(self, request: Request, pk: str) -> Response:
        """Start a new run that verifies the reviewed change on the base as it is now."""
        card = self._card_as_seen()
        with counting_start(actor_of(request)):
            coding = cards.carry(card, actor_of(request))
        return _run_response(coding.pk)

    def _card_as_seen(self) -> Card:
        card = self.get_object()
        _require_card_as_seen(card, StartQuery.read(self.request.query_params))
        return card

    def _restart(self, afresh: bool) -> Response:
        card, given = self._card_as_seen(), RestartRequest.read(self.request.data)
        with counting_start(actor_of(self.request)):
            coding = cards.restart(
                card,
                actor_of(self.request),
                afresh=afresh,
                plan=parse_plan(self.request.data["plan"]) if "plan" in given else None,
                teammate=given.get("teammate"),
                executor=given.get("executor", ""),
                max_cycles=given.get("maxCycles"),
                is_new_task=given["newTask"],
            )
        return _run_response(coding.pk)

    @extend_schema(responses=WorktreeSerializer)
    @action(detail=True)
    def worktree(self, request: Request, pk: str) -> Response:
        """Where the card's worktree is, and whether it holds changes that nobody has taken."""
        return Response(worktrees.describe(worktrees.worktree_of(self.get_object())))

    @extend_schema(responses={204: None})
    @worktree.mapping.delete
    def remove_worktree(self, request: Request, pk: str) -> Response:
        """Remove it, if all its changes were taken. The next is made from the head of that day."""
        worktrees.remove(worktrees.worktree_of(self.get_object()))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=PATCH)
    @action(detail=True, url_path="worktree/patch")
    def worktree_patch(self, request: Request, pk: str) -> FileResponse:
        """All that has changed in it, verified or not. A person who fetches this has taken it."""
        card = self.get_object()
        patch = worktrees.take_patch(worktrees.worktree_of(card), actor_of(request))
        return _patch_response(patch, f"card-{card.pk}-unverified.patch")


class CodingRunViewSet(viewsets.GenericViewSet[CodingRun]):
    """Supervised coding runs, by the run's id."""

    queryset = CodingRun.objects.select_related("run")
    lookup_value_regex = "[0-9]{1,18}"  # a longer number overflows a foreign key's lookup
    needs: dict[Any, str] = {
        **dict.fromkeys(("retrieve", "diff", "log", "take_patch"), "runs.view_run"),
        **dict.fromkeys(
            ("review", "decide", "retry_review", "retry_execute", "extend"), RUN_PROGRAMS
        ),
        **dict.fromkeys(("send_back", "reopen"), RUN_PROGRAMS),
        "abort": "runs.change_run",
        None: "runs.view_run",  # an HTTP method with no action
    }

    @extend_schema(responses=CODING_RUN)
    def retrieve(self, request: Request, pk: str) -> Response:
        """The run, with its plan, verification results, findings and report."""
        return Response(display.detail_of(self.get_object()))

    @extend_schema(request=None, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"])
    def review(self, request: Request, pk: str) -> Response:
        """Check the gates, run the verification, and prepare the diff."""
        return self._do(actions.review)

    @extend_schema(request=OpenApiTypes.OBJECT, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """The body is a HostDecisionV1. An acceptance that does not hold shows as `refusal`."""
        coding = self._run_as_seen()
        actions.decide(coding, parse_decision(request.data), actor_of(request))
        return _run_response(coding.pk)

    @extend_schema(request=SendBackRequest, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="send-back")
    def send_back(self, request: Request, pk: str) -> Response:
        """Send a person's comments, with unsent ones and failing output, as a further cycle."""
        coding, given = self._run_as_seen(), SendBackRequest.read(request.data)
        comments = [follow_ups.Comment(**each) for each in given["comments"]]
        follow_ups.send_back(coding, comments, actor_of(request), again=given["again"])
        return _run_response(coding.pk)

    @extend_schema(request=None, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"])
    def reopen(self, request: Request, pk: str) -> Response:
        """Verify a run again that was handed back, did not converge, or used all its cycles."""
        return self._do(follow_ups.reopen)

    @extend_schema(request=None, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="retry-review")
    def retry_review(self, request: Request, pk: str) -> Response:
        """Review again, once the paths outside the scope are restored."""
        return self._do(actions.retry_review)

    @extend_schema(request=RetryRequest, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"], url_path="retry-execute")
    def retry_execute(self, request: Request, pk: str) -> Response:
        """Start a blocked run's executor again."""
        given = RetryRequest.read(request.data)
        with counting_start(actor_of(request)):
            return self._do(actions.retry_execute, **given)

    @extend_schema(request=ExtendRequest, parameters=[DecisionQuery], responses=QUEUED)
    @action(detail=True, methods=["post"])
    def extend(self, request: Request, pk: str) -> Response:
        """Give more cycles to a run that has used them all. Only a person may."""
        return self._do(actions.extend, cycles=ExtendRequest.read(request.data)["additionalCycles"])

    @extend_schema(request=AbortRequest, parameters=[DecisionQuery], responses=CODING_RUN)
    @action(detail=True, methods=["post"])
    def abort(self, request: Request, pk: str) -> Response:
        """End the run and its executor. Its files stay as they are."""
        coding, reason = self._run_as_seen(), AbortRequest.read(request.data).get("reason")
        actions.abort(coding, reason or f"Aborted by {request.user}.", actor_of(request))
        return _run_response(coding.pk)

    @extend_schema(parameters=[DiffQuery], responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def diff(self, request: Request, pk: str) -> Response:
        """The reviewed change as `files`, each with `hunks` of numbered `lines`."""
        cycle = DiffQuery.read(request.query_params).get("cycle")
        return Response(display.diff_of(self.get_object(), cycle))

    @extend_schema(responses=PATCH)
    @action(detail=True, url_path="patch", url_name="patch")
    def take_patch(self, request: Request, pk: str) -> FileResponse:
        """The reviewed change, for `git apply`. A person who fetches it has taken it."""
        coding = self.get_object()
        patch, change = cards.take_patch(coding, actor_of(request)), display.change_of(coding)
        warning = f"-{change}" if change in ("failed", "empty") else ""
        return _patch_response(patch, f"run-{coding.pk}{warning}.patch")

    @extend_schema(parameters=[LogQuery], responses=LogSerializer)
    @action(detail=True)
    def log(self, request: Request, pk: str) -> Response:
        """A piece of what the executor printed."""
        coding, given = self.get_object(), LogQuery.read(request.query_params)
        if given["latest"]:
            return Response(display.latest_log_of(coding, LATEST_LOG_BYTES))
        return Response(display.log_of(coding, given["offset"], given["limit"]))

    def _run_as_seen(self) -> CodingRun:
        coding = self.get_object()
        _require_as_seen(coding, **DecisionQuery.read(self.request.query_params))
        return coding

    def _do(self, change: Any, **given: Any) -> Response:
        coding = self._run_as_seen()
        change(coding, actor=actor_of(self.request), **given)
        return _run_response(coding.pk)
