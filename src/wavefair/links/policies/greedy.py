"""The best policy without learning."""

import numpy as np

from wavefair.core.errors import InputError, check_count, check_number
from wavefair.core.types import Floats, Ints
from wavefair.links.interference import Interference
from wavefair.links.local import elect
from wavefair.links.policies.base import Slot
from wavefair.links.search import SlotSearch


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
        self._rounds = local_rounds and check_count("local_rounds", local_rounds, most=1000)
        if local_rounds == 0:
            raise InputError("local_rounds is 0; links need at least 1 round to avoid collisions.")

    def start(self, interference: Interference, rng: np.random.Generator) -> None:
        if self._rounds is None:
            self._search = SlotSearch(interference, rng)
        elif interference.is_summed:
            raise InputError(
                "Summed interference reaches past a link's neighbours, so it has no local mode. "
                "Leave out the local rounds, or use two-hop or range interference."
            )
        self._standing = 1 / (1 + interference.degree)

    def decide(self, slot: Slot) -> Ints:
        return self._decode(slot.values, slot)

    def _decode(self, scores: Floats, slot: Slot) -> Ints:
        if self._rounds is None:
            return self._search.improve(slot.previous, scores, effort=self._effort)
        ties = 1 + 0.01 * slot.rng.random((slot.interference.channels, len(scores)))
        return elect(slot.interference, (scores * self._standing * ties).ravel(), self._rounds)
