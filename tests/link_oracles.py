"""Slow, plain answers about small networks, which share no code with the product."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

import wavefair as wf


class Case:
    """A small network, its radio options, and the rule of a slot written out in full."""

    def __init__(self, seed, max_links=8, models=None):
        rng = np.random.default_rng(seed)
        self.model = rng.choice(models or ["shared-node", "two-hop", "range", "measured", "graph"])
        self.channels = int(rng.choice([1, 1, 2]))
        self.directed = bool(rng.random() < 0.3)
        nodes = int(rng.integers(3, max(5, max_links)))
        self.radio = {"channels": self.channels}
        self.positions = dict(enumerate(rng.uniform(0, 10, (nodes, 2))))
        pairs = list(itertools.permutations(range(nodes), 2))
        links = [pairs[i] for i in rng.permutation(len(pairs))[: rng.integers(2, max_links + 1)]]
        self.rssi = {pair: rng.uniform(-82, -70) for pair in pairs if rng.random() < 0.8}
        for a, b in links:
            self.rssi[a, b], self.rssi[b, a] = rng.uniform(-70, -64, 2)
        weights = rng.integers(1, 5, len(links)) if rng.random() < 0.5 else 1
        if self.model == "graph":
            self.conflicts = {(min(p), max(p)) for p in links}
            self.network = wf.Network.from_conflicts(nodes, list(self.conflicts))
        else:
            self.network = wf.Network.from_links(
                links,
                weights=weights,
                directed=self.directed,
                positions_m=self.positions,
                rssi_dbm=self.rssi,
            )
            self.radio["interference"] = str(self.model)
            if self.model == "range":
                self.radio["interference_range_m"] = 3.0
        self.links = self.network.link_ids

    def __repr__(self):
        return f"Case({self.links}, {self.radio}, directed={self.directed})"

    def succeeds(self, link, channel):
        if channel[link] < 0:
            return False
        others = [i for i, c in enumerate(channel) if c >= 0 and i != link]
        same = [self.links[i] for i in others if channel[i] == channel[link]]
        mine = self.links[link]
        if self.model == "graph":
            return not any((min(mine, o), max(mine, o)) in self.conflicts for o in same)
        if any(set(mine) & set(self.links[i]) for i in others):
            return False
        if self.model == "measured":
            return all(self._sinr(a, b, same) >= 10**0.3 for a, b in self._ways(mine))
        return not any(self._conflict(mine, other) for other in same)

    def slots(self):
        """Every collision-free set of links, as rows of 0 and 1."""
        found = set()
        for channel in itertools.product(range(-1, self.channels), repeat=len(self.links)):
            if all(c < 0 or self.succeeds(i, channel) for i, c in enumerate(channel)):
                found.add(tuple(int(c >= 0) for c in channel))
        return np.array(sorted(found))

    def best_frame(self, required, slots):
        """The most throughput of any frame that gives each link its slots, or None."""
        sets = self.slots()
        rows = [
            LinearConstraint(sets.T, lb=required),
            LinearConstraint(np.ones(len(sets)), ub=slots),
        ]
        answer = milp(-(sets @ self.network.weights), constraints=rows, integrality=1)
        return -answer.fun / slots if answer.success else None

    def _ways(self, link):
        return [link] if self.directed else [link, link[::-1]]

    def _conflict(self, one, other):
        if self.model == "two-hop":
            return any(set(g) & set(one) and set(g) & set(other) for g in self.links)
        return self.model == "range" and any(
            math.dist(self.positions[sender], self.positions[receiver]) <= 3
            for first, second in [(one, other), (other, one)]
            for sender, _ in self._ways(first)
            for _, receiver in self._ways(second)
        )

    def _sinr(self, sender, receiver, others):
        def power(source):
            return 10 ** (self.rssi.get((source, receiver), -math.inf) / 10)

        loudest = (max(power(source) for source, _ in self._ways(other)) for other in others)
        return power(sender) / (1e-10 + sum(loudest))


seeds = st.integers(0, 10**6)


def ring(size):
    return wf.generate_network("ring", links=size)


def star(size):
    return wf.generate_network("star", links=size)


def run(scheduler, slots):
    """Return (slots, links): who transmitted."""
    return np.array([scheduler.step().active for _ in range(slots)])


def longest_waits(served):
    """Return the longest run of False in each column."""
    runs = ("".join("x" if each else "." for each in column).split("x") for column in served.T)
    return np.array([max(map(len, gaps)) for gaps in runs])
