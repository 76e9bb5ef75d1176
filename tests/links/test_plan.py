import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from link_oracles import Case, ring, seeds, star

import wavefair as wf
from wavefair.links.proofs import bound


@settings(max_examples=80)
@given(seeds)
def test_plans_agree_with_brute_force(seed):
    case, rng = Case(seed, max_links=7), np.random.default_rng(seed)
    slots = int(rng.integers(1, 9))
    shares = rng.uniform(0, 0.5, len(case.links)) * (rng.random(len(case.links)) < 0.8)
    result = wf.plan(case.network, min_share=shares, slots=slots, **case.radio)
    assert result.collisions == 0
    is_feasible = case.best_frame(result.required, slots) is not None
    assert (result.status == "met") == is_feasible
    assert result.status != "missed" or case.model == "measured"
    optimum = case.best_frame(result.granted, slots)
    assert 0.9 * optimum <= result.throughput <= optimum + 1e-9 <= result.upper_bound + 2e-9
    if result.reason == "overloaded":
        assert case.best_frame(np.floor(shares * 10**6), 10**6) is None


@given(seeds)
def test_schedule_never_calls_a_feasible_case_relaxed(seed):
    case = Case(seed, max_links=7)
    result = wf.schedule(case.network, min_share=0.3, slots=7, policy="p-persistent", **case.radio)
    assert result.status != "relaxed" or case.best_frame(result.required, 7) is None


@given(seeds)
def test_relaxation_serves_most_links_then_has_the_least_squared_shortfall(seed):
    case, rng = (
        Case(seed, max_links=6, models=["shared-node", "two-hop", "graph"]),
        np.random.default_rng(seed),
    )
    slots = int(rng.integers(1, 5))
    result = wf.plan(
        case.network, min_share=rng.uniform(0.2, 1, len(case.links)), slots=slots, **case.radio
    )

    def merit(counts):
        return np.count_nonzero(counts), -(np.maximum(result.required - counts, 0) ** 2).sum()

    reachable = {(0,) * len(case.links)}
    for _ in range(slots):
        reachable = {tuple(np.add(*p)) for p in itertools.product(reachable, case.slots())}
    assert merit(result.granted) == max(map(merit, reachable))


@pytest.mark.kernels
def test_a_link_between_two_overloaded_hubs_gives_up_twice_as_much():
    links = [("a", "b")] + [(hub, f"{hub}{i}") for hub in "ab" for i in range(3)]
    for make in (wf.plan, wf.schedule):
        result = make(wf.Network.from_links(links), min_share=0.5, slots=20)
        assert result.granted.tolist() == result.successes.tolist() == [2] + [6] * 6


def test_a_star_of_13_shares_130_slots_evenly():
    result = wf.plan(star(13), min_share=0.1, slots=130)
    assert (result.status, result.reason) == ("relaxed", "overloaded")
    assert result.successes.tolist() == [10] * 13
    assert result.diagnosis.max_common_share == pytest.approx(1 / 13)
    assert result.longest_wait.max() <= 16


@pytest.mark.parametrize(("size", "share", "largest"), [(3, 0.4, 1 / 3), (5, 0.45, 0.4)])
def test_an_odd_ring_is_proven_infeasible_though_no_node_is_overloaded(size, share, largest):
    as_graph = wf.Network.from_conflicts(size, ring(size).ends)
    for network, make in itertools.product((ring(size), as_graph), (wf.plan, wf.schedule)):
        result = make(network, min_share=share)
        assert (result.status, result.reason) == ("relaxed", "overloaded")
        assert len(result.bottlenecks[0].links) == size
        assert result.diagnosis.max_common_share == pytest.approx(largest)


def test_the_petersen_graph_needs_a_longer_frame():
    network = wf.Network.from_links(nx.petersen_graph().edges)
    result = wf.plan(network, min_share=1 / 3, slots=3)
    assert (result.status, result.reason) == ("relaxed", "too_few_slots")
    assert result.diagnosis.suggested_slots == 6
    assert wf.plan(network, min_share=1 / 3).slots == 6


def test_a_frame_that_is_too_short_comes_with_a_length_that_works():
    result = wf.plan(star(6), min_share=0.15, slots=7)
    assert (result.status, result.reason) == ("relaxed", "too_few_slots")
    assert (
        wf.plan(star(6), min_share=0.15, slots=result.to_dict()["suggested_slots"]).status == "met"
    )


def test_two_light_ends_beat_a_heavy_middle():
    path = wf.Network.from_conflicts(3, [(0, 1), (1, 2)], weights=[0.4, 0.7, 0.4])
    result = wf.plan(path, min_share=0)
    assert result.successes.tolist() == [1, 0, 1]
    assert result.upper_bound == pytest.approx(0.8)


@pytest.mark.parametrize(("share", "slots"), [(None, 4), (0.1, 10), (0.125, 8), (0.25, 4)])
def test_the_chosen_frame_is_short(share, slots):
    result = wf.plan(wf.generate_network("grid", links=100), min_share=share)
    assert (result.status, result.slots) == ("met", slots)


def test_reserved_slots_stay_empty_and_count_in_the_shares():
    result = wf.plan(star(3), min_share=0.2, reserved_slots=1, coprime_with=10)
    assert result.transmissions.slot.min() == 1
    assert np.gcd(result.slots, 10) == 1
    assert result.shares.min() >= 0.2


@pytest.mark.kernels
def test_slots_are_spread_evenly():
    assert wf.plan(ring(20), min_share=0.5, slots=40).longest_wait.max() <= 2


def test_a_link_too_weak_to_work_is_named_and_spares_the_rest():
    links = [("a", "b"), ("b", "c")]
    network = wf.Network.from_links(links, directed=True, rssi_dbm={links[0]: -60, links[1]: -99})
    for result in (wf.plan(network, slots=4), wf.schedule(network, slots=4)):
        assert result.successes.tolist() == [4, 0]
        assert result.status == "relaxed"
        assert "b -> c" in result.bottlenecks[0].description


@pytest.mark.parametrize("model", ["shared-node", "two-hop"])
def test_the_bound_for_large_networks_is_close_above_the_exact_one(model, monkeypatch):
    options = {"min_share": 0.02, "slots": 50, "interference": model, "time_limit_s": 1e-9}
    network = wf.generate_network(links=300)
    exact = wf.plan(network, **options).upper_bound
    monkeypatch.setattr(bound, "_MAX_SIMPLEX_LINKS", 0)
    assert exact * 0.999 <= wf.plan(network, **options).upper_bound <= exact * 1.02


def test_check_names_each_collision_and_short_link():
    network = wf.Network.from_links([("a", "b"), ("b", "c"), ("x", "y")])
    rows = np.array([(1, 2, 0), (0, 0, 0), (0, 1, 1), (3, 2, 0), (3, 2, 1), (2, 0, 0)])
    result = wf.check(network, wf.Transmissions(5, *rows.T), channels=2)
    assert not result.ok
    assert [(f.slot, f.link, f.cause) for f in result.failures] == [
        (0, 0, "conflicts with b - c"),
        (0, 1, "conflicts with a - b"),
        (3, 2, "is listed more than once"),
        (3, 2, "is listed more than once"),
    ]
    assert result.longest_wait.tolist() == [4, np.inf, 4]
    assert "short: b - c (0 of 1 slots)" in result.summary()
    with pytest.raises(wf.InputError, match="`channels`"):
        wf.check(network, result.transmissions)


def test_a_dense_network_needs_no_more_slots_than_greedy_colouring():
    network = wf.generate_network("barabasi-albert", links=300)
    conflicts = nx.Graph(wf.build_interference(network, interference="two-hop").conflict_graph())
    result = wf.plan(network, interference="two-hop")
    assert result.status == "met"
    assert result.slots <= 1 + max(nx.greedy_color(conflicts).values())


def test_a_long_frame_on_a_tight_grid_finds_the_regular_pattern():
    grid = wf.generate_network("grid", links=100)
    assert wf.plan(grid, min_share=0.12, slots=200, interference="two-hop").status == "met"


def test_traffic_past_a_links_whole_time_is_not_called_met():
    traffic = wf.route_traffic(star(1), gateways=["0"], demand=5)
    for result in (wf.plan(traffic.network), wf.schedule(traffic.network)):
        assert (result.status, result.bottlenecks[0].load) == ("relaxed", 5)
        assert not wf.check(traffic.network, result.transmissions).ok


def test_the_largest_demand_leaves_room_for_the_floor():
    path = wf.Network.from_links([("a", "b"), ("b", "c")])
    traffic = wf.route_traffic(path, gateways=["a"], demand=0.1, min_share=0.45)
    assert traffic.max_demand == pytest.approx(0.55 / 2)
