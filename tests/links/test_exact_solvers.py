"""The exact solvers and the tabu search, against other libraries."""

import networkx as nx
import numpy as np
import pytest
import rustworkx

import wavefair as wf
from wavefair.links.solvers.branching import Branching
from wavefair.links.solvers.exact import Matching, Packing


def random_conflicts(count, density, seed):
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(np.triu(rng.random((count, count)) < density, 1))
    return wf.Network.from_conflicts(count, pairs).with_values(weights=rng.integers(1, 100, count))


@pytest.mark.parametrize(
    "family", ["erdos-renyi", "geometric", "paper", "complete", "barabasi-albert"]
)
@pytest.mark.kernels
def test_the_matching_weighs_as_much_as_another_librarys(family):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        network = wf.generate_network(family, links=int(rng.integers(6, 400)), seed=seed)
        interference = wf.build_interference(network)
        graph, solver = rustworkx.PyGraph(), Matching(interference)
        graph.extend_from_weighted_edge_list(
            [(*ends, n) for n, ends in enumerate(network.ends.tolist())]
        )
        for least, most in (
            (1, 2),
            (0, 4),
            (100, 120),
            (1, 10**6),
        ):  # ties and near ties nest blossoms
            weights = rng.integers(least, most, network.num_links)
            pairs = rustworkx.max_weight_matching(graph, weight_fn=weights.tolist().__getitem__)
            channel, bound = solver.solve(1.0 * weights, None)
            assert np.array_equal(interference.successes(channel), channel == 0)
            best = sum(weights[graph.get_edge_data(*pair)] for pair in pairs)
            assert weights @ (channel == 0) == best == pytest.approx(bound) and bound >= best


@pytest.mark.parametrize(
    ("count", "density"), [(1, 0), (12, 0.2), (40, 0.1), (70, 0.5), (130, 0.8)]
)
@pytest.mark.kernels
def test_branching_finds_the_heaviest_clique_of_the_complement(count, density):
    for seed in range(4):
        interference = wf.build_interference(network := random_conflicts(count, density, seed))
        graph = nx.complement(nx.from_scipy_sparse_array(interference.conflict_graph()))
        nx.set_node_attributes(
            graph, dict(enumerate(network.weights.astype(int).tolist())), "weight"
        )
        best, idle = nx.max_weight_clique(graph)[1], np.full(count, -1, np.int8)
        for work in 50, 2000, np.inf:
            channel, bound = Branching(interference.contention, work).solve(network.weights, idle)
            assert network.weights @ interference.successes(channel) <= best <= bound
        assert network.weights @ interference.successes(channel) == best == pytest.approx(bound)


@pytest.mark.kernels
def test_branching_over_channels_agrees_with_the_integer_program():
    network = wf.generate_network("geometric", links=25)
    interference = wf.build_interference(network, interference="two-hop", channels=2)
    values, idle = (
        np.random.default_rng(0).random(network.num_links),
        np.full(network.num_links, -1, np.int8),
    )
    ours, theirs = (
        each.solve(values, idle)[0]
        for each in (Branching(interference.contention, np.inf), Packing(interference))
    )
    assert values @ interference.successes(ours) == pytest.approx(values @ (theirs >= 0))
