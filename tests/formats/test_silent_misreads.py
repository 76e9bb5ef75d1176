"""Exports that look fine, and would give a wrong network if they were read naively."""

import pytest

import wavefair as wf

GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
GRAPH = '<graph><node id="{0}"/><node id="{1}"/><edge source="{0}" target="{1}"/></graph>'


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return wf.read_network(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("one", "other"), [("Mill", "MILL"), ("caf\xe9", "cafe\u0301"), ("old mill", "old\xa0mill")]
)
def test_one_node_in_two_spellings_is_refused_unless_both_are_listed(read, tmp_path, one, other):
    links = f"source,target\n{one},x\n{other},y\n"
    with pytest.raises(wf.InputError, match="differ only in"):
        read("mesh.csv", links)
    (tmp_path / "nodes.csv").write_text(f"id,floor\n{one},1\n{other},2\nx,1\ny,1\n", "utf-8")
    network = read("mesh.csv", links, nodes=tmp_path / "nodes.csv")
    assert network.num_nodes == 4 and "look alike" in " ".join(network.notes)


def test_degrees_are_not_taken_for_metres(read):
    rows = "a,-3.70,40.41\nb,-3.71,40.42\n"
    with pytest.raises(wf.InputError, match="degrees"):
        read("sites.csv", "id,x,y\n" + rows, radius_m=50)
    assert read("sites.csv", "id,x_m,y_m\n" + rows, radius_m=50).num_links == 1
    assert read("square.csv", "id,x,y\na,0.1,0.2\nb,0.3,0.2\n", radius_m=0.3).num_links == 1


def test_latitude_and_longitude_zero_are_no_position(read):
    sites = "id,lat,lon\na,52,13\nb,52.001,13\nc,0,0\nd,0,0\n"
    assert read("sites.csv", sites, radius_m=200).link_ids == (("a", "b"),)


@pytest.mark.parametrize(
    ("column", "radio", "other"),
    [("vpn", "false", "TRUE"), ("type", "5GHz", "Ethernet"), ("link_type", "", "tunnel")],
)
def test_links_that_are_no_radio_are_dropped_unless_asked_for(read, column, radio, other):
    links = f"source,target,{column}\na,b,{radio}\nb,c,{other}\n"
    assert read("mesh.csv", links).link_ids == (("a", "b"),)
    assert read("mesh.csv", links, where=f"{column}=*").num_links == 2


def test_graphml_loses_no_edge_default_or_letter(read):
    with pytest.raises(wf.InputError, match="1 of its 2 edges"):
        read("two.graphml", GRAPHML.format(GRAPH.format("a", "b") + GRAPH.format("c", "d")))
    key = '<key id="k" attr.name="weight" attr.type="double"><default>7</default></key>'
    text = '<?xml version="1.0" encoding="ISO-8859-2"?>' + GRAPHML.format(
        key + GRAPH.format("\u0141uk", "b")
    )
    network = read("one.graphml", text.encode("iso-8859-2"))
    assert (network.nodes[0], network.weights.tolist()) == ("\u0141uk", [7])
    with pytest.raises(wf.InputError, match="<osm> XML"):
        read("map.xml", '<?xml version="1.0"?><osm/>')


def test_gml_takes_an_exponent_without_a_point(read):
    nodes = 'node [ id 0 label " 2e5" ] node [ id 1 label "b" ]'
    network = read("mesh.gml", f"graph [ {nodes} edge [ source 0 target 1 weight 3e-02 ] ]")
    assert (network.nodes[0].strip(), network.weights.tolist()) == ("2e5", [0.03])


@pytest.mark.parametrize(
    ("name", "links"),
    [
        ("ffmap_graph.json", 2),
        ("olsr2_subnets.json", 1),
        ("dimacs_geo.col", 2),
        ("collection_graph_and_routes.json", 1),
    ],
)
def test_reference_exports_have_their_links(data, name, links):
    assert wf.read_network(data / "faults" / name).num_links == links


def test_a_workbooks_hidden_sheet_and_error_cells_are_no_data(data):
    assert wf.read_network(data / "faults/hidden_sheet.xlsx").link_ids == (("new", "b"),)
    with pytest.raises(wf.InputError, match=r"#DIV/0!|#REF!"):
        wf.read_network(data / "faults/error_cells.xlsx")


def test_a_cell_that_shows_a_percentage_is_one(data):
    assert wf.read_network(data / "faults/percent_cell.xlsx").min_share.tolist() == [0.25]


@pytest.mark.parametrize("name", ["Avg RSSI", "rx_rssi", "lastRssi", "Median RSS (dBm)"])
def test_the_signal_is_found_by_its_words(read, name):
    assert read("mesh.csv", f"from,to,{name}\na,b,-70\n").signals.rssi_dbm.tolist() == [-70, -70]


def test_a_column_about_the_signal_that_is_not_used_is_named(read):
    network = read("mesh.csv", "from,to,rssi_std\na,b,2\n")
    assert network.signals is None and "'rssi_std'" in " ".join(network.notes)


@pytest.mark.parametrize("names", ["pos_x,pos_y", "X location,Y location", "gpsLat,time (ms)"])
def test_a_position_or_time_is_no_ap(tmp_path, names):
    (tmp_path / "loss.csv").write_text(f"user,{names},AP x,AP2\nu,12,25,80,95\nv,30,41,97,78\n")
    channels = wf.read_channels(tmp_path / "loss.csv", unit="path-loss-db")
    assert list(channels.ap_names) == ["AP x", "AP2"]


def test_matlab_gains_that_may_have_time_last_need_their_axes(data):
    with pytest.raises(wf.InputError, match="axes"):
        wf.read_channels(path := data / "faults/ap_user_slot.mat")
    assert wf.read_channels(path, axes="ap,user,slot").gain.shape == (100, 2, 3)
