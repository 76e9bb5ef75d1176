"""The search for a frame: each slot in turn is solved again, given all the others."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.bound import Bound, linear_bound
from wavefair.links.capacity import Groups
from wavefair.links.exact import Matching, Packing, exact_solver
from wavefair.links.interference import Interference
from wavefair.links.minimums import relative_weights
from wavefair.links.relaxation import grant
from wavefair.links.search import SlotSearch
from wavefair.links.transmissions import IDLE

_SOLVES = 2400  # slots solved in one search, as far as the limits below allow
_WORK = 100_000_000  # links and conflicts visited
_ROUNDS = (10, 300)
_FIRM = 64.0  # a slot that is owed outweighs any throughput that it could displace
_STIFFNESS = (0.15, 1.5)  # of the penalty: first in mean weights, last in largest weights
_EFFORT = 3.0


@dataclass(frozen=True, eq=False)
class Frame:
    """(slots, num_links) channels, and a proven bound on the sum of weights in as many slots."""

    channel: Ints
    bound: float

    @cached_property
    def counts(self) -> Ints:
        return (self.channel != IDLE).sum(axis=0)


class FrameSearch:
    """Finds one frame. Minimums come first, then throughput.

    Parameters
    ----------
    required : (num_links,)
        Slots owed to each link.
    deadline
        A `time.monotonic` value after which only the minimums are still worked on, briefly.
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
        self._interference, self._deadline, self._slots = interference, deadline, slots
        self._required = required * interference.usable
        self.granted, self.groups = grant(interference, groups, required, slots)
        self._weights = interference.network.weights / (interference.network.weights.max() or 1.0)
        self._worth = relative_weights(interference.network.weights) * interference.usable
        self._search = SlotSearch(interference, np.random.default_rng(seed))
        # With no minimum, the best slot repeated is the best frame.
        self._repeats = 1 if self._required.any() else slots
        self._channel = np.full((slots // self._repeats, len(required)), IDLE, np.int8)
        self._counts = np.zeros(len(required))

    def run(self, *, until_granted: bool = False) -> Frame:
        """Search; with `until_granted`, only until every link has what it was granted."""
        granted, bound = self.granted, self._bound(self.granted)
        goal = self._whole(bound.value)

        def is_done() -> bool:
            reached = until_granted or self._total() >= goal * (1 - 1e-9)
            return bool(reached and (self._counts >= granted).all())

        self._anneal(bound.multipliers, is_done)
        self._settle(self._improved, is_done)
        solver = None if is_done() else self._affordable_solver(goal)
        if solver is not None:
            solve = solver.solve
            self._settle(lambda values, start: solve(values, start)[0], is_done, rounds=2)
        reached = np.minimum(self._counts.astype(np.int64), self._required)
        if (reached != granted).any():
            bound = self._bound(reached)
        value = bound.value
        if solver is not None and not is_done():
            # The best slot at the minimums' prices bounds every slot, cliques or not.
            best = solver.solve(self._weights + bound.multipliers, self._channel[0])[1]
            value = min(value, best - float(bound.multipliers @ reached) / self._slots)
        channel = (
            self._channel.repeat(self._repeats, axis=0) if self._repeats > 1 else self._channel
        )
        return Frame(channel, max(self._whole(value), self._total()))

    def _anneal(self, multipliers: Floats, is_done: Callable[[], bool]) -> None:
        """Run the method of multipliers, with a penalty that stiffens, and keep the best frame."""
        solves = min(_SOLVES, _WORK // self._search.size)
        rounds = int(np.clip(solves // len(self._channel), *_ROUNDS))
        multipliers, scale = multipliers.copy(), max(self._worth.mean(), 1e-3)
        best, best_merit = self._channel, None
        stiffnesses = np.geomspace(_STIFFNESS[0] * scale, _STIFFNESS[1], rounds)

        def values(counts: Floats) -> Floats:
            behind = self.granted - 0.5 - counts
            return self._worth + np.maximum(multipliers + stiffness * behind, 0)

        for number, stiffness in enumerate(stiffnesses):
            self._sweep(values, self._improved, is_first=number == 0)
            if best_merit is None or self._merit() >= best_merit:
                best, best_merit = self._channel.copy(), self._merit()
            if is_done() or time.monotonic() > self._deadline:
                break
            multipliers += stiffness / 2 * (self.granted - self._counts)
            multipliers.clip(0, _FIRM, out=multipliers)
        self._settle(self._improved, is_done, rounds=2)
        if best_merit is not None and best_merit > self._merit():
            self._channel, self._counts = best, (best != IDLE).sum(axis=0).astype(np.float64)

    def _settle(
        self, solve: Callable[[Floats, Ints], Ints], is_done: Callable[[], bool], rounds: int = 30
    ) -> None:
        """Climb the true objective, which never falls from here on, until it stalls."""
        first_slot = _FIRM * 16 * (self._required.max() + 1) * (self._required > 0)

        def values(counts: Floats) -> Floats:
            owed = np.maximum(2 * (self._required - counts) - 1, 0)
            return self._worth + _FIRM * owed + first_slot * (counts == 0)

        stalls = 0
        for number in range(rounds):
            is_short = (self._counts < self.granted).any()
            is_late = time.monotonic() > self._deadline and (number > 1 or not is_short)
            if is_done() or is_late or stalls > (8 if is_short else 0):
                break
            before = self._merit()
            self._sweep(values, solve)
            stalls = 0 if self._merit() > before else stalls + 1

    def _sweep(
        self,
        values: Callable[[Floats], Floats],
        solve: Callable[[Floats, Ints], Ints],
        is_first: bool = False,
    ) -> None:
        """Solve each slot for the values that follow from the other slots' counts."""
        for slot, channel in enumerate(self._channel):
            self._counts -= channel != IDLE
            start = self._channel[slot - 1] if is_first else channel
            channel[:] = solve(values(self._counts), start)
            self._counts += channel != IDLE

    def _improved(self, values: Floats, start: Ints) -> Ints:
        return self._search.improve(start, values, effort=_EFFORT)

    def _affordable_solver(self, goal: float) -> Matching | Packing | None:
        interference, slots = self._interference, len(self._channel)
        size = interference.network.num_links * interference.channels
        if time.monotonic() > self._deadline:
            return None
        if interference.is_matching:
            affordable = interference.network.num_links**2 * (slots + 1) <= 100_000_000
        else:
            # Branching is quick only where the linear bound is already close.
            is_close = self._total() >= 0.95 * goal and not interference.is_summed
            affordable = size * (slots + 1) <= 5000 and (size <= 60 or (is_close and size <= 1000))
        return exact_solver(interference, max_nodes=100) if affordable else None

    def _merit(self) -> tuple[float, float, float]:
        shortfall = np.maximum(self._required - self._counts, 0)
        served = np.count_nonzero(self._counts * self._required)
        return int(served), -float(shortfall @ shortfall), float(self._worth @ self._counts)

    def _total(self) -> float:
        return float(self._interference.network.weights @ self._counts) * self._repeats

    def _bound(self, counts: Ints) -> Bound:
        return linear_bound(self._interference, self.groups, self._weights, counts / self._slots)

    def _whole(self, value: float) -> float:
        """Turn a bound per slot in relative weights into one on the frame's sum of weights."""
        weights = self._interference.network.weights
        total = value * self._slots * weights.max()
        if not 0 < weights.max() < 2**53 or (weights % 1).any():
            return float(total)
        unit = float(np.gcd.reduce(weights.astype(np.int64))) * self._repeats
        return math.floor(total / unit * (1 + 1e-12) + 1e-6) * unit
