"""The search for a frame length that suits the minimums."""

import math
from dataclasses import replace

import numpy as np

from wavefair.core.types import Floats, Ints
from wavefair.links.model.minimums import ONCE, required_slots, with_waits
from wavefair.links.model.transmissions import IDLE
from wavefair.links.planning.covering import cover, fit_most_pressed_first
from wavefair.links.planning.frames import Frame, FrameJob
from wavefair.links.planning.recolouring import recolour
from wavefair.links.proofs.capacity import FULL, fullest_groups
from wavefair.links.proofs.whole_slots import is_quick_to_price, time_needed
from wavefair.links.solvers.branching import is_small_and_dense

_TRIES, _FRUITLESS_TRIES, _BISECTIONS = 10, 4, 4
_COLOURING_WORK = 700_000_000  # under a second
_REACH = 1000  # how many lengths are examined for each try
_ROUNDING = 1.05  # how far rounding up may inflate the minimums, if a longer frame avoids it


class Lengths:
    """The lengths that a frame may have. They include its reserved slots.

    Parameters
    ----------
    shares : (num_links,) or (parts, num_links)
        A link's parts, such as its two directions, each take whole slots.
    is_shortest
        Take the first length that fits, however much rounding inflates the shares.
    """

    def __init__(
        self,
        job: FrameJob,
        shares: Floats,
        max_wait: int | None = None,
        *,
        is_shortest: bool = False,
    ) -> None:
        self._parts, self.reserved = (
            np.atleast_2d(shares * job.interference.usable),
            job.reserved,
        )
        self.shares, self._max_wait = self._parts.sum(axis=0), max_wait
        self._needed, self._is_shortest = with_waits(self.shares, max_wait), is_shortest
        self.groups = fullest_groups(
            job.interference, job.groups, self._needed, is_hurried=job.is_hurried
        )
        self._job = replace(job, groups=self.groups)

    def promising(self, least: int = 1) -> tuple[int, bool]:
        """Return the next length at which rounding overloads no group, and whether there is one.

        A group that is overloaded at any length only has to serve each of its links once.
        """
        groups, shares, needed = self.groups, self.shares, self._needed
        once = math.ceil(groups.loads((shares > 0).astype(np.float64)).max())
        slots = max(least, max(once, 1) + self.reserved)
        longest = self._job.longest
        groups = groups.where(groups.loads(needed) <= FULL)
        rows = groups.members.to_matrix(len(shares))
        first, nearest = 0, (math.inf, min(slots, longest))
        for _ in range(_REACH):
            slots = self._job.allowed_length(slots)
            if slots > longest or (first and slots > max(2 * first, first + 32)):
                break
            taken = (rows @ self._required(slots, self._max_wait) / groups.capacity).max(initial=0)
            overload = taken + self.reserved - slots
            # Failing a fit: a small overload, but not at any length.
            nearest = min(nearest, (overload / slots + 0.002 * slots, slots))
            if overload <= 0:
                first = first or slots
                # The default minimum of one slot each has no share to round.
                rounded = required_slots(shares, slots) @ (shares > 1e-9)
                if self._is_shortest or rounded <= _ROUNDING * shares.sum() * slots:
                    return slots, True
            # A longer frame never takes fewer slots, so none fits before these do.
            slots += max(1, math.ceil(overload))
        return first or nearest[1], bool(first)

    def covered_frame(self, least: int = 1) -> Frame:
        """Return a short frame that meets the minimums, or else the one that came closest."""
        tried: list[tuple[int, float, Frame]] = []
        too_short = least - 1
        for attempt in range(_TRIES):
            length, fits = self.promising(least)
            frame = self.covered(length)
            if frame.meets_minimums:
                return self._shortened(frame, too_short) if tried else frame
            too_short = length
            unserved = int(np.count_nonzero(frame.required[frame.counts == 0]))
            shortfall = np.maximum(self._needed - frame.counts / length, 0)
            # A longer frame must be clearly better to be worth its length.
            tried.append((unserved, shortfall @ shortfall * 1.1**attempt, frame))
            is_hopeless = not fits or frame.groups.loads(self._needed).max() > FULL
            is_fruitless = sum(each[0] == 0 for each in tried) >= _FRUITLESS_TRIES
            if not unserved and (is_hopeless or is_fruitless or frame.is_out_of_time):
                break
            fitted = np.minimum(frame.counts, frame.granted).sum() / frame.granted.sum()
            least = max(length + 1, math.ceil(length * max(1 / fitted, 1 + 0.05 * attempt)))
        return min(tried, key=lambda each: each[:2])[2]

    def shortest(self) -> tuple[Frame, int | None]:
        """Recolour a frame that meets the minimums into ever shorter ones.

        Also return a length below which no frame can meet them.
        """
        frame = self._coloured_greedily() or self.covered_frame()
        if not frame.meets_minimums:
            return frame, None
        self._job.colouring.left = _COLOURING_WORK
        least = self._least(frame.slots + self.reserved)
        while (length := self.promising(least)[0]) < (longer := frame.slots + self.reserved):
            while (later := self.promising(length + 1))[1] and length < later[0] < longer:
                length = later[0]
            shorter = self._empty(length)
            if (shorter.granted < shorter.required).any() or not recolour(shorter, frame.channel):
                break
            frame = shorter
        return frame, least

    def fitted(self, length: int) -> Frame:
        """Cover this length by all means, even from a shorter frame that `shortest` finds."""
        self._job.colouring.left = _COLOURING_WORK
        frame = self.covered(length)
        is_possible = (frame.granted == frame.required).all()
        if frame.is_short and is_possible and self.is_a_colouring and not frame.is_out_of_time:
            shorter = self.shortest()[0]
            if shorter.meets_minimums and (spare := frame.slots - shorter.slots) >= 0:
                frame.load(np.pad(shorter.channel, ((0, spare), (0, 0)), constant_values=IDLE))
        return frame

    @property
    def is_a_colouring(self) -> bool:
        """Whether one slot each is all that is asked of a small, dense graph."""
        return self._needed.max() <= ONCE and is_small_and_dense(self._job.interference)

    def _coloured_greedily(self) -> Frame | None:
        """Recolouring does so well on a colouring that any frame is a good start."""
        if not self.is_a_colouring:
            return None
        length, fits = self.promising()
        while fits and not (frame := fit_most_pressed_first(self._empty(length))).meets_minimums:
            length, fits = self.promising(math.ceil(1.1 * length))
        return frame if fits else None

    def _least(self, found: int) -> int:
        """Return a length below which no frame can meet the minimums. One of `found` does."""
        interference, groups = self._job.interference, self.groups
        rows, slots = groups.members.to_matrix(len(self.shares)), self.reserved + 1
        for _ in range(_REACH):
            slots = self._job.allowed_length(slots)
            if slots >= found:
                break
            required, free = self._required(slots, self._max_wait), slots - self.reserved
            taken = (rows @ required / groups.capacity).max(initial=0)
            if taken <= free and is_quick_to_price(interference) and not self._job.is_out_of_time:
                taken = time_needed(interference, required.astype(float), above=free)[0]
            if taken <= free + 1e-6:
                break
            slots = max(slots + 1, self.reserved + math.ceil(taken - 1e-6))
        return min(slots, found)

    def _shortened(self, frame: Frame, too_short: int) -> Frame:
        """Bisect the last jump in length."""
        for _ in range(_BISECTIONS):
            works = frame.slots + self.reserved
            length = self.promising((too_short + works + 1) // 2)[0]
            if length >= works or frame.is_out_of_time:
                break
            shorter = self.covered(length)
            frame, too_short = (shorter, too_short) if shorter.meets_minimums else (frame, length)
        return frame

    def covered(self, length: int) -> Frame:
        return cover(self._empty(length))

    def _empty(self, length: int) -> Frame:
        required, needed = (self._required(length, wait) for wait in (None, self._max_wait))
        return Frame(self._job, required, length - self.reserved, for_waits=needed)

    def _required(self, length: int, max_wait: int | None) -> Ints:
        return required_slots(with_waits(self._parts, max_wait), length).sum(axis=0)
