"""Public files give the counts that were worked out independently, in facts.json."""

import gzip
import json
from functools import reduce

import networkx as nx
import numpy as np
import pytest
from tsch_replay import read_rounds

from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.formats.tables.matrix import as_matrix
from wavefair.formats.tables.reader import read_table
from wavefair.links.radio.interference import build_interference

LEIPZIG, ULM = "freifunk_leipzig.meshviewer.json", "freifunk_ulm.meshviewer.json"
SITES = "terragraph_sites_latlon.csv"


@pytest.fixture(scope="module")
def facts(data):
    return json.loads((data / "real/facts.json").read_text())


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        (["ninux_roma.netjson.json"], {}),
        ([LEIPZIG], {"where": "type=*"}),
        ([LEIPZIG, "wifi_only"], {}),
        ([ULM], {"where": "type=vpn,other"}),
        (["nycmesh_links.json"], {"where": "status=*"}),
        (["nycmesh_links.json", "active_or_60GHz"], {"where": "status=active,60GHz"}),
        (["grenoble.k7.gz"], {}),
        ([SITES, "links_within_400_m"], {"radius_m": 400}),
    ],
)
def test_counts_of_meshes(data, facts, keys, options):
    expected = reduce(dict.get, keys, facts)
    network = read_network(data / "real" / keys[0], **options)
    graph = nx.Graph(network.link_ids)
    conflicts = build_interference(network, interference="shared-node").conflict_graph()
    found = {
        "nodes": network.num_nodes,
        "distinct_undirected_links": network.num_links,
        "max_degree": max(degree for _, degree in graph.degree),
        "components_with_links": nx.number_connected_components(graph),
        "shared_node_conflict_edges": conflicts.nnz // 2,
    }
    assert found == {key: expected[key] for key in found}
    notes = " ".join(network.notes)
    for key, note in [("self_loops", "Dropped {} self"), ("duplicate_records", "Merged {} ")]:
        assert (note.format(expected[key]) in notes) == (expected[key] > 0)


@pytest.mark.parametrize("name", ["kamis_weight_nodes.graph", "kahip_example_weighted.graph"])
def test_counts_of_conflict_graphs(data, facts, name):
    network = read_network(data / "real" / name)
    assert network.num_links == facts[name]["nodes"]
    assert len(network.conflicts) == facts[name]["distinct_undirected_links"]


def test_a_mesh_without_radio_links_says_what_it_has(data):
    with pytest.raises(
        InputError, match=r"no radio link.*'vpn' \(174\), 'other' \(60\).*where='type=\*'"
    ):
        read_network(data / "real" / ULM)


@pytest.mark.parametrize("name", [LEIPZIG, ULM])
def test_nodes_without_a_position(data, facts, name):
    positions_m = read_network(data / "real" / name, where="type=*").positions_m
    assert np.isnan(positions_m[:, 0]).sum() == facts[name]["nodes_without_position"]


def test_directions_of_the_trace(data, facts):
    network = read_network(data / "real/grenoble.k7.gz", directed=True)
    assert (
        network.num_links == len(network.signals.sender) == facts["grenoble.k7.gz"]["link_records"]
    )


def test_the_trace_is_the_history_that_a_second_reader_finds(data):
    path = data / "real/grenoble.k7.gz"
    network, ratios = read_network(path), read_rounds(path)
    source, target = np.array(network.nodes, int)[network.ends].T
    expected = np.stack([ratios[:, source, target], ratios[:, target, source]])
    assert np.array_equal(network.round_delivery, expected.transpose(2, 0, 1, 3))
    assert [each.description for each in network.rounds.deaf] == [
        "7 after 5.1 h",
        "35 after 17.7 h",
    ]


def test_distances_match_the_haversine(data, facts):
    network = read_network(data / "real" / SITES, radius_m=400)
    place = dict(zip(network.nodes, network.positions_m, strict=True))
    for pair, distance_m in facts[SITES]["haversine_m"].items():
        first, second = pair.split("-")
        assert np.linalg.norm(place[first] - place[second]) == pytest.approx(distance_m, abs=0.06)


def test_the_survey_is_a_bare_matrix(data, facts):
    name = "uji_library_trn01rss.csv.gz"
    body, labels = as_matrix(read_table(gzip.decompress((data / "real" / name).read_bytes())))
    values = body.number_block(*range(body.filled.max()))
    assert not labels and not body.header
    assert values.shape == (facts[name]["users"], facts[name]["aps"])
    assert (values == 100).sum() == facts[name]["missing_cells"]
