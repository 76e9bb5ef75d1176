"""Links in the direction of their packets. Arc ``link + num_links`` runs against its link."""

import math
from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError
from wavefair.core.types import Floats, Ints
from wavefair.links.radio.interference import Interference

_LEAST_PACKETS, _MOST_PACKETS = 100, 1e6  # that a link sends in a slot, where we size them


class Arcs(NamedTuple):
    """Each array has an entry for each arc.

    Attributes
    ----------
    rate
        The packets that it sends in a slot; 0 if it cannot be used.
    delivery : (num_arcs, hopping channels)
        The part of those that arrives.
    packet
        The size of a packet, in the unit of the weights.
    """

    tail: Ints
    head: Ints
    link: Ints
    rate: Ints
    delivery: Floats
    packet: float

    @property
    def goodput(self) -> Floats:
        """What arrives in a slot, in the unit of the weights."""
        return self.rate * self.packet * self.delivery.mean(axis=1)


def arcs_of(interference: Interference, *, counts_packets: bool = False) -> Arcs:
    """With `counts_packets`, a packet is 1 whatever the weights are."""
    network = interference.network
    ratios = np.ones((network.num_links, 2, 1)) if network.delivery is None else network.delivery
    for link in np.flatnonzero(np.isnan(ratios).any(axis=(1, 2)))[:1].tolist():
        raise InputError(
            f"Link {network.describe_link(link)} has no quality that is a ratio from 0 to 1. "
            "Correct it, or take every link as perfect with `weight='none'`."
        )
    packet = 1.0 if counts_packets else _packet_size(network.weights)
    rate = whole_packets(network.weights, packet) * interference.usable
    delivery = np.concatenate([ratios[:, 0], ratios[:, 1]])
    source, target = network.ends.T
    return Arcs(
        np.concatenate([source, target]),
        np.concatenate([target, source]),
        np.tile(np.arange(network.num_links, dtype=np.int32), 2),
        np.concatenate([rate, rate * (not network.directed)]) * delivery.any(axis=1),
        delivery,
        packet,
    )


def whole_packets(rates: Floats, packet: float) -> Ints:
    return np.minimum(rates / packet * (1 + 1e-9), 2.0**40).astype(np.int64)


def _packet_size(weights: Floats) -> float:
    """Return 1 for whole weights, or else a power of ten at which rounding costs under 1%."""
    fractions = weights[weights % 1 > 0]
    size = min(1.0, 10 ** math.floor(math.log10(fractions.min(initial=1e9) / _LEAST_PACKETS)))
    return float(max(size, 10 ** math.ceil(math.log10((weights.max() or 1) / _MOST_PACKETS))))
