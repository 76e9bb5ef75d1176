"""The packet replay and the policies for queues, against plain Python."""

import csv
from collections import Counter, defaultdict, deque

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from link_oracles import Case, seeds
from packet_cases import fresh_network, star_queue, study_case, study_figures

import wavefair as wf

POLICIES = ["learned", "max-weight", "backpressure", "backpressure-shared", "longest-queue"]


def random_traffic(case, seed, slots):
    rng, nodes = np.random.default_rng(seed), list(case.network.nodes)
    listed = [(*(nodes[i] for i in rng.permutation(len(nodes))[:2]), 0.1) for _ in range(3)]
    arrivals = np.column_stack([rng.integers(end, size=25) for end in (slots, 3, 5)])
    return listed, arrivals


@given(seeds)
@pytest.mark.kernels
def test_moves_conserve_packets_and_take_one_hop_a_slot(tmp_path_factory, seed):
    case, path = (
        Case(seed, 12, ["shared-node", "two-hop", "range", "measured"]),
        tmp_path_factory.mktemp("p") / "p.csv",
    )
    listed, arrivals = random_traffic(case, seed, 40)
    options = {"policy": POLICIES[seed % 5], "slots": 60, "keep_moves": True, **case.radio}
    result = wf.schedule(case.network, flows=wf.Flows(listed, arrivals=arrivals), **options)
    wf.write_packets(result, path)
    moves = [tuple(map(int, row)) for row in list(csv.reader(path.open()))[1:]]
    held, delivered, delay = Counter(), np.zeros(3), np.zeros(3)
    sent = result.transmissions.to_dense(case.network.num_links)
    for slot in range(60):
        for _, flow, packets in arrivals[arrivals[:, 0] == slot]:
            held[listed[flow][0], flow] += packets
        now, carried = [move for move in moves if move[0] == slot], Counter()
        for _, source, target, flow, packets in now:
            held[source, flow] -= packets
            carried[source, target] += packets
            assert held[source, flow] >= 0
        for (source, target), packets in carried.items():
            link = case.network.link_index[source, target]
            assert (
                sent[slot, link]
                and packets <= case.network.weights[link]
                and (target, source) not in carried
            )
        for flow in range(3):
            delay[flow] += sum(count for (_, each), count in held.items() if each == flow)
        for _, _, target, flow, packets in now:
            delay[flow] += packets
            delivered[flow] += packets * (target == listed[flow][1])
            held[target, flow] += packets * (target != listed[flow][1])
    delivery, is_done = (
        result.carried.delivery,
        delivered == np.bincount(arrivals[:, 1], arrivals[:, 2], 3),
    )
    assert result.collisions == 0 and delivery.delivered.tolist() == delivered.tolist()
    assert delivery.total_delay[is_done].tolist() == delay[is_done].tolist()
    assert (delivery.waiting >= 0).all() and not delivery.dropped[
        result.carried.traffic.program.is_routed
    ].any()


@given(seeds)
@pytest.mark.kernels
def test_a_frame_replays_as_in_plain_python(seed):
    rng = np.random.default_rng(seed)
    parent = {node: int(rng.integers(node)) for node in range(1, 9)}
    network = wf.Network.from_links(parent.items(), weights=rng.integers(1, 4, 8))
    frame = wf.plan(network, slots=9, seed=seed).transmissions
    arrivals = np.column_stack(
        [rng.permutation(80)[:40], rng.integers(8, size=40), rng.integers(1, 4, 40)]
    )
    flows = wf.Flows([(node, 0, 0.001) for node in parent], arrivals=arrivals, queue=5, deadline=12)
    delivery = wf.check(network, frame, flows=flows).carried.delivery

    queues, delays, dropped, longest = defaultdict(deque), defaultdict(list), np.zeros(8), Counter()

    def enqueue(node, packet):
        if len(queues[node]) < 5:
            queues[node].append(packet)
            longest[node] = max(longest[node], len(queues[node]))
        else:
            dropped[packet[0]] += 1

    for slot in range(delivery.slots):
        for _, flow, packets in arrivals[arrivals[:, 0] == slot]:
            for _ in range(packets):
                enqueue(flow + 1, (flow, slot))
        for link in frame.link[frame.slot == slot % 9]:
            for _ in range(min(int(network.weights[link]), len(queues[link + 1]))):
                flow, born = packet = queues[link + 1].popleft()
                enqueue(parent[link + 1], packet) if parent[link + 1] else delays[flow].append(
                    slot - born + 1
                )
    assert delivery.dropped.tolist() == dropped.tolist()
    assert delivery.total_delay.tolist() == [sum(delays[flow]) for flow in range(8)]
    assert delivery.on_time.tolist() == [
        sum(each <= 12 for each in delays[flow]) for flow in range(8)
    ]
    assert delivery.nodes.longest_queue.tolist() == [longest[node] for node in network.nodes]
    for flow in (flow for flow in range(8) if delays[flow]):
        assert delivery.p99_delay[flow] == np.percentile(delays[flow], 99, method="inverted_cdf")


@pytest.mark.parametrize("weight", [1, 500])
def test_losses_and_retries_follow_their_closed_form(weight):
    network = wf.Network.from_links([("a", "b")], weights=weight, delivery=0.5)
    flows = wf.Flows([("a", "b", 0.05 * weight)], tries=3)
    delivery = wf.schedule(
        network, flows=flows, slots=40_000 if weight == 1 else 400
    ).carried.delivery
    assert delivery.dropped / delivery.arrived == pytest.approx(1 / 8, abs=0.02)
    assert delivery.mean_delay == pytest.approx((1 / 2 + 2 / 4 + 3 / 8) / (7 / 8), abs=0.06)


@pytest.mark.parametrize(("pattern", "variance"), [("even", 0), ("poisson", 1), ("bursty", 10)])
def test_arrivals_have_their_mean_and_their_variance(pattern, variance):
    star = wf.generate_network("star", links=400)
    flows = wf.Flows(gateways=["0"], demand=0.5, pattern=pattern)
    arrived = wf.schedule(star, flows=flows, slots=400).carried.delivery.arrived
    assert arrived.mean() == pytest.approx(200, rel=0.04)
    assert arrived.var() / 200 == pytest.approx(variance, rel=0.25, abs=0.01)


@pytest.mark.parametrize("policy", ["learned", "backpressure"])
def test_later_arrivals_change_no_earlier_slot(policy):
    network, options, _ = study_case(fresh_network(3, 30), 3)
    flows = options.pop("flows")
    later = np.vstack([flows.arrivals[flows.arrivals[:, 0] < 50], [[50, 0, 900]]])
    first, second = (
        wf.schedule(
            network, flows=wf.Flows(flows.listed, arrivals=each), slots=80, policy=policy, **options
        ).transmissions.to_dense(network.num_links)
        for each in (flows.arrivals, later)
    )
    assert np.array_equal(first[:50], second[:50]) and not np.array_equal(first, second)


def test_the_default_has_far_less_delay_than_backpressure():
    cases = [study_case(fresh_network(seed, 100), seed) for seed in range(5)]
    ours, theirs = (
        np.mean(
            [
                study_figures(wf.schedule(n, policy=policy, **o).carried.delivery, b)
                for n, o, b in cases
            ],
            0,
        )
        for policy in ("learned", "backpressure")
    )
    assert ours[0] <= 0.4 * theirs[0] and ours[1] <= theirs[1] and (ours[2:4] >= theirs[2:4]).all()


def test_queues_stay_short_at_95_percent_of_what_any_routes_carry():
    network, gateways = fresh_network(5, 60), [0, 1, 2]
    most = wf.route_traffic(network, gateways=gateways, demand=1).max_demand
    flows = wf.Flows(gateways=gateways, demand=0.95 * most, pattern="poisson")
    result = wf.schedule(network, flows=flows, slots=10_000)
    assert result.status == "met" and result.carried.delivery.waiting.sum() < 300
    assert (
        wf.schedule(network, flows=flows, slots=10_000, policy="longest-queue").status == "missed"
    )


def test_single_hop_queues_on_a_star_are_short():
    assert np.mean([star_queue(seed) for seed in range(30)]) <= 0.96
    assert np.mean([star_queue(seed, "longest-queue") for seed in range(30)]) == pytest.approx(
        1.18, abs=0.06
    )


def test_links_keep_their_minimums_beside_traffic():
    network = wf.Network.from_links(nx.path_graph(5).edges)
    for make in wf.schedule, wf.plan:
        result = make(network, flows=wf.Flows([(0, 2, 0.3)]), min_share=0.2)
        assert result.status == "met" and result.shares.min() >= 0.2
