"""Columns and values that resemble one thing and are another."""

import json

import numpy as np
import openpyxl
import pytest

import wavefair as wf

CHAIN = (("a", "b"), ("b", "c"))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def chain():
    return wf.Network.from_links(CHAIN, weights=[2, 3])


@pytest.mark.parametrize(
    "content",
    [
        "node,neighbor,tx,rx\na,b,100,200\nb,c,300,400\n",
        "from,to,source\na,b,snmp\nb,c,lldp\n",
        "source,node,neighbor\nsnmp,a,b\nlldp,b,c\n",
        "src,dst_node,src_mac,dst_mac\na,b,m1,m2\nb,c,m3,m4\n",
        "node,origin,neighbor\na,static,b\nb,static,c\n",
        "id,tx,rx,lat,lon\n1,a,b,50,8\n2,b,c,50,8\n",
        {"features": ["mesh", "vpn"], "links": CHAIN},
        [{"id": a, "neighbors": [{"peer": b, "origin": "static"}]} for a, b in CHAIN],
        "A End,B End\na,b\nb,c\n",
        "| source | target |\n|:---|---:|\n| a | b |\n| b | c |\n",
        "node,neighbor\na,b\nb,c\nc,NULL\na,-\n",
        "from,to\na,b\nb,c\na,!ffffffff\nc,0xFFFF\n",
        [{"id": a, "neighbors": [{"id": b, "tx": 1, "rx": 2}]} for a, b in CHAIN],
        [{"id": a, "neighbors": [{"id": b, "source": "lldp"}]} for a, b in CHAIN],
        [{"data": {"id": n}, "classes": "ap"} for n in "abc"]
        + [{"data": {"from": a, "to": b}} for a, b in CHAIN],
    ],
)
def test_the_ends_are_the_pair_that_names_nodes(saved, content):
    network = wf.read_network(saved(content, "t.txt"))
    assert network.link_ids == CHAIN and list(network.nodes) == ["a", "b", "c"]


def test_counters_beside_a_position_are_no_link(saved):
    path = saved("name,x,y,tx,rx\na,0,0,10,20\nb,0,90,30,40\n")
    with pytest.raises(wf.InputError, match="column='ignore=tx'"):
        wf.read_network(path, radius_m=100)
    assert wf.read_network(path, radius_m=100, column="ignore=tx").link_ids == CHAIN[:1]


def test_nodes_keep_their_order_when_one_names_another(saved):
    nodes = [{"id": name, "gateway": "c"} for name in "abc"]
    path = saved({"nodes": nodes, "links": CHAIN}, "t.json")
    assert wf.read_network(path).nodes == ["a", "b", "c"]


def test_geojson_gives_points_as_nodes_and_lines_as_links(saved):
    def feature(kind, place, **properties):
        shape, row = {"type": kind, "coordinates": place}, {"source": None, "target": None}
        return {"type": "Feature", "id": 7, "geometry": shape, "properties": row | properties}

    points = [feature("Point", [8, 50 + at / 1000], id=name) for at, name in enumerate("abc")]
    lines = [feature("LineString", [], source=a, target=b) for a, b in CHAIN]
    lines += [feature("LineString", [], source="a", target="c", type="vpn"), feature("Polygon", [])]
    for features, options in (points + lines, {}), (points, {"radius_m": 150}):
        network = wf.read_network(saved({"features": features}, "t.geojson"), **options)
        assert network.link_ids == CHAIN
        assert np.diff(network.positions_m[:, 1]) == pytest.approx(111.2, abs=0.1)


def test_links_inside_broadcasts_are_read_as_the_refusal_says(saved):
    packets = [
        {"from": a, "to": 4294967295, "payload": {"node_id": a, "neighbors": [{"node_id": b}]}}
        for a, b in CHAIN
    ]
    with pytest.raises(wf.InputError, match=r"broadcast.*links=KEY"):
        wf.read_network(path := saved(packets, "t.json"))
    assert wf.read_network(path, column="links=neighbors").link_ids == CHAIN


@pytest.mark.parametrize(
    ("name", "value", "links"),
    [
        *(("type", each, 1) for each in ("IPsec", "l2tp", "DTD", "1000BASE-T", "Dark Fiber")),
        *(
            ("type", each, 2)
            for each in ("airFiber 5XHD", "W-LAN", "Wi-Fi LAN", "Fiber extension 60GHz")
        ),
        *((name, "Ethernet", 1) for name in ("Link Type", "Connection", "Type of link", "if_type")),
        *((name, "Ethernet", 2) for name in ("Cable Type", "Port type", "backup_type")),
        ("tags", '"roof, vpn"', 1),
        ("tags", "fiber-backup", 2),
        ("status", "attached", 2),
        ("status", "cable fault", 2),
        ("wireless", "N", 1),
        ("via_mqtt", "True", 1),
    ],
)
def test_only_a_mark_of_the_link_itself_drops_it(saved, name, value, links):
    assert wf.read_network(saved(f"from,to,{name}\na,b,\nb,c,{value}\n")).num_links == links


@pytest.mark.parametrize(
    ("name", "value"),
    [("LQ", 0.8), ("pdr_pct", 80), ("Success rate", 0.8), ("Loss (%)", 20), ("PER", 0.2)],
)
def test_a_delivery_ratio_is_found_as_a_success_or_a_loss(saved, name, value):
    network = wf.read_network(saved(f"from,to,{name}\na,b,{value}\n"))
    assert network.delivery.ravel() == pytest.approx(0.8)
    assert not any("Left out" in note for note in network.notes)


def test_a_ratio_on_another_scale_passes_no_filter_and_carries_no_traffic(saved):
    path = saved("from,to,pdr\na,b,90\nb,c,50\n")
    assert wf.read_network(path, where="pdr>0").link_ids == CHAIN
    assert wf.read_network(path, where="pdr>=60").link_ids == CHAIN[:1]
    with pytest.raises(wf.InputError, match="row 2: pdr is '90'"):
        wf.read_network(path, where="pdr>=0.6")
    scaled = wf.read_network(saved("from,to,etx\na,b,128\nb,c,256\n"))
    with pytest.raises(wf.InputError):
        wf.plan(scaled, flows=wf.Flows(gateways=["a"], demand=0.1))


@pytest.mark.parametrize(("name", "value"), [("RSL", -60), ("Signal", -60), ("Signal", "good")])
def test_a_signal_is_taken_only_in_dbm(saved, name, value):
    network = wf.read_network(saved(f"from,to,{name}\na,b,{value}\n"))
    assert (network.signals and network.signals.rssi_dbm[0]) == (-60 if value == -60 else None)


def test_every_column_of_no_role_is_named_unless_an_option_uses_it(saved):
    path = saved("from,to,Takt,Mast\na,b,4,5\n")
    assert "Left out 'Takt', 'Mast'." in wf.read_network(path).notes[-1]
    assert wf.read_network(path, weight="takt", where="mast=5").notes == ()


@pytest.mark.parametrize("twins", ["aa:01,aa-01", "St John's,St John\u2019s", "Town Hall,TownHall"])
def test_ids_that_differ_in_punctuation_or_spaces_are_refused(saved, twins):
    with pytest.raises(wf.InputError, match="differ only"):
        wf.read_network(saved("from,to\na,{}\n{},c\n".format(*twins.split(","))))


def test_whole_ids_that_one_column_writes_as_floats_are_the_same_nodes(saved):
    assert wf.read_network(saved("from,to\n1,2.0\n2,3.0\n")).link_ids == (("1", "2"), ("2", "3"))
    assert wf.read_network(saved("from,to\n1,1.0\n1,2\n")).num_nodes == 3


@pytest.mark.parametrize("third", ["0,0", "11.58198,48.13513"])
def test_precise_degrees_are_refused_whatever_else_is_listed(saved, third):
    path = saved(f"id,x,y\na,8.68213,50.11092\nb,8.68313,50.11192\nc,{third}\n")
    with pytest.raises(wf.InputError, match="look like degrees"):
        wf.read_network(path, radius_m=50)


def test_an_adjacency_matrix_is_not_read_as_weighted_pairs(saved):
    with pytest.raises(wf.InputError, match="adjacency matrix"):
        wf.read_network(saved("0,1,0\n1,0,1\n0,1,0\n"))


def test_each_option_finds_its_own_sheet_and_no_formula_is_read_as_empty(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for rows in (
        [("id", "x", "y"), ("a", 0, 0), ("b", 0, 50), ("c", 0, 99)],
        [("from", "to", "rssi"), ("a", "b", -60), ("b", "c", -70)],
        [("from", "to", "demand"), ("a", "c", 0.1)],
    ):
        sheet = book.create_sheet()
        list(map(sheet.append, rows))
    book.save(path)
    network = wf.read_network(path, nodes=path)
    assert network.link_ids == CHAIN and network.positions_m[2, 1] == 99
    assert wf.read_flows(path, network) == [wf.Flow("a", "c", 0.1)]
    book.worksheets[2]["C2"] = "=20-80"
    book.save(path)
    with pytest.raises(wf.InputError, match="row 2: rssi '#UNCALCULATED'"):
        wf.read_network(path)


@pytest.mark.parametrize(
    "names",
    [
        "Upload,Download",
        "UL demand,DL demand",
        "demand_up,demand_down",
        "Rate (UL),Rate (DL)",
        "Uplink rate,Downlink rate",
    ],
)
def test_a_downlink_never_becomes_an_uplink(saved, chain, names, caplog):
    found = wf.read_demands(saved(f"id,{names},gateway\na,,,1\nb,0.1,0.4,0\n"), chain)
    assert found == ({"b": wf.NodeDemand(0.1, 0.4)}, ["a"]) and "Left out" not in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Slot,Ch,From,To\n0,0,a,b\n1,1,b,c\n",
        "node,slot,choff,option,neighbor\na,0,0,TX,b\nb,0,0,RX,a\nb,1,1,TX,c\nc,1,1,RX,b\n",
    ],
)
def test_a_schedule_keeps_its_channels_and_counts_each_cell_once(saved, chain, text):
    assert list(wf.read_schedule(saved(text), chain)) == [(0, 0, 0), (1, 1, 1)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("tx_idx,rx_idx,rx_x,path_gain_db", "{ap},{user},9,{gain}"),
        ("eNB,CellID,UE,gain_db", "{ap},1,{user},{gain}"),
        ("Floor,Location,BSSID,gain_db", "{user},Kitchen,{ap},{gain}"),
    ],
)
def test_readings_keep_their_aps_and_users_apart(saved, header, row):
    gain_db = -60 - np.arange(6).reshape(2, 3)
    rows = [row.format(ap=a, user=u, gain=each) for (a, u), each in np.ndenumerate(gain_db)]
    channels = wf.read_channels(saved("\n".join([header, *rows])))
    assert 10 * np.log10(channels.gain[0]) == pytest.approx(gain_db)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Time,Lat,Lon,PCI,RSRP\n1,50,8,7,-80\n2,50,8,9,-90\n", "user=NAME"),
        ("UE,Serving Cell,Neighbor Cell,RSRP\n1,A,B,-90\n2,B,A,-95\n", "ap=NAME"),
        ("UE,PCI,RSRP,N1_PCI,N1_RSRP\nu,1,-80,2,-90\nv,2,-81,1,-91\n", "several APs"),
        ("UE,Best PCI,Best RSRP,N1 PCI,N1 RSRP\nu,1,-80,2,-90\nv,2,-81,1,-91\n", "several APs"),
    ],
)
def test_a_drive_test_is_never_read_as_one_ap(saved, text, cause):
    with pytest.raises(wf.InputError, match=cause):
        wf.read_channels(saved(text), unit="rx-dbm", axes="user,ap")


@pytest.mark.parametrize(
    "name", ["Noise (dBm)", "Best RSSI", "mean", "Max RSSI", "Average (dBm)", "magnetic_x"]
)
def test_no_other_level_becomes_an_ap(saved, name):
    path = saved(f"user,A,B,{name}\nu,-50,-60,-95\nv,-70,-52,-96\n")
    assert wf.read_channels(path, unit="rx-dbm").ap_names == ["A", "B"]


@pytest.mark.parametrize("names", ["North,East", "RSSI (hall),RSSI (lab)"])
def test_an_ap_may_be_named_for_its_place(saved, names):
    channels = wf.read_channels(saved(f"user,{names}\nu,-50,-60\nv,-70,-52\n"), unit="rx-dbm")
    assert channels.ap_names == names.split(",")


def test_a_unique_id_is_one_ap_wherever_it_is_heard(saved):
    text = "Site,user,BSSID,rssi_dbm,Connected BSSID,Connected RSSI\n"
    text += "N,u,p,-50,p,-50\nS,v,p,-70,p,-70\n"
    assert wf.read_channels(saved(text)).ap_names == ["p"]


def test_a_cell_that_only_its_receiver_lists_is_refused(saved, chain):
    with pytest.raises(wf.InputError, match="row 3: option is 'RX'"):
        wf.read_schedule(saved("slot,node,neighbour,option\n0,b,a,TX\n0,b,c,RX\n"), chain)


def test_a_nodes_own_wire_drops_none_of_its_links(saved):
    nodes = saved("id,backhaul,connection\na,LAN,LAN\nb,,\nc,,\n", "nodes.csv")
    assert wf.read_network(saved("from,to\na,b\nb,c\n"), nodes=nodes).link_ids == CHAIN


def test_a_failed_lookup_is_no_node(saved):
    with pytest.raises(wf.InputError, match="row 3: to is '#N/A'"):
        wf.read_network(saved("from,to\na,b\nb,#N/A\n"))


def test_a_row_of_totals_is_no_position(saved):
    path = saved("id,x,y\na,0,0\nb,0,50\nTotal,0,50\n")
    assert wf.read_network(path, radius_m=60).link_ids == CHAIN[:1]


def test_keys_and_lists_of_json_that_are_not_read_are_named(saved):
    node = {"id": "a", "neighbors": [{"id": "b", "interface": "eth0"}], "children": [{"id": "c"}]}
    told = " ".join(wf.read_network(saved({"nodes": [node]}, "t.json")).notes)
    assert "list 'children'" in told and "Left out 'interface'" in told
