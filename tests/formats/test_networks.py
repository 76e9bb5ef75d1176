import gzip
import json
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from wavefair.core.errors import InputError
from wavefair.formats.networks.network import read_network
from wavefair.formats.networks.own_files import write_network
from wavefair.links.model.network import Network


@pytest.fixture
def read(tmp_path):
    def read_text(content, name="net.csv", **options):
        (tmp_path / name).write_text(
            content if isinstance(content, str) else json.dumps(content), "utf-8"
        )
        return read_network(tmp_path / name, **options)

    return read_text


def weights_of(network):
    return dict(zip(network.link_ids, network.weights.tolist(), strict=True))


def signals_of(network):
    return {
        (network.nodes[a], network.nodes[b]): x for a, b, x in zip(*network.signals, strict=True)
    }


def test_loops_are_dropped_and_repeats_merged_with_a_note(read):
    text = "source,target,weight,min_share\n007,1E3,2,\n1E3,007,3,0.1\nx,x,1,\nNA,007,1,5%\n"
    network = read(text)
    assert weights_of(network) == {("007", "1E3"): 3, ("NA", "007"): 1}
    assert network.min_share.tolist() == [0.1, 0.05]
    assert sorted(network.nodes) == ["007", "1E3", "NA"]
    assert "1 self-loop" in network.notes[0] and "Merged 1 record" in network.notes[1]
    assert read(text, directed=True).num_links == 3
    assert read(text, both_ways=True).link_ids[2:] == (("NA", "007"), ("007", "NA"))


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("kind", ["graphml", "gml", "json"])
def test_what_networkx_writes_is_read(tmp_path, kind, named, packed):
    graph = nx.MultiGraph([("Zürich", "007", {"weight": 2.5}), ("007", "c", {"weight": 1.0})] * 2)
    for place, node in enumerate(graph):
        graph.add_node(node, x=3.0 * place, y=1.0)
    write = {
        "graphml": lambda: "\n".join(nx.generate_graphml(graph)),
        "gml": lambda: "\n".join(nx.generate_gml(graph)).replace("multigraph 1", ""),
        "json": lambda: json.dumps(nx.node_link_data(graph, edges="edges")),
    }
    data = write[kind]().encode()
    path = tmp_path / f"net.{kind if named else 'dat'}{'.gz' * packed}"
    path.write_bytes(gzip.compress(data) if packed else data)
    network = read_network(path)
    assert weights_of(network) == {("Zürich", "007"): 2.5, ("007", "c"): 1}
    assert network.positions_m.tolist() == [[0, 1], [3, 1], [6, 1]]


@pytest.mark.parametrize(
    "text",
    [
        '[{"from": 1E3, "to": 10}]',
        '{"Links": [{"Source": "1E3", "Target": 10}]}',
        '{"edges": [["1E3", "10"]]}',
        '{"nodes": [{"name": "1E3"}, {"name": "10"}], "links": [{"source": 0, "target": 1}]}',
        '{"nodes": {"1E3": {}, "10": {}}, "links": [{"source": {"id": "1E3"}, "target": 10}]}',
        '{"elements": {"edges": [{"data": {"source": "1E3", "target": "10"}}]}}',
    ],
)
def test_node_link_dialects(read, text):
    assert read(text, "net.json").link_ids == (("1E3", "10"),)


def test_pairs_without_a_header_are_read_unless_the_first_could_be_one(read):
    assert read("# edges\n0 1\n2 3\n", "net.txt").link_ids == (("0", "1"), ("2", "3"))
    assert read("a,b\nb,c\n").num_links == 2
    with pytest.raises(InputError, match=r"row 1: .* no header"):
        read("von,nach\na,b\nb,c\n")


def test_units_in_the_header_are_obeyed_and_an_unused_rate_is_pointed_out(read):
    network = read("source,target,Min share (%),Capacity\na,b,0.5,54\nb,c,,6\n")
    np.testing.assert_equal(network.min_share, [0.005, np.nan])
    assert "column='weight=Capacity'" in network.notes[0]
    network = read("id,role,x (km),y (km)\nrx,source,0,0\nb,,0,0.5\nc,,0,2\n", radius_m=500)
    assert network.link_ids == (("rx", "b"),)


TYPED = "source,target,kind,m\na,b,Radio,5.0\nb,c,radio,50\nc,d,laser,500\n"


@pytest.mark.parametrize(
    ("where", "sources"),
    [
        ("KIND=radio", "ab"),
        ("kind != radio", "c"),
        ("kind=laser,radio", "abc"),
        ({"kind": ["laser"]}, "c"),
        ("m=5", "a"),
        (["m>5", "m <= 50"], "b"),
    ],
)
def test_filters(read, where, sources):
    assert "".join(source for source, _ in read(TYPED, where=where).link_ids) == sources


def test_a_filter_on_nodes_holds_at_both_ends(read):
    nodes = [{"id": id_, "properties": {"up": id_ != "c"}} for id_ in "abc"]
    document = {"nodes": nodes, "links": [["a", "b"], ["b", "c"]]}
    assert read(document, "net.json", where={"up": True}).link_ids == (("a", "b"),)


def test_quality_is_opt_in_and_a_cost_is_never_a_rate(read):
    netjson = {"metric": "ETX", "links": [{"source": "a", "target": "b", "cost": 4}]}
    assert read(netjson, "n.json").weights.tolist() == [1]
    assert read(netjson, "n.json", weight="quality").weights.tolist() == [0.25]
    assert read(netjson, "n.json", weight="cost").weights.tolist() == [0.25]
    with pytest.raises(InputError, match="is a cost"):
        read(netjson | {"metric": "hops"}, "n.json", weight="cost")


def test_an_undirected_link_has_the_quality_of_a_round_trip(read):
    text = "src,dst,pdr,weight\na,b,0.9,10\nb,a,0.4,10\nb,c,0.8,10\n"
    assert read(text, weight="quality").weights == pytest.approx([3.6, 8])
    assert read(text, weight="quality", directed=True).weights.tolist() == [9, 4, 8]
    assert read(text, where="pdr>=0.5").link_ids == (("b", "c"),)


def test_a_k7_trace_averages_rssi_in_db_and_counts_unheard_channels_as_zero(read):
    rows = ["a,b,11,-60,1.0", "a,b,11,-70,0.5", "a,b,12,-80,0.25", "b,a,11,-50,1", ",a,11,-9,1"]
    text = '{"channels": [11, 12, 13, 14]}\nsrc,dst,channel,mean_rssi,pdr\n' + "\n".join(rows)
    network = read(text, "t.k7", directed=True, weight="quality")
    assert weights_of(network) == {("a", "b"): (0.75 + 0.25) / 4, ("b", "a"): 1 / 4}
    assert signals_of(network) == {("a", "b"): -70, ("b", "a"): -50}


def test_a_filtered_link_still_interferes_and_one_way_rssi_holds_both_ways(read):
    network = read("source,target,rssi\na,b,-60\nb,c,-90\n", where="rssi>-80")
    assert network.link_ids == (("a", "b"),)
    assert signals_of(network) == {
        ("a", "b"): -60,
        ("b", "a"): -60,
        ("b", "c"): -90,
        ("c", "b"): -90,
    }


def test_a_radius_includes_its_edge_and_nodes_at_one_position(read):
    text = "Y;Name;X;Z\n0;a;0;0\n0;b;0;0\n0;c;3;4\n0;d;3;9,5\n;e;;\n"
    network = read(text, radius_m=5)
    assert network.link_ids == (("a", "b"), ("a", "c"), ("b", "c"))
    assert "without a position: e" in network.notes[0]
    assert read(text, radius_m=5, directed=True).num_links == 6


def test_degrees_become_metres_across_the_date_line(read):
    network = read("id,lon,lat\na,179.999,60\nb,-179.999,60\nc,179.999,60.001\n", radius_m=200)
    east, north = network.positions_m[1:] - network.positions_m[0]
    assert east == pytest.approx([111.195, 0, 0], abs=0.01)
    assert north == pytest.approx([0, 111.195, 0], abs=0.01)


def test_positions_can_come_from_a_second_table(read, tmp_path):
    (tmp_path / "nodes.csv").write_text("node,x,y\nb,1,2\na,3,4\n")
    network = read("source,target\na,b\nb,c\n", nodes=tmp_path / "nodes.csv")
    np.testing.assert_equal(network.positions_m, [[3, 4], [1, 2], [np.nan, np.nan]])
    assert "lacks 1 node: c" in network.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("n.csv", "source,target\n", {}, "lists no links"),
        ("n.csv", "source,target\na,a\n", {}, "joins a node to itself"),
        ("n.csv", "source,target,weight\na,b,1\nb,c,NaN\n", {}, "row 3: weight is 'NaN'"),
        ("n.csv", "source,target,weight\na,b,-1\n", {}, "row 2: weight is '-1'"),
        ("n.csv", "source,target,min_share\na,b,5\n", {}, "row 2: min_share is '5'"),
        ("n.csv", "source,target,rssi\na,b,100\n", {}, "row 2: rssi is '100'; give dBm"),
        ("n.csv", "id,x,y\na,0,0\nb,1,1\n", {}, "`radius_m`"),
        ("n.csv", "id,x,y\na,0,0\na,1,1\n", {"radius_m": 9}, "row 3: 'a' has two positions"),
        ("n.csv", "id,lat,lon\na,120,0\n", {"radius_m": 9}, "row 2: lat is '120'"),
        ("n.csv", TYPED, {"where": "colour=red"}, "Filter on one of: source, target, kind"),
        (
            "n.csv",
            TYPED,
            {"where": "kind=fibre"},
            r"are 'Radio' \(1\), 'radio' \(1\), 'laser' \(1\)",
        ),
        ("n.csv", TYPED, {"weight": "rate"}, "needs rate"),
        ("n.csv", TYPED, {"radius_m": 9}, "its own links"),
        ("n.json", '{"links": [\n{"source": "a", "tar', {}, "line 2, .*truncated"),
        ("n.json", '{"links": [{"source": "a", "target": "b"}, {"source": "c"}]}', {}, "link 2:"),
        ("n.json", '{"links": [7]}', {}, "link 1 is not an object"),
        ("n.json", '{"format": "wavefair-network", "version": 9}', {}, "Upgrade"),
        ("n.graphml", "<graphml><graph>", {}, "not valid GraphML"),
        ("n.gml", "graph [ node [ id 1 ]", {}, "not valid GML"),
    ],
)
def test_bad_networks_are_refused_with_file_place_and_remedy(read, name, content, options, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(content, name, **options)


@pytest.mark.parametrize("name", ["n.csv", "n.csv.gz", "n.json", "n.json.gz"])
def test_a_written_network_reads_back(tmp_path, name):
    ids = ["=1+1", "'=2", 'a "b", c', "007", "é\n", "# x"]
    ids[4] = "é" if ".csv" in name else ids[4]
    network = Network.from_links(
        pairwise(ids),
        weights=[0.1, 1 / 3, 54, 1e-9, 1.234],
        min_share=[np.nan, 0.07, 0, 1, np.nan],
        directed=True,
        positions_m={"007": (1.5, -2)},
        rssi_dbm={("007", "=1+1"): -71.25},
    )
    write_network(network, tmp_path / name)
    back = read_network(tmp_path / name)
    assert weights_of(back) == weights_of(network)
    np.testing.assert_equal(back.min_share, network.min_share)
    if ".json" in name:
        assert back.directed and signals_of(back) == signals_of(network)
        np.testing.assert_equal(back.positions_m, network.positions_m)
