from collections import defaultdict
from collections.abc import Iterator

from kandev.utils import durations
from workflows.compiler.rule_context import Place, RuleContext
from workflows.compiler.templates import SCRIPT_INPUTS, has_placeholder
from workflows.compiler.tool_calls import Call
from workflows.compiler.traversal import post_order
from workflows.definitions.agent_tools import TOOL_NAME
from workflows.definitions.children import all_nodes
from workflows.definitions.graph import Node
from workflows.definitions.tool_call import LAST_RUN, ToolCall
from workflows.validation.problems import Notice, Problem
from workflows.validation.shapes import parse, shorten


def tool_call_problems(review: RuleContext, place: Place, node: Node) -> Iterator[Problem]:
    written, shape_problems = parse(
        ToolCall, {"id": node.id, **(node.model_extra or {})}, place.location
    )
    yield from shape_problems
    if written is None or review.topology.nodes[node.id] is not node:
        return
    call = review.tool_calls.calls[node.id]
    find_tools = review.directory.find_tools if review.directory else None
    if call.tool is None and (find_tools or not TOOL_NAME.fullmatch(written.tool)):
        yield unknown_tool(review, place, written.tool, "tool")
        return
    for name, fault in _argument_faults(review, call):
        message = f"The arguments of {place.title} do not fit {written.tool}: {fault}"
        yield place.problem("bad_args", message, "args", *([name] if name in call.args else []))
    yield from _reference_problems(place, call)
    if call.writes and (written.min_items or 0) > (most := review.tool_calls.most_writes(node.id)):
        message = f"The fewest writes of {place.title} are more than its most, {most:,}."
        yield place.problem("invalid_value", message, "min_items")
    if call.writes and call.missing:
        yield from _agent_problems(review, place, node.id, call)


def unknown_tool(review: RuleContext, place: Place, tool: str, key: str) -> Problem:
    find_tools = review.directory.find_tools if review.directory else None
    offered = find_tools() if find_tools else {}
    connection, dot, _ = tool.partition(".")
    connections = {name.partition(".")[0] for name in offered}
    if dot and connection not in connections:
        hint = review.suggest("connection", connection, connections)
        advice = f" There is no connection '{shorten(connection)}'.{hint} An operator adds them."
    else:
        hint = review.suggest("tool", tool, offered)
        advice = hint or " Name one as <connection>.<tool>. An operator adds connections."
    message = f"{place.opening} calls the tool '{shorten(tool)}', which no connection offers."
    return place.problem("unknown_tool", message + advice, key)


def _argument_faults(review: RuleContext, call: Call) -> Iterator[tuple[str, str]]:
    """Yields (argument, message) for each fault. Placeholders are checked at run time."""
    if (tool := call.tool) is None:
        return
    known = tool.parameters.get("properties", {})
    args = {name: value for name, value in call.args.items() if not has_placeholder(value)}
    if tool.parameters.get("additionalProperties") is False:
        for name in sorted(call.args.keys() - known.keys()):
            args.pop(name, None)
            hint = review.suggest(f"argument of {call.written.tool}", name, known)
            offer = f" It takes: {', '.join(known) or 'none'}."
            yield name, f"it has no argument '{shorten(name)}'.{hint or offer}"
    if tool.takes_since and (since := args.pop("since", LAST_RUN)) != LAST_RUN:  # noqa: SIM102
        if not durations.is_duration(since):
            yield "since", f"'since' must be {LAST_RUN} or a length of time. {durations.FORMS}"
    left_to_an_agent = tool.open_parameters(call.args)["properties"] if call.writes else ()
    for name, fault in tool.faults(tool.typed(args), later={*call.args, *left_to_an_agent}):
        yield name, f"{fault}."


def _reference_problems(place: Place, call: Call) -> Iterator[Problem]:
    fixed = {name: value for name, value in call.args.items() if not has_placeholder(value)}
    for name, code, fault in call.tool.broken_references(fixed) if call.tool else ():
        message = f"{place.opening} cannot use its {name}. {fault} Add it, or choose another."
        yield place.problem(code, message, "args", name)


def _agent_problems(
    review: RuleContext, place: Place, node_id: str, call: Call
) -> Iterator[Problem]:
    agents, fed = review.tool_calls.nearest_agents[node_id], review.tool_calls.fed_by_agent
    cure = f"Put an agent right before it, or give it {', '.join(call.missing)} in its args."
    if taken := next((agent for agent in agents if fed.get(agent, node_id) != node_id), None):
        message = (
            f"{place.opening} needs an agent of its own, and '{shorten(taken)}' gives its items "
            f"to '{shorten(fed[taken])}'. {cure}"
        )
        yield place.problem("missing_agent", message)
    elif not agents:
        message = f"{place.opening} writes, and no agent before it says what. {cure}"
        yield place.problem("missing_agent", message)


def tool_notices(review: RuleContext) -> Iterator[Notice]:
    calls = review.tool_calls.calls
    for place, node in review.nodes:
        if node.role == "command" and has_placeholder(node.script):
            message = (
                f"The script of {place.title} has a {{{{ … }}}} placeholder, which is never filled "
                f"in within a script. {SCRIPT_INPUTS}"
            )
            yield place.notice("template_in_script", message, "script")
        if (call := calls.get(node.id)) and call.writes and call.written.only_new:
            message = f"The only_new of {place.title} is ignored: only a reading tool uses it."
            yield place.notice("ignored_attribute", message, "only_new")
        if call and call.written.min_items and not call.writes:
            message = f"The min_items of {place.title} is ignored: only a writing tool uses it."
            yield place.notice("ignored_attribute", message, "min_items")
        if call and _repeats_writes(review, node.id):
            message = (
                f"{place.opening} can pass the same items on at every run, and each time they are "
                "written for again. Set only_new to handle each item once."
            )
            yield place.notice("writes_repeat", message)
        if call and node.timeout is not None:
            message = f"The timeout of {place.title} is ignored: a tool has its own."
            yield place.notice("ignored_attribute", message, "timeout")
    if _has_no_data(review):
        message = (
            "This workflow runs on a schedule and gives its agents no data, so they can only make "
            "up any facts that it reports. If it needs facts, first read them with a tool."
        )
        yield review.top.notice("no_data", message)


def _repeats_writes(review: RuleContext, node_id: str) -> bool:
    """Whether a read shows old items to a write. With `since`, the write itself renews them."""
    calls = review.tool_calls.calls
    if (read := calls[node_id]).writes or any(call.written.only_new for call in calls.values()):
        return False
    written = {calls[each].written.tool.partition(".")[0] for each in review.tool_calls.writing}
    if "since" in read.args:
        return read.written.tool.partition(".")[0] in written - {"board"}
    return bool(written)


def _has_no_data(review: RuleContext) -> bool:
    trigger, roles = review.graph.trigger, review.topology.roles
    if not (trigger and trigger.schedule):
        return False
    if "workflow" in roles.values():
        nodes = all_nodes(review.graph)
        may_read = any(node.role in ("command", "tool_call") or node.has_tools for node in nodes)
        has_agents = any(node.role == "agent" for node in nodes)
        return review.topology.is_whole and has_agents and not may_read
    if "agent" not in roles.values():
        return False
    if "command" in roles.values() or any(node.has_tools for node in review.graph.nodes):
        return False
    onward = defaultdict(list)
    for way in review.topology.transitions:
        onward[way.source].append(way.target)
    reads = [node for node, call in review.tool_calls.calls.items() if not call.writes]
    return not any(roles[node] == "agent" for node in post_order(reads, onward))
