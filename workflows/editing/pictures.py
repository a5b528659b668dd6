from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from kandev.utils.text import counted
from workflows.compiler.choices import choices_at
from workflows.compiler.ir import IR, Comparison, Jump, Step, WorkflowStep
from workflows.compiler.schedules import describe_schedule, schedule_fault
from workflows.compiler.spelling import NOTHING_NEW
from workflows.compiler.tool_calls import ToolCalls
from workflows.definitions.children import SEPARATOR
from workflows.definitions.graph import Edge, Graph, Node
from workflows.definitions.node_kinds import NODE_KINDS, Kind, work_of
from workflows.definitions.topology import Topology
from workflows.validation.checking import Report

# In a larger graph implicit jumps would hide the edges, so only highlighted ones are drawn.
MAX_NODES_WITH_JUMPS = 12
FREE_TEXT = "free text"
KIND_WORDS = {"agent": "teammate", "human": "approval", "output": "end"}  # as in the forms
JUMP_LABELS = {"retry_target": "on failure", "goal_gate": "gate unmet"}
# The conditions that the editor's forms offer in these words.
OUTCOME_LABELS = {
    "outcome=succeeded": "if it succeeded",
    "outcome=failed": "if it failed",
    f"outcome={NOTHING_NEW}": "if nothing new",
}
LIVE_MARKS = {
    "working": ("working", "● running"),
    "calling": ("", "● running"),  # with no tone, so that the picture opens at the child's step
    "asking": ("waiting", "? needs you"),
    "sleeping": ("waiting", "… waiting"),
}

Names = Mapping[str, Mapping[str, str]]  # by a node's kind, the names for the ids that it may hold


@dataclass
class Box:
    id: str
    title: str
    kind: str
    caption: str
    picks: list[str] = field(default_factory=list)  # the outcomes that a rehearsal can pick
    tone: str = ""
    mark: str = ""  # the tone as text, for readers who cannot rely on colour


@dataclass
class Arrow:
    source: str
    target: str
    action: str
    label: str
    tone: str = ""


def picture_of(report: Report, names: Names | None = None) -> dict[str, Any] | None:
    """Returns a graph's picture with its loops and faulty nodes marked; None for a pipeline."""
    if not isinstance(report.definition, Graph):
        return None
    topology = Topology(report.definition)
    writing = ToolCalls(topology).writing
    boxes = {
        node_id: _box(topology, topology.nodes[node_id], writing, names)
        for node_id in (*topology.reachable, *topology.nodes)
    }
    arrows = [
        Arrow(way.source, way.target, way.action, _limited(_edge_label(way.edge), way.max_visits))
        for way in topology.transitions
    ]
    tones = {}
    for diagnostic in sorted(report.diagnostics, key=lambda each: each.severity == "blocking"):
        for hop in diagnostic.trace:
            tones[hop.source_id, hop.destination_id, hop.action] = diagnostic.severity
            if box := boxes.get(hop.source_id):
                box.tone, box.mark = diagnostic.severity, "↻ on a loop"
            else:
                box = next(b for b in boxes.values() if hop.source_id.startswith(b.id + SEPARATOR))
                box.tone, box.mark = diagnostic.severity, "↻ has a loop"
    for arrow in arrows:
        arrow.tone = tones.get((arrow.source, arrow.target, arrow.action), "")
    for problem in report.problems:
        if box := boxes.get(problem.node_id or ""):
            box.tone, box.mark = "error", f"✕ {problem.code.replace('_', ' ')}"
    return _as_json(boxes.values(), arrows)


def picture_of_run(
    ir: IR,
    finished: Sequence[tuple[str, str]],
    under_way: Sequence[tuple[str, str]],
    names: Names | None = None,
) -> dict[str, Any]:
    """Returns a run's picture, from its finished (node, outcome) and current (node, phase)."""
    boxes = {
        step.id: Box(step.id, step.name, step.kind, _caption(step.kind, step, names))
        for step in ir.steps
    }
    visits = Counter(node for node, _ in finished)
    alike = Counter(finished)
    for node, outcome in dict(finished).items():
        sign, tone = {"failed": ("✕", "failed"), "cancelled": ("○", "")}.get(
            outcome, ("✓", "succeeded")
        )
        times = f" \N{MULTIPLICATION SIGN}{visits[node]}" if visits[node] > 1 else ""
        if alike[node, outcome] < visits[node]:  # its visits ended in different ways
            times = f", visit {visits[node]}"
        boxes[node].tone, boxes[node].mark = tone, f"{sign} {outcome[:14]}{times}"
    for node, phase in under_way:
        if phase in LIVE_MARKS:
            boxes[node].tone, boxes[node].mark = LIVE_MARKS[phase]
    arrows = [
        Arrow(j.step, j.jump_to, j.action, _limited(_jump_label(j), j.max_visits))
        for j in ir.control_flow
    ]
    calls = [step for step in ir.steps if isinstance(step, WorkflowStep)]
    arrows += [
        Arrow(step.id, step.entry, "child", "runs", "succeeded" if visits[step.entry] else "")
        for step in calls
    ]
    path = [node for node, _ in finished] + [
        node for node, phase in under_way if phase in LIVE_MARKS
    ]
    _mark_path(arrows, path, {step.id for step in ir.steps if step.kind == "fork"})
    return _as_json(boxes.values(), arrows) | {"is_run": True}


def _mark_path(arrows: list[Arrow], path: list[str], forks: set[str]) -> None:
    """Marks the edges taken: from a step to its next successor, and from a fork to all."""
    into: dict[str, dict[str, Arrow]] = {}
    for arrow in arrows:
        into.setdefault(arrow.target, {}).setdefault(arrow.source, arrow)
    departing: set[str] = set()
    for node in path:
        for source in departing & into.get(node, {}).keys():
            into[node][source].tone = "succeeded"
            departing -= {source} - forks
        departing.add(node)


def _box(topology: Topology, node: Node, writing: Container[str], names: Names | None) -> Box:
    kind, edges = node.role or "unknown", topology.edges_from[node.id]
    picks: list[str] = []
    if kind == "human":
        picks = choices_at(node.id, topology)
    elif kind == "tool_call":
        picks = ["error"] if node.id in writing else ["error", NOTHING_NEW]
    elif kind == "workflow":
        picks = ["failed", "error", NOTHING_NEW]
    elif work_of(node.role):
        ahead = [
            way
            for edge in edges
            if topology.roles[edge.target] == "condition"
            for way in topology.edges_from[edge.target]
        ]
        picks = [
            "failed",
            "error",
            *[NOTHING_NEW] * (node.filter is True),
            *(e.label for e in (*edges, *ahead) if e.label and not e.is_conditional),
        ]
    caption = _limited(_caption(node.role, node, names) if node.role else kind, node.max_visits)
    return Box(node.id, node.title, kind, caption, list(dict.fromkeys(picks)))


def _caption(kind: Kind, subject: Node | Step, names: Names | None) -> str:
    detail = NODE_KINDS[kind].caption(subject)
    detail = (names or {}).get(kind, {}).get(str(detail), detail)
    if isinstance(detail, float):  # a duration, in seconds
        detail = f"{detail:.10g}s"
    if kind == "trigger" and detail:
        return kind if schedule_fault(str(detail)) else describe_schedule(str(detail))
    if kind == "tool_call" and detail:  # a tool's name needs all the room
        return str(detail)
    tools = subject.tool_names if isinstance(subject, Node) else getattr(subject, "tools", [])
    is_filter = kind in ("agent", "command") and getattr(subject, "filter", None) is True
    word = "filter" if is_filter else KIND_WORDS.get(kind, kind)
    parts = (word, detail, tools and counted(len(tools), "tool"))
    return " · ".join(str(part) for part in parts if part)


def _edge_label(edge: Edge | None) -> str | None:
    if edge is None:
        return None
    condition = OUTCOME_LABELS.get(edge.condition or "", edge.condition)
    return edge.label or (FREE_TEXT if edge.freeform else condition)


def _jump_label(jump: Jump) -> str | None:
    test = jump.condition
    if isinstance(test, Comparison) and not jump.label:
        return test.key if test.op == "is_true" else f"{test.key} {test.op} {test.value}"
    return jump.label or (FREE_TEXT if jump.freeform else "if …" if test else None)


def _limited(text: str | None, limit: int | None) -> str:
    shown = (text or "")[:200].replace("context.", "")
    return " · ".join(filter(None, (shown, f"at most {limit}" if limit else "")))


def _as_json(boxes: Iterable[Box], arrows: list[Arrow]) -> dict[str, Any]:
    nodes = [asdict(box) for box in boxes]
    drawn = {(arrow.source, arrow.target) for arrow in arrows if arrow.action == "edge"}
    has_room = len(nodes) <= MAX_NODES_WITH_JUMPS
    edges = [
        {
            "from": arrow.source,
            "to": arrow.target,
            "label": JUMP_LABELS.get(arrow.action, arrow.label),
            "is_jump": arrow.action != "edge",
            "tone": arrow.tone,
        }
        for arrow in arrows
        if arrow.action in ("edge", "child")
        or arrow.tone
        or (has_room and (arrow.source, arrow.target) not in drawn)
    ]
    return {"nodes": nodes, "edges": edges}
