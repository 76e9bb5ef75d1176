"""Whether a replay holds enough packets to tell that each flow keeps its reliability.

Misses are counted in clumps, which come at random. The root of such a count has a standard
deviation of 1/2, so a gap of z/2 between the roots of two counts is z standard deviations.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wavefair.core.types import Bools, Floats
from wavefair.links.results.delivery import Delivery
from wavefair.links.traffic.arrivals import batch_sizes
from wavefair.links.traffic.traffic import Traffic

ENOUGH = 50
"""With this many clumps allowed, the plain count tells half the allowed misses from twice them."""

_GAP = 1.25  # 2.5 standard deviations
_OUTLASTS = 10  # deadlines, for the shortest round that matters
_USUAL_DELAY = 100  # slots, in place of a shorter deadline or none
_RAREST_MISS = 1e-5  # no sample can show a reliability of 1, so it is held to this


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays have an entry for each flow.

    Attributes
    ----------
    is_sampled
        Whether chance can cost a flow packets, and no proof settles its fate.
    missed, allowed
        In clumps.
    is_squeezed
        Whether a trace's rounds passed so quickly that packets could wait out a bad one.
    """

    is_sampled: Bools
    missed: Floats
    allowed: Floats
    is_squeezed: bool

    @classmethod
    def of(cls, traffic: Traffic, delivery: Delivery) -> Self:
        clump = np.maximum(delivery.clump, _batches(traffic))
        return cls(
            is_sampled(traffic) & ~traffic.is_stranded & ~traffic.is_ruled_out,
            (delivery.judged - delivery.on_time) / clump,
            delivery.judged * allowed_misses(traffic) / clump,
            delivery.cycle < slots_for_rounds(traffic),
        )

    @property
    def is_refuted(self) -> Bools:
        return self.is_sampled & (np.sqrt(self.missed) - np.sqrt(self.allowed) >= _GAP)

    def is_open(self, enough: float = ENOUGH) -> Bools:
        """Whether a flow could still go either way, with fewer than `enough` clumps allowed."""
        is_shown = np.sqrt(self.allowed) - np.sqrt(self.missed + 1) >= _GAP
        is_thin = ~is_shown & (self.allowed < enough)
        return self.is_sampled & ~self.is_refuted & (is_thin | self.is_squeezed)

    def needs_more(self, enough: float = ENOUGH) -> bool:
        """Whether a longer run could change the verdict."""
        return bool(self.is_open(enough).any() and not self.is_refuted.any())


def allowed_misses(traffic: Traffic) -> Floats:
    return np.maximum(1 - traffic.table.reliability, _RAREST_MISS)


def is_sampled(traffic: Traffic) -> Bools:
    """Whether a flow can miss by chance. If not, it only needs room for its demand."""
    flows, is_lossy = traffic.flows, traffic.measured.is_lossy.any()
    if traffic.arrivals is not None and not is_lossy:
        return np.zeros(len(traffic.sends), bool)  # the list is all that there is to judge
    can_drop = flows.queue is not None or (is_lossy and flows.tries is not None)
    can_miss = can_drop | np.isfinite(traffic.table.deadline)
    return can_miss & traffic.sends & (traffic.table.reliability > 0)


def slots_for(traffic: Traffic, clumps: float | Floats) -> Floats:
    """Return the slots in which each flow with drawn arrivals is allowed so many clumps."""
    rate = traffic.table.demand / traffic.arcs.packet
    return clumps * _batches(traffic) / allowed_misses(traffic) / np.where(rate > 0, rate, np.inf)


def slots_to_show(traffic: Traffic) -> int:
    """Return the slots that show every flow's reliability if no packet is missed."""
    clumps = 1.2 * (1 + _GAP) ** 2  # with room for arrivals that are fewer than their mean
    least = slots_for_rounds(traffic)
    return int(slots_for(traffic, clumps).max(where=is_sampled(traffic), initial=least))


def slots_to_settle(traffic: Traffic, delivery: Delivery) -> int:
    """Return the slots that decide every open flow, however close it is to its reliability."""
    clump = np.maximum(delivery.clump / _batches(traffic), 1)
    slots = slots_for(traffic, 1.2 * ENOUGH * clump)
    return int(slots.max(where=is_sampled(traffic), initial=slots_for_rounds(traffic)))


def slots_for_rounds(traffic: Traffic) -> int:
    """Return the slots over which a trace's rounds must spread to outlast the packets' waits.

    Rounds that together last under a quarter of the misses allowed cannot change a verdict.
    """
    parts = np.sort(traffic.arcs.history.parts)
    if len(parts) == 1:
        return 0
    shortest = parts[np.argmax(parts.cumsum() >= allowed_misses(traffic).min() / 4)]
    deadline = traffic.table.deadline
    wait = deadline.max(where=np.isfinite(deadline), initial=_USUAL_DELAY)
    return int(_OUTLASTS * wait / shortest)


def _batches(traffic: Traffic) -> Floats:
    """Packets that arrive together tend to be late or dropped together."""
    if (rows := traffic.arrivals) is None:
        return batch_sizes(traffic.table.demand / traffic.arcs.packet, traffic.flows.pattern)
    count = len(traffic.table.demand)
    packets = np.bincount(rows[:, 1], rows[:, 2], count)
    return np.maximum(packets / np.bincount(rows[:, 1], minlength=count).clip(1), 1)
