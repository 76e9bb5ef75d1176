"""The scheduling problems that the default link policy trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wavefair.core.multipliers import DualRule
from wavefair.core.types import Floats
from wavefair.links.model.generator import generate_network
from wavefair.links.model.network import Network
from wavefair.links.online.policies.greedy import Greedy
from wavefair.links.radio.interference import RadioOptions
from wavefair.links.results.diagnosis import diagnose
from wavefair.links.results.result import LinkResult
from wavefair.links.verbs.schedule import schedule
from wavefair.training.graphs import TRAINING_SEEDS

SLOTS = 200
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
    radio: RadioOptions
    rates: Floats | None
    seed: int
    has_local_mode: bool

    def eased(self) -> "Episode":
        """Lower the minimums to what a few rounds of messages can meet."""
        return replace(self, shares=0.6 * self.shares)

    def run(self, policy: Greedy) -> LinkResult:
        policy.rule = DualRule(plans=False)  # a planned frame would hide what the policy does
        return schedule(
            self.network,
            min_share=self.shares,
            slots=SLOTS,
            seed=self.seed,
            policy=policy,
            rates=self.rates,
            **self.radio,
        )


def reward(result: LinkResult) -> float:
    """Log throughput, less a cost for links below their grant: 1% of them cost 2.6%."""
    short = np.mean(result.successes < result.granted)
    return float(np.log(result.throughput + 1e-12) - np.log1p(30 * short) / 10)


def draw_episode(
    rng: np.random.Generator, networks: Sequence[Network] = (), radio: RadioOptions | None = None
) -> Episode:
    """Draw minimums and rates, on one of `networks` or else on a generated network."""
    if networks:
        network, radio = networks[int(rng.integers(len(networks)))], radio or {}
    else:
        network, radio = _draw_network(rng)
    count = network.num_links
    diagnosis = diagnose(network, **radio)
    shares = diagnosis.max_common_share * np.full(count, rng.uniform(0.25, 0.95))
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
    return Episode(network, shares, radio, rates, seed, not diagnosis.interference.is_summed)


def _draw_network(rng: np.random.Generator) -> tuple[Network, RadioOptions]:
    family = str(rng.choice(list(_FAMILIES), p=list(_FAMILIES.values())))
    links = int(rng.integers(10, 60) if family in ("complete", "star") else rng.integers(150, 450))
    network = generate_network(family, links=links, seed=TRAINING_SEEDS + int(rng.integers(2**29)))
    match rng.choice(3, p=[0.6, 0.3, 0.1]):
        case 1:
            network = network.with_values(weights=rng.uniform(0.1, 1, network.num_links))
        case 2:
            network = network.with_values(weights=rng.lognormal(0, 1, network.num_links))
    radio: RadioOptions = {}
    draw = rng.random()
    if draw < 0.08 and network.positions_m is not None:
        radio = {"interference": "range", "interference_range_m": rng.uniform(0.8, 1.6)}
    elif draw < (0.15 if family == "barabasi-albert" else 0.35):
        radio = {"interference": "two-hop"}
    if radio and rng.random() < 0.2:
        radio["channels"] = int(rng.integers(2, 4))
    return network, radio
