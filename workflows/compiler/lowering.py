import shlex
from typing import Any

from kandev.utils.durations import seconds
from workflows.compiler.child_steps import nested_jump, nested_step
from workflows.compiler.choices import choice_of, choices_at, find_choice, free_text_edges
from workflows.compiler.conditions import parse_condition
from workflows.compiler.ir import IR
from workflows.compiler.spelling import NOTHING_NEW, field_key, says_nothing_new
from workflows.compiler.stylesheet import parse_stylesheet
from workflows.compiler.tool_calls import ToolCalls
from workflows.compiler.verdicts import Verdicts
from workflows.definitions.children import SEPARATOR, child_of
from workflows.definitions.graph import Node, is_word, read_switch
from workflows.definitions.node_kinds import NODE_KINDS, function
from workflows.definitions.topology import Topology, Transition

DEFAULT_MAX_PARALLEL = 8

Fields = dict[str, Any]


class Lowering:
    """What is worked out once for a graph, and used for each of its nodes."""

    def __init__(self, topology: Topology, tool_calls: ToolCalls) -> None:
        self.topology = topology
        self.tool_calls = tool_calls
        self.stylesheet = parse_stylesheet(topology.graph.model_stylesheet)
        self.verdicts = Verdicts(topology)
        self.children = {
            node_id: compile_graph(child, tool_calls.children[node_id])
            for node_id, child in topology.children.items()
        }


def compile_graph(topology: Topology, tool_calls: ToolCalls | None = None) -> IR:
    """Compiles a valid graph. Source order affects only the order of a person's choices."""
    graph = topology.graph
    lowering = Lowering(topology, tool_calls or ToolCalls(topology))
    order = {node_id: rank for rank, node_id in enumerate(topology.reachable)}
    transitions = sorted(
        topology.transitions,
        key=lambda way: (
            order[way.source],
            way.action,
            way.edge.rank if way.edge else (way.target,),
        ),
    )
    free_text = {
        id(edge)
        for node_id, role in topology.roles.items()
        if role == "human"
        for edge in free_text_edges(topology.nodes[node_id], topology.edges_from[node_id])
    }
    steps: list[Any] = []
    jumps: list[Any] = [_jump(way, topology, id(way.edge) in free_text) for way in transitions]
    for node_id in order:
        steps.append(_step(lowering, topology.nodes[node_id]))
        if child := lowering.children.get(node_id):
            steps += [nested_step(step, node_id) for step in child.steps]
            jumps += [nested_jump(jump, node_id) for jump in child.control_flow]
    return IR.model_validate(
        {
            "ir_version": 1,
            "name": graph.name,
            "goal": graph.goal or "",
            "step_limit": graph.step_limit,
            "steps": steps,
            "control_flow": jumps,
        }
    )


def _step(lowering: Lowering, node: Node) -> Fields:
    assert node.role is not None
    topology, lower = lowering.topology, NODE_KINDS[node.role].lower
    is_gate = node.is_goal_gate
    return {
        "id": node.id,
        "kind": node.role,
        "name": node.title,
        "max_visits": topology.graph.visit_limit(node),
        "continues_on_failure": topology.graph.continues_on_failure(node),
        "goal_gate": is_gate and node.can_fail,
        "goal_condition": topology.goal_condition_of(node),
        "gate_target": topology.gate_target(node) if is_gate else None,
        **(function(lower)(lowering, node) if lower else {}),
    }


def lower_trigger(lowering: Lowering, node: Node) -> Fields:
    schedule = " ".join(node.schedule.split()) if node.schedule else None
    missed = "skip" if is_word(node.missed, "skip") else "run"
    fields = {"schedule": schedule, "timezone": node.timezone or None, "missed": missed}
    text = node.webhook_condition
    return {**fields, "condition": parse_condition(text) if text else None}


def lower_agent(lowering: Lowering, node: Node) -> Fields:
    return {
        "prompt": _prompt(node),
        "agent": node.agent or None,
        "no_tools": bool(node.no_tools),
        **_sandbox(node),
        "routes": node.declared_kind == "condition",
        "verdict": lowering.verdicts.of(node),
        "feeds": lowering.tool_calls.fed_by_agent.get(node.id),
        **({"tools": node.tool_names, "max_calls": node.calls_a_turn} if node.has_tools else {}),
        **_filter(lowering, node),
        **lower_condition(lowering, node),
        **lowering.stylesheet.resolve(node),
        **_attempts(lowering, node),
    }


def lower_condition(lowering: Lowering, node: Node) -> Fields:
    is_condition = node.declared_kind == "condition"
    return {"field": field_key(node.field) if is_condition and node.field else None}


def lower_command(lowering: Lowering, node: Node) -> Fields:
    if node.lacks_work:
        return {"script": "", "stops_on_error": True}
    script = shlex.join(["python3", "-c", node.script or ""]) if node.is_python else node.script
    fields = {"script": script, "idempotent": bool(node.idempotent), **_sandbox(node)}
    return fields | _filter(lowering, node) | _attempts(lowering, node)


def _sandbox(node: Node) -> Fields:
    """Only the sandbox can switch the network off, so asking for that asks for both."""
    network = read_switch(node.network) is not False
    return {"sandbox": bool(read_switch(node.sandbox)) or not network, "network": network}


def lower_tool_call(lowering: Lowering, node: Node) -> Fields:
    call = lowering.tool_calls.calls[node.id]
    fields = {"tool": call.written.tool, "args": call.args, **_errors(lowering, node)}
    if call.writes:
        return fields | {
            "writes": True,
            "min_items": call.written.min_items or 0,
            "max_items": lowering.tool_calls.most_writes(node.id),
        }
    return fields | {
        "only_new": bool(call.written.only_new),
        "max_items": call.written.max_items,
        "routes_nothing_new": _routes_nothing_new(lowering, node),
    }


def lower_workflow(lowering: Lowering, node: Node) -> Fields:
    child, compiled = child_of(node), lowering.children[node.id]
    assert child is not None
    assert child.pin is not None
    return {
        "workflow": child.workflow,
        "version": child.pin.version,
        "entry": node.id + SEPARATOR + compiled.steps[0].id,
        "inputs": dict(sorted((child.inputs or {}).items())),
        "workflow_name": compiled.name,
        "goal": compiled.goal,
        "step_limit": compiled.step_limit,
        "stops_on_error": node.stops_on_error,
        "routes_nothing_new": _routes_nothing_new(lowering, node),
    }


def lower_human(lowering: Lowering, node: Node) -> Fields:
    choices = choices_at(node.id, lowering.topology)
    return {"prompt": _prompt(node), "choices": choices, **_self_answer(node, lowering.topology)}


def lower_fork(lowering: Lowering, fork: Node) -> Fields:
    return {
        "join": lowering.topology.joins[fork.id],
        "join_policy": lowering.topology.join_policy(fork.id),
        "max_parallel": fork.max_parallel or DEFAULT_MAX_PARALLEL,
    }


def lower_wait(lowering: Lowering, node: Node) -> Fields:
    return {"duration": seconds(node.duration)}


def lower_output(lowering: Lowering, node: Node) -> Fields:
    if (destination := node.destination) is None:
        return {}
    target = None if destination.kind == "owner" else destination.target
    return {"destination": {"kind": destination.kind, "target": target}}


def _prompt(node: Node) -> str:
    return node.prompt or node.question or node.summary or node.title


def _attempts(lowering: Lowering, node: Node) -> Fields:
    # In Attractor's and Fabro's files, a timeout of 0 means the default.
    return {"timeout": seconds(node.timeout) or None, **_errors(lowering, node)}


def _errors(lowering: Lowering, node: Node) -> Fields:
    retries = lowering.topology.graph.retries(node)
    return {"max_retries": retries, "stops_on_error": node.stops_on_error}


def _filter(lowering: Lowering, node: Node) -> Fields:
    if node.filter is not True:
        return {}
    return {"filter": True, "routes_nothing_new": _routes_nothing_new(lowering, node)}


def _routes_nothing_new(lowering: Lowering, node: Node) -> bool:
    tested = lowering.verdicts.of(node)
    labels = (edge.label for edge in lowering.topology.edges_from[node.id])
    return bool(tested and NOTHING_NEW in tested.outcomes) or any(map(says_nothing_new, labels))


def _self_answer(node: Node, topology: Topology) -> dict[str, Any]:
    if node.needs_person:
        return {}
    edges = sorted(topology.edges_from[node.id], key=lambda edge: edge.rank)
    options = [
        (choice, edge.target, choice) for edge in edges if (choice := choice_of(edge, topology))
    ]
    choice = find_choice(node.default_choice or "", options)
    return {"default_choice": choice, "timeout": seconds(node.timeout)}


def _jump(transition: Transition, topology: Topology, is_free_text: bool) -> dict[str, Any]:
    source, target, action, edge = transition
    jump: dict[str, Any] = {"step": source, "jump_to": target, "action": action}
    if edge is None:
        return jump
    jump["condition"] = topology.condition_of(edge)
    if topology.roles[source] == "human":
        jump |= {"choice": choice_of(edge, topology), "freeform": is_free_text}
    return jump | {"label": edge.label or None, "max_visits": edge.max_visits}
