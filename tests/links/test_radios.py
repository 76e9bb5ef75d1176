import itertools

import numpy as np
import pytest

import wavefair as wf

STAR = wf.Network.from_links([("hub", leaf) for leaf in range(4)])
TWINS = wf.Network.from_links(
    [("a", "b"), ("b", "a"), ("a", "b")],
    weights=[1, 2, 1],
    radios=[("n", "n"), ("s", "s"), ("n", "n")],
)


def random_network(seed):
    rng = np.random.default_rng(seed)
    pairs = [tuple(rng.choice(5, 2, replace=False).tolist()) for _ in range(7)]
    rssi = {pair: rng.uniform(-95, -60) for pair in itertools.permutations(range(5), 2)}
    names = rng.choice(["n", "s"], (7, 2))
    return wf.Network.from_links(pairs, weights=rng.integers(1, 9, 7), radios=names, rssi_dbm=rssi)


def best_slot(network, channels, two_hop):
    """Try every slot, from the rules as the manual states them."""
    radios = [
        set(zip(*each, strict=True)) for each in zip(network.link_ends, network.radios, strict=True)
    ]
    near = [
        {node for other in network.link_ends if set(other) & set(ends) for node in other}
        for ends in network.link_ends
    ]

    def clash(slot, a, b):
        is_near = two_hop and near[a] & set(network.link_ends[b])
        return radios[a] & radios[b] or (slot[a] == slot[b] and is_near)

    return max(
        network.weights[active].sum()
        for slot in itertools.product(range(-1, channels), repeat=network.num_links)
        for active in [[link for link, channel in enumerate(slot) if channel >= 0]]
        if not any(clash(slot, *pair) for pair in itertools.combinations(active, 2))
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("model", "channels"), [("shared-node", 1), ("two-hop", 1), ("two-hop", 2)]
)
def test_the_best_slot_on_named_radios_equals_brute_force(seed, model, channels):
    network = random_network(seed)
    frame = wf.plan(network, min_share=0, interference=model, channels=channels)
    assert frame.throughput == best_slot(network, channels, model == "two-hop")


@pytest.mark.parametrize("seed", range(6))
def test_the_best_slot_on_counted_radios_equals_brute_force(seed):
    named = random_network(seed)
    network = wf.Network.from_links(named.link_ends, weights=named.weights)
    best = max(
        network.weights @ active
        for active in itertools.product([False, True], repeat=network.num_links)
        if np.bincount(network.ends[list(active)].ravel()).max(initial=0) <= 2
    )
    frame = wf.plan(network, min_share=0, radios=2)
    assert frame.throughput == best <= frame.upper_bound + 1e-9


@pytest.mark.parametrize("model", ["two-hop", "measured"])
def test_a_nodes_radios_conflict_on_one_channel(model):
    rssi = dict.fromkeys([("hub", 0), (0, "hub"), ("hub", 1), (1, "hub")], -50)
    network = wf.Network.from_links([("hub", 0), ("hub", 1)], rssi_dbm=rssi)
    for channels in 1, 2:
        options = {"min_share": 0, "radios": 2, "interference": model, "channels": channels}
        assert wf.plan(network, **options).throughput == channels
    both = wf.Transmissions(1, np.zeros(2, int), np.arange(2), np.zeros(2, np.int8))
    assert wf.check(network, both, **options).collisions == 2


@pytest.mark.parametrize("verb", [wf.plan, wf.schedule])
def test_counted_radios_share_a_hubs_links(verb):
    result = verb(STAR, min_share=0.5, radios=2)
    assert result.status == "met" and result.throughput == 2
    assert sorted(each["source_radio"] for each in result.to_dict()["radios"]) == list("0011")
    assert wf.check(STAR, result.transmissions, min_share=0.5, radios=2).ok
    assert not wf.check(STAR, result.transmissions, min_share=0.5).ok
    assert verb(STAR, min_share=0.6, radios=2).reason == "overloaded"


def test_a_proof_holds_for_every_way_to_deal_out_the_links():
    three = STAR.subset([0, 1, 2])
    result = wf.plan(three, min_share=0.6, radios=2)
    assert (result.status, result.reason) == ("missed", None)
    assert result.diagnosis.max_common_share == pytest.approx(2 / 3)


def test_a_bottleneck_names_its_radio():
    network = wf.Network.from_links(STAR.link_ends, radios=[("n", "")] * 3 + [("s", "")])
    [place] = wf.diagnose(network, min_share=0.4).bottlenecks
    assert (place.nodes, place.description) == (("hub",), "radio n of node hub, with 3 links")


def test_links_that_join_two_nodes_stay_apart_and_carry_a_flow_together():
    assert TWINS.link_ids == (("a", "b", "n", "n"), ("b", "a", "s", "s"))
    flows = wf.Flows([("a", "b", 2.9)])
    frame = wf.plan(TWINS, flows=flows)
    assert frame.status == "met" and frame.carried.traffic.max_demand == pytest.approx(3)
    assert wf.check(TWINS, frame.transmissions, flows=flows, routes=frame.carried.next_hops).ok
    assert wf.schedule(TWINS, flows=flows).status == "met"


@pytest.mark.parametrize("ending", ["csv", "json"])
@pytest.mark.parametrize("network", [TWINS, STAR])
def test_radios_survive_the_files(tmp_path, network, ending):
    wf.write_network(network, path := tmp_path / f"net.{ending}")
    read = wf.read_network(path)
    frame = wf.plan(read, min_share=0.5, radios=2)
    wf.write_schedule(frame, path := tmp_path / f"frame.{ending}")
    checked = wf.check(read, wf.read_schedule(path, read), min_share=0.5, radios=2)
    assert checked.ok and checked.throughput == frame.throughput == (3 if network is TWINS else 2)
    assert checked.network.radios.tolist() == frame.network.radios.tolist()
    assert not wf.plan(read, min_share=0.5, radios=2, start=wf.read_start(path, read)).changed_nodes


def test_a_table_of_nodes_gives_counts(tmp_path):
    wf.write_network(STAR, tmp_path / "net.csv")
    (tmp_path / "nodes.csv").write_text("ID;Radios\nhub;3\n0;\n")
    network = wf.read_network(tmp_path / "net.csv", nodes=tmp_path / "nodes.csv")
    wf.write_network(network, tmp_path / "net.json")
    assert wf.plan(wf.read_network(tmp_path / "net.json"), min_share=0).throughput == 3


def test_a_scheduler_deals_new_links_out_too():
    scheduler = wf.Scheduler(STAR, min_share=0, radios=2)
    scheduler.add_links([("hub", 9)])
    assert scheduler.step().active.sum() == 2


def named(*radios):
    return wf.Network.from_links([("g", "a"), ("g", "b")], radios=[(each, "") for each in radios])


def test_a_schedule_on_other_radios_has_lost_a_link_and_is_repaired(tmp_path):
    wf.write_schedule(wf.plan(named("n", "s"), min_share=0.5), path := tmp_path / "frame.csv")
    assert "0,0,g,a,n,\n" in path.read_text()
    moved = named("e", "s")
    assert [link[:2] for link in wf.read_schedule(path, moved).vanished] == [("g", "a")]
    assert wf.plan(moved, min_share=0.5, start=wf.read_start(path, moved)).changed_nodes == (
        "g",
        "a",
    )


def test_a_repair_follows_the_loss_of_a_radio():
    before = wf.plan(TWINS, min_share=0.5)
    assert wf.plan(wf.Network.from_links([("a", "b")]), start=before).changed_nodes == ("a", "b")
    before = wf.plan(STAR, min_share=0.25, radios=4)
    after = wf.plan(STAR, min_share=0.25, radios=2, start=before)
    assert after.status == "met" and "hub" in after.changed_nodes
    with pytest.raises(wf.InputError, match="more radios than node hub"):
        wf.check(STAR, before.transmissions, radios=2)


def test_tsch_refuses_several_radios():
    with pytest.raises(wf.InputError, match="one radio"):
        wf.Tsch().plan(STAR, radios=2)
