"""What a run notes beside its decisions: its CPU time, and a sample of its multipliers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from wavefair.core.progress import report
from wavefair.core.threads import cpu_time_s
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted

# A history is only plotted, so a sample will do.
_SLOTS = 50  # points on a curve
_OWNERS = 500  # curves that show the spread
_LARGEST = 20  # curves that show the bottleneck
_VALUES = 10_000_000  # held during a run: 40 MB


class MultiplierHistory(NamedTuple):
    """A bounded sample: ``values[i, j]`` is the multiplier of ``owner[j]`` at ``slot[i]``."""

    slot: Ints
    owner: Ints
    values: Floats

    @property
    def link(self) -> Ints:
        return self.owner

    @property
    def user(self) -> Ints:
        return self.owner

    def __repr__(self) -> str:
        multipliers = counted(len(self.owner), "multiplier")
        return f"MultiplierHistory({multipliers} at {counted(len(self.slot), 'slot')})"


class Recorder:
    """Iterate over it for the slots to decide. It reads `multipliers` after some of them."""

    def __init__(self, slots: range, owners: int, multipliers: Callable[[], Floats]) -> None:
        samples = min(_SLOTS, max(2, _VALUES // owners))
        self._slots = slots
        self._sampled = slots[:: -(-len(slots) // samples)]
        self._multipliers = multipliers
        self._values = np.zeros((len(self._sampled), owners), np.float32)
        self._told_every = 16 if owners < 10_000 else 1  # small slots are too quick to tell of each
        self._next = slots.start
        self.decided = 0
        self.slot_time_s = 0.0

    def __iter__(self) -> Iterator[int]:
        started_s = cpu_time_s()
        while self._next < self._slots.stop:
            slot = self._next
            if self.decided % self._told_every == 0:
                report("slots", slot - self._slots.start, len(self._slots))
            self._next += 1
            self.decided += 1
            yield slot
            if slot in self._sampled:
                self._values[self._sampled.index(slot)] = self._multipliers()
        self.slot_time_s = (cpu_time_s() - started_s) / self.decided

    def skip_to(self, slot: int) -> None:
        """Pass over slots that need no decision, and in which all multipliers are 0."""
        self._next = slot

    def history(self) -> MultiplierHistory:
        """Keep the largest multipliers, and an even sample of the rest."""
        by_peak = np.argsort(-self._values.max(axis=0), kind="stable")
        owners = np.union1d(by_peak[:_LARGEST], by_peak[:: -(-len(by_peak) // _OWNERS)])
        return MultiplierHistory(np.array(self._sampled), owners, self._values[:, owners])
