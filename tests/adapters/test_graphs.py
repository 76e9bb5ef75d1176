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
