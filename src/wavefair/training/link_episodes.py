"""The scheduling problems that the default link policy trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from wavefair.core.multipliers import DualRule
from wavefair.core.types import Floats
from wavefair.links.model.generator import generate_network
from wavefair.links.model.network import Network
from wavefair.links.results.diagnosis import diagnose
from wavefair.links.results.result import LinkResult
from wavefair.links.traffic.flows import Flows
from wavefair.links.verbs.schedule import schedule
from wavefair.training.graphs import TRAINING_SEEDS

SLOTS = 200  # as in the link paper's runs
# Each family's part of the episodes. Those that are most like radio meshes come most often.
_FAMILIES = {
    "paper": 0.28,
    "geometric": 0.25,
    "erdos-renyi": 0.14,
    "barabasi-albert": 0.14,
    "tree": 0.07,
    "grid": 0.06,
    "ring": 0.03,
    "complete": 0.02,
    "star": 0.01,
}


@dataclass(frozen=True, eq=False)
class Episode:
    network: Network
    shares: Floats
    radio: dict[str, Any]
    rates: Floats | None
    seed: int
    slots: int = SLOTS
    flows: Flows | None = None

    def run(self, policy: Any) -> LinkResult:
        if not policy.rule.is_local:
            policy.rule = DualRule(plans=False)  # a planned frame would hide what the policy does
        return schedule(
            self.network,
            min_share=self.shares,
            slots=self.slots,
            seed=self.seed,
            policy=policy,
            rates=self.rates,
            flows=self.flows,
            **self.radio,
        )


def reward(result: LinkResult) -> float:
    """Log throughput, less a cost for links below their grant: 1% of them cost 2.6%.

    With traffic it is minus the log of the mean delay.
    """
    if result.carried is not None:
        return -float(np.log(mean_delay(result)))
    short = np.mean(result.successes < result.granted)
    return float(np.log(result.throughput + 1e-12) - np.log1p(30 * short) / 10)


def mean_delay(result: LinkResult) -> float:
    """Return the mean over flows of their packets' delay. What is left counts the whole run."""
    assert result.carried is not None
    delivery = result.carried.delivery
    total = delivery.total_delay + result.slots * (delivery.arrived - delivery.delivered)
    return float(np.mean((total + 1) / (delivery.arrived + 1)))


def draw_single_slot(rng: np.random.Generator) -> Episode:
    """Draw a random conflict graph with random weights, for one slot from nothing."""
    count = int(rng.integers(60, 140))
    is_conflict = np.triu(rng.random((count, count)) < rng.uniform(1, 12) / count, 1)
    weights = rng.uniform(0, 1, count) if rng.random() < 0.8 else rng.lognormal(0, 0.5, count)
    network = Network.from_conflicts(count, np.argwhere(is_conflict)).with_values(weights=weights)
    return Episode(network, np.zeros(count), {}, None, int(rng.integers(2**31)), slots=1)


def draw_traffic(rng: np.random.Generator, slots: int = SLOTS) -> Episode:
    """Draw steady flows between random nodes of a mesh, at a part of what it can carry."""
    family = rng.choice(["geometric", "paper"])
    seed = int(rng.integers(2**29))
    network = generate_network(
        str(family), links=int(rng.integers(60, 260)), seed=TRAINING_SEEDS + seed
    )
    network = network.with_values(weights=rng.uniform(10, 42, network.num_links).round())
    _, part = connected_components(
        coo_array((network.weights, tuple(network.ends.T)), (network.num_nodes,) * 2),
        directed=False,
    )
    nodes = rng.permutation(np.flatnonzero(part == np.bincount(part).argmax()))
    ends = nodes[: 2 * max(1, int(len(nodes) * rng.uniform(0.15, 0.5)))].reshape(-1, 2).tolist()
    level = rng.uniform(0.3, 1)
    flows = [(network.nodes[a], network.nodes[b], level * rng.uniform(0.2, 1)) for a, b in ends]
    return Episode(
        network, np.zeros(network.num_links), {}, None, seed, slots, Flows(flows, pattern="poisson")
    )


def draw_episode(
    rng: np.random.Generator,
    networks: Sequence[Network] = (),
    radio: dict[str, Any] | None = None,
    *,
    fullest: float = 0.95,
    with_traffic: float = 0.0,
    plain: float = 0.0,
) -> Episode:
    """Draw minimums and rates, on one of `networks` or else on a generated network.

    Minimums are at most `fullest` of the largest common share. The part `with_traffic` of the
    generated episodes have flows in their place. Of the others, the part `plain` have equal
    weights and minimums under shared nodes, where ties make good slots hard to agree on.
    """
    if with_traffic and not networks and rng.random() < with_traffic:
        return draw_traffic(rng)
    if plain and not networks and rng.random() < plain:
        family = rng.choice(["paper", "geometric", "barabasi-albert"], p=[0.7, 0.2, 0.1])
        seed = int(rng.integers(2**29))
        network = generate_network(
            str(family), links=int(rng.integers(150, 350)), seed=TRAINING_SEEDS + seed
        )
        share = diagnose(network).max_common_share * rng.uniform(0.4, fullest)
        return Episode(network, np.full(network.num_links, share), {}, None, seed)
    if networks:
        network = networks[int(rng.integers(len(networks)))]
        radio = radio or {}
    else:
        network, radio = _draw_network(rng)
    count = network.num_links
    diagnosis = diagnose(network, **radio)
    shares = diagnosis.max_common_share * np.full(count, rng.uniform(0.25, fullest))
    match rng.choice(3, p=[0.75, 0.15, 0.1]):
        case 1:
            shares *= rng.uniform(0, 1, count)
        case 2:
            shares *= 0.1
    shares = np.where(np.isnan(network.min_share), shares, network.min_share)
    rates = None
    if rng.random() < 0.12:
        snr = 10 ** rng.uniform(0, 2) * rng.exponential(size=(SLOTS, count))
        rates = network.weights * np.log2(1 + snr)
    seed = int(rng.integers(2**31))
    return Episode(network, shares, radio, rates, seed)


def _draw_network(rng: np.random.Generator) -> tuple[Network, dict[str, Any]]:
    family = str(rng.choice(list(_FAMILIES), p=list(_FAMILIES.values())))
    links = int(rng.integers(10, 60) if family in ("complete", "star") else rng.integers(150, 450))
    network = generate_network(family, links=links, seed=TRAINING_SEEDS + int(rng.integers(2**29)))
    match rng.choice(3, p=[0.6, 0.3, 0.1]):
        case 1:
            network = network.with_values(weights=rng.uniform(0.1, 1, network.num_links))
        case 2:
            network = network.with_values(weights=rng.lognormal(0, 1, network.num_links))
    radio: dict[str, Any] = {}
    draw = rng.random()
    if draw < 0.08 and network.positions_m is not None:
        radio = {"interference": "range", "interference_range_m": rng.uniform(0.8, 1.6)}
    elif draw < (0.15 if family == "barabasi-albert" else 0.35):
        radio = {"interference": "two-hop"}
    if radio and rng.random() < 0.2:
        radio["channels"] = int(rng.integers(2, 4))
    return network, radio
