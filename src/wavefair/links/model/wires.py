"""Cables between nodes, which carry traffic and take no airtime."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from wavefair.core.errors import InputError, check_positive
from wavefair.core.types import Floats, Ints
from wavefair.core.words import counted
from wavefair.links.model.directions import Merger, or_the_other_way


class Wires(NamedTuple):
    """(num_wires, 2) each: a wire's nodes, and its rate along it and against it.

    A wire sends both ways at once. A rate that was not stated is infinite.
    """

    ends: Ints
    rates: Floats

    @classmethod
    def of(cls, ends: Ints, rates: Floats) -> Self:
        """Merge records, each with (num_records, 2) rates that are NaN where it states none."""
        is_apart = ends[:, 0] != ends[:, 1]
        merger = Merger.of(ends[is_apart], directed=False)
        each_way = or_the_other_way(merger.each_way(rates[is_apart]))
        return cls(ends[is_apart][merger.first], np.where(np.isnan(each_way), np.inf, each_way))

    @classmethod
    def listed(cls, wires: Iterable[Sequence[Any]], index: Mapping[Hashable, int]) -> Self:
        """Take (source, target) or (source, target, rate) for each wire."""
        ends = []
        rates = []
        for source, target, *rate in wires:
            ends.append((index[source], index[target]))
            rates.append((check_positive("A wire's rate", rate[0]) if rate else np.nan, np.nan))
        return cls.of(np.array(ends, np.int32).reshape(-1, 2), np.reshape(rates, (-1, 2)))

    @property
    def size(self) -> int:
        return len(self.ends)

    def __repr__(self) -> str:
        return f"Wires({counted(self.size, 'wire')})"


def no_wires() -> Wires:
    return Wires(np.empty((0, 2), np.int32), np.empty((0, 2)))


def checked_wires(wires: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    listed = list(wires)
    for wire in listed:
        if isinstance(wire, str) or len(wire) not in (2, 3):
            raise InputError(f"Wire {wire!r} is not (source, target) or (source, target, rate).")
    return listed
