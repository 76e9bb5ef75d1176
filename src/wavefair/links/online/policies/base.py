"""What a link policy is, and what it sees."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from wavefair.core.kernel import lean_kernel
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.radio.interference import Interference

_SAME = np.ones(1)


class Slot(NamedTuple):
    """All that a policy knows when it decides. Each array has one entry per link.

    Attributes
    ----------
    number
        The slot, counted from 0.
    weights
        This slot's rates, divided by the largest. In local mode they are not divided.
    multipliers
        Rise while a link is behind its minimum.
    urgency
        Rises as a link's wait runs out, or its node or clique has few slots to spare.
    pace
        The share of the remaining slots that the link still needs.
    chance
        How often the link's transmissions arrive; 0 if it is unavailable or seems dead.
    previous
        The last slot's channels, `IDLE` for the silent links.
    minimums_first
        False when a slack cost trades minimums for throughput, at the multipliers' exact prices.
    planned
        Where minimums are tight: the channels of a valid slot with every link that cannot wait.
    has_queues
        Whether the weights say what waiting packets are worth.
    """

    number: int
    weights: Floats
    multipliers: Floats
    urgency: Floats
    pace: Floats
    chance: Floats
    previous: Ints
    minimums_first: bool
    interference: Interference
    rng: np.random.Generator
    planned: Ints | None = None
    has_queues: bool = False

    @property
    def available(self) -> Bools:
        return self.chance > 0

    @property
    def values(self) -> Floats:
        """What a transmission of each link is worth now."""
        return self.values_at(_SAME)

    def values_at(self, gain: Floats) -> Floats:
        """The same with a factor on the multipliers: one for all, or one for each link."""
        values = np.empty(len(self.weights))
        _value(self.weights, self.multipliers, gain, self.chance, self.urgency, values)
        return values


@lean_kernel
def _value(
    weights: Floats,
    multipliers: Floats,
    gain: Floats,
    chance: Floats,
    urgency: Floats,
    values: Floats,
) -> None:
    for link in range(len(values)):
        worth = weights[link] + gain[link if len(gain) > 1 else 0] * multipliers[link]
        # A deadline is no less near for a lossy link.
        values[link] = worth * chance[link] + urgency[link] * (chance[link] > 0)


class Policy(Protocol):
    """Decides one slot at a time.

    A policy may also have:

    - ``name``, for results;
    - ``start(interference, rng)``, called before the first slot and when the network changes;
    - ``rule``, a `DualRule` for its multipliers;
    - ``own_successes``, an array that updates the multipliers in place of real successes.
      The score always counts real ones.
    """

    def decide(self, slot: Slot) -> ArrayLike:
        """Return booleans (transmit on channel 0), or signed integer channels with -1 for idle."""


def on_random_channels(transmits: Bools, slot: Slot) -> Ints:
    """Give each transmitting link a channel, for the policies that know of only one."""
    channels = slot.interference.channels
    chosen = slot.rng.integers(channels, size=len(transmits)) if channels > 1 else 0
    return np.where(transmits, chosen, IDLE).astype(np.int8)
