"""FPLinQ (Shen and Yu, 2017): fractional programming on each slot's weighted sum rate."""

import numpy as np

from wavefair.core.types import Ints
from wavefair.links.online.policies.base import Policy, Slot, on_random_channels
from wavefair.links.radio.interference import Interference
from wavefair.links.radio.neighbours import NeighbourSum
from wavefair.links.solvers.greedy import elect

_NOISE = 0.01  # against a link's own signal of 1
_CROSS_GAIN = 10.0  # from a conflicting link: loud enough that a collision carries next to nothing


class FPLinQ(Policy):
    """Maximises this slot's sum rate, and ignores the minimums."""

    name = "fplinq"

    def __init__(self, *, iterations: int = 100) -> None:
        self._iterations = iterations

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        self._conflicts = NeighbourSum(interference)
        # From an even start, links that look alike would never part.
        self._start = rng.uniform(0.9, 1, interference.network.num_links)

    def decide(self, slot: Slot) -> Ints:
        weights = slot.weights * slot.available
        power = self._start * slot.available
        for _ in range(self._iterations):
            disturbance = _NOISE + _CROSS_GAIN * (self._conflicts @ power).clip(0)
            worth = np.sqrt(weights * (1 + power / disturbance))
            auxiliary = worth * np.sqrt(power) / (power + disturbance)
            harm = auxiliary**2 + _CROSS_GAIN * (self._conflicts @ auxiliary**2).clip(0)
            power = np.minimum(auxiliary * worth / (harm + 1e-30), 1) ** 2
            power[power < 1e-20] = 0  # subnormal numbers are slow
        # Links that look alike part slowly, and may all still be faint: the strongest ones send.
        channel = on_random_channels(weights > 0, slot)
        on_channel = channel == np.arange(slot.interference.channels)[:, None]
        strength = auxiliary * worth / (harm + 1e-30) * self._start
        return elect(slot.interference, (on_channel * strength).ravel(), self._iterations)
