"""The guard for graphs: the loops that no limit bounds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from workflows.guard.branches import failure_jumps, in_play
from workflows.guard.diagnostics import Analysis, Diagnostic, Hop, hop_key, identity_of
from workflows.guard.graph_ceiling import graph_ceiling
from workflows.guard.loops import shortest_loop
from workflows.guard.network import Link, links_on_loops
from workflows.guard.topology import tangle_numbers
from workflows.topology import Topology

BRANCH_FAILS = "the branch fails"


def analyze_graph(topology: Topology, baseline: Topology | None = None) -> Analysis:
    """Each tangle's shortest loop of each severity, the same among new loops, and the ceiling."""
    tangles = _tangles(*_unlimited_links(topology))
    diagnostics = introduced = tuple(each for tangle in tangles for each in tangle.diagnostics())
    if diagnostics and baseline is not None:
        # A loop is new exactly if it has a hop that the baseline lacks, or had a limit on.
        old_keys = {link.key for links in _unlimited_links(baseline) for link in links}
        introduced = tuple(each for tangle in tangles for each in tangle.introduced(old_keys))
    return Analysis(diagnostics, introduced, graph_ceiling(topology))


class _Tangle:
    def __init__(self, drawn: list[Link], failures: list[Link]) -> None:
        self.links = drawn + failures
        self.failures = set(failures)
        self.automatic = [link for link in self.links if not link.hop.requires_user]
        if len(self.automatic) < len(self.links):
            self.automatic = links_on_loops(self.automatic)
        self.blocking = self._shortest(self.automatic, lambda link: True)
        self.warning = self._shortest(self.links, lambda link: link.hop.requires_user)

    def diagnostics(self) -> Iterator[Diagnostic]:
        return (_diagnose(loop) for loop in (self.blocking, self.warning) if loop)

    def introduced(self, old_keys: Collection[str]) -> Iterator[Diagnostic]:
        # A new hop on an automatic loop blocks already. Any loop through another has a person.
        blocked = {link.key for link in self.automatic}.difference(old_keys)
        mediated = {link.key for link in self.links}.difference(old_keys, blocked)
        for shown, links, new_keys in (
            (self.blocking, self.automatic, blocked),
            (self.warning, self.links, mediated),
        ):
            if shown and any(link.key not in old_keys for link in shown):
                yield _diagnose(shown)
            elif loop := self._shortest(links, lambda link, keys=new_keys: link.key in keys):
                yield _diagnose(loop)

    def _shortest(self, links: list[Link], is_chosen: Callable[..., bool]) -> list[Link] | None:
        """A loop that the author can see in the file comes before one that needs a failure."""
        choices = [links]
        if self.failures:
            choices.insert(0, links_on_loops([link for link in links if link not in self.failures]))
        for choice in choices:
            if chosen := [link for link in choice if is_chosen(link)]:
                return shortest_loop(choice, chosen)
        return None


def _unlimited_links(topology: Topology) -> tuple[list[Link], list[Link]]:
    """The transitions, and the jumps of failed branches, that a run may take without end."""
    graph, nodes = topology.graph, topology.nodes
    if graph.step_limit or graph.max_node_visits:
        return [], []
    unlimited = [node_id for node_id in in_play(topology) if not graph.visit_limit(nodes[node_id])]
    rank = {node_id: index for index, node_id in enumerate(unlimited)}
    people = {node_id for node_id in unlimited if nodes[node_id].needs_person}
    titles = {node_id: nodes[node_id].title for node_id in unlimited}
    drawn: list[Link] = []
    failures: list[Link] = []
    for links, steps in ((drawn, topology.transitions), (failures, failure_jumps(topology))):
        for step in steps:
            source, target, action, _ = step
            if source in rank and target in rank and not step.max_visits:
                trigger = step.trigger if links is drawn else BRANCH_FAILS
                hop = Hop(
                    source,
                    titles[source],
                    trigger,
                    action,
                    target,
                    titles[target],
                    source in people,
                )
                links.append(Link(rank[source], rank[target], hop_key(hop), hop))
        links.sort(key=lambda link: (link.source, link.destination, link.key))
    return drawn, failures


def _tangles(drawn: list[Link], failures: list[Link]) -> list[_Tangle]:
    """In the order in which a run comes to them."""
    successors = defaultdict(set)
    for link in drawn + failures:
        successors[link.source].add(link.destination)
    number = tangle_numbers(successors)
    parts: dict[int, tuple[list[Link], list[Link]]] = {
        number[node]: ([], []) for node in sorted(number)
    }
    for side, links in enumerate((drawn, failures)):
        for link in links:
            if number.get(link.source, -1) == number.get(link.destination):
                parts[number[link.source]][side].append(link)
    return [_Tangle(*part) for part in parts.values()]


def _diagnose(loop: Sequence[Link]) -> Diagnostic:
    trace = tuple(link.hop for link in loop)
    is_automatic = not any(hop.requires_user for hop in trace)
    return Diagnostic(
        # Sorted, so that it is the same loop wherever a run enters it.
        identity=identity_of(sorted(link.key for link in loop)),
        severity="blocking" if is_automatic else "warning",
        step_id=trace[0].source_id,
        step_name=trace[0].source_name,
        prompt_source="step_prompt",
        runs_unattended=is_automatic,
        trace=trace,
    )
