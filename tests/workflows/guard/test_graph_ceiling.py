import random

import networkx as nx
import pytest

from tests.workflows.guard.drawing import graph, nested_forks, random_graph
from tests.workflows.guard.every_run import longest_run
from workflows.guard import graph_ceiling as ceilings
from workflows.guard.graph_ceiling import graph_ceiling
from workflows.guard.graphs import analyze_graph

ENDLESS = 100  # more turns than any of the random graphs allows, if it has a bound
FIX_LOOP = "start plan code test exit, test code"
ASKED_BESIDE = "start a fork ask join z exit, fork c join"
REVIEWS = "start a fork b join z exit, fork c join"


def limit(visits):
    return {"max_visits": visits}


def reference(topology, ceiling):
    longest = longest_run(topology, ENDLESS if ceiling is None else ceiling + 1)
    return None if ceiling is None and longest == ENDLESS else longest


def count_loops(topology):
    steps = [step[:2] for step in topology.transitions if step.source in topology.reachable]
    return len(list(nx.simple_cycles(nx.DiGraph(steps))))


def test_without_forks_it_is_exact_up_to_one_loop_and_never_too_low():
    seen = set()
    for seed in range(600):
        draw = random.Random(seed)
        topology = random_graph(draw, loops=seed % 3, forks=0, most_visits=draw.choice([3, 7]))
        ceiling, loops = graph_ceiling(topology), count_loops(topology)
        longest = reference(topology, ceiling)
        assert ceiling == longest or (loops > 1 and ceiling > longest), seed
        seen.add((min(loops, 2), ceiling is None))
    assert seen == {(0, False), (1, False), (2, False), (1, True), (2, True)}


@pytest.mark.parametrize("with_loop", [False, True])
def test_it_is_exact_for_forks_whose_branches_share_nothing(with_loop):
    for seed in range(40):
        topology = nested_forks(random.Random(seed), with_loop=with_loop)
        ceiling = graph_ceiling(topology)
        assert ceiling == reference(topology, ceiling), seed


def test_it_is_exact_for_any_forks_without_loops_or_limits():
    for seed in range(200):
        topology = random_graph(random.Random(seed), loops=0, forks=1, limited=0, step_limit=0)
        ceiling = graph_ceiling(topology)
        assert ceiling == reference(topology, ceiling), seed


@pytest.mark.parametrize("deepest_fork", [ceilings.MAX_FORK_DEPTH, 0], ids=["folded", "fallback"])
def test_with_any_forks_it_is_never_too_low_and_only_a_blocked_graph_has_none(
    monkeypatch, deepest_fork
):
    monkeypatch.setattr(ceilings, "MAX_FORK_DEPTH", deepest_fork)
    compared = 0
    for seed in range(400):
        topology = random_graph(random.Random(seed), loops=seed % 4, forks=1, most_visits=2)
        if 0 < len(topology.joins) < 3:
            analysis = analyze_graph(topology)
            if analysis.ceiling is None:
                assert "blocking" in [each.severity for each in analysis.diagnostics], seed
            else:
                assert reference(topology, analysis.ceiling) <= analysis.ceiling, seed
                compared += 1
    assert compared > 100


@pytest.mark.parametrize(
    ("topology", "ceiling"),
    [
        (graph("start exit"), 0),
        (graph("start a b exit, start c exit"), 2),
        (graph("start a run b exit", {"b": {"max_retries": 0}}, default_max_retries=2), 4),
        (graph("start a b ask c exit"), 2),
        (graph("start a ask c exit", {"ask": {"default_choice": "go", "timeout": 5}}), 2),
        (graph(FIX_LOOP), None),
        (graph(FIX_LOOP, max_node_visits=3), 7),
        (graph(FIX_LOOP, {"test": limit(3)}), 8),
        (graph(FIX_LOOP, edges={"test code": limit(3)}), 9),
        (graph(FIX_LOOP, max_node_visits=1_000_000), 2_000_001),
        (graph(FIX_LOOP, {"start": {"recursion_limit": 1_000_000}}), 999_999),
        (graph("start a run exit, run a", {"start": {"recursion_limit": 10}}), 5),
        (graph("start a ask b exit, ask a"), 1),
        (graph("start a run b exit, run wait run"), 2),
        (graph("start a exit", {"a": {"retry_target": "a", **limit(4)}}), 4),
        (graph("start a exit", {"a": {"goal_gate": True}, "exit": limit(2)}, retry_target="a"), 3),
        (graph("start a b d exit, a c d a", edges={"d a": limit(2)}), 9),
        (graph("start a b d exit, a c d a", max_node_visits=3), 9),
        (graph(REVIEWS), 4),
        (graph(f"{REVIEWS}, z a", max_node_visits=3), 12),
        (graph("start fork a c join exit, fork b c, fork d join"), 5),
        (graph(ASKED_BESIDE), 2),
        (graph(ASKED_BESIDE, edges={"fork ask": {"condition": "risky=yes"}}), 3),
    ],
)
def test_worked_examples(topology, ceiling):
    assert graph_ceiling(topology) == ceiling


def test_a_long_row_of_forks_is_counted_exactly():
    row = ", ".join(
        f"join{n} fork{n} a{n} join{n + 1}, fork{n} b{n} join{n + 1}" for n in range(300)
    )
    assert graph_ceiling(graph(f"start join0, {row}, join300 exit")) == 600


def test_forks_nested_too_deep_to_fold_still_have_a_ceiling():
    nest = ", ".join(
        f"fork{n} a{n} join{n}, fork{n} fork{n + 1}, join{n + 1} join{n}" for n in range(300)
    )
    assert graph_ceiling(graph(f"start fork0, {nest}, fork300 join300, join0 exit")) == 300


def test_a_step_limit_too_costly_to_walk_still_gives_a_ceiling():
    topology = graph("start a b a c a exit", {"start": {"recursion_limit": 1_000_000}})
    assert 999_999 <= graph_ceiling(topology) <= 1_000_000
