"""The traffic of the published backpressure study, and single-hop queues on a star."""

import numpy as np
from scipy.spatial import KDTree

import wavefair as wf

SLOTS = 1000


def fresh_network(seed, nodes=None):
    """A connected unit-disk network with eight nodes to a disk, as in the study."""
    import networkx as nx

    rng = np.random.default_rng([seed, 0])
    nodes = nodes or int(rng.integers(2, 12)) * 10
    while True:
        pairs = KDTree(rng.uniform(0, np.sqrt(nodes * np.pi / 8), (nodes, 2))).query_pairs(1)
        graph = nx.Graph(sorted(pairs))
        if len(graph) == nodes and nx.is_connected(graph):
            return wf.Network.from_links(graph.edges)


def study_case(network, seed, flows=None):
    """Return the network with its rates, the options of a run, and which flows are bursts."""
    rng, nodes = np.random.default_rng([seed, 1]), network.num_nodes
    count = flows or int(rng.integers(int(0.3 * nodes), int(0.5 * nodes) + 1))
    ends = np.array(network.nodes, object)[rng.permutation(nodes)[: 2 * count]].reshape(-1, 2)
    mean, is_burst = rng.uniform(0.2, 1, count), np.arange(count) % 2 == 1
    early = np.arange(SLOTS)[:, None] < 30
    packets = rng.poisson(np.where(is_burst, 33 * early, 1) * mean)
    weights = rng.uniform(10, 42, network.num_links).round()
    rates = (weights + rng.normal(0, 2, (SLOTS, network.num_links)).clip(-9, 9)).round()
    arrivals = np.column_stack([*np.nonzero(packets), packets[packets > 0]])
    traffic = wf.Flows(
        [(*each, rate) for each, rate in zip(ends, mean, strict=True)], arrivals=arrivals
    )
    return network.with_values(weights=weights), {"flows": traffic, "rates": rates}, is_burst


def study_figures(delivery, is_burst):
    """Mean delay and part delivered, for streams and bursts. A lost packet counts every slot.

    Then the mean delay of the delivered packets alone.
    """
    delay = (
        delivery.total_delay + SLOTS * (delivery.arrived - delivery.delivered)
    ) / delivery.arrived
    part = delivery.delivered / delivery.arrived
    plain = np.nan_to_num(delivery.mean_delay, nan=SLOTS)
    return [each[kind].mean() for each in (delay, part, plain) for kind in (~is_burst, is_burst)]


def star_queue(seed, policy="learned", leaves=30, slots=64):
    """The mean queue left after each slot, with Poisson arrivals and rates around 50."""
    rng, queues, total = np.random.default_rng(seed), np.zeros(leaves + 1), 0
    star = wf.Network.from_conflicts(leaves + 1, [(0, leaf + 1) for leaf in range(leaves)])
    scheduler = wf.Scheduler(star, policy=policy, seed=seed)
    for _ in range(slots):
        queues += rng.poisson(3.5, leaves + 1)
        rates = rng.normal(50, 25, leaves + 1).clip(0, 100).round()
        queues -= np.minimum(queues, rates) * scheduler.step(rates, queues=queues).active
        total += queues.mean()
    return total / slots
