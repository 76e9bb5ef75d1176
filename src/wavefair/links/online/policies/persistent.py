"""Random access."""

import numpy as np

from wavefair.core.types import Ints
from wavefair.links.online.policies.base import Policy, Slot, on_random_channels
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.greedy import elect


class Persistent(Policy):
    """Each link transmits with probability 1 / (1 + its conflicts), on a random channel.

    That probability gives the most successes where all links have as many conflicts. With
    collision avoidance, a random one of each conflicting pair then backs off.
    """

    def __init__(self, *, avoids_collisions: bool = False) -> None:
        self.name = "p-persistent-ca" if avoids_collisions else "p-persistent"
        self._avoids_collisions = avoids_collisions

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        # A rival is in the way only when it happens to pick the same channel.
        elsewhere = interference.links.rivals.sizes * (1 - 1 / interference.channels)
        self._probability = 1 / (1 + interference.degree - elsewhere)

    def decide(self, slot: Slot) -> Ints:
        draws = slot.rng.random(len(self._probability)) / self._probability
        channel = on_random_channels((draws < 1) & slot.available, slot)
        if not self._avoids_collisions:
            return channel
        on_channel = channel == np.arange(slot.interference.channels)[:, None]
        return elect(slot.interference, (on_channel * (1 - draws)).ravel(), rounds=1)
