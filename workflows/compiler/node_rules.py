import re
from collections.abc import Iterator

from kandev.utils import durations
from workflows.compiler.agent_tool_rules import agent_tool_problems
from workflows.compiler.conditions import ConditionError, parse_condition
from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.schedules import schedule_fault, zone_fault
from workflows.compiler.spelling import field_key
from workflows.definitions.graph import KIND_ALIASES, LOOP_MARKERS, SHAPE_KINDS, Edge, Node
from workflows.definitions.node_kinds import NODE_KINDS, function
from workflows.validation.problems import Problem
from workflows.validation.shapes import field_path, shorten

MAX_ADDRESS_LENGTH = 254

_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*")
_KEY = re.compile(r"\w[\w.-]*")
# These are errors, since ignoring one would silently drop a schedule or a delivery.
_BELONGS_ON = {"schedule": "trigger", "destination": "output"}


def local_problems(review: RuleContext) -> Iterator[Problem]:
    yield from _graph_problems(review)
    first_use: dict[str, Place] = {}
    for place, node in review.nodes:
        if not node.id.strip():
            yield place.problem("blank_id", "A node has a blank id. Give it one.", "id")
        elif (first := first_use.setdefault(node.id, place)) is not place:
            message = (
                f"The id '{shorten(node.id)}' is already used by {field_path(first.location)}. "
                "Give each node its own."
            )
            yield place.problem("duplicate_id", message, "id")
        yield from _kind_problems(review, place, node)
        yield from _attribute_problems(review, place, node)
        yield from _timing_problems(place, node)
    yield from _schedule_problems(review)
    for place, edge in review.edges:
        yield from _edge_problems(review, place, edge)


def _graph_problems(review: RuleContext) -> Iterator[Problem]:
    graph, top = review.graph, review.top
    if not graph.name.strip():
        yield top.problem("missing_name", "The workflow has no name. Give it one.", "name")
    yield from _unknown_targets(review, top, retry_target=graph.retry_target)
    yield from _unknown_targets(review, top, fallback_retry_target=graph.fallback_retry_target)
    for fault in review.stylesheet.faults[:20]:
        message = f"In the stylesheet, {fault}. Write such as '.review {{ model: gpt-5; }}'."
        yield top.problem("bad_stylesheet", message, "model_stylesheet")


def _kind_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    if node.role is None:
        hint = review.suggest("kind", node.kind or "", [*KIND_ALIASES, *SHAPE_KINDS], close=0.75)
        in_its_place = {  # OpenCompany's kinds, and Kilroy's
            "http_request": "a tool_call that goes through a connection, or a command",
            "merge": "a join, which waits for the branches of a fork. Edges from alternative "
            "routes need no node to meet at",
            "switch": "a condition, and give each edge from it a label or a condition",
            **dict.fromkeys(
                LOOP_MARKERS,
                "a diamond, and draw its loop as an edge with a condition and max_visits",
            ),
        }
        if advice := in_its_place.get((node.kind or "").casefold()):
            hint = f" Make it {advice}."
        elif review.dialect:
            hint += (
                " Kandev cannot run another runner's own node types. Give it a script or a prompt "
                "that does the same, in place of its type."
            )
        message = (
            f"{place.opening} is of the unknown kind '{shorten(node.kind or '')}'."
            f"{hint or ' Give it a known kind, or a prompt to make it an agent.'}"
        )
        yield place.problem("unknown_kind", message, "kind")
    elif validate := NODE_KINDS[node.role].validate:
        yield from function(validate)(review, place, node)


def command_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    if not (node.script or "").strip() and not node.lacks_work:
        message = f"{place.opening} is a command with nothing to run. Give it a script."
        yield place.problem("missing_script", message, "script")


def _attribute_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    if node.retry_target or node.fallback_retry_target:
        yield from _unknown_targets(
            review,
            place,
            retry_target=node.retry_target,
            fallback_retry_target=node.fallback_retry_target,
        )
    if fault := review.topology.condition_fault(node):
        message = f"The goal condition of {place.title} cannot be read: {fault}."
        yield place.problem("bad_condition", message, "goal_condition")
    for key, role in _BELONGS_ON.items():
        if getattr(node, key) and node.role not in (role, None):
            message = f"{place.opening} has a {key}, which belongs on the {role}. Move it there."
            yield place.problem("misplaced_attribute", message, key)
    if (
        node.field
        and node.declared_kind == "condition"
        and not _KEY.fullmatch(field_key(node.field))
    ):
        message = (
            f"The field of {place.title}, '{shorten(node.field)}', is not one key. "
            "Write such as '=item.approved', or put a condition on each edge."
        )
        yield place.problem("bad_field", message, "field")


def agent_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    roster = review.directory.teammates if review.directory else None
    if node.agent and roster is not None and node.agent not in roster:
        hint = review.suggest("teammate", node.agent, roster)
        message = (
            f"{place.opening} names the teammate '{shorten(node.agent)}', who is not on the roster."
            f"{hint or ' Add that teammate, or choose another.'}"
        )
        yield place.problem("unknown_teammate", message, "agent")
    yield from agent_tool_problems(review, place, node)


def output_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    if (destination := node.destination) is None:
        return
    target, keys = destination.target or "", ("destination", "target")
    if destination.kind != "owner" and not target.strip():
        what = "the channel's id" if destination.kind == "channel" else "the address"
        message = f"The destination of {place.title} has no target. Give it {what}."
        yield place.problem("bad_destination", message, *keys)
    elif destination.kind == "email":
        if len(target) > MAX_ADDRESS_LENGTH or not _ADDRESS.fullmatch(target):
            message = f"{place.opening} delivers to '{shorten(target)}', which is no email address."
            yield place.problem("bad_destination", message, *keys)
    elif destination.kind == "channel" and review.directory:
        channels = review.directory.channels
        if target not in channels:
            hint = review.suggest("channel", target, channels)
            message = (
                f"{place.opening} delivers to the channel '{shorten(target)}', which does not "
                f"exist.{hint or ' Add that channel, or choose another.'}"
            )
            yield place.problem("unknown_channel", message, *keys)


def _schedule_problems(review: RuleContext) -> Iterator[Problem]:
    """Checks the first trigger's settings. A second trigger is reported separately."""
    for place, node in [each for each in review.nodes if each[1].role == "trigger"][:1]:
        if node.schedule and (fault := schedule_fault(node.schedule)):
            message = f"The schedule '{shorten(node.schedule)}' {fault}"
            yield place.problem("bad_schedule", message, "schedule")
        if node.timezone and (fault := zone_fault(node.timezone)):
            yield place.problem("bad_timezone", fault, "timezone")
        try:
            parse_condition(node.webhook_condition or "any")
        except ConditionError as error:
            message = (
                f"The trigger's condition '{shorten(node.condition)}' cannot be read: {error}."
            )
            yield place.problem("bad_condition", message, "condition")


def wait_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    if node.duration is None:
        message = f"{place.opening} waits, and has no duration. {durations.FORMS}"
        yield place.problem("bad_duration", message, "duration")


def _timing_problems(place: Place, node: Node) -> Iterator[Problem]:
    for key, written in (("duration", node.duration), ("timeout", node.timeout)):
        if written is not None and durations.seconds(written) is None:
            message = (
                f"The {key} of {place.title}, '{shorten(str(written))}', is no length of time. "
                f"{durations.FORMS}"
            )
            yield place.problem("bad_duration", message, key)


def _edge_problems(review: RuleContext, place: Place, edge: Edge) -> Iterator[Problem]:
    nodes = review.topology.nodes
    if edge.source not in nodes or edge.target not in nodes:
        yield from _unknown_targets(review, place, **{"from": edge.source, "to": edge.target})
    if edge.condition and (error := review.topology.condition_fault(edge)):
        message = (
            f"The condition '{shorten(edge.condition)}' on {place.title} cannot be read: {error}."
        )
        yield place.problem("bad_condition", message, "condition")


def _unknown_targets(review: RuleContext, place: Place, **targets: str | None) -> Iterator[Problem]:
    for key, target in targets.items():
        if target and target not in review.topology.nodes:
            hint = review.suggest("node", target, review.topology.nodes)
            naming = place.opening if key in ("from", "to") else f"The {key} of {place.title}"
            message = (
                f"{naming} names '{shorten(target)}', and there is no such node."
                f"{hint or ' Add it, or name another.'}"
            )
            yield place.problem("unknown_target", message, key)
