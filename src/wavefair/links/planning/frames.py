"""A frame under search, in which each slot in turn is solved again, given all the others."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import relative_weights
from wavefair.links.model.transmissions import IDLE
from wavefair.links.proofs.capacity import Groups
from wavefair.links.proofs.relaxation import grant
from wavefair.links.radio.interference import Interference
from wavefair.links.solvers.search import SlotSearch

Solve: TypeAlias = Callable[[Floats, Ints], Ints]
"""From each link's value and the slot as it stands, to a slot that is no worse."""

FIRM = 64.0
"""What an owed slot is worth: more than any throughput that it could displace."""

# One stage of a search solves this many slots, and visits this many links and conflicts.
_SOLVES, _WORK = 2400, 200_000_000
_ROUNDS = (8, 300)
_EFFORT = (0.05, 3.0)


class Frame:
    """Minimums come first, then throughput.

    Parameters
    ----------
    required : (num_links,)
        Slots owed to each link.
    deadline
        A `time.monotonic` value at which every stage winds up.

    Attributes
    ----------
    channel : (slots, num_links)
    counts : (num_links,)
        Each link's slots in `channel`.
    rounds
        How many sweeps one stage of the search may take.
    """

    def __init__(
        self,
        interference: Interference,
        groups: Groups,
        required: Ints,
        slots: int,
        seed: int,
        deadline: float = math.inf,
    ) -> None:
        self.interference, self.slots, self.seed, self.deadline = (
            interference,
            slots,
            seed,
            deadline,
        )
        self.required = required * interference.usable
        self.granted, self.groups = grant(interference, groups, required, slots)
        self.worth = relative_weights(interference.network.weights) * interference.usable
        self.rng = np.random.default_rng(seed)
        self.channel = np.full((slots, len(required)), IDLE, np.int8)
        self.counts = np.zeros(len(required))
        self._search = SlotSearch(interference, self.rng)
        passes = _WORK / (self._search.size * slots)
        self.rounds = int(np.clip(min(_SOLVES / slots, passes / _EFFORT[1]), *_ROUNDS))
        self._effort = float(np.clip(passes / self.rounds, *_EFFORT))

    @property
    def is_short(self) -> bool:
        """Whether any link has less than it was granted."""
        return bool((self.counts < self.granted).any())

    @property
    def meets_minimums(self) -> bool:
        return bool((self.counts >= self.required).all())

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def merit(self) -> tuple[int, float, float]:
        """Return the links served, the negated squared shortfalls, and the throughput."""
        shortfall = np.maximum(self.required - self.counts, 0)
        served = int(np.count_nonzero(self.counts * self.required))
        return served, -float(shortfall @ shortfall), float(self.worth @ self.counts)

    def load(self, channel: Ints) -> None:
        """Start again from these slots, followed by empty ones."""
        self.channel[: len(channel)], self.channel[len(channel) :] = channel, IDLE
        self.counts = (self.channel != IDLE).sum(axis=0).astype(np.float64)

    @contextmanager
    def keeping_best(self) -> Iterator[Callable[[], None]]:
        """Let the frame get worse for a while, then go back to the best one that was noted."""
        best, best_merit = self.channel.copy(), self.merit()

        def note() -> None:
            nonlocal best_merit
            if (merit := self.merit()) >= best_merit:
                best[:], best_merit = self.channel, merit

        yield note
        note()
        self.load(best)

    def improved(self, values: Floats, start: Ints) -> Ints:
        """Solve a slot by local search."""
        return self._search.improve(start, values, effort=self._effort)

    def sweep(self, values: Callable[[Floats], Floats], solve: Solve | None = None) -> None:
        """Solve each slot for the values that follow from the other slots' counts."""
        for channel in self.channel:
            self.counts -= channel != IDLE
            channel[:] = (solve or self.improved)(values(self.counts), channel)
            self.counts += channel != IDLE

    def settle(self, rounds: int, solve: Solve | None = None) -> None:
        """Climb the true objective, which never falls here, until it stalls."""
        first_slot = FIRM * 16 * (self.required.max() + 1) * (self.required > 0)

        def values(counts: Floats) -> Floats:
            owed = np.maximum(2 * (self.required - counts) - 1, 0)
            return self.worth + FIRM * owed + first_slot * (counts == 0)

        stalls = 0
        for _ in range(rounds):
            before = self.merit()
            self.sweep(values, solve)
            stalls = 0 if self.merit() > before else stalls + 1
            if self.is_late or stalls > (8 if self.is_short else 1):
                break
