import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from wavefair.adapters import graphs
from wavefair.core.errors import InputError
from wavefair.links.model.generator import FAMILIES, generate_network
from wavefair.links.model.network import Network
from wavefair.links.verbs.plan import plan


def by_link(network):
    def key(link):
        return link if network.directed or network.conflicts is not None else frozenset(link)

    values = zip(network.weights, np.nan_to_num(network.min_share, nan=-1), strict=True)
    return dict(zip(map(key, network.link_ids), values, strict=True))


def varied(family, directed=False):
    network = generate_network(family, links=40, seed=1)
    rng = np.random.default_rng(0)
    return Network.from_indices(
        network.nodes,
        network.ends,
        weights=rng.integers(1, 55, network.num_links),
        min_share=rng.choice([np.nan, 0.07, 0.1], network.num_links),
        directed=directed,
        positions_m=network.positions_m,
    )


@pytest.fixture(params=["networkx", "pyg"])
def library(request):
    if request.param == "pyg":
        pytest.importorskip("torch_geometric")
    return getattr(graphs, f"to_{request.param}"), getattr(graphs, f"from_{request.param}")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_round_trip_keeps_ids_weights_minimums_and_positions(library, family, directed):
    there, back = library
    network = varied(family, directed)
    again = back(there(network))
    assert (by_link(again), again.directed, again.notes) == (by_link(network), directed, ())
    assert list(again.nodes) == list(network.nodes)
    if network.positions_m is not None:
        assert again.positions_m == pytest.approx(network.positions_m, abs=1e-5)


def test_a_conflict_graph_survives_a_round_trip(library):
    there, back = library
    network = Network.from_conflicts("abcd", [(0, 1), (1, 2)], weights=[4, 7, 4, 1], min_share=0.1)
    again = back(there(network))
    assert by_link(again) == by_link(network)
    assert again.conflicts.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(("interference", "power"), [("shared-node", 1), ("two-hop", 2)])
def test_conflicts_are_a_power_of_the_line_graph(interference, power):
    graph = nx.petersen_graph()
    ours = graphs.to_networkx(
        graphs.from_networkx(graph), vertices="links", interference=interference
    )
    expected = nx.power(nx.line_graph(graph), power)
    assert set(map(frozenset, ours.edges)) == set(map(frozenset, expected.edges))


def test_one_slot_on_a_networkx_graph_is_its_maximum_weight_matching():
    graph = nx.les_miserables_graph()
    best = sum(graph.edges[edge]["weight"] for edge in nx.max_weight_matching(graph))
    assert plan(graphs.from_networkx(graph), min_share=0, slots=1).throughput == best


def test_matrices_agree_with_networkx():
    network = varied("geometric")
    matrix = graphs.to_scipy(network)
    assert (matrix != nx.to_scipy_sparse_array(graphs.to_networkx(network))).nnz == 0
    assert (graphs.to_scipy(graphs.from_scipy(matrix, vertices="nodes")) != matrix).nnz == 0
    conflicts = graphs.to_scipy(network, vertices="links")
    assert (graphs.to_scipy(graphs.from_scipy(conflicts, vertices="links")) != conflicts).nnz == 0


def test_a_stored_zero_is_no_link_and_the_matrix_is_left_alone():
    matrix = sparse.coo_array(([2.0, 0.0], ([0, 1], [1, 2])), shape=(3, 3))
    assert graphs.from_scipy(matrix, vertices="nodes").link_ids == ((0, 1),)
    assert matrix.nnz == 2


def test_plain_pyg_data_gives_one_link_for_an_edge_and_its_reverse():
    utils = pytest.importorskip("torch_geometric.utils")
    assert graphs.from_pyg(utils.from_networkx(nx.cycle_graph(5))).num_links == 5
    assert graphs.to_pyg(varied("grid")).validate()


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (lambda: graphs.from_scipy(np.ones((2, 3)), vertices="nodes"), "square"),
        (lambda: graphs.from_scipy(-np.ones((2, 2)), vertices="nodes"), "weight -1"),
        (lambda: graphs.from_scipy(np.ones((2, 2)), vertices="link"), "mean 'links'"),
        (lambda: graphs.from_networkx(nx.path_graph(3), weight="rate"), "attribute 'rate'"),
        (lambda: graphs.to_scipy(varied("ring"), interference="two-hop"), 'vertices="links"'),
    ],
)
def test_bad_input_is_named(convert, words):
    with pytest.raises(InputError, match=words):
        convert()


def test_what_pygs_own_from_networkx_stores_is_read():
    from_networkx = pytest.importorskip("torch_geometric.utils").from_networkx
    graph = pytest.importorskip("networkx").Graph()
    graph.add_edge(0, 1, weight=6.0, min_share=0.1)
    graph.add_edge(1, 2, weight=54.0, min_share=0.3)
    network = graphs.from_pyg(from_networkx(graph))
    assert (network.weights.tolist(), network.min_share.tolist()) == ([6, 54], [0.1, 0.3])


def pyg_data(edges, num_nodes, **attributes):
    torch = pytest.importorskip("torch")
    data = pytest.importorskip("torch_geometric.data")
    tensors = {name: torch.tensor(values) for name, values in attributes.items()}
    return data.Data(edge_index=torch.tensor(edges).T, num_nodes=num_nodes, **tensors)


def pasted(data, remedy):
    """Convert after following one of the remedies that the refusal offers."""
    with pytest.raises(InputError) as refusal:
        graphs.from_pyg(data)
    exec(re.findall("`(.+?)`", str(refusal.value))[remedy], {"data": data})
    return graphs.from_pyg(data)


RING = [(0, 1), (1, 2), (2, 0)]
LINE = [(0, 1), (1, 2)]


@pytest.mark.parametrize(("name", "field"), [("weight", "weights"), ("min_share", "min_share")])
def test_with_as_many_edges_as_nodes_the_user_says_whose_an_attribute_is(name, field):
    values = [0.125, 0.25, 0.5]
    as_links = pasted(pyg_data(RING, 3, **{name: values}), remedy=0)
    assert getattr(as_links, field).tolist() == values
    as_nodes = pasted(pyg_data(RING, 3, **{name: values}), remedy=1)
    assert by_link(as_nodes) == by_link(Network.from_links(RING))


def test_an_attribute_of_what_is_not_a_link_is_left_alone():
    of_nodes = pyg_data(LINE, 3, weight=[5, 6, 7], min_share=[0.1, 0.2, 0.3])
    assert by_link(graphs.from_pyg(of_nodes)) == by_link(Network.from_links(LINE))
    of_conflicts = pyg_data(LINE, 3, weight=[5, 6], edge_weight=[5, 6], edge_attr=[5, 6])
    assert graphs.from_pyg(of_conflicts, vertices="links").weights.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "attributes",
    [
        {"edge_attr": [6, 54]},
        {"edge_attr": [[6], [54]], "weight": [1, 2, 3]},
        {"edge_weight": [[6], [54]], "edge_attr": [[1, 2], [3, 4]]},
    ],
)
def test_a_column_of_edge_values_gives_the_weights(attributes):
    assert graphs.from_pyg(pyg_data(LINE, 3, **attributes)).weights.tolist() == [6, 54]


def test_of_several_edge_features_the_user_chooses_the_weight():
    features = [[6, 0.1], [54, 0.2]]
    assert pasted(pyg_data(LINE, 3, edge_attr=features), remedy=0).weights.tolist() == [6, 54]
    assert pasted(pyg_data(LINE, 3, edge_attr=features), remedy=1).weights.tolist() == [1, 1]
    data = pyg_data(LINE, 3, edge_attr=features, rate=[2, 3])
    assert graphs.from_pyg(data, weight=None).weights.tolist() == [1, 1]
    assert graphs.from_pyg(data, weight="rate").weights.tolist() == [2, 3]
    with pytest.raises(InputError, match="attribute 'capacity'"):
        graphs.from_pyg(data, weight="capacity")


def test_an_attribute_of_no_fitting_length_is_refused():
    with pytest.raises(InputError, match=r"weight has shape \(4,\); give 2 values"):
        graphs.from_pyg(pyg_data(LINE, 3, weight=[1, 2, 3, 4]))


def test_names_in_a_tensor_become_plain_ids():
    assert graphs.from_pyg(pyg_data(LINE, 3, names=[7, 8, 9])).link_ids == ((7, 8), (8, 9))


@pytest.mark.parametrize(
    "network",
    [
        Network.from_links([("a", "b")], weights=6, min_share=0.1),
        Network.from_links(RING, weights=[6, 12, 54], min_share=0.1, directed=True),
        Network.from_conflicts("ab", [(0, 1)], weights=[6, 54], min_share=0.1),
        Network.from_conflicts("a", [], weights=6),
    ],
)
def test_a_round_trip_keeps_the_unit_and_survives_equal_counts(library, network):
    there, back = library
    again = back(there(replace(network, rate_unit="Mbps")))
    assert (by_link(again), again.rate_unit) == (by_link(network), "Mbps")
    assert back(there(again), weight=None).rate_unit == ""


def test_links_on_different_radios_of_two_nodes_are_parallel_edges():
    radios = [("north", "north"), ("south", "south")]
    network = Network.from_links([("a", "b"), ("b", "a")], weights=[6, 54], radios=radios)
    edges = graphs.to_networkx(network).edges(data="weight")
    assert sorted(weight for *_, weight in edges) == [6, 54]
