"""The best policy without learning, and the search that `learned` shares with it."""

import numpy as np

from wavefair.core.errors import check_number
from wavefair.core.types import Ints
from wavefair.links.online.policies.base import Slot
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.search import SlotSearch


class Greedy:
    """Takes every link that is worth more than those in its way, then swaps along chains.

    Each slot starts from the last, so the search adds up over time.

    Parameters
    ----------
    effort
        The counted work that swaps may take per slot, in passes over the network's conflicts.
    """

    name = "greedy"

    def __init__(self, *, effort: float = 1.0) -> None:
        self._effort = check_number("effort", effort, least=0)

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        self._search = SlotSearch(interference, rng)

    def decide(self, slot: Slot) -> Ints:
        start = slot.previous if slot.planned is None else slot.planned
        channel = self._search.improve(start, slot.values, effort=self._effort)
        self.own_successes = channel >= 0  # the search cannot collide
        return channel
