"""From a valid graph to its IR."""

from typing import Any

from workflows.compiler.choices import choice_of, choices_at, find_choice, free_text_edges
from workflows.compiler.durations import seconds
from workflows.compiler.ir import IR
from workflows.compiler.stylesheet import Stylesheet, parse_stylesheet
from workflows.compiler.verdicts import Verdicts
from workflows.compiler.words import field_key
from workflows.graph import Node
from workflows.topology import Topology, Transition

DEFAULT_MAX_PARALLEL = 8


def compile_graph(topology: Topology) -> IR:
    """Of the order in which things were written, only that of a person's choices is kept."""
    graph = topology.graph
    sheet = parse_stylesheet(graph.model_stylesheet)
    verdicts = Verdicts(topology)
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
    return IR.model_validate(
        {
            "ir_version": 1,
            "name": graph.name,
            "goal": graph.goal or "",
            "step_limit": graph.step_limit,
            "steps": [
                _step(topology.nodes[node_id], topology, sheet, verdicts) for node_id in order
            ],
            "control_flow": [
                _jump(way, topology, id(way.edge) in free_text) for way in transitions
            ],
        }
    )


def _step(node: Node, topology: Topology, sheet: Stylesheet, verdicts: Verdicts) -> dict[str, Any]:
    graph = topology.graph
    is_gate = bool(node.goal_gate and node.can_fail)
    return {
        "id": node.id,
        "kind": node.role,
        "name": node.title,
        "max_visits": graph.visit_limit(node),
        "continues_on_failure": node.on_failure == "continue",
        "goal_gate": is_gate,
        "gate_target": topology.gate_target(node) if is_gate else None,
        **_own_fields(node, topology, sheet, verdicts),
    }


def _own_fields(
    node: Node, topology: Topology, sheet: Stylesheet, verdicts: Verdicts
) -> dict[str, Any]:
    routes = node.declared_kind == "condition"
    field = field_key(node.field) if routes and node.field else None
    prompt = node.prompt or node.summary or node.title
    # In the dialect's files, a timeout of 0 stands for none of their own.
    effort = {"timeout": seconds(node.timeout) or None, "max_retries": topology.graph.retries(node)}
    match node.role:
        case "trigger" if node.schedule:
            return {"schedule": " ".join(node.schedule.split()), "timezone": node.timezone or None}
        case "agent":
            return {
                "prompt": prompt,
                "agent": node.agent or None,
                "no_tools": bool(node.no_tools),
                "routes": routes,
                "field": field,
                "verdict": verdicts.of(node),
                **sheet.resolve(node),
                **effort,
            }
        case "condition":
            return {"field": field}
        case "command":
            return {"script": node.script, "idempotent": bool(node.idempotent), **effort}
        case "human":
            choices = choices_at(node.id, topology)
            return {"prompt": prompt, "choices": choices, **_self_answer(node, topology)}
        case "fork":
            return _fork_fields(node, topology)
        case "wait":
            return {"duration": seconds(node.duration)}
        case "output" if destination := node.destination:
            target = None if destination.kind == "owner" else destination.target
            return {"destination": {"kind": destination.kind, "target": target}}
    return {}


def _self_answer(node: Node, topology: Topology) -> dict[str, Any]:
    if node.needs_person:
        return {}
    edges = sorted(topology.edges_from[node.id], key=lambda edge: edge.rank)
    options = [
        (choice, edge.target, choice) for edge in edges if (choice := choice_of(edge, topology))
    ]
    choice = find_choice(node.default_choice or "", options)
    return {"default_choice": choice, "timeout": seconds(node.timeout)}


def _fork_fields(fork: Node, topology: Topology) -> dict[str, Any]:
    join = topology.nodes[topology.joins[fork.id] or ""]
    policy = fork.join_policy or (join.join_policy if join.role == "join" else None)
    return {
        "join": join.id,
        "join_policy": policy or "wait_all",
        "max_parallel": fork.max_parallel or DEFAULT_MAX_PARALLEL,
    }


def _jump(transition: Transition, topology: Topology, is_free_text: bool) -> dict[str, Any]:
    source, target, action, edge = transition
    jump: dict[str, Any] = {"step": source, "jump_to": target, "action": action}
    if edge is None:
        return jump
    jump["condition"] = topology.condition_of(edge)
    if topology.roles[source] == "human":
        jump |= {"choice": choice_of(edge, topology), "freeform": is_free_text}
    return jump | {"label": edge.label or None, "max_visits": edge.max_visits}
