"""A planned frame as a safety net, for minimums that need one regular pattern."""

from typing import NamedTuple, Self

import numpy as np

from wavefair.core.demand import Prices
from wavefair.core.types import Floats, Ints
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.covering import (
    cover,
    fit_most_pressed_first,
    regularise,
    repeated_part,
)
from wavefair.links.planning.frames import Frame, FrameJob
from wavefair.links.planning.spread import spread
from wavefair.links.planning.throughput import maximise
from wavefair.links.proofs.capacity import NEARLY

_LOOSE = 0.75  # a frame that fits in this part of the slots seldom overrules the multipliers
_ROUNDING = 1.03  # how far a frame shorter than the period may inflate the minimums
_SHORTEST, _LONGEST = 16, 200  # a shorter frame has too few ways to mix its slots
_MAX_WORK = 2_000_000  # links times slots, with ten conflicts for a link
_FIRM = 1e4  # no set of rivals outbids a link that must take its slot


class Debts(NamedTuple):
    """The successes that each link is owed in the next `slots`, and its longest wait."""

    owed: Ints
    slots: int
    max_wait: Floats
    has_tight_waits: bool


class Reservations:
    """A link must take its slot of the frame only if its later ones would be too few or too late.

    Attributes
    ----------
    left : (num_links,)
        Each link's slots from here to the deadline.
    """

    def __init__(self, frame: Frame, granted: Ints) -> None:
        self._channel, self._granted, self._slot = frame.channel, granted, 0
        slots = np.arange(2 * frame.slots, dtype=np.int32)[:, None]
        held = np.where(np.tile(frame.channel != IDLE, (2, 1)), slots, 2 * len(slots))
        self._gap = np.minimum.accumulate(held[::-1])[-2::-1] - slots[:-1]  # to the next own slot
        self.left: Ints = np.zeros(len(granted), np.int64)

    @classmethod
    def of(cls, job: FrameJob, debts: Debts, last: Self | None) -> Self | None:
        """Reserve slots for these debts, by the `last` frame if that still pays them."""
        if last is None or (last._granted < debts.owed).any():
            if (frame := _frame_for(job, debts)) is None:
                return None
            last = cls(frame, debts.owed)
        slots = debts.slots
        held = np.roll(last._channel != IDLE, -last._slot, axis=0)
        last.left = slots // len(held) * held.sum(axis=0) + held[: slots % len(held)].sum(axis=0)
        return last

    def press(self, prices: Prices, owed: Floats, slots_to_wait: Floats) -> Prices:
        """Add the next slot of the frame to its prices."""
        planned, gap = self._channel[self._slot], self._gap[self._slot]
        self._slot = (self._slot + 1) % len(self._channel)
        self.left -= (is_held := planned != IDLE)
        is_due = (owed - 1e-9 > self.left * prices.chance) | (gap > slots_to_wait)
        prices.urgency[:] *= is_due  # the frame will see to the others
        if not (is_due := is_due & is_held).any():
            return prices
        prices.urgency[is_due] += _FIRM
        return prices._replace(planned=planned)


def _frame_for(job: FrameJob, debts: Debts) -> Frame | None:
    """Return a quick frame with room to spare if there is one, and else the best that we find."""
    (granted, slots, max_wait, has_tight_waits), groups = debts, job.groups
    links = job.interference.links
    wanted = np.maximum(granted, has_tight_waits * 2 * slots // (max_wait + 1)).astype(np.int64)
    is_full = groups.loads(granted / slots) > NEARLY
    if job.interference.is_matching and not (
        has_tight_waits or groups.kind.any() or is_full.sum() > 1
    ):
        return None  # the nodes' own urgency is enough
    lengths = range(_SHORTEST, _LONGEST)
    most_slots = _MAX_WORK / (len(links.ends) + len(links.rivals.items) / 10)
    if groups.loads(wanted / slots).max() <= _LOOSE:
        length, required = repeated_part(groups, wanted, slots, lengths, rounding=_ROUNDING)
        if length > most_slots:
            return None
        quick = Frame(job, required, max(int(_LOOSE * length), 1))
        if fit_most_pressed_first(quick).meets_minimums:
            spread(quick)
            return quick
    length, required = repeated_part(groups, granted, slots, lengths, rounding=_ROUNDING)
    if has_tight_waits:
        lengths = range(int(min(max_wait.min() + 1, _LONGEST)), 0, -1)
        length, required = repeated_part(groups, granted, slots, lengths)
    if length > most_slots:
        return None
    frame = cover(Frame(job, required, length))
    frame.rounds = max(frame.rounds // 3, 4)  # each slot is searched again when its time comes
    maximise(frame)
    return regularise(frame, max_wait)
