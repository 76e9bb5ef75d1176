"""The best policy without learning, and the search that `learned` shares with it."""

import numpy as np

from wavefair.core.errors import check_number
from wavefair.core.types import Floats, Ints
from wavefair.links.online.policies.base import Slot
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.search import SlotSearch

_FIRST_SLOT = 6  # it has no earlier slot to start from, so it gets this many times the effort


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
        return self._searched(slot, slot.values)

    def _searched(self, slot: Slot, values: Floats) -> Ints:
        start = slot.previous if slot.planned is None else slot.planned
        effort = self._effort * (1 if slot.number else _FIRST_SLOT)
        channel = self._search.improve(start, values, effort=effort)
        self.own_successes = channel >= 0  # the search cannot collide
        return channel
