"""Dense conflict graphs, shortest frames, and bounds that price whole slots."""

import itertools
import json

import networkx as nx
import numpy as np
import pytest
from link_oracles import ring
from scipy.optimize import linprog

import wavefair as wf


def as_network(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    return wf.Network.from_conflicts(len(graph), list(graph.edges))


def slots_of(graph):
    return list(nx.find_cliques(nx.complement(graph)))


def time_to_serve_all(graph):
    slots = slots_of(graph)
    members = np.array([[link in slot for slot in slots] for link in graph], float)
    return linprog(np.ones(len(slots)), -members, -np.ones(len(graph))).fun


def queens(size):
    squares = itertools.combinations(itertools.product(range(size), repeat=2), 2)
    return nx.Graph(
        (a, b)
        for a, b in squares
        if a[0] == b[0] or a[1] == b[1] or abs(a[0] - b[0]) == abs(a[1] - b[1])
    )


@pytest.mark.kernels
def test_six_by_six_queens_get_seven_slots_and_a_proof():
    frame = wf.plan(as_network(queens(6)))
    assert (frame.status, frame.slots, frame.least_slots) == ("met", 7, 7)


def test_a_length_that_is_not_proven_shortest_is_not_called_so():
    frame = wf.plan(as_network(nx.mycielski_graph(5)))  # five colours, but 3.24 in fractions
    assert (frame.slots, frame.least_slots) == (5, 4)


@pytest.mark.kernels
def test_an_odd_ring_needs_a_third_slot():
    frame = wf.plan(ring(7))
    assert (frame.slots, frame.least_slots) == (3, 3)


@pytest.mark.parametrize(("seed", "channels"), [(0, 1), (1, 1), (2, 2)])
@pytest.mark.kernels
def test_a_planted_frame_is_found(seed, channels):
    rng, hidden = np.random.default_rng(seed), np.arange(120) % 6
    pairs = np.argwhere(np.triu(rng.random((120, 120)) < 0.3) & (hidden != hidden[:, None]))
    network = wf.Network.from_conflicts(120, pairs)
    frame = wf.plan(network, channels=channels)
    assert frame.slots <= 6 // channels
    assert wf.check(network, frame.transmissions, channels=channels).ok


@pytest.mark.parametrize("seed", range(3))
def test_the_common_share_of_a_dense_graph_equals_the_program_over_all_slots(seed):
    graph = nx.gnp_random_graph(60, 0.6, seed=seed)
    exact, network = 1 / time_to_serve_all(graph), as_network(graph)
    assert exact * (1 - 1e-9) <= wf.diagnose(network).max_common_share <= exact * 1.01
    assert wf.diagnose(network, min_share=1.02 * exact).reason == "overloaded"
    assert wf.diagnose(network, min_share=0.99 * exact).reason is None


@pytest.mark.parametrize("seed", range(4))
def test_one_slot_of_a_dense_graph_is_the_best_of_all(seed):
    graph, weights = nx.gnp_random_graph(80, 0.7, seed=seed), 1 + np.arange(80) * 37 % 200
    frame = wf.plan(as_network(graph).with_values(weights=weights), min_share=0, slots=1)
    assert frame.throughput == max(weights[slot].sum() for slot in slots_of(graph))
    assert frame.gap < 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_frame_of_one_slot_is_never_below_a_scheduled_slot(seed):
    weights = np.random.default_rng(seed).integers(1, 201, 400)
    network = as_network(nx.gnp_random_graph(400, 0.025, seed=seed)).with_values(weights=weights)
    once = {"min_share": 0, "slots": 1, "seed": seed}
    assert wf.plan(network, **once).throughput >= wf.schedule(network, **once).throughput


@pytest.mark.parametrize("name", ["queen8_8.col", "DSJC125.5.col", "le450_15c.col"])
def test_public_graphs_get_their_best_known_frames(data, name):
    facts = json.loads((data / "colouring/reference.json").read_text())["graphs"][name]
    frame = wf.plan(wf.read_network(data / "colouring" / name))
    assert frame.least_slots <= frame.slots == facts["best_known_slots"]


def test_a_share_that_cliques_allow_is_proven_infeasible(data):
    network = wf.read_network(data / "colouring/DSJC125.5.col")
    assert wf.diagnose(network, min_share=0.08).reason == "overloaded"


def test_the_length_that_plan_found_can_be_asked_for(data):
    network = wf.read_network(data / "colouring/DSJC250.5.col")
    assert wf.plan(network, slots=wf.plan(network).slots).status == "met"


def test_a_frame_is_filled_however_short_the_time_limit():
    network = wf.generate_network("geometric", links=2000)
    hurried, best = (wf.plan(network, interference="two-hop", time_limit_s=s) for s in (1e-6, 0.5))
    assert hurried.collisions == 0 and hurried.throughput > 0.8 * best.throughput
