"""Give links their radios, where the user only says how many each node has."""

from collections.abc import Iterator

import numpy as np

from wavefair.core.types import Floats
from wavefair.links.model.minimums import relative_weights
from wavefair.links.model.network import Network
from wavefair.links.model.radios import balanced, open_ends, with_counts
from wavefair.links.proofs.bound import pooled_bound
from wavefair.links.proofs.capacity import pooled_groups
from wavefair.links.radio.interference import Interference, interference_of
from wavefair.links.radio.options import RadioOptions
from wavefair.links.traffic.flows import Flows
from wavefair.links.traffic.traffic import Traffic

_TRIES, _WORK = 12, 20_000  # assignments, and those times links


def interference_for(
    network: Network, shares: Floats, flows: Flows | None, radio: RadioOptions
) -> Interference:
    """Build the interference, with each link on the radio that suits its minimum or its traffic."""
    network = with_counts(network, radio.radios)
    interference = interference_of(network, radio)
    if not open_ends(network).any():
        return interference
    rebuild = interference.rebuilt
    if flows is None:
        weights = relative_weights(network.weights)
        if pooled_groups(interference).loads(shares).max() >= 1:
            return rebuild(balanced(network, shares))
        best = pooled_bound(interference, shares).shares
        # Minimums come first, so they must fit before the throughput gets a say.
        for loads in (best, (best + 3 * shares) / 4, shares):
            interference = rebuild(balanced(network, loads + 1e-9 * weights))
            if interference.links.at_node.sums(shares).max() <= 1 + 1e-9:
                break
        return interference
    best_scale, traffic = 0.0, Traffic(interference, flows, shares)
    if not traffic.largest_demand:
        return rebuild(balanced(network, traffic.floor))
    for loads in _loads_to_try(traffic):
        trial = Traffic(rebuild(balanced(network, loads)), flows, shares)
        if trial.program.reached > best_scale:
            interference, best_scale = trial.interference, trial.program.reached
        if best_scale >= 0.995 * traffic.max_scale:
            break
    return interference


def _loads_to_try(traffic: Traffic) -> Iterator[Floats]:
    """Yield the links' airtime with each node's radios pooled: first as it is, then shaken."""
    pooled, rng = traffic.pooled, np.random.default_rng(0)
    loads = traffic.arcs.by_link(pooled.airtime(pooled.leanest(pooled.reached))).sum(axis=0)
    loads = np.maximum(loads * min(pooled.reached, 1e9), traffic.floor)
    for turn in range(int(np.clip(_WORK // len(loads), 1, _TRIES))):
        yield loads * rng.uniform(1 - 0.5 * (turn > 0), 1, len(loads)) + 1e-6 * rng.random(
            len(loads)
        )
