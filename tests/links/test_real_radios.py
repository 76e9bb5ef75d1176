"""Acknowledgements get lost, links die, and a network means what its file says."""

import json

import networkx as nx
import numpy as np
import pytest

import wavefair as wf


@pytest.fixture
def read(tmp_path):
    def run(content, name="net.csv", nodes=None, **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        if nodes:
            (tmp_path / "nodes.csv").write_text(nodes)
            options["nodes"] = tmp_path / "nodes.csv"
        return wf.read_network(tmp_path / name, **options)

    return run


def trace(*rows, stop=None, channels=(11,)):
    """Each row is an hour, two nodes that hear each other, a ratio and perhaps a channel."""
    lines = [json.dumps({"channels": channels, "stop_date": stop and f"2020-01-01T{stop:02}:00"})]
    lines.append("datetime,src,dst,channel,mean_rssi,pdr")
    for hour, (a, b), ratio, *channel in rows:
        for ends in f"{a},{b}", f"{b},{a}":
            lines.append(f"2020-01-01T{hour:02}:00:00,{ends},{(channel or [11])[0]},-60,{ratio}")
    return "\n".join(lines)


def to_gateway(network, demand, verb=wf.plan, gateway="g", **asked):
    return verb(network, flows=wf.Flows(gateways=[gateway], demand=demand, **asked))


def fits(result):
    return result.carried.traffic.max_demand


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
@pytest.mark.parametrize("tries", [None, 3])
@pytest.mark.kernels
def test_a_sender_tries_until_it_is_acknowledged_and_each_packet_is_kept_once(verb, tries):
    network = wf.Network.from_links([("a", "g")], delivery=[(0.8, 0.5)])
    flows = wf.Flows([("a", "g", 0.1)], tries=tries, reliability=0.9)
    result = verb(network, flows=flows, **({"slots": 40_000} if verb is wf.schedule else {}))
    delivery = result.carried.delivery
    sent = (1 - 0.6**tries) / 0.4 if tries else 1 / 0.4
    lost = 0.2**tries if tries else 0
    margin = 4 / np.sqrt(delivery.arrived[0])
    sends_a_packet = delivery.nodes.sending[0] * delivery.slots / delivery.arrived[0]
    assert sends_a_packet == pytest.approx(sent, rel=margin)
    assert delivery.dropped[0] / delivery.arrived[0] == pytest.approx(lost, abs=margin / 8)
    assert delivery.delivered[0] <= delivery.arrived[0]
    assert fits(result) == pytest.approx((1 - lost) / sent)


def test_a_route_avoids_a_link_that_loses_its_acknowledgements(read):
    network = read("source,target,pdr\na,g,1\ng,a,0.2\na,b,0.9\nb,g,0.9\n")
    hops = wf.plan(network, flows=wf.Flows([("a", "g", 0.05)])).carried.next_hops
    assert [(hop.node, hop.next_hop) for hop in hops] == [("a", "b"), ("b", "g")]


@pytest.mark.parametrize("where", [(), "pdr>=0.1", "rssi>-70"])
@pytest.mark.parametrize("directed", [False, True])
def test_no_filter_hides_the_way_back(read, where, directed):
    text = "source,target,pdr,rssi\na,g,1,-60\ng,a,0.25,-80\n"
    network = read(text, where=where, directed=directed)
    assert fits(to_gateway(network, 0.1)) == pytest.approx(0.25)


def test_a_link_has_one_quality_in_every_dialect(read):
    olsr = {"lastHopIP": "a", "destinationIP": "g", "linkQuality": 0.5, "neighborLinkQuality": 0.5}
    both = [{"source": a, "target": b, "cost": 4} for a, b in ("ag", "ga")]
    for document in {"topology": [olsr]}, {"metric": "etx", "links": both}:
        assert read(document, "n.json", weight="quality").weights.tolist() == [0.25]
        assert fits(to_gateway(read(document, "n.json"), 0.1)) == pytest.approx(0.25)


def test_listening_counts_the_shared_cell():
    frame = wf.Tsch().plan(
        wf.Network.from_links([("a", "g")]), flows=wf.Flows([("a", "g", 0.01)]), slots=5
    )
    cells = len(frame.transmissions)
    assert frame.carried.delivery.nodes.listening == pytest.approx([1 / 5, (1 + cells) / 5])


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
def test_a_pair_that_a_round_did_not_hear_is_dead_then(read, verb):
    rows = [(hour, "ag", 1) for hour in range(20)] + [(0, "bg", 1)]
    result = to_gateway(read(trace(*rows), "t.k7"), 0.01, verb)
    assert (result.status, result.reason) == ("relaxed", "stranded")
    assert result.carried.is_failing.tolist() == [False, True]
    assert "deaf          b after 0 min" in result.summary()


def test_a_row_holds_until_the_next_and_the_last_until_the_end(read):
    dying = read(trace((0, "ag", 1), (1, "ag", 0), stop=20), "t.k7")
    waking = read(trace((0, "ag", 0), (1, "ag", 1), stop=20), "t.k7")
    assert dying.delivery.mean() == pytest.approx(0.05) == 1 - waking.delivery.mean()
    assert to_gateway(dying, 0.1).status == to_gateway(waking, 0.1).status == "relaxed"
    assert to_gateway(waking, 0.1, reliability=0.9).status == "met"


def test_channel_minus_one_is_every_channel(read):
    network = read(trace((0, "ag", 1, -1), channels=list(range(11, 27))), "t.k7")
    assert network.delivery.shape[2] == 16 and to_gateway(network, 0.9).status == "met"


def test_a_trace_that_ends_within_a_round_kills_no_link(read):
    rows = [(0, "ag", 1), (1, "bg", 1), (2, "ag", 1), (3, "bg", 1), (4, "ag", 1)]
    text = trace(*rows).replace("01:00:00,g", "01:00:00,h").replace("03:00:00,g", "03:00:00,h")
    network = read(text.replace("b,g", "b,h"), "t.k7")
    assert len(network.rounds.parts) == 3 and network.delivery.min() == 1


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
@pytest.mark.parametrize("deadline", [None, 30])
def test_routes_go_round_a_relay_that_goes_deaf(read, verb, deadline):
    rows = [(hour, pair, 0.95) for hour in range(10) for pair in ("ax", "xy", "yg")]
    rows += [(hour, pair, 1) for hour in range(10) if hour != 4 for pair in ("ar", "rg")]
    flows = wf.Flows([("a", "g", 0.02)], deadline=deadline)
    result = verb(read(trace(*rows), "t.k7"), flows=flows, channels=3)
    assert result.status == "met"
    assert result.to_dict()["traffic"]["deaf_nodes"] == [
        {"id": "r", "from_s": 3 * 3600, "until_s": 5 * 3600}
    ]


def test_a_frame_has_room_in_the_bad_rounds_and_one_for_the_mean_has_not(read):
    network = read(trace(*((hour, "ag", 0.5 if hour == 7 else 1) for hour in range(20))), "t.k7")
    flows = wf.Flows([("a", "g", 0.2)])
    assert wf.plan(network, flows=flows, slots=10).status == "met"
    for_the_mean = wf.plan(wf.Network.from_links([("a", "g")]), flows=flows, slots=10)
    assert not wf.check(network, for_the_mean.transmissions, flows=flows).ok
    assert wf.schedule(network, flows=wf.Flows([("a", "g", 0.3)])).status == "missed"


@pytest.mark.parametrize("options", [{}, {"both_ways": True}, {"where": "weight>100"}])
def test_each_direction_has_its_own_rate(read, options):
    network = read("source,target,weight\ng,a,300\na,g,30\n", **options)
    assert fits(to_gateway(network, 1)) == pytest.approx(30)
    assert fits(wf.plan(network, flows=wf.Flows([("g", "a", 1)]))) == pytest.approx(300)


@pytest.mark.parametrize(
    ("column", "up", "down"),
    [
        ("status", "up", "down"),
        ("Link State", "Connected", "DISCONNECTED"),
        ("oper_status", "up", "lowerLayerDown"),
        ("is_alive", "true", "false"),
        ("enabled", "1", "0"),
        ("disabled", "no", "yes"),
        ("is_backup_cn_link", "", "true"),
        ("lqi", "200", "0"),
        ("connection_status", "connected", "not connected"),
        ("ifOperStatus", "up", "down"),
        ("Current status", "Off-grid", "out of service"),
        ("status", "1", "0"),
        ("status", "true", "false"),
        ("link_up", "1", "0"),
    ],
)
def test_a_link_that_is_down_carries_nothing(read, column, up, down):
    text = f"source,target,weight,{column}\ng,a,100,{down}\ng,b,100,{up}\nb,a,10,{up}\n"
    assert fits(to_gateway(read(text), 20)) == pytest.approx(25 / 3)
    assert read(text, where="weight>0").num_links == 2
    assert read(text, where=f"{column}=*").num_links == 3
    alone = read(f"{text}c,g,100,{down}\ng,c,100,{up}\n")
    assert to_gateway(alone, 1).carried.traffic.unreachable == ("c",)


def test_the_links_of_a_node_that_is_down_are_down(read):
    network = read("source,target\ng,a\na,b\ng,c\n", nodes="id,status\ng,online\na,offline\n")
    assert network.link_ids == (("g", "c"),)


def test_a_filter_that_leaves_one_value_out_lifts_no_mark(read):
    text = "source,target,status\ng,a,up\ng,b,down\ng,c,planned\ng,d,vpn\n"
    assert read(text, where="status!=planned").link_ids == (("g", "a"),)


WIRED = (
    "source,target,weight,type\ng,east,300,wireless\neast,west,{},ethernet\nwest,farm,300,wifi\n"
)


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
@pytest.mark.parametrize("deadline", [None, 8])
@pytest.mark.parametrize(("rate", "most"), [("1000", 100), ("", 100), ("60", 30)])
def test_a_wire_carries_traffic_and_takes_no_airtime(read, verb, deadline, rate, most):
    network = read(WIRED.format(rate))
    result = verb(network, flows=wf.Flows(gateways=["g"], downlink=20, deadline=deadline))
    assert (network.num_links, result.status) == (2, "met") and fits(result) == pytest.approx(most)
    assert (result.carried.limits[0].kind == "wire") == (rate == "60")


@pytest.mark.kernels
def test_a_wire_sends_both_ways_at_once_and_can_fail():
    network = wf.Network.from_links([("roof", "house")], weights=100, wires=[("g", "roof", 10)])
    flows = wf.Flows(gateways=["g"], demand=5, downlink=5)
    frame = wf.plan(network, flows=flows, failures=True)
    assert frame.status == "met" and fits(frame) == pytest.approx(5)
    assert ("wire", "g - roof", 0) in [each[:3] for each in frame.carried.failures]


def test_traffic_that_stays_on_wires_needs_no_cell():
    network = wf.Network.from_links([("x", "y")], wires=[("a", "g")])
    for deadline in None, 1:
        frame = wf.plan(network, flows=wf.Flows([("a", "g", 0.5)], deadline=deadline))
        assert frame.status == "met" and not len(frame.transmissions)


def test_terragraph_names_its_radios_wires_and_clients(read):
    def link(a, z, kind=1, radio=""):
        return {"a_node_name": a, "z_node_name": z, "link_type": kind, "a_node_mac": radio}

    kinds = {"g": 2, "a": 2, "b": 2, "client": 1, "behind": 2, "wired": 2}
    nodes = [{"name": name, "node_type": kind, "pop_node": False} for name, kind in kinds.items()]
    links = [link("g", "a", 1, "m1"), link("g", "b", 1, "m2"), link("g", "client", 1, "m3")]
    links += [link("client", "behind"), link("g", "wired", 2)]
    frame = to_gateway(read({"nodes": nodes, "links": links}, "t.json"), 0.9)
    assert frame.carried.is_failing.sum() == 1 and frame.carried.traffic.unreachable == ("behind",)


@pytest.mark.parametrize(
    ("first", "second", "most"),
    [
        ("60", "5.8", 1),
        ("2412", "5180", 1),
        ("2.4 GHz", "5G", 1),
        ("V-band", "E-band", 1),
        ("5.2", "5800", 0.5),
        ("60", "", 0.5),
        ("60", "V-band", 0.5),
        ("Wi-Fi 6 (5 GHz)", "Wi-Fi 4 (2.4 GHz)", 1),
        ("11\u00a0GHz", "26 GHz", 1),
        ("Wi-Fi 6 (5 GHz)", "Wi-Fi 4 (5 GHz)", 0.5),
        ("802.11a", "5 GHz", 0.5),
        ("n78", "n48", 0.5),
        ("2.4/5 GHz", "2.4", 0.5),
        ("unknown", "V", 0.5),
        ("11", "26", 0.5),
        ("4G", "5G", 0.5),
        ("daily", "hourly", 0.5),
    ],
)
@pytest.mark.parametrize("interference", ["measured", "two-hop", "shared-node"])
def test_different_bands_do_not_interfere(read, first, second, most, interference):
    network = read(f"source,target,band,rssi\ng,a,{first},-50\ng,b,{second},-55\n")
    flows = wf.Flows(gateways=["g"], downlink=0.1)
    assert fits(wf.plan(network, flows=flows, interference=interference)) == pytest.approx(most)


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
@pytest.mark.parametrize(
    "nodes", ["id,type\ng,Coordinator\ns,EndDevice\nl,Router\n", "id,relay\ng,\ns,0\nl,1\n"]
)
def test_a_leaf_sends_and_receives_but_does_not_relay(read, verb, nodes):
    result = to_gateway(read("source,target\ng,s\ns,l\n", nodes=nodes), 0.05, verb, downlink=0.05)
    assert result.carried.is_failing.tolist() == [False, True, False, True]
    assert result.carried.traffic.unreachable == ("l",)


@pytest.mark.parametrize("seed", range(10))
def test_leaves_strand_the_flows_that_networkx_finds(seed):
    rng, graph = np.random.default_rng(seed), nx.gnm_random_graph(9, 12, seed)
    leaves = rng.choice(9, 3, replace=False).tolist()
    pairs = [(a, b) for a in range(9) for b in range(9) if a != b]
    network = wf.Network.from_links(graph.edges, nodes=range(9), leaves=leaves)
    frame = wf.plan(network, flows=wf.Flows([(*pair, 0.001) for pair in pairs]))
    expected = [
        nx.has_path(graph.subgraph({*graph} - {*leaves} | {*pair}), *pair) for pair in pairs
    ]
    assert (~frame.carried.is_failing).tolist() == expected
    assert all(
        hop.next_hop == hop.target or hop.next_hop not in leaves for hop in frame.carried.next_hops
    )


@pytest.mark.parametrize("blank", ["0x0000000000000000", "00:00:00:00:00:00"])
def test_the_all_zero_address_is_no_node_at_either_end(read, blank):
    network = read(f"source,target\na,g\n{blank},g\nb,{blank}\n{blank},b\n")
    assert network.link_ids == (("a", "g"),) and blank not in network.nodes


def test_the_root_of_a_table_of_parents_has_no_link(read):
    column = {"source": "site", "target": "parent"}
    text = "site,parent,weight\nhub,,\nbarn,hub,100\nshed,barn,50\n"
    assert read(text, column=column).link_ids == (("barn", "hub"), ("shed", "barn"))
    with pytest.raises(wf.InputError, match="row 5: parent is empty"):
        read(text + "lost,,50\n", column=column)


@pytest.mark.parametrize("name", ["back.json", "back.csv"])
def test_a_written_network_means_the_same(read, tmp_path, name):
    network = read(
        "source,target,weight (Mbps),pdr,band,medium\n"
        "g,a,300,0.9,5,\na,g,30,0.5,5,\ng,b,100,0.8,60,\nb,c,40,,,fibre\nc,b,20,,,fibre\n"
    )
    wf.write_network(network, tmp_path / name)
    back = wf.read_network(tmp_path / name)
    for field in "rates", "delivery", "loses_acks", "bands", "rate_unit":
        assert np.array_equal(getattr(back, field), getattr(network, field))
    assert back.wires.rates.tolist() == [[40, 20]] and back.rate_unit == "Mbit/s"


def test_json_keeps_a_history_and_leaves(read, tmp_path):
    network = read(trace((0, "ag", 1), (0, "bg", 1), (3, "ag", 0.5)), "t.k7", "id,relay\na,0\n")
    wf.write_network(network, tmp_path / "back.json")
    back = wf.read_network(tmp_path / "back.json")
    for field in "round_delivery", "is_leaf", "hopping_sequence":
        assert np.array_equal(getattr(back, field), getattr(network, field))
    assert back.rounds.deaf == network.rounds.deaf != ()


@pytest.mark.parametrize("slots", [None, 3000])
def test_packets_cannot_wait_out_a_bad_round_that_a_run_squeezes(read, slots):
    """In 5% of the time, 0.98 ** 100 of the packets are late: 0.66% of all."""
    rows = [(hour, "ag", ratio) for hour, ratio in ((0, 1), (10, 0.02), (11, 1))]
    network = read(trace(*rows, stop=20), "net.k7")
    flows = wf.Flows([("a", "g", 0.01)], deadline=100, reliability=0.997)
    assert wf.schedule(network, flows=flows, slots=slots, policy="greedy").status != "met"


def test_a_short_run_on_a_trace_is_undecided_however_many_packets_it_has(read):
    network = read(trace((0, "ag", 1), (10, "ag", 0.9), (11, "ag", 1), stop=20), "net.k7")
    flows = wf.Flows([("a", "g", 0.3)], deadline=200)
    assert "40,000 slots" in wf.schedule(network, flows=flows, slots=18_000).summary()
    assert wf.schedule(network, flows=flows).status == "met"


def test_what_a_frame_is_said_to_carry_is_what_its_bad_round_lets_through(read):
    network = read(trace((0, "ag", 1), (10, "ag", 0.1), (11, "ag", 1), stop=20), "net.k7")
    result = to_gateway(network, 0.02)
    assert result.status == "missed" and result.carried.scale == pytest.approx(0.1 * 0.1 / 0.02)
    assert "would fit     at most" in result.summary()


def test_packets_that_a_frame_with_room_still_holds_are_not_lost():
    line = wf.Network.from_links([("g", "a"), ("a", "b")], delivery=[0.003, 1])
    for seed in range(5):
        assert wf.plan(line, flows=wf.Flows([("b", "g", 0.0028)]), seed=seed).status == "met"


def test_acknowledgements_come_over_the_same_link(read):
    one_way_each = "source,target,pdr,band\ng,a,0,5\na,g,1,5\ng,a,1,60\na,g,0,60\n"
    assert to_gateway(read(one_way_each), 0.1).reason == "stranded"
    radio = "source,target,pdr,medium\ng,a,0.1,wifi\na,g,1,wifi\n"
    for other in "", "g,a,1,vpn\n":
        assert fits(to_gateway(read(radio + other), 0.01)) == pytest.approx(0.1)


@pytest.mark.parametrize(("column", "down", "up"), [("medium", "fiber", "radio"), ("band", 60, 5)])
def test_a_link_that_is_down_leaves_its_parallel_link_up(read, column, down, up):
    text = f"source,target,weight,{column},status\ng,a,1000,{down},down\na,g,100,{up},up\n"
    assert fits(to_gateway(read(text), 1)) == pytest.approx(100)


def test_the_signals_of_two_bands_are_not_averaged(read):
    with pytest.raises(wf.InputError, match=r"row 3.*RSSI on two bands"):
        read("source,target,band,rssi\ng,a,5,-110\ng,a,60,-50\n")


def test_ordinary_columns_are_no_marks(read):
    text = "source,target,lost,failed,status\ng,a,0,1,0\na,b,1,0,0\nb,c,7,0,0\n"
    network = read(text, nodes="id,relay\ng,K1\na,K2\nb,K3\nc,K4\n")
    assert network.num_links == 3 and network.is_leaf is None


@pytest.mark.parametrize(
    ("first", "then", "mean"), [((11, 12), (-1,), 0.1), ((-1,), (11, 12), 0.1)]
)
def test_rows_for_one_channel_and_for_all_end_each_others_round(read, first, then, mean):
    rows = [(0, "ag", 1, each) for each in first] + [(1, "ag", 0, each) for each in then]
    network = read(trace(*rows, stop=10, channels=(11, 12)), "net.k7")
    assert network.delivery.mean() == pytest.approx(mean)
    assert {each.from_s for each in network.rounds.deaf} == {3600}


def test_a_row_that_is_logged_twice_starts_no_round(read):
    text = trace(*((hour, pair, 1) for hour in range(3) for pair in ("ag", "bg")), stop=3)
    network = read(f"{text}\n2020-01-01_01.00.20,a,g,11,-60,1", "net.k7")
    assert len(network.rounds.parts) == 3 and network.delivery.min() == 1


def test_a_wire_that_is_slower_than_a_packet_a_slot_still_carries():
    network = wf.Network.from_links([("a", "b")], wires=[("b", "g", 0.5)])
    result = wf.plan(network, flows=wf.Flows([("a", "g", 0.2)]))
    assert result.status == "met" and fits(result) == pytest.approx(0.5)


@pytest.mark.parametrize("verb", ["plan", "schedule"])
def test_traffic_that_stays_on_wires_has_a_report(wavefair, tmp_path, verb):
    (tmp_path / "net.csv").write_text("source,target,weight,medium\ng,a,10,fiber\na,b,100,radio\n")
    (tmp_path / "flows.csv").write_text("source,target,demand\ng,a,1\n")
    done = wavefair(verb, "net.csv", "--flows", "flows.csv", "--report", "page.html")
    assert (
        done.returncode == 0 and "every flow gets through" in (tmp_path / "page.html").read_text()
    )


def test_a_deaf_node_is_ruled_out_and_its_packets_still_load_the_relay(read):
    text = trace((0, "sr", 1), (0, "rg", 1), (1, "rg", 1), stop=2)
    network = read(f"{text}\n2020-01-01T01:00:00,s,r,11,-60,1", "net.k7")
    result = wf.plan(network, flows=wf.Flows([("s", "g", 0.01)], tries=2))
    delivery = result.carried.delivery
    assert result.status == "relaxed" and delivery.delivered[0] == delivery.arrived[0] > 0
