"""The best policy without learning, and the decoder that `learned` shares with it."""

from typing import NamedTuple

import numpy as np

from wavefair.core.errors import InputError, check_count, check_number
from wavefair.core.multipliers import DualRule
from wavefair.core.types import Floats, Ints
from wavefair.links.online.policies.base import Slot
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.local import elect
from wavefair.links.solvers.search import SlotSearch


class Standing(NamedTuple):
    """In local mode, the factors that turn a link's value into its priority."""

    always: Floats
    incumbent: Floats | float
    """For a link that transmitted in the last slot."""
    jitter: Floats | float
    """The width of a random factor, which keeps neighbours from waiting on one another."""


class Greedy:
    """Takes every link that is worth more than those in its way, then swaps along chains.

    Each slot starts from the last, so the search adds up over time.

    Parameters
    ----------
    effort
        The counted work that swaps may take per slot, in passes over the network's conflicts.
    local_rounds
        Decide by this many rounds of messages between conflicting links, in place of the search.
    """

    name = "greedy"

    def __init__(self, *, effort: float = 1.0, local_rounds: int | None = None) -> None:
        self._effort = check_number("effort", effort, least=0)
        if local_rounds is not None:
            check_count("local_rounds", local_rounds, most=1000)
        self._rounds, self.rule = local_rounds, DualRule(plans=local_rounds is None)

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        if self._rounds is None:
            self._search = SlotSearch(interference, rng)
        elif interference.is_summed:
            raise InputError(
                "Summed interference reaches past a link's neighbours, so it has no local mode. "
                "Leave out the local rounds, or use two-hop or range interference."
            )
        self._standing = Standing((1.0 + interference.degree) ** -0.7, incumbent=1.3, jitter=0.4)

    def decide(self, slot: Slot) -> Ints:
        if self._rounds is None:
            start = slot.previous if slot.planned is None else slot.planned
            channel = self._search.improve(start, slot.values, effort=self._effort)
        else:
            standing = self._standing
            on_channel = slot.previous == np.arange(slot.interference.channels)[:, None]
            priority = slot.values * standing.always * np.where(on_channel, standing.incumbent, 1)
            priority *= 1 + standing.jitter * slot.rng.random(priority.shape)
            channel = elect(slot.interference, priority.ravel(), self._rounds)
        self.own_successes = channel >= 0  # neither decoder can collide
        return channel
