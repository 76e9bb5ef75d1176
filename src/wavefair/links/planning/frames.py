"""A frame under search, in which each slot in turn is solved again, given all the others."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from itertools import chain
from typing import TypeAlias, cast

import numpy as np

from wavefair.core.limits import MAX_LINK_SLOTS
from wavefair.core.types import Bools, Floats, Ints
from wavefair.links.model.minimums import relative_weights
from wavefair.links.model.transmissions import IDLE, Transmissions
from wavefair.links.planning.waits import count_overdue, find_needs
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
_HEAT = 0.7
_LONG_STEP_S = 2.0
_LONGEST = 1_000_000  # slots of a frame whose length is chosen


@dataclass
class Budget:
    """Counted work that the frames of one job share."""

    left: float = 0


@dataclass(frozen=True, eq=False)
class FrameJob:
    """What all frames of one job have in common.

    Attributes
    ----------
    deadline
        A `time.monotonic` value at which every stage winds up.
    reserved, coprime_with
        The empty slots that open each frame, and what its whole length shares no factor with.
    max_cells
        The cells that a node can hold, a reserved one included.
    colouring
        What may be spent on `recolour`.
    """

    interference: Interference
    groups: Groups
    _: KW_ONLY
    seed: int = 0
    deadline: float = math.inf
    reserved: int = 0
    coprime_with: int = 1
    max_cells: float = math.inf
    colouring: Budget = field(default_factory=Budget)

    @property
    def longest(self) -> int:
        return min(_LONGEST, MAX_LINK_SLOTS // self.interference.network.num_links)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def is_hurried(self) -> bool:
        """Whether a step that cannot be cut short may well end past the deadline."""
        return time.monotonic() + _LONG_STEP_S > self.deadline

    def allowed_length(self, least: int) -> int:
        while math.gcd(least, self.coprime_with) != 1:
            least += 1
        return least


class Frame:
    """Minimums come first, then waits, then throughput. `slots` leaves out the reserved ones.

    Each link is owed its `required` slots, and then as many as it takes `for_waits`.

    Attributes
    ----------
    channel : (slots, num_links)
    counts : (num_links,)
        Each link's slots in `channel`.
    max_wait : (num_links,)
        None until waits are to be kept.
    rounds
        How many sweeps one stage of the search may take.
    """

    def __init__(
        self, job: FrameJob, required: Ints, slots: int, *, for_waits: Ints | int = 0
    ) -> None:
        self.interference = interference = job.interference
        self.slots, self.max_wait = slots, cast(Floats | None, None)
        self.required = np.maximum(required, for_waits) * interference.usable
        fit = partial(grant, interference, slots=slots, is_hurried=job.is_hurried)
        self.granted, self.groups = fit(job.groups, required)
        self._first = np.minimum(self.required, 1)
        if (self.required > required).any():
            self._first = np.maximum(self._first, self.granted)
            self.granted, self.groups = fit(self.groups, self.required, first=self._first)
        self.job = replace(job, groups=self.groups)
        self.worth = relative_weights(interference.network.weights) * interference.usable
        self.rng = np.random.default_rng(job.seed)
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
    def is_out_of_time(self) -> bool:
        return self.job.is_out_of_time

    def overdue(self) -> Floats:
        """Return the slots that each link spends past its longest wait."""
        if self.max_wait is None:
            return np.zeros_like(self.counts)
        return count_overdue(self.channel, self.job.reserved, self.max_wait)

    def behind(self) -> Bools:
        """Return whether each link has less than it was granted, or waits too long."""
        return (self.counts < self.granted) | (self.overdue() > 0)

    def merit(self) -> tuple[float, ...]:
        """Return the links served, the shortfalls and the waits negated, and the throughput."""
        shortfall = np.maximum(self.required - self.counts, 0)
        served = np.minimum(self.counts, self._first).sum()
        return (
            served,
            -(shortfall @ shortfall),
            -self.overdue().sum(),
            float(self.worth @ self.counts),
        )

    def transmissions(self, repeats: int = 1) -> Transmissions:
        """Return the reserved slots, then the frame so many times."""
        reserved = np.full((self.job.reserved, len(self.counts)), IDLE, np.int8)
        return Transmissions.from_channels(chain(reserved, *[self.channel] * repeats))

    def load(self, channel: Ints) -> None:
        self.channel[:] = channel
        self.counts = (self.channel != IDLE).sum(axis=0).astype(np.float64)

    @contextmanager
    def keeping_best(self, aims: int | None = None) -> Iterator[Callable[[], None]]:
        """Let the frame get worse for a while, then go back to the best one that was noted.

        Only the first `aims` parts of the merit count.
        """
        best, best_merit = self.channel.copy(), self.merit()[:aims]

        def note() -> None:
            nonlocal best_merit
            if (merit := self.merit()[:aims]) >= best_merit:
                best[:], best_merit = self.channel, merit

        yield note
        note()
        self.load(best)

    def improved(self, values: Floats, start: Ints) -> Ints:
        """Solve a slot by local search."""
        return self._search.improve(start, values, effort=self._effort)

    def fill(self) -> None:
        """Add to each slot the links that fit beside those that it has."""
        self.load(
            np.array(
                [
                    self._search.improve(
                        slot, self.worth + FIRM * len(slot) * (slot != IDLE), effort=0
                    )
                    for slot in self.channel
                ]
            )
        )

    def annealed(self, values: Floats, start: Ints) -> Ints:
        """Solve a slot by a longer search, which may pass through worse slots."""
        found = self._search.improve(start, values, effort=self._effort * self.rounds, heat=_HEAT)
        return max(found, start.copy(), key=lambda slot: values @ (slot != IDLE))

    def sweep(self, values: Callable[[Floats, Floats], Floats], solve: Solve | None = None) -> None:
        """Solve each slot for the values that follow from the other slots' counts, and from
        which links need this slot to keep their waits. Out of time, only empty slots are solved."""
        is_needed: Floats = np.zeros_like(self.counts)
        for slot, channel in enumerate(self.channel):
            if self.is_out_of_time and channel.max() != IDLE:
                continue
            if self.max_wait is not None:
                is_needed = find_needs(self.channel, slot, self.job.reserved, self.max_wait)
            self.counts -= channel != IDLE
            channel[:] = (solve or self.improved)(values(self.counts, is_needed), channel)
            self.counts += channel != IDLE

    def settle(self, rounds: int, solve: Solve | None = None) -> None:
        """Climb the true objective until it stalls."""
        first_slot = FIRM * 16 * (self.required.max() + 1)

        def values(counts: Floats, is_needed: Floats) -> Floats:
            owed = np.maximum(2 * (self.required - counts) - 1, 0)
            return self.worth + FIRM * (owed + is_needed / 4) + first_slot * (counts < self._first)

        stalls = 0
        with self.keeping_best():
            for _ in range(rounds):
                before = self.merit()
                self.sweep(values, solve)
                stalls = 0 if self.merit() > before else stalls + 1
                if self.is_out_of_time or stalls > (8 if self.is_short else 1):
                    break
