"""What every rule of the validator works with: the graph, and ways to point at a place in it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from workflows.compiler.ir import Verdict
from workflows.compiler.stylesheet import Stylesheet, parse_stylesheet
from workflows.compiler.tool_calls import ToolCalls
from workflows.compiler.verdicts import Verdicts
from workflows.definitions.draft import Dialect, Directory
from workflows.definitions.graph import Edge, Graph, Node
from workflows.definitions.topology import Topology
from workflows.validation.problems import Location, Notice, Problem, Suggestions
from workflows.validation.shapes import field_path, named, shorten

MAX_NAMED = 20


class Place(NamedTuple):
    location: Location
    subject: Graph | Node | Edge

    @property
    def title(self) -> str:
        match self.subject:
            case Node():
                return f"node '{shorten(self.subject.id)}'"
            case Edge():
                source, target = shorten(self.subject.source), shorten(self.subject.target)
                return f"the edge from '{source}' to '{target}'"
        return "the graph"

    @property
    def opening(self) -> str:
        """Returns the title, capitalised to start a sentence."""
        return self.title[0].upper() + self.title[1:]

    def problem(self, code: str, message: str, *keys: str) -> Problem:
        place = (*self.location, *keys)
        return Problem(code, message, self._node_id, field_path(place) or None, location=place)

    def notice(self, code: str, message: str, *keys: str) -> Notice:
        place = (*self.location, *keys)
        return Notice(code, message, self._node_id, field_path(place) or None, location=place)

    @property
    def _node_id(self) -> str | None:
        if isinstance(self.subject, Edge):
            return self.subject.source
        return self.subject.id if isinstance(self.subject, Node) else None


def _written_for(graph: Graph, guess: Dialect) -> Dialect:
    """Corrects the reader's guess by words that only one tool has."""
    if "exit" in map(graph.failure_policy, graph.nodes):  # Fabro's word for Kandev's default
        return "fabro"
    is_ours = any(
        node.destination or node.stops_on_error or node.role == "tool_call" for node in graph.nodes
    )
    return "" if is_ours and guess == "attractor" else guess


class RuleContext:
    def __init__(self, graph: Graph, directory: Directory | None, dialect: Dialect = "") -> None:
        self.graph = graph
        self.dialect = _written_for(graph, dialect)
        self.directory = directory
        self.topology = Topology(graph)
        self.top = Place((), graph)
        self.nodes = [(Place(("nodes", i), node), node) for i, node in enumerate(graph.nodes)]
        self.edges = [(Place(("edges", i), edge), edge) for i, edge in enumerate(graph.edges)]
        self.suggest = Suggestions().suggest
        self.child_step_ids: set[str] = set()  # those of the children checked so far
        self.child_notices: list[tuple[Place, str, list[Notice]]] = []  # with each one's path

    @cached_property
    def stylesheet(self) -> Stylesheet:
        return parse_stylesheet(self.graph.model_stylesheet)

    @cached_property
    def tool_calls(self) -> ToolCalls:
        return ToolCalls(self.topology, self.directory.find_tools if self.directory else None)

    @cached_property
    def is_sketch(self) -> bool:
        """Whether it has no goal and describes no step, so that only its routes matter."""
        return not self.graph.goal and not any(
            node.prompt or node.name or node.summary or len(node.model_extra or ()) > 1
            for _, node in self.nodes
            if node.role in ("agent", "command")
        )

    @cached_property
    def must_give_verdict(self) -> set[str]:
        """The ids of the agents whose reply is an error without a verdict."""
        return {node_id for node_id, verdict in self._verdicts.items() if verdict.required}

    @cached_property
    def asked_keys(self) -> set[str]:
        """The context keys that some agent is asked to set."""
        return {key for verdict in self._verdicts.values() for key in verdict.keys}

    @cached_property
    def _verdicts(self) -> dict[str, Verdict]:
        verdicts = Verdicts(self.topology)
        return {
            node.id: verdict
            for _, node in self.nodes
            if node.role == "agent" and (verdict := verdicts.of(node))
        }

    def place_of(self, edge: Edge) -> Place:
        return self._edge_places[id(edge)]

    @cached_property
    def _edge_places(self) -> dict[int, Place]:
        return {id(edge): place for place, edge in self.edges}


def one_notice(code: str, message: str, nodes: list[tuple[Place, Node]]) -> Iterator[Notice]:
    """Yields a notice at the first of the nodes, which names them all."""
    if nodes:
        yield nodes[0][0].notice(code, message.format(named((n.id for _, n in nodes), MAX_NAMED)))
