"""The best policy without learning, and the search that `learned` shares with it."""

import math
from collections import deque

import numpy as np

from wavefair.core.errors import check_number
from wavefair.core.types import Floats, Ints
from wavefair.links.online.policies.base import Policy, Slot
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.search import SlotSearch

_PATIENCE = 1.25  # passes without a gain, after which a slot of a cycle is left as it is
_LONGEST_CYCLE = 34  # a longer one comes round too seldom to improve
_FIRST_SLOT = 6  # it has no earlier slot to start from, so it gets this many times the effort


class Greedy(Policy):
    """Takes every link that is worth more than those in its way, then swaps along chains.

    Each slot starts from an earlier one, so the search adds up over time.

    Parameters
    ----------
    effort
        The most counted work that swaps take per slot, in passes over the network's conflicts.
    """

    name = "greedy"

    def __init__(self, *, effort: float = 1.0) -> None:
        self._effort = check_number("effort", effort, least=0)
        self._patience = _PATIENCE / max(self._effort, _PATIENCE)

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        self._search = SlotSearch(interference, rng)
        self._cycle: deque[Ints] | None = None

    def decide(self, slot: Slot) -> Ints:
        return self._searched(slot, slot.values)

    def _searched(self, slot: Slot, values: Floats) -> Ints:
        if self._cycle is None:
            self._cycle = deque(maxlen=_cycle_length(slot))
        cycle = self._cycle
        if slot.planned is not None:
            start = slot.planned
        elif 1 < len(cycle) == cycle.maxlen and not slot.has_queues:
            start = cycle[0]
        else:
            start = slot.previous
        effort = self._effort * (1 if slot.number else _FIRST_SLOT)
        patience = 1.0 if start is slot.previous else self._patience
        channel = self._search.improve(start, values, effort=effort, patience=patience)
        cycle.append(channel.copy())
        self.own_successes = channel >= 0  # the search cannot collide
        return channel


def _cycle_length(slot: Slot) -> int:
    """Links that need one slot in n fall into a pattern of n slots, each of which can improve."""
    asked = slot.pace[slot.pace > 0]
    length = math.ceil(1 / np.median(asked)) if len(asked) else 1
    return length if length <= _LONGEST_CYCLE else 1
