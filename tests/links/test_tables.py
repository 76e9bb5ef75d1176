"""Results as tables, in a notebook and at the prompt."""

import json

import numpy as np
import pytest

import wavefair as wf

PATH = wf.Network.from_links([(1, 2), (2, "007"), ("007", (4, 5))], weights=[6, 54, 12])
FLOWS = wf.Flows([wf.Flow((4, 5), 2, 0.5, deadline=50, id="video")], gateways=[1], demand=0.2)


def test_links_keep_the_users_own_ids_and_their_figures():
    result = wf.plan(PATH, min_share=0.25, slots=4)
    table = result.to_frame()
    assert table.source.tolist() == [1, 2, "007"] and table.target.tolist() == [2, "007", (4, 5)]
    assert table.weight.tolist() == [6, 54, 12]
    assert table.required.tolist() == [1, 1, 1] and table.successes.tolist() == [1, 3, 1]
    assert table.longest_wait.tolist() == [3, 1, 3] and not table.short.any()
    nodes = result.to_frame("nodes")
    assert nodes.links.tolist() == [1, 2, 2, 1] and nodes.airtime.tolist() == [0.25, 1, 1, 0.25]


def test_json_has_the_tables_values_with_ids_as_text_and_no_infinity():
    result = wf.plan(PATH, min_share=0, slots=2)
    first, second, _ = result.to_dict(per_link=True)["per_link"]
    assert first == {
        "source": "1",
        "target": "2",
        "required_share": 0,
        "granted_share": 0,
        "share": 0,
        "longest_wait": None,
    }
    assert json.dumps(second["longest_wait"]) == "0"
    assert result.to_frame().longest_wait.tolist() == [np.inf, 0, np.inf]


def test_with_traffic_the_flows_come_first_and_match_the_json():
    result = wf.schedule(PATH, flows=FLOWS, slots=300)
    table, traffic = result.to_frame(), result.to_dict()["traffic"]
    assert table.equals(result.carried.to_frame("flows"))
    assert table.id[0] == "video" and table.source[0] == (4, 5) and table.target[1] == "*"
    assert list(table) == list(traffic["flows"][0])
    for name in ("delivered", "mean_delay", "met"):
        assert table[name].tolist() == [flow[name] for flow in traffic["flows"]]
    assert [flow["deadline"] for flow in traffic["flows"]] == [50, None, None, None]
    assert table.arrived.sum() == traffic["arrived"] > 0
    queues = [node["longest_queue"] for node in traffic["nodes"]]
    assert result.to_frame("nodes").longest_queue.tolist() == queues


def test_each_radio_has_a_row():
    network = wf.Network.from_links(
        [("hub", "a"), ("hub", "b"), ("hub", "c")],
        radios=[("north", ""), ("north", ""), ("south", "")],
        ids=["x", "y", "z"],
    )
    result = wf.plan(network, min_share=0.5, slots=2)
    hub = result.to_frame("radios").query("node == 'hub'")
    assert hub.radio.tolist() == ["north", "south"]
    assert hub.links.tolist() == [2, 1] and hub.airtime.tolist() == [1, 1]
    assert result.to_frame("links").link.tolist() == ["x", "y", "z"]


def test_check_counts_each_links_collisions_and_a_conflict_graph_has_only_links():
    network = wf.Network.from_conflicts(["p", "q", "r"], [(0, 1)])
    checked = wf.check(network, wf.Transmissions.from_channels([[0, 0, 0], [0, -1, -1]]))
    table = checked.to_frame()
    assert table.link.tolist() == ["p", "q", "r"] and table.collisions.tolist() == [1, 1, 0]
    assert table.short.tolist() == [False, True, False]
    with pytest.raises(wf.InputError, match="links"):
        checked.to_frame("nodes")


def test_a_diagnosis_gives_each_link_its_bottleneck():
    network = wf.Network.from_links([("hub", "a"), ("hub", "b"), ("c", "d")])
    diagnosis = wf.diagnose(network, min_share=0.6)
    table = diagnosis.to_frame()
    assert table.bottleneck_load.tolist() == pytest.approx([1.2, 1.2, np.nan], nan_ok=True)
    assert table.bottleneck[0].startswith("node hub")
    assert diagnosis.summary().startswith("overloaded")
    assert wf.diagnose(network, slots=1).summary().startswith("too_few_slots")
    assert wf.diagnose(network).summary().startswith("no proof")


def test_traffic_gives_each_flow_what_would_fit():
    network = wf.Network.from_links([("a", "g"), ("b", "a"), ("x", "y")])
    table = wf.route_traffic(network, gateways=["g"], demand=0.1).to_frame()
    assert table.max_demand.tolist() == pytest.approx([1 / 3, 1 / 3, 0, 0])
    assert table.stranded.tolist() == [False, False, True, True]


def test_no_name_becomes_markup_in_a_notebook():
    name = "<script>&"
    network = wf.Network.from_links([(name, "g"), (name, "b")])
    frame = wf.plan(network, min_share=0.6, slots=5)
    run = wf.schedule(network, flows=wf.Flows(gateways=["g"], demand=0.1), slots=50)
    checked = wf.check(network, frame.transmissions, min_share=0.6)
    for result in (frame, run, checked, frame.diagnosis, run.carried, run.carried.traffic):
        page = result._repr_html_()
        assert "<td>&lt;script&gt;&amp;</td>" in page and "<script" not in page


def test_every_public_object_prints_as_one_short_line(tmp_path):
    network = wf.generate_network("ring", links=100)
    flows = wf.Flows([(str(node), "0", 0.001) for node in range(1, 9)], tries=3)
    run = wf.schedule(network, flows=flows, slots=100)
    frame = wf.Tsch().plan(network)
    wf.write_schedule(frame, tmp_path / "frame.csv")
    seen = []

    class Silent(wf.Policy):
        def decide(self, slot):
            seen.append(slot)
            return slot.values < 0

    scheduler = wf.Scheduler(network, policy=Silent())
    overloaded = wf.diagnose(network, min_share=0.6)
    expected = [
        (scheduler.step(), "Decision(0 of 100 links active)"),
        (scheduler, "Scheduler(100 links, policy Silent, 1 slot decided)"),
        (seen[0], "Slot(number 0, 100 of 100 links available)"),
        (flows, "Flows(8 listed, 0 gateways, tries 3, even arrivals)"),
        (run.interference, "Interference(shared-node, 100 links, 1 channel)"),
        (overloaded, "Diagnosis(overloaded, 100 bottlenecks)"),
    ]
    for each, text in expected:
        assert repr(each) == text
    for each in (
        run,
        run.carried,
        run.carried.traffic,
        run.carried.delivery,
        run.carried.delivery.nodes,
        run.transmissions,
        run.transmissions.moves,
        network.wires,
        overloaded.bottlenecks[0],
        wf.check(network, frame.transmissions),
        wf.Tsch().slotframe(frame),
        wf.read_start(tmp_path / "frame.csv", network),
    ):
        text = repr(each)
        assert text.startswith(f"{type(each).__name__}(") and len(text) < 80 and "array" not in text
