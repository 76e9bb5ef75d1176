import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.formats.networks.own_files import write_network
from wavefair.formats.schedules.demands import read_demands
from wavefair.links.model.generator import generate_network
from wavefair.links.model.network import Network
from wavefair.links.traffic import flow_program as program_module
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.traffic import route_traffic
from wavefair.links.verbs.plan import plan

CHAIN = Network.from_links([("g", "a"), ("a", "b"), ("b", "c")])


def test_a_chain_of_three_fits_a_fifth_each():
    # Node a receives two demands and sends three.
    traffic = route_traffic(CHAIN, gateways=["g"], demand=0.1)
    assert traffic.network.link_ids == (("a", "g"), ("b", "a"), ("c", "b"))
    assert traffic.network.min_share == pytest.approx([0.3, 0.2, 0.1])
    assert (traffic.max_demand, traffic.fits_exactly) == (pytest.approx(0.2), True)
    for demand, status in [(0.2, "met"), (0.21, "relaxed"), (5, "relaxed")]:
        traffic = route_traffic(CHAIN, gateways=["g"], demand=demand)
        assert plan(traffic.network, slots=100).status == status
        assert traffic.max_demand == pytest.approx(0.2)


def test_under_two_hop_the_whole_chain_shares_the_time():
    traffic = route_traffic(CHAIN, gateways="g", demand=0.1, interference="two-hop")
    assert traffic.max_demand == pytest.approx(1 / 6)
    assert traffic.to_frame("links").airtime.tolist() == pytest.approx([0.3, 0.2, 0.1])


def test_two_fast_hops_beat_a_slow_one_and_an_idle_link_is_owed_only_the_floor():
    network = Network.from_links([("a", "g"), ("a", "b"), ("b", "g")], weights=[6, 54, 54])
    options = {"gateways": ["g"], "node_demands": {"a": 5.4}}
    assert route_traffic(network, **options).network.min_share == pytest.approx([0, 0.1, 0.1])
    floored = route_traffic(network, min_share=0.05, **options).network
    assert floored.min_share == pytest.approx([0.05, 0.1, 0.1])


def test_routes_follow_directions_and_avoid_links_too_weak_to_work():
    links = [("a", "g"), ("g", "b"), ("c", "g"), ("c", "a")]
    heard = dict(zip(links, [-60, -60, -99, -60], strict=True))
    network = Network.from_links(links, directed=True, rssi_dbm=heard)
    traffic = route_traffic(network, gateways=["g"], demand=0.1)
    assert traffic.to_frame("links").load.tolist() == pytest.approx([0.2, 0, 0, 0.1])
    assert traffic.unreachable == ("b",)


@pytest.mark.parametrize("seed", range(3))
def test_loads_match_networkx_shortest_paths(seed):
    network = generate_network("geometric", links=200, seed=seed)
    network = network.with_values(
        weights=np.random.default_rng(seed).uniform(6, 54, network.num_links)
    )
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        (*ends, 1 / w) for ends, w in zip(network.link_ids, network.weights, strict=True)
    )
    gateways, expected = list(graph)[::40], np.zeros(network.num_links)
    for path in nx.multi_source_dijkstra_path(graph, gateways).values():
        expected[network.find_links(nx.utils.pairwise(path))] += 0.01
    traffic = route_traffic(network, gateways=gateways, demand=0.01)
    assert traffic.to_frame("links").load.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gateways": ["z"], "demand": 1}, "no node 'z'"),
        ({"gateways": [], "demand": 1}, "Name a gateway"),
        ({"gateways": ["g"], "demand": -1}, "demand is -1"),
        ({"gateways": ["g"], "node_demands": {"g": 1}}, "No flow has a demand"),
    ],
)
def test_bad_traffic(options, message):
    with pytest.raises(InputError, match=message):
        route_traffic(CHAIN, **options)


def test_a_table_of_demands(tmp_path):
    (tmp_path / "d.csv").write_text("Node;Demand;Gateway\n007;0,5;\ng;;yes\n")
    assert read_demands(tmp_path / "d.csv") == ({"007": 0.5}, ["g"])
    (tmp_path / "d.csv").write_text("id,demand\na,1\na,2\n")
    with pytest.raises(InputError, match="row 3: id is 'a'"):
        read_demands(tmp_path / "d.csv")


def flow_program(network, flows):
    """The largest factor on the demands under one row for each node, as one plain program."""
    arcs = [*network.link_ends, *(pair[::-1] for pair in network.link_ends)]
    airtime = np.tile(1 / network.weights, 2)
    touches = np.array([[node in arc for arc in arcs] for node in network.nodes]) * airtime
    leaves = np.array(
        [[(arc[0] == node) - (arc[1] == node) for arc in arcs] for node in network.nodes]
    )
    supply = np.array(
        [
            [demand * ((node == target) - (node == source)) for node in network.nodes]
            for source, target, demand in flows
        ]
    )
    balance = np.column_stack([np.kron(np.eye(len(flows)), leaves), supply.ravel()])
    busy = np.column_stack([np.tile(touches, len(flows)), np.zeros(len(touches))])
    gain = np.append(np.zeros(busy.shape[1] - 1), -1)
    return -linprog(gain, busy, np.ones(len(busy)), balance, np.zeros(len(balance))).fun


@pytest.mark.parametrize("at_once", [300, 10**6])
@pytest.mark.parametrize("seed", range(4))
def test_the_bound_is_the_flow_programs_and_a_frame_nearly_reaches_it(seed, at_once, monkeypatch):
    monkeypatch.setattr(program_module, "_AT_ONCE", at_once)
    rng, grid = np.random.default_rng(seed), generate_network("grid", links=40)
    grid = grid.with_values(weights=rng.integers(5, 30, grid.num_links))
    listed = [(*rng.permutation(grid.nodes)[:2].tolist(), rng.uniform(0.5, 1)) for _ in range(5)]
    most = flow_program(grid, listed)  # a grid has no odd set, so nodes say it all
    result = plan(grid, flows=Flows([(*each[:2], 0.97 * most * each[2]) for each in listed]))
    assert result.status == "met" and result.collisions == 0
    assert result.carried.traffic.max_scale == pytest.approx(1 / 0.97, rel=1e-3)
    assert not result.successes[result.carried.link_loads.sum(axis=0) == 0].any()
    assert (
        plan(grid, flows=Flows([(*each[:2], 1.05 * most * each[2]) for each in listed])).status
        == "relaxed"
    )


def test_a_flow_splits_only_where_that_gains():
    square = Network.from_links([("s", "a"), ("a", "t"), ("s", "b"), ("b", "t")])
    for demand, hops in (0.3, 2), (0.8, 4):
        result = plan(square, flows=Flows([("s", "t", demand)]))
        assert result.status == "met" and len(result.carried.next_hops) == hops


@pytest.mark.parametrize("weight", [0.054, 54.5, 54e6])
def test_demands_are_in_the_unit_of_the_weights(weight):
    chain = CHAIN.with_values(weights=weight)
    result = plan(chain, flows=Flows(gateways="g", demand=0.19 * weight))
    assert result.status == "met" and result.carried.traffic.max_demand == pytest.approx(
        0.2 * weight
    )


def test_a_link_measured_both_ways_carries_their_product(tmp_path):
    (tmp_path / "n.csv").write_text("source,target,pdr\na,b,0.5\nb,a,0.9\nb,c,0.8\n")
    for both_ways in False, True:
        network = read_network(tmp_path / "n.csv", both_ways=both_ways)
        write_network(network, tmp_path / "n.json")
        for each in network, read_network(tmp_path / "n.json"):
            most = [
                plan(each, flows=Flows([(*ends, 0.1)])).carried.traffic.max_demand
                for ends in ("ab", "ba", "cb")
            ]
            assert most == pytest.approx([0.45, 0.45, 0.8])
