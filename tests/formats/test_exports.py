"""Other programs' exports: every reference file, and other shapes of the same kinds."""

import json

import networkx as nx
import numpy as np
import pytest

import wavefair as wf

ANY = "--min-share 0"
SURVEY = "--unit rx-dbm --axes user,ap"


@pytest.fixture
def read(tmp_path):
    def read(content, name="mesh.json", **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, "utf-8")
        return wf.read_network(tmp_path / name, **options)

    return read


def pairs(network):
    return sorted("".join(sorted(ends)) for ends in network.link_ends)


@pytest.mark.parametrize(
    ("name", "options", "links", "nodes"),
    [
        ("batadv_vis.json", {}, 2, 3),
        ("mac_xyz.csv", {"radius_m": 1.5}, 2, 3),
        ("meshtastic_packets.csv", {"where": "to!=4294967295"}, 3, 5),
        ("null_island.csv", {"radius_m": 500}, 1, 5),
        ("olsr_jsoninfo.json", {}, 2, 3),
        ("terragraph.json", {}, 2, 4),
        ("tschsim_config.json", {}, 2, 3),
        ("unknown_channel.k7", {"where": "pdr>=1"}, 1, 2),
        ("xy_degrees.csv", {"radius_m": 100, "column": {"longitude": "X", "latitude": "Y"}}, 2, 4),
        ("zigbee_map.json", {}, 3, 4),
    ],
)
def test_reference_exports_have_their_links_and_nodes(data, name, options, links, nodes):
    network = wf.read_network(data / "faults" / name, **options)
    assert (network.num_links, network.num_nodes) == (links, nodes)


@pytest.mark.parametrize(
    ("command", "figures"),
    [
        (f"plan avg_rssi.csv {ANY}", {"interference": "measured", "throughput": 1}),
        (f"plan meshtastic_packets.csv {ANY}", {"interference": "measured", "links": 3}),
        (f"plan default_all.graphml {ANY}", {"throughput": 5}),
        (f"plan nx_default.edgelist {ANY}", {"links": 3, "throughput": 6.5}),
        (f"plan nx_weighted.edgelist {ANY}", {"links": 3, "throughput": 6.5}),
        ("plan units_row.csv", {"throughput": pytest.approx(931.475)}),
        ("allocate pl_xy.csv --unit path-loss-db", {"aps": 2, "users": 2}),
        ("allocate sionna_map.npy --unit gain --axes ap,user,user", {"aps": 2, "users": 20}),
        ("allocate lena_pathloss.txt --unit gain-db", {"aps": 2, "users": 2}),
        ("allocate survey_long.csv --unit rx-dbm", {"aps": 2, "users": 2}),
        (f"allocate uji.csv {SURVEY} --missing 100", {"aps": 3, "users": 3}),
        (f"allocate wifi_room.txt {SURVEY} --column ignore=4", {"aps": 3, "users": 3}),
    ],
)
def test_reference_exports_give_their_figures(wavefair, data, command, figures):
    verb, name, *options = command.split()
    found = json.loads(wavefair(verb, data / "faults" / name, *options, "--json").stdout)
    assert {key: found[key] for key in figures} == figures


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("plan ids_case.csv", "'Church' and 'CHURCH'"),
        ("plan ids_nfd.csv", "Unicode form"),
        ("plan xy_degrees.csv --radius-m 100", "--column longitude=X"),
        ("plan nested.graphml", "nested"),
        ("plan two_graphs.graphml", "further graphs"),
        ("plan guifi.cnml", "<cnml> XML, which is not read"),
        ("allocate ap_user_slot.mat", "--axes"),
        ("allocate sionna_map.npy --unit gain", "--axes"),
        ("allocate lena_pathloss.txt", "Check --unit"),
        (f"allocate wifi_room.txt {SURVEY}", "--column ignore=4"),
    ],
)
def test_reference_exports_are_refused_for_their_cause(wavefair, data, command, cause):
    verb, name, *options = command.split()
    done = wavefair(verb, data / "faults" / name, *options)
    assert done.returncode == 2 and cause in done.stderr and "--missing" not in done.stderr


def test_a_demand_for_an_unknown_node_is_refused_with_its_row(data):
    network = wf.read_network(data / "faults/demands_network.csv")
    with pytest.raises(wf.InputError, match=r"demands_unknown_node\.csv, row 3: .*'Chruch'"):
        wf.read_demands(data / "faults/demands_unknown_node.csv", network)


AB, BC = {"src": "a", "dst": "b"}, {"src": "b", "dst": "c"}


@pytest.mark.parametrize(
    "document",
    [
        {"result": {"payload": [{"mesh": {"Edges": [AB, BC]}}]}, "errors": []},
        {"rows": [AB, BC], "query": {"from": "monday", "to": "friday"}},
        {"links": {"first": AB, "second": BC}},
        {"links": [AB, BC], "flows": [{"source": "a", "target": "c"}]},
        {"links": [{"localIP": "a", "remoteIP": "b"}], "topology": [AB, BC]},
        {"edges": [["a", "b", {"weight": 1}], ["b", "c", 1]]},
        [
            {"from": {"mac": "a", "port": 1}, "to": {"mac": "b"}},
            {"from": {"mac": "b"}, "to": {"mac": "c"}},
        ],
        {"nodes": [{"id": "a", "neighbours": ["b"]}, {"id": "c", "neighbours": ["b"]}]},
        {"nodes": {"b": {"links": [{"to": "a"}]}, "c": {"links": [{"to": "b"}]}}},
        {"node_id": "b", "neighbors": [{"node_id": "a", "snr": 5}, {"node_id": "c", "snr": 2}]},
        [
            {"name": "lamp", "ieee": "a", "neighbors": [{"ieee": "b", "lqi": 9}]},
            {"name": "lamp", "ieee": "b", "neighbors": [{"ieee": "c", "lqi": 9}]},
            {"name": "plug", "ieee": "c", "neighbors": []},
        ],
        {
            "nodes": [{"id": "a"}, {"id": "b", "local_addresses": ["b2"]}, {"id": "c"}],
            "links": [AB, {"src": "b2", "dst": "c"}],
        },
        {"nodes": [{"name": n.upper() * 2, "mac": n} for n in "abc"], "links": [AB, BC]},
        json.dumps(AB) + "\n\n" + json.dumps(BC) + "\n",
    ],
)
def test_link_records_are_found_however_they_are_nested(read, document):
    network = read(document, weight="none")
    assert pairs(network) == ["ab", "bc"] and sorted(network.nodes) == ["a", "b", "c"]


def test_several_lists_of_links_need_a_choice(read):
    document = {"today": [AB], "yesterday": [BC]}
    with pytest.raises(wf.InputError, match=r"today, yesterday.*column='links=KEY'"):
        read(document)
    assert pairs(read(document, column="links=yesterday")) == ["bc"]
    with pytest.raises(wf.InputError, match="collection of 2 graphs"):
        read([{"time": 1, "links": [AB]}, {"time": 2, "links": [BC]}])
    with pytest.raises(wf.InputError, match="several lists named"):
        read({"north": {"links": [AB]}, "south": {"links": [BC]}})


def test_each_dialects_quality_is_one_over_etx(read):
    olsr = {
        "lastHopIP": "a",
        "destinationIP": "b",
        "linkQuality": 0.8,
        "neighborLinkQuality": 0.625,
    }
    batman = {"primary": "a", "neighbors": [{"router": "a", "neighbor": "b", "metric": "2.0"}]}
    ffmap = {"source": "a", "target": "b", "tq": 2, "bidirect": True}
    for document in {"topology": [olsr]}, {"vis": [batman]}, {"links": [ffmap]}:
        assert read(document, weight="quality").weights.tolist() == [0.5]


@pytest.mark.parametrize(
    ("radio", "other"),
    [
        ({"linkType": "Wireless LAN"}, {"linkType": "Fibre optic"}),
        ({"status": "60GHz"}, {"status": "vpn"}),
        ({"isWired": False}, {"isWired": True}),
        ({"wireless": "yes"}, {"wireless": "no"}),
        ({"interface": {"kind": "wifi"}}, {"interface": {"kind": "wireguard"}}),
        ({}, {"dst": "4294967295"}),
    ],
)
def test_what_is_no_radio_link_is_set_apart_wherever_it_is_marked(read, radio, other):
    network = read([AB | radio, BC | other])
    assert pairs(network) == ["ab"] and " 1 link record with " in network.notes[0]
    assert network.wires.size == ("as wires" in network.notes[0])


def test_a_subnet_is_dropped_and_a_site_with_fibre_is_not(read):
    nodes = [{"id": "a", "type": "fiber"}, {"id": "b"}, {"id": "c", "type": "subnet"}]
    assert pairs(read({"nodes": nodes, "links": [AB, BC]})) == ["ab"]


@pytest.mark.parametrize("name", ["g.edgelist", "g.txt", "g.csv"])
@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("data", [True, ["weight"]])
def test_networkx_edge_lists_keep_their_weights(read, name, delimiter, data):
    graph = nx.cycle_graph(5)
    graph.add_edge(0, 2)
    for number, (*_, values) in enumerate(graph.edges(data=True)):
        values |= {"label": "a, 'b' }", "more": {"weight": 99}, "weight": np.float64(number + 0.5)}
    network = read("\n".join(nx.generate_edgelist(graph, delimiter, data)), name)
    expected = {(str(a), str(b)): weight for a, b, weight in graph.edges(data="weight")}
    assert dict(zip(network.link_ids, network.weights, strict=True)) == expected


def test_an_edge_list_of_a_grid_keeps_its_pairs_as_nodes(read):
    network = read("\n".join(nx.generate_edgelist(nx.grid_2d_graph(2, 3))), "g.edgelist")
    assert (network.num_links, network.num_nodes, network.nodes[0]) == (7, 6, "(0, 0)")


def test_rows_without_a_header_are_never_taken_for_the_wrong_thing(read):
    assert read("node1,node2\nnode2,node3\n", "m.csv").num_links == 2
    assert read("node1,node2\na,b\n", "m.csv").num_links == 1
    assert read("source,target\nsource,a\na,target\n", "m.csv").num_links == 2
    with pytest.raises(wf.InputError, match="Positions need"):
        read("1 20 3\n2 24 2\n3 19 1\n", "motes.txt")
    columns = {"source": 2, "target": 3, "weight": 4}
    assert read("9 1 2 6\n9 2 3 54\n", "log.txt", column=columns).weights.tolist() == [6, 54]


def test_a_k7_row_without_a_channel_stands_for_the_channels_that_have_none(read):
    text = '{"channels": [11, 12]}\nsrc,dst,channel,mean_rssi,pdr\na,b,,-70,0.5\na,b,12,-70,1\n'
    assert read(text, "t.k7", directed=True, weight="quality").weights.tolist() == [0.75]
