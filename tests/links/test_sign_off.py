"""Deadlines, repairs, upgrades and failures."""

import itertools

import numpy as np
import pytest

import wavefair as wf
from wavefair.links.planning.frames import FrameJob
from wavefair.links.planning.timing import Timing
from wavefair.links.proofs.capacity import basic_groups

CHAIN = [("gw", "a"), ("a", "b"), ("b", "c")]


def chance_of_lateness(cells, slots, deadline, delivery):
    """Follow one packet from each phase, over every outcome of its tries."""
    total = 0
    for phase in range(slots):
        at = np.eye(len(cells) + 1)[0]
        for slot in range(phase, phase + deadline):
            moving = at[:-1] * delivery * [slot % slots in own for own in cells]
            at += np.r_[0, moving] - np.r_[moving, 0]
        total += at[:-1].sum()
    return total / slots


@pytest.mark.parametrize("flow", [("c", "*"), ("*", "c")])
def test_the_search_knows_a_lone_packets_chance_of_lateness(flow):
    network = wf.Network.from_links(CHAIN, delivery=0.8)
    flows = wf.Flows([(*flow, 1e-6)], gateways=["gw"], deadline=14, reliability=0.9, tries=99)
    traffic = wf.Traffic(interference := wf.build_interference(network), flows)
    start = wf.plan(network, flows=wf.Flows(flows.listed, gateways=["gw"]), slots=11).transmissions
    timing = Timing(
        FrameJob(interference, basic_groups(interference)), traffic, traffic.program.trees, start
    )
    timing.sketch(np.array([0.04]))
    timing.polish(np.array([0.04]))
    sent, _ = timing.frame()
    cells = [set(sent.slot[sent.link == link]) for link in range(3)][:: 1 if flow[0] == "*" else -1]
    assert timing.chances[0] == pytest.approx(chance_of_lateness(cells, 11, 14, 0.8), rel=1e-3)
    assert timing.chances[0] < 0.1


@pytest.mark.parametrize("downlink", [0, 0.005])
def test_a_deadline_holds_on_other_draws(downlink):
    network = wf.Network.from_links([*CHAIN, ("gw", "d"), ("d", "b")], delivery=0.9)
    flows = wf.Flows(
        gateways=["gw"], demand=0.01, downlink=downlink, deadline=40, pattern="poisson"
    )
    frame = wf.plan(network, flows=flows, interference="two-hop", channels=2)
    options = {"flows": flows, "routes": frame.carried.next_hops, "interference": "two-hop"}
    assert frame.status == "met"
    assert wf.check(network, frame.transmissions, channels=2, seed=77, **options).ok


@pytest.mark.kernels
def test_hops_follow_each_other_where_that_saves_cells():
    flows = wf.Flows([("c", "gw", 0.001)], deadline=12)
    frame = wf.plan(wf.Network.from_links(CHAIN), flows=flows, slots=10)
    assert frame.status == "met" and len(frame.transmissions) == 3


def test_a_proof_outweighs_a_lucky_run():
    network = wf.Network.from_links(CHAIN[:1], delivery=0.95)
    for seed in range(3):
        result = wf.schedule(network, flows=wf.Flows([("a", "gw", 0.01)], tries=1), seed=seed)
        assert (result.status, result.reason) == ("relaxed", "deadline")


def test_a_run_without_packets_is_not_met():
    flows = wf.Flows([("a", "gw", 1e-9)])
    assert wf.schedule(wf.Network.from_links(CHAIN), flows=flows).status == "missed"


def test_the_last_listed_arrivals_are_judged():
    flows = wf.Flows([("b", "gw", 0.1)], deadline=10, arrivals=[(0, 0, 1), (5000, 0, 900)])
    assert wf.schedule(wf.Network.from_links(CHAIN), flows=flows).status == "missed"


def test_rates_above_the_weights_lift_the_bound():
    network, flows = wf.Network.from_links(CHAIN[:1]), wf.Flows([("a", "gw", 3)])
    assert wf.schedule(network, flows=flows, rates=np.full((500, 1), 5)).status == "met"


@pytest.mark.kernels
def test_check_replays_a_run_once():
    network, flows = wf.Network.from_links(CHAIN), wf.Flows(gateways=["gw"], demand=0.05)
    run = wf.schedule(network, flows=flows)
    checked = wf.check(network, run.transmissions, flows=flows)
    assert checked.ok and checked.carried.delivery.totals() == run.carried.delivery.totals()


@pytest.mark.parametrize("demand", [0.19, 0.3])
def test_a_tsch_frame_near_capacity_fits_the_radios(demand):
    frame = wf.Tsch().plan(
        wf.Network.from_links(CHAIN), flows=wf.Flows(gateways=["gw"], demand=demand)
    )
    assert max(map(len, wf.Tsch().slotframe(frame).cells.values())) <= 32


@pytest.mark.parametrize("seed", range(5))
def test_one_frame_collects_a_tree_as_fast_as_can_be(seed):
    rng, size = np.random.default_rng(seed), 30
    parent = {node: int(rng.integers(node)) for node in range(1, size + 1)}
    branch = {}
    for node, above in parent.items():
        branch[node] = branch.get(above, node)
    bound = max(size, 2 * np.bincount(list(branch.values())).max() - 1)
    flows = wf.Flows(gateways=[0], demand=1e-4, arrivals=[(0, flow, 1) for flow in range(size)])
    frame = wf.plan(wf.Network.from_links(parent.items()), flows=flows)
    assert frame.slots == bound == frame.carried.delivery.mean_delay.max()


def cells_of(result):
    cells = {node: set() for node in result.network.nodes}
    for slot, link, channel in result.transmissions:
        for node in (ends := result.network.link_ends[link]):
            cells[node].add((slot, channel, frozenset(ends)))
    return cells


def altered(network):
    links = network.link_ends
    new = next(
        (a, c)
        for (a, b), (d, c) in itertools.product(links[20:], repeat=2)
        if b == d and a != c and (a, c) not in network.link_index
    )
    return wf.Network.from_links([new, *(pair[::-1] for pair in links[1:])], nodes=network.nodes)


@pytest.mark.parametrize("through_file", [False, True])
@pytest.mark.parametrize("with_flows", [False, True])
def test_a_repair_changes_few_nodes_and_names_them(tmp_path, through_file, with_flows):
    network = wf.generate_network(links=120)
    network = wf.Network.from_links([tuple(map(str, ends)) for ends in network.link_ends])
    options = {"min_share": 0.1, "slots": 20}
    if with_flows:
        options = {"flows": wf.Flows(gateways=[network.link_ends[0][0]], demand=0.002)}
    start = before = wf.plan(network, **options)
    assert wf.plan(network, start=before, **options).changed_nodes == ()
    changed = altered(network)
    if through_file:
        wf.write_schedule(before, tmp_path / "frame.csv")
        start = wf.read_start(tmp_path / "frame.csv", changed)
    after = wf.plan(changed, start=start, **options)
    old, new = cells_of(before), cells_of(after)
    assert after.status == before.status and 0 < len(after.changed_nodes) <= (
        20 if with_flows else 10
    )
    assert set(after.changed_nodes) == {node for node in new if new[node] != old[node]}
    assert (
        wf.check(
            changed, after.transmissions, **{k: options[k] for k in options if k != "slots"}
        ).collisions
        == 0
    )


def test_a_tsch_repair_names_the_nodes_that_lose_spare_cells():
    tsch, links = wf.Tsch(max_cells=5), [(leaf, "hub") for leaf in range(3)]
    before = tsch.plan(wf.Network.from_links(links[:2], nodes=[2]), slots=9)
    after = tsch.plan(wf.Network.from_links(links), start=before)
    old, new = (tsch.slotframe(each).cells for each in (before, after))
    assert set(after.changed_nodes) == {node for node in new if new[node] != old[node]}


def test_a_frame_that_cannot_be_mended_is_planned_anew():
    star = wf.Network.from_links([("hub", leaf) for leaf in range(3)])
    grown = wf.Network.from_links([("hub", leaf) for leaf in range(5)])
    after = wf.plan(grown, start=wf.plan(star))
    assert (after.status, after.slots, len(after.changed_nodes)) == ("met", 5, 6)


def test_the_first_upgrade_adds_what_it_says():
    flows = wf.Flows(gateways=["gw"], demand=0.1)
    upgrades = wf.plan(wf.Network.from_links(CHAIN), flows=flows).carried.upgrades
    # Node a relays 2 and sends 3. With a second radio, b's 1 + 2 and gw's 3 are the limit.
    assert upgrades[0][:2] == ("radio", "a")
    assert upgrades[0][2:] == pytest.approx((1 / 3, 1 / 3 - 1 / 5))
    made = wf.Network.from_links(CHAIN, radio_counts={"a": 2})
    assert wf.plan(made, flows=wf.Flows(gateways=["gw"], demand=1 / 3)).status == "met"


def test_failures_count_stranded_nodes_as_a_loss():
    network = wf.Network.from_links([("gw", "a"), ("a", "b"), ("b", "gw"), ("b", "c")])
    frame = wf.plan(network, flows=wf.Flows(gateways=["gw"], demand=0.1), failures=True)
    found = {each.place: each for each in frame.carried.failures}
    assert frame.carried.failures[0] == ("gateway", "gw", 0, 0, ("a", "b", "c"))
    assert found["b - c"][2:] == (0, pytest.approx(2 / 3), ("c",))
    assert found["b - gw"][2:] == (pytest.approx(1 / 5), 1, ())
